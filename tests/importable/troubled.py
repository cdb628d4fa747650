"""A loss that gets into trouble on request, in a module that workers and jobs can import."""

import os
import signal
import time
from pathlib import Path

from wbm.losses import MSELoss

TROUBLED_STEP = 12  # the middle of the second epoch


class Troubled(MSELoss):
    """MSE, which counts its steps in the folder ``$TROUBLE`` and is harmless without it."""

    def __init__(self, trouble: str = "none", relative: bool = False):
        super().__init__(relative)
        self.trouble, self.steps = trouble, 0

    def forward(self, prediction, target):
        loss = super().forward(prediction, target)
        if "TROUBLE" not in os.environ:
            return loss
        folder = Path(os.environ["TROUBLE"])
        self.steps += 1
        if self.steps == 1:
            with (folder / "starts").open("a") as starts:
                card = os.environ.get("CUDA_VISIBLE_DEVICES") or "cpu"
                starts.write(f"{self.trouble} {os.getpid()} {card}\n")
        if self.steps == TROUBLED_STEP:
            if self.trouble == "raise":
                raise RuntimeError("the loss broke")
            if self.trouble == "diverge":
                return loss * float("nan")
            if self.trouble.startswith("hold") and "SLURM_RESTART_COUNT" not in os.environ:
                (folder / f"{self.trouble}.waiting").touch()
                while not (folder / "go").exists():
                    time.sleep(0.02)
        if self.trouble == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        with (folder / f"{self.trouble}.steps").open("a") as steps:
            steps.write(".")
        return loss
