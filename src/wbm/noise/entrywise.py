"""Noise that changes the values of a sample."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from wbm.noise.base import Noise
from wbm.seeding import stream
from wbm.validation import Share

MAX_DEGREES_OF_FREEDOM = 4096  # bounds the memory of the Wishart factor


@dataclass(frozen=True, kw_only=True)
class EntrywiseNoise(Noise):
    """Hits whole samples, or with ``unit="entry"`` each entry with probability ``fraction``."""

    sigma: NonNegativeFloat
    unit: Literal["sample", "entry"] = "sample"

    def __call__(
        self, values: Tensor, generator: torch.Generator, groups: Tensor | None = None
    ) -> Tensor:
        noisy = values.clone(memory_format=torch.contiguous_format)
        if self.sigma == 0:
            return noisy
        if self.unit == "entry":
            hit = torch.rand(values.shape, generator=generator) < self.fraction
            return torch.where(
                hit.to(values.device, non_blocking=True), self.corrupt(noisy, generator), noisy
            )
        hit = self.choose(len(values), generator).to(values.device, non_blocking=True)
        noisy[hit] = self.corrupt(noisy[hit], generator)
        return noisy

    def corrupt(self, values: Tensor, generator: torch.Generator) -> Tensor:
        raise NotImplementedError


class Gaussian(EntrywiseNoise):
    """``y + sigma e``, with ``e`` standard normal."""

    def corrupt(self, values: Tensor, generator: torch.Generator) -> Tensor:
        return values + self.sigma * torch.randn(values.shape, generator=generator).to(
            values, non_blocking=True
        )


class Cauchy(EntrywiseNoise):
    """``y + sigma e``, with ``e`` standard Cauchy and never clipped."""

    def corrupt(self, values: Tensor, generator: torch.Generator) -> Tensor:
        uniform = torch.rand(values.shape, generator=generator, dtype=torch.float64)
        return values + self.sigma * torch.tan(math.pi * (uniform - 0.5)).to(
            values, non_blocking=True
        )


class Multiplicative(EntrywiseNoise):
    """``y (1 + sigma e)``, with ``e`` standard normal."""

    def corrupt(self, values: Tensor, generator: torch.Generator) -> Tensor:
        return values * (
            1
            + self.sigma
            * torch.randn(values.shape, generator=generator).to(values, non_blocking=True)
        )


@dataclass(frozen=True, kw_only=True)
class Correlated(EntrywiseNoise):
    """``y + sigma e``, with ``e ~ N(0, S + alpha 11')`` and ``S`` a fixed Wishart matrix."""

    alpha: NonNegativeFloat = 1.0

    def corrupt(self, values: Tensor, generator: torch.Generator) -> Tensor:
        factor = wishart_factor(math.prod(values.shape[1:]))
        own = torch.randn(len(values), factor.shape[1], generator=generator) @ factor.T
        common = math.sqrt(self.alpha) * torch.randn(len(values), 1, generator=generator)
        return values + self.sigma * (own + common).reshape(values.shape).to(
            values, non_blocking=True
        )


@lru_cache(maxsize=1)
def wishart_factor(entries: int) -> Tensor:
    """``A`` such that ``A A'`` is Wishart with a diagonal scale, normalized to mean variance 1."""
    generator = stream(0, "wishart")
    variances = 0.5 + torch.rand(entries, 1, generator=generator)
    normal = torch.randn(entries, min(entries, MAX_DEGREES_OF_FREEDOM), generator=generator)
    factor = variances.sqrt() * normal
    return factor / factor.square().sum(1).mean().sqrt()


class Quantize(EntrywiseNoise):
    """Rounds to a grid of step ``sigma``."""

    def corrupt(self, values: Tensor, generator: torch.Generator) -> Tensor:
        return (values / self.sigma).round() * self.sigma


class Shift(EntrywiseNoise):
    """``y + sigma (1 + |e|)``, with ``e`` standard normal: a fault that moves the median."""

    def corrupt(self, values: Tensor, generator: torch.Generator) -> Tensor:
        offsets = 1 + torch.randn(values.shape, generator=generator).abs()
        return values + self.sigma * offsets.to(values, non_blocking=True)


class Stuck(EntrywiseNoise):
    """One constant, ``sigma`` standard deviations below the mean of the entries that are hit."""

    def corrupt(self, values: Tensor, generator: torch.Generator) -> Tensor:
        if values.numel() == 0:
            return values
        return (values.mean() - self.sigma * values.std(correction=0)).expand_as(values)


class Slip(EntrywiseNoise):
    """``y 10^sigma``: at ``sigma = 1``, a decimal point in the wrong place."""

    def corrupt(self, values: Tensor, generator: torch.Generator) -> Tensor:
        return values * 10**self.sigma


@dataclass(frozen=True, kw_only=True)
class SaltPepper(EntrywiseNoise):
    """Each entry becomes -1 or +1, equally likely, with probability ``sigma``."""

    sigma: Share

    corrupts = ("inputs",)

    def corrupt(self, values: Tensor, generator: torch.Generator) -> Tensor:
        draw = torch.rand(values.shape, generator=generator).to(values.device, non_blocking=True)
        return values.masked_fill(draw < self.sigma, 1).masked_fill(draw < self.sigma / 2, -1)
