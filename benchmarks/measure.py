"""Time, peak memory, and tables of them."""

import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tabulate import tabulate

Work = Callable[[], object]


@dataclass(frozen=True)
class Settings:
    threads: int = 2
    cpu_time: bool = False  # count this process's CPU time, which a busy machine distorts less
    device: str = "cpu"  # of the CNO
    data_dir: Path = Path("data")
    official: Path | None = None  # a checkout of the official CNO


@dataclass(frozen=True)
class Times:
    """The seconds that one variant took in each round."""

    rounds: list[float]

    def __str__(self) -> str:
        seconds = statistics.median(self.rounds)
        return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"

    def __truediv__(self, other: "Times") -> float:
        """The median ratio within a round, so that a slow spell of the machine cancels."""
        return statistics.median(a / b for a, b in zip(self.rounds, other.rounds, strict=True))


def time_in_turn(
    variants: Mapping[str, Work], rounds: int, settings: Settings, warm_up: bool = True
) -> dict[str, Times]:
    """Run every variant once per round. Each round starts one variant later than the last."""
    clock = time.process_time if settings.cpu_time else time.perf_counter

    def seconds(work: Work) -> float:
        started = clock()
        work()
        if settings.device == "cuda":
            torch.cuda.synchronize()
        return clock() - started

    if warm_up:
        for work in variants.values():
            seconds(work)
    names = list(variants)
    times = {name: Times([]) for name in names}
    for index in range(rounds):
        first = index % len(names)
        for name in names[first:] + names[:first]:
            times[name].rounds.append(seconds(variants[name]))
    return times


class Memory(NamedTuple):
    """In MiB: resident memory of the whole process, or allocated memory on a GPU."""

    peak: float
    added: float  # by the work itself, beyond the interpreter, the libraries and the model


def peak_memory(prepare: Callable[[], Work], settings: Settings) -> Memory:
    """Do the work once in a new process. ``prepare`` must be picklable."""
    before, after = peaks(partial(_prepare_then_work, prepare), settings)
    return Memory(after, after - before)


def _prepare_then_work(prepare: Callable[[], Work]) -> Iterator[object]:
    yield (work := prepare())
    yield work()


def peaks(stages: Callable[[], Iterator[object]], settings: Settings) -> list[float]:
    """The peak in MiB of a new process, at each ``yield``. ``stages`` must be picklable."""
    return _apart(_watch_memory, stages, settings)


def cost(prepare: Callable[[], Callable[[], object]]) -> tuple[float, float]:
    """On one thread of a new process: the CPU seconds of what ``prepare`` gives, and the peak."""
    return _apart(_watch_cost, prepare)


def _apart(work: Callable[..., Any], *arguments: object) -> Any:
    # A child of this process would inherit its peak. A child of the fork server does not.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([])
    with ProcessPoolExecutor(1, context) as process:
        return process.submit(work, *arguments).result()


def _watch_memory(stages: Callable[[], Iterator[object]], settings: Settings) -> list[float]:
    torch.set_num_threads(settings.threads)
    return [_peak(settings.device) for _ in stages()]


def _watch_cost(prepare: Callable[[], Callable[[], object]]) -> tuple[float, float]:
    torch.set_num_threads(1)
    work, started = prepare(), time.process_time()
    work()
    return time.process_time() - started, _peak("cpu")


def _peak(device: str) -> float:
    if device == "cuda":
        return torch.cuda.max_memory_allocated() / 2**20
    unit = 1 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Markdown, with names on the left and figures on the right."""
    text = [list(map(str, row)) for row in rows]
    sides = ["left", *["right"] * (len(header) - 1)]
    return tabulate(text, header, "pipe", colalign=sides, disable_numparse=True)
