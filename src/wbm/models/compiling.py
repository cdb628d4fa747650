"""Compiles a Numba kernel on its first call, caches it, and gives it arrays and threads."""

import functools
import logging
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch
from llvmlite.binding import get_host_cpu_name
from torch import Tensor

from wbm.models import filters, simd
from wbm.storage import sha256

Array = np.ndarray

log = logging.getLogger(__name__)


class Kernel:
    """A function whose last argument is scratch memory, with one row for each of its threads."""

    def __init__(self, arguments: str, function: Callable[..., None]) -> None:
        self.arguments, self.function = arguments, function
        self.compiled = functools.cache(self._compile)

    def __call__(self, *arguments: Any) -> None:
        threads = len(arguments[-1])
        if threads > 1:  # one thread starts no pool, after which a process could not fork
            wanted = torch.get_num_threads()
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
            if torch.get_num_threads() != wanted:  # they share OpenMP, which Numba resets at first
                torch.set_num_threads(wanted)
        self.compiled(parallel=threads > 1)(*arguments)

    def _compile(self, parallel: bool) -> Any:
        # Numba names a cache file after the function. With one name for each machine code, jobs
        # that start at once can only overwrite a file with its equal.
        sources = "".join(sha256(Path(str(module.__file__)))[:6] for module in (filters, simd))
        function = types.FunctionType(self.function.__code__, self.function.__globals__)
        mode = f"{'threads' if parallel else 'alone'}_{simd.LANES}"
        function.__qualname__ = f"{function.__name__}_{mode}_{get_host_cpu_name()}_{sources}"
        njit = functools.partial(
            numba.njit, f"void({self.arguments})", parallel=parallel, nogil=True
        )
        try:
            return njit(cache=True)(function)
        except (RuntimeError, OSError) as error:  # neither the package nor the home can be written
            log.warning(
                "The CNO compiles at every start; set NUMBA_CACHE_DIR to a folder. %s", error
            )
            return njit()(function)


def kernel(arguments: str) -> Callable[[Callable[..., None]], Kernel]:
    return functools.partial(Kernel, arguments)


def channels_last(x: Tensor) -> Array:
    """As ``(batch, rows, columns, channels)``. It shares the memory of a tensor in that layout."""
    return np.ascontiguousarray(x.numpy(force=True).transpose(0, 2, 3, 1))


def empty_fields(batch: int, channels: int, rows: int, columns: int) -> tuple[Tensor, Array]:
    """A tensor with its channels last, and its memory as ``channels_last`` gives it."""
    shape, layout = (batch, channels, rows, columns), torch.channels_last
    fields = torch.empty(shape, dtype=torch.float32, device="cpu", memory_format=layout)
    return fields, fields.numpy().transpose(0, 2, 3, 1)


def per_channel(bias: Tensor | None, channels: int) -> Array:
    values = np.zeros(channels, np.float32)
    if bias is not None:
        values[:] = bias.numpy(force=True)  # refuses another length, which a kernel would not
    return values


def scratch_for(threads: int, floats: int) -> Array:
    return torch.empty(threads, floats, dtype=torch.float32, device="cpu").numpy()  # aligned
