"""Losses of the form ``(prediction, target) -> scalar``, for any training loop."""

from wbm.losses.adaptive import BarronLoss, StudentTLoss
from wbm.losses.dro import ChiSquareLoss, CVaRLoss, chi_square, cvar
from wbm.losses.matching import WBMLoss
from wbm.losses.pointwise import CrossEntropyLoss, HuberLoss, L1Loss, MSELoss, PointwiseLoss
from wbm.losses.robust import RobustWBMLoss

__all__ = [
    "BarronLoss",
    "CVaRLoss",
    "ChiSquareLoss",
    "CrossEntropyLoss",
    "HuberLoss",
    "L1Loss",
    "MSELoss",
    "PointwiseLoss",
    "RobustWBMLoss",
    "StudentTLoss",
    "WBMLoss",
    "chi_square",
    "cvar",
]
