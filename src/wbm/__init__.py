"""Training regression models on noisy data."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wbm.fitting.model import Model
    from wbm.fitting.regressor import RobustRegressor
    from wbm.runs.trained import TrainedRun

__all__ = ["RobustRegressor", "load"]


def load(folder: str | Path, config_dir: str | Path | None = None) -> "TrainedRun | Model":
    """The model in a run's folder, or in a folder of ``wbm fit``. Both have ``predict``.

    A run's model maps a tensor to a tensor, in the scaled units that it trained in. A fitted model
    maps a table's DataFrame to a DataFrame, or an array to an array, in the units of its file.

    A run's record names the model's class, and that is imported and called. So load only runs that
    you trust. ``config_dir`` is the ``--config-dir`` of a run whose class is in that folder.
    """
    from wbm.fitting.model import MODEL_FILE, Model

    folder = Path(folder).expanduser()
    if (folder / MODEL_FILE).exists():
        return Model.load(folder)
    from wbm.runs.trained import load_run

    return load_run(folder, (Path(config_dir).absolute(),) if config_dir else ())


def __getattr__(name: str) -> Any:
    # On first use, so that importing a loss does not load scikit-learn.
    if name == "RobustRegressor":
        from wbm.fitting.regressor import RobustRegressor

        return RobustRegressor
    raise AttributeError(f"module 'wbm' has no attribute {name!r}")
