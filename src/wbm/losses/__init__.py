"""Losses of the form ``(prediction, target) -> scalar``, for any training loop."""

from wbm.losses.dro import ChiSquareLoss, CVaRLoss, chi_square, cvar
from wbm.losses.matching import WBMLoss
from wbm.losses.pointwise import CrossEntropyLoss, HuberLoss, L1Loss, MSELoss, PointwiseLoss

__all__ = [
    "CVaRLoss",
    "ChiSquareLoss",
    "CrossEntropyLoss",
    "HuberLoss",
    "L1Loss",
    "MSELoss",
    "PointwiseLoss",
    "WBMLoss",
    "chi_square",
    "cvar",
]
