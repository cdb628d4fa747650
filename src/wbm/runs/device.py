"""Choosing a run's device, and setting how a GPU computes."""

import os

import torch

from wbm.errors import require
from wbm.runs.config import Config


def build_device(config: Config) -> torch.device:
    """The device of a run. On a GPU, this also applies ``tf32`` and ``deterministic``."""
    device = torch.device(_automatic() if config.device == "auto" else config.device)
    if device.type == "cpu":
        return device
    require_gpu(config.device, torch.cuda.device_count() if torch.cuda.is_available() else 0)
    if device.index is not None:
        torch.cuda.set_device(device)
    set_arithmetic(config.tf32, config.deterministic)
    return device


def require_gpu(device: str, usable: int) -> None:
    require(
        int(device.partition(":")[2] or 0) < usable,
        f"device={device}, but torch {torch.__version__} can use {usable} GPUs. "
        "If the driver is too old for this build of torch, see docs/gpu.md.",
    )


def _automatic() -> str:
    # Counting asks the driver alone, so it also finds a GPU that this torch cannot use. That is an
    # error, and no reason to spend days on the CPU.
    return "cuda" if torch.cuda.device_count() else "cpu"


def set_arithmetic(tf32: bool, deterministic: bool) -> None:
    """For the whole process. Matrix products, and so the losses, always keep their precision."""
    torch.backends.cudnn.allow_tf32 = tf32
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = not deterministic  # timing picks other kernels each time
    torch.backends.cudnn.deterministic = deterministic
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    # A user's layer without a deterministic kernel gets a warning that names it, and still trains.
    torch.use_deterministic_algorithms(deterministic, warn_only=True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
