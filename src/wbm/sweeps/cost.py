"""What a training will cost, from a few timed steps on random data."""

import io
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import torch

from wbm.data.base import Dataset, Split
from wbm.data.stand_in import stand_in
from wbm.errors import InputError
from wbm.objectives import Objective
from wbm.runs import build
from wbm.runs.config import Config, NoiseConfig
from wbm.runs.identity import Node, is_node
from wbm.runs.training import Training
from wbm.seeding import stream
from wbm.training import predict
from wbm.training.batches import batch_order

STEPS = 8  # of each kind at most, which lets a GPU warm up
ENOUGH_SECONDS = 0.1  # for a second and any later step
LONGEST_SECONDS = 0.3  # a step that would take longer is timed on part of its batch
SLOW_SECONDS = 0.03  # in a step that takes longer, the choice of a plain loss hardly counts
RECORD_BYTES, EPOCH_BYTES, PICTURE_BYTES = 5_000, 250, 100_000


@dataclass(frozen=True)
class Cost:
    steps: int = 0
    seconds: float = 0.0
    disk: int = 0  # in bytes

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.steps + other.steps, self.seconds + other.seconds, self.disk + other.disk)


@dataclass(frozen=True)
class Pace:
    training: float  # seconds for each sample
    prediction: float
    checkpoint: int  # bytes
    device: str


class Estimator:
    """Times each kind of training once, on this machine."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.devices: set[str] = set()
        self._data: dict[str, Dataset] = {}
        self._paces: dict[str, Pace | str] = {}  # or why there is none

    def __call__(self, runs: Sequence[Config]) -> Cost:
        """The cost of runs that share a training. Raises ``InputError`` if it cannot be told."""
        config = runs[0]
        if (name := repr(config.dataset)) not in self._data:
            self._data[name] = stand_in(build.build_source(config), build.folders(config))
        data = build.for_model(config, self._data[name])
        epochs, batch_size = build.sizes(config, data)
        pace = self._pace(config, data)
        predicted = epochs * len(data.validation) + len(runs) * len(data.test)
        files = RECORD_BYTES + epochs * EPOCH_BYTES + config.picture * PICTURE_BYTES
        return Cost(
            epochs * _steps_per_epoch(len(data.train), batch_size),
            epochs * len(data.train) * pace.training + predicted * pace.prediction,
            pace.checkpoint + len(runs) * files,
        )

    def _pace(self, config: Config, data: Dataset) -> Pace:
        # An objective runs the model as often as it likes. Plain losses share one timing at first.
        loss = _without_floats(config.loss)
        shared = (
            loss
            if issubclass(build.find_class(config.loss, config.config_dirs), Objective)
            else None
        )
        whole = min(build.sizes(config, data)[1], len(data.train))
        batch = min(2, whole)
        while True:
            pace = self._timed(config, data, batch, shared)
            affordable = min(whole, int(LONGEST_SECONDS / pace.training))
            if batch == whole or affordable < min(whole, 2 * batch):
                break
            batch = affordable
        if pace.training * batch > SLOW_SECONDS:
            return pace
        return self._timed(config, data, batch, (loss, config.mixup))

    def _timed(self, config: Config, data: Dataset, batch: int, loss: object) -> Pace:
        how = config.model, config.optimizer, config.precision, config.device
        kind = repr((build.shapes(data), how, batch, loss))
        if kind not in self._paces:
            threads = torch.get_num_threads()
            torch.set_num_threads(self.threads)
            try:
                self._paces[kind] = _measure(config, data, batch)
            except Exception as error:  # a user's class may raise anything
                self._paces[kind] = f"a trial step failed: {error}".splitlines()[0]
            finally:
                torch.set_num_threads(threads)
        if isinstance(pace := self._paces[kind], str):
            raise InputError(pace)
        self.devices.add(pace.device)
        return pace


def _measure(config: Config, data: Dataset, batch: int) -> Pace:
    count = batch * (STEPS + 1)  # so that the epoch never ends
    shapes = data.train.inputs.shape[1:], data.train.targets.shape[1:]
    split = Split(*(torch.rand(count, *shape, generator=stream(0, count)) for shape in shapes))
    trial = {"batch_size": batch, "noise": NoiseConfig(), "compile": False}
    training = Training(config.model_copy(update=trial))
    training.clean = replace(data, train=split)
    trainer = training.trainer
    steps = trainer.steps()
    step = _quickest(lambda: next(steps), trainer.device)
    prediction = _quickest(lambda: predict(trainer.model, split.inputs[:batch]), trainer.device)
    checkpoint = io.BytesIO()
    torch.save(trainer.state_dict(), checkpoint)
    on_gpu = trainer.device.type == "cuda"
    device = torch.cuda.get_device_name(trainer.device) if on_gpu else "the CPU"
    return Pace(step / batch, prediction / batch, checkpoint.getbuffer().nbytes, device)


def _quickest(call: Callable[[], object], device: torch.device) -> float:
    """The seconds of the quickest of a few calls. The first ones also allocate and compile."""
    seconds: list[float] = []
    while len(seconds) < STEPS and sum(seconds[1:]) < ENOUGH_SECONDS:
        started = time.perf_counter()
        call()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def _without_floats(node: Node) -> Node:
    """A weight or a radius changes what a step computes, but not how long that takes."""
    kept = {name: value for name, value in node.items() if not isinstance(value, float)}
    return {name: _without_floats(v) if is_node(v) else v for name, v in kept.items()}


@cache
def _steps_per_epoch(samples: int, batch_size: int) -> int:
    return len(batch_order(samples, batch_size, stream(0))[1])
