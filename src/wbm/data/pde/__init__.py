"""Operator-learning benchmarks of Raonić et al. (2023): a field at time 0 -> the field at T."""

from wbm.data.pde.navier_stokes import NavierStokes
from wbm.data.pde.transport import Transport
from wbm.data.pde.wave import Wave

__all__ = ["NavierStokes", "Transport", "Wave"]
