"""Runs a CPU kernel: finds its machine code in the cache, and gives it tensors and threads.

Numba's own cache needs all of Numba, and through it SciPy, in every process. This one holds plain
object code, which LLVM loads alone. Only a process that finds none imports Numba.
"""

import ctypes
import functools
import hashlib
import logging
import os
import struct
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import torch
from torch import Tensor

from wbm.models.tracing import in_memory
from wbm.storage import replacing, sha256

Kinds = tuple[tuple[torch.dtype, int] | type, ...]  # a tensor's type and rank, or bool or float
Entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p)

LANES = 16 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 8  # floats in a vector
CPU = torch.device("cpu")
SCALARS: dict[type, str] = {bool: "q", float: "d"}  # each as one word, in the notation of struct
ENTRY = "wbm_kernel"  # the one name that a kernel's object code exports
# Starts a function on the OpenMP threads that torch has loaded. Between torch's operations they
# spin, so threads of our own would have to compete with them.
OPENMP = getattr(ctypes.CDLL(None), "GOMP_parallel", None)
# Numba's environment variables that leave its code as it is. A sweep's workers set the second.
NEUTRAL_SETTINGS = {"NUMBA_CACHE_DIR", "NUMBA_NUM_THREADS"}

log = logging.getLogger(__name__)


def _sources() -> list[str]:
    """Digests of this folder's modules. An editor's hidden lock file is none, and may not open."""
    return [sha256(path) for path in sorted(Path(__file__).parent.glob("[!.]*.py"))]


# A process may outlive an edit or a `git pull`, and then still needs the code that it started with.
SOURCES = _sources()


class Kernel:
    """Decorates a function that imports and returns ``loops(*arguments, scratch, thread)``.

    The arguments are tensors, flags and floats. The loops get a tensor of four dimensions with its
    channels last, as ``(batch, rows, columns, channels)``. A tensor that they write must come from
    ``empty``, or they would write to a copy. ``scratch`` has one row for each thread.
    """

    def __init__(self, loops: Callable[[], Any]) -> None:
        self.loops = loops
        self.prepared = functools.cache(self._prepare)

    def __call__(self, *arguments: Tensor | float, threads: int, scratch: int) -> None:
        """Run once for each of ``threads``, with ``scratch`` floats of memory for each."""
        words: list[float] = [0, threads]  # as compiling.py reads them
        kinds: list[Any] = []
        tensors = []  # a copy has to outlive the call
        for argument in (*arguments, empty(threads, scratch)):
            if isinstance(argument, Tensor):
                shape = argument.shape
                tensor = in_memory(argument).contiguous(memory_format=_layout(shape))
                tensors.append(tensor)
                address = tensor.data_ptr()
                if not tensor.is_cpu or not (address or 0 in shape):
                    raise ValueError(f"a CPU kernel cannot read this tensor on {tensor.device}")
                words += address, *shape
                kinds.append((tensor.dtype, len(shape)))
            else:
                words.append(argument)
                kinds.append(type(argument))
        entry, layout = self.prepared(tuple(kinds))
        call = (ctypes.c_int64 * len(words))()
        layout.pack_into(call, 0, *words)
        if threads == 1:  # starts no pool, after which a process could not fork
            entry(call)
        elif OPENMP:  # all of torch's threads, since OpenMP ends those that a team leaves out
            OPENMP(entry, call, torch.get_num_threads(), 0)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(entry, [call] * threads))

    def _prepare(self, kinds: Kinds) -> tuple[Any, struct.Struct]:
        """The machine code for arguments of these kinds, and the layout of their words."""
        codes = (f"{1 + k[1]}q" if isinstance(k, tuple) else SCALARS[k] for k in kinds)
        return self._entry(kinds), struct.Struct("2q" + "".join(codes))

    def _entry(self, kinds: Kinds) -> Any:
        key = repr((SOURCES, kinds, LANES, _compiler()))
        name = f"{self.loops.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.kernel"
        if not (code := _cached(name)):
            from wbm.models.compiling import entry_point, object_code

            compiled = entry_point(self.loops(), kinds)
            if not (code := object_code(compiled)):
                log.warning("The CNO compiles at every start: its code depends on this Numba.")
                entry: Any = Entry(compiled.address)
                entry.owner = compiled
                return entry
            if _sources() == SOURCES:  # or the loops, which were just imported, may be newer
                _keep(name, code)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        entry = Entry(engine.get_function_address(ENTRY))
        entry.owner = engine  # the code lives as long as it does
        return entry


def _compiler() -> tuple[Any, ...]:
    """All that decides the machine code, besides our source."""
    names = sorted(
        name for name in os.environ.keys() - NEUTRAL_SETTINGS if name.startswith("NUMBA_")
    )
    settings = [(name, os.environ[name]) for name in names]
    return version("numba"), version("llvmlite"), settings, llvm.get_process_triple(), processor()


def processor() -> tuple[str, str]:
    """The name and the features of this CPU."""
    try:
        return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # where LLVM cannot list the features, the name implies them
        return llvm.get_host_cpu_name(), ""


def target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(*processor(), opt=3, jit=True)


def _folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen)]
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return [Path(__file__).with_name("__pycache__"), Path(home, "wbm", "kernels")]


def _cached(name: str) -> bytes | None:
    for folder in _folders():
        with suppress(OSError, zlib.error):  # zlib's checksum keeps damaged code from running
            return zlib.decompress((folder / name).read_bytes())
    return None


def _keep(name: str, code: bytes) -> None:
    """Jobs that start at once can only replace a whole file with its equal."""
    for folder in _folders():
        with suppress(OSError):
            with replacing(folder / name) as partial:
                partial.write_bytes(zlib.compress(code))
            return
    log.warning("The CNO compiles at every start; set NUMBA_CACHE_DIR to a writable folder.")


def threads_for(tasks: int) -> int:
    return max(1, min(torch.get_num_threads(), tasks))


def empty(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """A tensor for a kernel to write."""
    return torch.empty(shape, dtype=dtype, device=CPU, memory_format=_layout(shape))


def _layout(shape: tuple[int, ...]) -> torch.memory_format:
    return torch.channels_last if len(shape) == 4 else torch.contiguous_format


def per_channel(bias: Tensor | None, channels: int) -> Tensor:
    if bias is None:
        return _zeros(channels)
    if bias.shape != (channels,):  # a kernel would read beyond it
        raise ValueError(f"{channels} channels need as many biases, got {tuple(bias.shape)}")
    return bias.float()


@functools.cache
def _zeros(count: int) -> Tensor:
    return empty(count).zero_()
