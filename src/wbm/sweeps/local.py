"""Training in worker processes on this machine, each with its own cores or its share of a GPU."""

import os
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent import futures
from contextlib import ExitStack
from typing import Self

import torch
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from wbm.runs.device import require_gpu
from wbm.sweeps.job import Outcome, Runs, abandon, on_gpu, work
from wbm.sweeps.launcher import Launcher

IDLE_SECONDS = 20  # after which a worker exits, also one whose sweep was killed outright
THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")

Card = str | None  # as CUDA_VISIBLE_DEVICES names a GPU, or None for the CPU


def launch(trainings: list[Runs], launcher: Launcher) -> None:
    """Start the trainings in order, and return when all have ended."""
    cards, threads = worker_cards(trainings, launcher), launcher.threads
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(card, threads)) for card in cards]
        for wait in (False, True):  # the second pass is for what another sweep had taken
            outcomes = (
                ((runs, work(runs, threads, wait)) for runs in trainings)
                if cards == [None]
                else _share_out(trainings, workers, wait)
            )
            trainings = [runs for runs, outcome in outcomes if outcome == "taken"]


def worker_cards(trainings: Sequence[Runs], launcher: Launcher) -> list[Card]:
    """The card of each worker. Finding them does not start CUDA in this process."""
    gpus = _gpus({runs[0].device for runs in trainings}.union(launcher.devices) - {"cpu"})
    if not gpus:
        return [None] * (cpu_count() if launcher.workers == -1 else launcher.workers)
    cards: list[Card] = [*gpus] * launcher.runs_per_gpu
    return cards if launcher.workers == -1 else cards[: launcher.workers]


def _gpus(devices: Collection[str]) -> list[str]:
    """The visible GPUs that any of these values of ``device`` allows."""
    count = torch.cuda.device_count() if devices else 0
    allowed: set[int] = set()
    for device in devices:
        if device != "auto":
            require_gpu(device, count)
        index = None if device == "auto" else torch.device(device).index
        allowed.update(range(count) if index is None else [index])
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [visible.split(",")[i].strip() if visible else str(i) for i in sorted(allowed)]


class Worker:
    """One process, started on first use. With a pool to itself, its death takes no other along."""

    def __init__(self, card: Card, threads: int) -> None:
        self.card, self.threads = card, threads
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        self.stop(kill=error_type is not None)

    def start(self, runs: Runs, wait: bool) -> futures.Future[Outcome]:
        if self._pool is None:
            environment = dict.fromkeys(THREAD_LIMITS, str(self.threads))
            environment["CUDA_VISIBLE_DEVICES"] = self.card or ""
            self._pool = ProcessPoolExecutor(1, timeout=IDLE_SECONDS, env=environment)
        return self._pool.submit(work, on_gpu(runs) if self.card else runs, self.threads, wait)

    def stop(self, kill: bool = False) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=kill)
        self._pool = None


def _share_out(
    trainings: list[Runs], workers: list[Worker], wait: bool
) -> Iterator[tuple[Runs, Outcome]]:
    waiting, idle = deque(trainings), deque(workers)
    busy: dict[futures.Future[Outcome], tuple[Worker, Runs]] = {}
    while waiting or busy:
        while waiting and idle:
            worker, runs = idle.popleft(), waiting.popleft()
            busy[worker.start(runs, wait)] = worker, runs
        for future in futures.wait(busy, return_when=futures.FIRST_COMPLETED).done:
            worker, runs = busy.pop(future)
            if death := future.exception():
                abandon(runs, death)
            outcome: Outcome = "failed" if death else future.result()
            if death or (outcome == "failed" and worker.card):  # CUDA stays broken after an error
                worker.stop()
            idle.append(worker)
            yield runs, outcome
