"""The choices of one fit. This imports no torch, so that a wrong option is reported at once."""

from dataclasses import dataclass

from wbm.errors import require

MODEL_FILE = "model.safetensors"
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


@dataclass(frozen=True, kw_only=True)
class Settings:
    loss: str = "robust_wbm"
    epochs: int | None = None  # None: from the size of the data
    seed: int = 0
    width: int = 128  # of a table's MLP
    depth: int = 2
    device: str = "cpu"

    def __post_init__(self) -> None:
        require(self.loss in LOSSES, f"loss must be one of {', '.join(LOSSES)}, not {self.loss!r}")
        require(self.epochs is None or self.epochs >= 1, f"epochs must be 1 or more: {self.epochs}")
        require(self.seed >= 0, f"the seed must be zero or more: {self.seed}")
