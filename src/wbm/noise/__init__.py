"""Corruptions of the form ``(values, generator, groups=None) -> values``. They compose."""

from wbm.noise.base import Noise
from wbm.noise.entrywise import (
    Cauchy,
    Correlated,
    Gaussian,
    Multiplicative,
    Quantize,
    SaltPepper,
    Shift,
    Slip,
    Stuck,
)
from wbm.noise.mispair import Mispair, random_groups

__all__ = [
    "Cauchy",
    "Correlated",
    "Gaussian",
    "Mispair",
    "Multiplicative",
    "Noise",
    "Quantize",
    "SaltPepper",
    "Shift",
    "Slip",
    "Stuck",
    "random_groups",
]
