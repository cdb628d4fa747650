"""Generated pairs of fields that differ from Darcy flow in shape, smoothness and symmetry."""

from collections.abc import Callable

import numpy as np
from scipy import fft

Pair = tuple[np.ndarray, np.ndarray]


def _waves(*shape: int) -> list[np.ndarray]:
    return list(np.meshgrid(*(fft.fftfreq(size, 1 / size) for size in shape), indexing="ij"))


def _random(rng: np.random.Generator, count: int, decay: float, *shape: int) -> np.ndarray:
    """Periodic Gaussian fields of variance 1. A larger ``decay`` makes them smoother."""
    axes, amplitude = range(-len(shape), 0), (4 + sum(k**2 for k in _waves(*shape))) ** (-decay / 2)
    fields = fft.ifftn(fft.fftn(rng.normal(size=(count, *shape)), axes=axes) * amplitude, axes=axes)
    return fields.real / fields.real.std()


def burgers(rng: np.random.Generator, count: int) -> Pair:
    """Viscous Burgers' equation on 256 periodic points, solved by Cole and Hopf's transform."""
    start, (k,), viscosity = 0.5 * _random(rng, count, 2.5, 256), _waves(256), 0.01
    start -= start.mean(1, keepdims=True)
    slope = 2j * np.pi * k
    potential = fft.ifft(fft.fft(start) / np.where(k, slope, 1)).real
    heat = fft.fft(np.exp(-potential / (2 * viscosity))) * np.exp(0.3 * viscosity * slope**2)
    return start, -2 * viscosity * fft.ifft(slope * heat).real / fft.ifft(heat).real


def drift(rng: np.random.Generator, count: int) -> Pair:
    """A dye on a 24 x 40 torus drifts, spreads and saturates. No mirror is a symmetry."""
    start, (k, m) = _random(rng, count, 2.5, 24, 40), _waves(24, 40)
    step = np.exp(-2j * np.pi * (0.13 * k + 0.31 * m) - 0.01 * (k**2 + 3 * m**2))
    return start, np.tanh(fft.ifft2(fft.fft2(start) * step).real)


def poisson(rng: np.random.Generator, count: int, side: int = 64) -> Pair:
    """Poisson's equation at the centres of a square's cells, with zero on the walls."""
    wider = 3 * side // 2  # so that the source is not periodic
    source, k = _random(rng, count, 2, wider, wider)[:, :side, :side], np.arange(1, side + 1)
    return source, fft.idstn(fft.dstn(source, axes=(1, 2)) / (k**2 + k[:, None] ** 2), axes=(1, 2))


def layers(rng: np.random.Generator, count: int) -> Pair:
    """The pressure along 101 layers of random resistance, from 0 at one end to 1 at the other."""
    logarithm = _random(rng, count, 1, 202)[:, :101]
    resistance = np.exp(logarithm).cumsum(1)
    return logarithm, (resistance - resistance[:, :1]) / (resistance[:, -1:] - resistance[:, :1])


# With the number of samples to fit on.
PROBLEMS: dict[str, tuple[Callable[[np.random.Generator, int], Pair], int]] = {
    "burgers": (burgers, 500),
    "drift": (drift, 200),
    "poisson": (poisson, 300),
    "layers": (layers, 500),
}
