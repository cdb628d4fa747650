"""The choices of one fit. This imports no torch, so that a wrong option is reported at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wbm.errors import require

MODEL_FILE = "model.safetensors"
THRESHOLD = 0.5  # the probability of being wrong from which a target is a suspect
# The class in `wbm.losses` behind each name, which is also the name that train.py uses.
LOSSES = {
    "robust_wbm": "RobustWBMLoss",
    "l1": "L1Loss",
    "huber": "HuberLoss",
    "student_t": "StudentTLoss",
    "barron": "BarronLoss",
    "mse": "MSELoss",
    "wbm": "WBMLoss",
}

# One of those names, or a user's module, class or function of (prediction, target).
Loss = str | Callable[..., Any]


@dataclass(frozen=True, kw_only=True)
class Settings:
    loss: Loss = "robust_wbm"
    epochs: int | None = None  # None: from the size of the data
    seed: int = 0
    width: int = 96  # of a table's MLPs
    depth: int = 3
    device: str = "cpu"

    def __post_init__(self) -> None:
        require(
            callable(self.loss) or self.loss in LOSSES,
            f"loss must be one of {', '.join(LOSSES)}, or your own, not {self.loss!r}",
        )
        require(self.epochs is None or self.epochs >= 1, f"epochs must be 1 or more: {self.epochs}")
        require(self.seed >= 0, f"the seed must be zero or more: {self.seed}")

    @property
    def loss_name(self) -> str:
        own = getattr(self.loss, "__name__", type(self.loss).__name__)
        return self.loss if isinstance(self.loss, str) else own


def check_level(level: float) -> None:
    require(0 < level < 1, f"An interval's level must lie between 0 and 1, as 0.9 does: {level}")
