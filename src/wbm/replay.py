"""Recording GPU work once, and replaying it without Python.

A training step of a small network is hundreds of short kernels, and Python cannot launch them as
fast as a GPU runs them. A CUDA graph launches them all at once. It cannot wait for the host, as a
matching must, so a recording is a list of graphs with the host's work between them.
"""

import gc
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

import torch
from torch import Tensor, nn

Module = TypeVar("Module", bound=type[nn.Module])
HostWork = Callable[[Tensor], Tensor]

# Not all of torch's layers: some read a tensor's value, and the recurrent ones keep a random state.
PLAIN_LAYERS = frozenset(
    {nn.Sequential, nn.ModuleList, nn.ModuleDict, nn.ParameterList, nn.ParameterDict}
    | {nn.Identity, nn.Flatten, nn.Unflatten, nn.Linear, nn.Dropout, nn.Upsample}
    | {nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d}
    | {nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.LayerNorm, nn.GroupNorm}
    | {nn.AvgPool1d, nn.AvgPool2d, nn.AvgPool3d, nn.MaxPool1d, nn.MaxPool2d, nn.MaxPool3d}
    | {nn.ReLU, nn.LeakyReLU, nn.ELU, nn.GELU, nn.SiLU, nn.Softplus, nn.Sigmoid, nn.Tanh}
    | {nn.MSELoss, nn.L1Loss, nn.SmoothL1Loss, nn.HuberLoss}
)
HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")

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
    """Whether all of its parts have promised or are ``PLAIN_LAYERS``, and run no other Python."""
    everywhere = nn.modules.module
    if any(getattr(everywhere, f"_global{hooks}") for hooks in HOOKS):
        return False
    if any(w._backward_hooks or w._post_accumulate_grad_hooks for w in module.parameters()):
        return False
    return all(map(_is_replayable_part, module.modules()))


def _is_replayable_part(part: nn.Module) -> bool:
    if type(part) not in _replayable and type(part) not in PLAIN_LAYERS:
        return False
    if isinstance(part, nn.modules.batchnorm._NormBase) and part.momentum is None:
        return False  # it reads its count of batches
    # A function has promised nothing: a loss that is no module, a patched or a compiled `forward`.
    if any(callable(value) and not _is_own_method(value, part) for value in vars(part).values()):
        return False
    return not any(getattr(part, hooks) for hooks in HOOKS)


def _is_own_method(value: object, part: nn.Module) -> bool:
    own = vars(type(part)).values()
    return inspect.ismethod(value) and value.__self__ is part and value.__func__ in own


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
