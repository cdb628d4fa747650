"""Incompressible flow on the unit torus, solved pseudo-spectrally for a batch at a time.

A velocity has the shape (batch, 2, n, n): components (u, v), rows along y, columns along x.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.fft import fft, ifft, irfft, irfft2, rfft, rfft2

Damping = Callable[[Tensor], Tensor]


class Flow:
    """Solves d omega/dt + (u, v) . grad omega = -damping(|k|) omega for the vorticity omega.

    Only wave numbers below n/3 are kept along each axis, so products do not alias (Orszag's
    two-thirds rule). Time steps are fourth-order Runge-Kutta, with the damping integrated exactly.
    """

    def __init__(self, n: int, damping: Damping, dtype: torch.dtype = torch.float32) -> None:
        self.n = n
        highest = (n - 1) // 3
        self._columns = highest + 1
        kx = torch.arange(self._columns, dtype=torch.float64)[None, :]
        ky = (torch.fft.fftfreq(n, dtype=torch.float64) * n).round()[:, None]
        kx, ky = torch.broadcast_tensors(kx, ky)
        kept = ky.abs() <= highest
        squared = kx**2 + ky**2
        curl = 2j * math.pi * torch.stack([-ky, kx]) * kept
        inverse_curl = curl.conj() / (4 * math.pi**2 * squared.clamp(min=1))
        # Basdevant's form of the advection takes four transforms where the usual one takes five:
        # (u, v) . grad omega = (d_xx - d_yy)(u v) + d_xy (v^2 - u^2).
        advection = 4 * math.pi**2 * torch.stack([kx**2 - ky**2, kx * ky]) * kept

        self._dtype = dtype.to_complex()
        self._curl = curl.to(self._dtype)
        self._inverse_curl = inverse_curl.to(self._dtype)
        self._advection = advection.to(self._dtype)
        self._rate = damping(squared.sqrt())

    def project(self, velocity: Tensor) -> Tensor:
        """The divergence-free part of a velocity, on the wave numbers that are kept."""
        return self._velocity(*self._vorticity_and_mean(velocity))

    def advance(self, velocity: Tensor, time: float, steps: int) -> Tensor:
        """The projected velocity after ``time``, reached in equal steps."""
        omega, mean = self._vorticity_and_mean(velocity)
        dt = time / steps
        half = torch.exp(-self._rate * dt / 2).to(self._dtype)
        for _ in range(steps):
            k1 = half * self._tendency(omega, mean)
            omega = half * omega
            k2 = self._tendency(omega.add(k1, alpha=dt / 2), mean)
            k3 = self._tendency(omega.add(k2, alpha=dt / 2), mean)
            k4 = self._tendency(half * omega.add(k3, alpha=dt), mean)
            omega = half * omega.add(k1.add(k2 + k3, alpha=2), alpha=dt / 6)
            omega = omega.add(k4, alpha=dt / 6)
        return self._velocity(omega, mean)

    def _tendency(self, omega: Tensor, mean: Tensor) -> Tensor:
        velocity = self._velocity(omega, mean)
        u, v = velocity.unbind(1)
        products = torch.empty_like(velocity)
        torch.mul(u, v, out=products[:, 0])
        torch.mul(v, v, out=products[:, 1]).addcmul_(u, u, value=-1)
        terms = self._spectrum(products).mul_(self._advection)
        return terms[:, 0] + terms[:, 1]

    def _vorticity_and_mean(self, velocity: Tensor) -> tuple[Tensor, Tensor]:
        """The vorticity does not see the mean flow, which is conserved and so carried apart."""
        spectrum = self._spectrum(velocity)
        return (self._curl * spectrum).sum(1), spectrum[..., 0, 0]

    def _spectrum(self, field: Tensor) -> Tensor:
        # Axis by axis, so that the columns that de-aliasing drops are never transformed.
        return fft(rfft(field)[..., : self._columns], dim=-2)

    def _velocity(self, omega: Tensor, mean: Tensor) -> Tensor:
        spectrum = self._inverse_curl * omega[:, None]
        spectrum[..., 0, 0] = mean
        return irfft(ifft(spectrum, dim=-2), self.n)


def truncate(field: Tensor, size: int) -> Tensor:
    """Periodic fields (..., n, n) -> (..., size, size), keeping the wave numbers below size/2."""
    if size == field.shape[-1]:
        return field
    highest = (size - 1) // 2
    rows = torch.arange(-highest, highest + 1)
    spectrum = rfft2(field, norm="forward")
    kept = spectrum.new_zeros(*field.shape[:-2], size, highest + 1)
    kept[..., rows, :] = spectrum[..., rows, : highest + 1]
    return irfft2(kept, s=(size, size), norm="forward")
