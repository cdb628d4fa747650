"""``wbm evaluate``."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tabulate import tabulate

from wbm.cli import evaluate_model
from wbm.errors import require
from wbm.fitting.settings import MODEL_FILE
from wbm.runs.config import PLACES, Config
from wbm.runs.records import CHECKPOINT, RESULT
from wbm.runs.summary import LABELS
from wbm.sweeps.grids import parse_grid, points
from wbm.sweeps.plan import composing, plan, searching


def main() -> None:
    if any(map(_is_for_fitted_model, sys.argv[1:])):
        evaluate_model.main()
    else:
        _evaluate_run()


def _is_for_fitted_model(argument: str) -> bool:
    """The model or the labelled file will do, so that a mistake in the other gets named."""
    path = Path(argument)
    with suppress(OSError):  # an override may be too long for a file's name
        labelled = path.is_file() and path.name not in (RESULT, CHECKPOINT)
        return labelled or path.name == MODEL_FILE or (path / MODEL_FILE).is_file()
    return False


def _evaluate_run() -> None:
    parser = argparse.ArgumentParser(
        description="Score a trained run on other test data: dataset.size=64, or noise=gaussian "
        "sigma=0.1,0.5. It trains nothing, and writes no record.",
        epilog="For a model of `wbm fit`, use `wbm evaluate MODEL FILE`. It scores a labelled "
        "file beside the baselines, and draws the errors. `wbm evaluate MODEL --help` says more.",
    )
    parser.add_argument("run", type=Path, metavar="RUN", help="a run's folder")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--config-dir", help="a folder of your own configs, as for training")
    arguments = parser.parse_intermixed_args()
    search = searching(arguments.config_dir)
    from wbm.runs.trained import load_run  # torch is slow to import

    trained = load_run(arguments.run, plan(search)[0].config_dirs)
    rows = []
    for settings, config in _tests(trained.config, arguments.overrides, search):
        scores = trained.evaluate(config)
        rows += [
            (settings or "as in the run", label, scores[name], scores[f"baseline_{name}"])
            for name, label in LABELS.items()
            if name in scores
        ]
    print(trained.record["name"])
    print(tabulate(rows, ["", "", "model", "trivial"], "plain", ".4g"))


def _tests(
    run: Config, overrides: Sequence[str], search: list[str]
) -> Iterator[tuple[str, Config]]:
    """The run's config with each combination of the values. Noise is on the test inputs."""
    with composing():
        grid = parse_grid(overrides)
    for key in grid:
        require(
            key in (*PLACES, "sigma", "noise") or key.startswith(("noise.", "dataset.")),
            f"{key} cannot change after training. These can: dataset.*, noise, noise.*, sigma, "
            + ", ".join(PLACES),
        )
    for point in points(grid):
        data = {
            s.key.removeprefix("dataset."): s.value for s in point if s.key.startswith("dataset.")
        }
        others = [s.text for s in point if not s.key.startswith("dataset.")]
        own = _own_noise(run) if "noise" not in grid and run.shares_training else []
        (asked,) = plan([*search, "noise.where=test", *own, *others])
        changed = {key: getattr(asked, key) for key in PLACES} | {"dataset": run.dataset | data}
        if any(key.startswith(("noise", "sigma")) for key in grid):
            require("noise" in grid or bool(own), "Choose the test noise too, as in noise=gaussian")
            require(
                asked.noise.where == "test", "After training, noise can only be on the test inputs"
            )
            changed["noise"] = asked.noise
        yield " ".join(s.text for s in point if s.key not in PLACES), run.model_copy(update=changed)


def _own_noise(run: Config) -> list[str]:
    options = [f"noise.{key}={getattr(run.noise, key)}" for key in ("fraction", "unit", "alpha")]
    return [f"noise=[{','.join(run.noise.kinds)}]", f"sigma={run.sigma}", *options]
