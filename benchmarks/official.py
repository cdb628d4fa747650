"""Builds the CNO authors' models from a checkout of their repository, to measure beside ours."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from torch import nn

from wbm.errors import InputError, require

FILES = ("CNO2d_classic/CNOModule.py", "CNO2d_simplified/CNO2d.py")


def check(checkout: Path) -> None:
    for name in FILES:
        require((checkout / name).is_file(), f"{checkout} is not the official CNO: no {name} in it")
        _module(checkout / name)


def classic(checkout: Path, shape: dict[str, int]) -> nn.Module:
    return _module(checkout / FILES[0]).CNO(
        in_size=shape["size"], latent_lift_proj_dim=shape["lift_channels"], **_arguments(shape)
    )


def simplified(checkout: Path, shape: dict[str, int]) -> nn.Module:
    """Another function: it resamples bicubically, and always lifts through 64 channels."""
    return _module(checkout / FILES[1]).CNO2d(size=shape["size"], **_arguments(shape))


def _arguments(shape: dict[str, int]) -> dict[str, int]:
    return {
        "in_dim": 1,
        "out_dim": 1,
        "N_layers": shape["levels"],
        "N_res": shape["res_blocks"],
        "N_res_neck": shape["neck_blocks"],
        "channel_multiplier": shape["width"],
    }


def _module(file: Path) -> ModuleType:
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # its files import each other by their bare names
    try:
        return import_module(file.stem)
    except ModuleNotFoundError as error:
        raise InputError(
            f"the official CNO imports {error.name}, which is not installed. "
            "docs/performance.md says how to provide it."
        ) from error
