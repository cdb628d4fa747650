"""Which edits change the digest of a class."""

import sys
from importlib import import_module, invalidate_caches

import pytest
import torch

from wbm.runs.code import code_digest
from wbm.runs.harmless import undeclared

HELPERS = """
FLOOR = 0.1
WEIGHTS = {"a": 1}
WEIGHTS["b"] = 2
UNUSED = 1

def soften(x, power=2):
    return x**power + FLOOR * WEIGHTS["b"]

def late(x):
    return x + 7

class Base:
    def scale(self):
        return 3
"""
LOSSES = """
import torch.nn.functional as F
import helpers_a
from helpers_a import Base
from wbm.errors import require

size = 5

class Mine(Base):
    def __init__(self, delta=1.0):
        if delta < 0:
            raise ValueError("negative")
        self.delta = delta

    def forward(self, a, b):
        from helpers_a import late
        size = len([v for v in a])
        return late(helpers_a.soften(F.l1_loss(a, b))) / size, f"{a!r:>{size}}é"

class Other(Base):
    factor = 11
"""


@pytest.fixture
def digest(write, tmp_path):
    sys.path.append(str(tmp_path))

    def of(losses=LOSSES, helpers=HELPERS, module="losses_a"):
        write("helpers_a.py", helpers)
        write(f"{module}.py", losses)
        invalidate_caches()
        return code_digest(import_module(module).Mine)

    return of


def edited(digest, old, new):
    assert old in LOSSES + HELPERS
    return digest(LOSSES.replace(old, new), HELPERS.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("l1_loss", "mse_loss"),
        ("delta=1.0", "delta=2.0"),
        ("return 3", "return 4"),  # a base class
        ("x**power", "x*power"),  # a helper in another file
        ("power=2", "power=3"),
        ("FLOOR = 0.1", "FLOOR = 0.2"),
        ('WEIGHTS["b"] = 2', 'WEIGHTS["b"] = 3'),
        ("UNUSED = 1", "WEIGHTS.update(b=5)"),
        ("x + 7", "x + 8"),  # imported inside a method
        ("import torch.nn.functional as F", "import torch.special as F"),
        ("class Other", "Mine.forward = None\nclass Other"),
    ],
)
def test_an_edit_to_what_the_class_reaches_changes_it(digest, old, new):
    assert edited(digest, old, new) != digest()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("factor = 11", "factor = 12"),  # another class in the file
        ("UNUSED = 1", "UNUSED = 2"),
        ("size = 5", "size = 6"),  # hidden by a local name
        ("class Mine(Base):", 'class Mine(Base):  # mine\n    """Words."""\n    delta: float\n'),
        ("delta=1.0)", "delta: float = (\n1.00),\n) -> None"),
        ("self.delta = delta", "self.delta: float = delta"),
        ("self.delta = delta", "require(delta < 9, 'large')\n        self.delta = delta"),
        ('"negative"', "f'{delta} is negative'"),
        ("soften", "smooth"),
    ],
)
def test_any_other_edit_does_not(digest, old, new):
    assert edited(digest, old, new) == digest()


def test_moving_code_and_spelling_imports_otherwise_does_not(digest):
    together = HELPERS + LOSSES.replace("helpers_a.soften", "soften")
    together = together.replace("from helpers_a import Base", "").replace("F.l1_loss", "l1_loss")
    together = together.replace(
        "from helpers_a import late", "from torch.nn.functional import l1_loss"
    )
    starred = LOSSES.replace("import Base", "import *").replace("helpers_a.soften", "soften")
    assert digest(together, "", "elsewhere_a") == digest(starred) == digest()


def test_it_is_of_the_code_that_was_loaded(digest, tmp_path):
    digest()
    before = code_digest.__wrapped__(sys.modules["losses_a"].Other)
    (tmp_path / "helpers_a.py").write_text(HELPERS.replace("return 3", "return 4"))
    assert code_digest(sys.modules["losses_a"].Other) == before


def test_it_is_the_same_in_every_version_of_python_and_torch(digest):
    assert digest() == "f54023926853"
    assert code_digest(torch.nn.SmoothL1Loss) == "c601a80d1369"


def test_a_class_without_a_source_never_passes_for_another():
    first, second = (type("Mine", (), {"power": power}) for power in (1, 2))
    assert code_digest(first) != code_digest(second)


@pytest.mark.parametrize("made", ["Mine = make({})", "@make\nclass Mine:\n    power = {}"])
def test_a_class_that_a_function_makes_counts_with_what_it_was_made_of(digest, made):
    make = "def make(given):\n    class Made:\n        held = given\n    return Made"
    first, second, again = (
        digest(f"from helpers_a import make\n{made.format(power)}", make) for power in (1, 2, 1)
    )
    assert first == again != second


def test_every_edit_to_a_built_in_class_is_declared():
    assert not undeclared(), "Run `wbm harmless --project`, with --changed where results change"


@pytest.mark.parametrize("installed", [False, True])
def test_a_package_from_pip_target_counts_by_name_alone(digest, write, tmp_path, installed):
    name = f"library_{installed}"
    if installed:
        (tmp_path / "library-1.dist-info").mkdir()
        write("library-1.dist-info/RECORD", f"{name}.py,,\n")
    found = []
    for value in (1, 22):
        write(f"{name}.py", f"FLOOR = {value}")
        found.append(digest(helpers=HELPERS.replace("FLOOR = 0.1", f"from {name} import FLOOR")))
    assert (found[0] == found[1]) == installed
