"""Recording GPU work once, and replaying it without Python.

A training step of a small network is hundreds of short kernels, and Python cannot launch them as
fast as a GPU runs them. A CUDA graph launches them all at once. It cannot wait for the host, as a
matching must, so a recording is a list of graphs with the host's work between them.
"""

import gc
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

import torch
from torch import Tensor, nn

Module = TypeVar("Module", bound=type[nn.Module])
HostWork = Callable[[Tensor], Tensor]

_replayable: set[type] = set()
_recording: ContextVar["Recording | None"] = ContextVar("recording", default=None)


def replayable(module: Module) -> Module:
    """Promise that every call of this class in training launches the same kernels.

    So it keeps no state in Python, such as a count of steps, and reads no tensor's value except
    through ``on_host``. A subclass must promise for itself.
    """
    _replayable.add(module)
    return module


def is_replayable(module: nn.Module) -> bool:
    """Whether all of its parts have promised, or are torch's own layers, and none has a hook."""
    return all(
        (type(part) in _replayable or type(part).__module__.startswith("torch.nn.modules."))
        and not (part._forward_hooks or part._forward_pre_hooks or part._backward_hooks)
        for part in module.modules()
    )


def on_host(work: HostWork, tensor: Tensor) -> Tensor:
    """``work`` on a CPU copy of ``tensor``, with its result on that tensor's device."""
    if recording := _recording.get():
        return recording.pause_for(work, tensor.detach())
    return work(tensor.detach().cpu()).to(tensor.device, non_blocking=True)


class Recording:
    """Does ``work`` once. ``replay`` does it again, on whatever its tensors then hold."""

    def __init__(self, work: Callable[[], object]) -> None:
        self._pieces: list[Callable[[], object]] = []
        self._memory = torch.cuda.graph_pool_handle()
        gc.collect()  # an earlier recording that is freed in the middle of this one would spoil it
        torch.cuda.empty_cache()
        side, main = torch.cuda.Stream(), torch.cuda.current_stream()
        side.wait_stream(main)
        token = _recording.set(self)
        with torch.cuda.stream(side):
            self._begin()
            try:
                work()
            finally:
                _recording.reset(token)
                self._graph.capture_end()
            self._keep(self._graph.replay)
        main.wait_stream(side)

    def replay(self) -> None:
        for piece in self._pieces:
            piece()

    def pause_for(self, work: HostWork, tensor: Tensor) -> Tensor:
        self._graph.capture_end()
        self._keep(self._graph.replay)
        result = work(tensor.cpu()).to(tensor.device)
        self._pieces.append(lambda: result.copy_(work(tensor.cpu()), non_blocking=True))
        self._begin()
        return result

    def _begin(self) -> None:
        self._graph = torch.cuda.CUDAGraph()
        self._graph.capture_begin(self._memory)

    def _keep(self, piece: Callable[[], object]) -> None:
        self._pieces.append(piece)
        piece()  # recording ran nothing
