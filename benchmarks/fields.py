"""`wbm fit` on fields beside an FNO: the tables of docs/fields.md.

Each fit is noted in a file when it ends, so a second call goes on where the first stopped.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks.field_problems import PROBLEMS, Pair, poisson
from benchmarks.measure import cost, table
from wbm.data.base import Split
from wbm.files.fields import read_fields
from wbm.files.options import Notation, Roles
from wbm.fitting.fit import fit
from wbm.fitting.settings import Settings
from wbm.fitting.training import train
from wbm.training import Recipe, predict

Predictor = Callable[[np.ndarray], np.ndarray]

SECTIONS = ("darcy", "corrupted", "generated", "speed")
SIZES = ((100, 32), (1000, 32), (10_000, 32), (100, 100))  # samples, and points a side
CORRUPTED, TESTS = 0.3, 100
FAULTS: dict[str, Callable[[np.random.Generator, np.ndarray], np.ndarray]] = {
    "Mis-paired": lambda rng, y: np.roll(y, 1, axis=0),
    "Gaussian noise": lambda rng, y: y + rng.normal(0, y.std(), y.shape),
    "Cauchy noise": lambda rng, y: y + y.std() * rng.standard_cauchy(y.shape),
    "Shifted": lambda rng, y: y + y.std(),
}


def ours(pair: Pair, seed: int) -> Predictor:
    """All that `wbm fit` does, but for starting Python and writing."""
    with TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "pair.npz"), x=pair[0], y=pair[1])
        samples = read_fields(path, Roles(inputs=("x",), targets=("y",)), Notation())
    return fit(samples, Settings(seed=seed)).model.predict


def fno(pair: Pair, seed: int) -> Predictor:
    """neuraloperator's, on all samples, standardized, and with the loss that it is scored by."""
    from neuralop.models import FNO

    inputs, targets = pair

    def scaled(values: np.ndarray, like: np.ndarray) -> torch.Tensor:
        return torch.from_numpy((values - like.mean()) / like.std()).float()[:, None]

    def loss(prediction: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        sizes = (target + float(targets.mean() / targets.std())).flatten(1).norm(dim=1)
        return ((prediction - target).flatten(1).norm(dim=1) / sizes).mean()

    network = train(
        partial(FNO, (16,) * (inputs.ndim - 1), in_channels=1, out_channels=1, hidden_channels=32),
        Split(scaled(inputs, inputs), scaled(targets, targets)),
        Recipe(20, 16, learning_rate=0.008, weight_decay=1e-4, schedule="cosine"),
        Settings(seed=seed, loss=loss),
    )
    return lambda x: (
        predict(network, scaled(x, inputs))[:, 0].numpy() * targets.std() + targets.mean()
    )


def relative_l2(predictor: Predictor, pair: Pair) -> float:
    errors, targets = (a.reshape(len(a), -1) for a in (predictor(pair[0]) - pair[1], pair[1]))
    return float(np.mean(np.linalg.norm(errors, axis=1) / np.linalg.norm(targets, axis=1)))


def corrupt(pair: Pair, fault: str | None, seed: int) -> Pair:
    """With no ``fault``, the samples that it would hit are left out."""
    # A stream of its own: with the split's, it would hit exactly the validation samples.
    rng, (inputs, targets) = np.random.default_rng([seed, 1]), pair
    hit = rng.permutation(len(inputs)) < CORRUPTED * len(inputs)
    if fault is None:
        return inputs[~hit], targets[~hit]
    targets = targets.copy()
    targets[hit] = FAULTS[fault](rng, targets[hit])
    return inputs, targets


class Results:
    def __init__(self, path: Path, seeds: int) -> None:
        self.path, self.seeds = path, seeds
        self.found = json.loads(path.read_text()) if path.exists() else {}

    def mean(self, name: str, method: Callable[[int], Predictor], tests: list[Pair]) -> np.ndarray:
        """The error on each test set and the CPU seconds of the fit, over the seeds."""
        keys = [f"{name}, seed {seed}" for seed in range(self.seeds)]
        for seed, key in enumerate(keys):
            if key not in self.found:
                started = time.process_time()
                predictor = method(seed)
                seconds = time.process_time() - started
                self.found[key] = [*(relative_l2(predictor, test) for test in tests), seconds]
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.write_text(json.dumps(self.found, indent=1))
        return np.mean([self.found[key] for key in keys], axis=0)


def _darcy(folder: Path) -> list[Pair]:
    files = (np.load(folder / f"darcy_{part}.npz") for part in ("train_16", "test_16", "test_32"))
    return [(file["x"], file["y"]) for file in files]


def darcy(results: Results, folder: Path) -> str:
    (pair, *tests), rows = _darcy(folder), []
    for name, method in (("wbm fit", ours), ("FNO", fno)):
        coarse, fine, seconds = results.mean(f"darcy, {name}", partial(method, pair), tests)
        rows.append((name, f"{coarse:.4f}", f"{fine:.4f}", f"{seconds:.0f} s"))
    return table(("Darcy flow", "16 x 16", "32 x 32", "Fit"), rows)


def corrupted(results: Results, folder: Path) -> str:
    pair, test, _ = _darcy(folder)

    def error(fault: str | None) -> float:
        name = f"darcy, {fault or 'the other 70%'}"
        return results.mean(name, lambda seed: ours(corrupt(pair, fault, seed), seed), [test])[0]

    errors = {fault or "Left out": error(fault) for fault in (None, *FAULTS)}
    rows = [(k, f"{v:.4f}", f"{v / errors['Left out']:.2f}") for k, v in errors.items()]
    return table(("30% of the targets", "Error", "Ratio"), rows)


def generated(results: Results, _: Path) -> str:
    rows = []
    for name, (make, count) in PROBLEMS.items():
        inputs, targets = make(np.random.default_rng(0), count + TESTS)
        pair, test = (inputs[:count], targets[:count]), (inputs[count:], targets[count:])
        error, seconds = results.mean(name, partial(ours, pair), [test])
        grid = " x ".join(map(str, inputs.shape[1:]))
        rows.append((name, grid, count, f"{error:.4f}", f"{seconds:.0f} s"))
    return table(("Problem", "Grid", "Samples", "Error", "Fit"), rows)


def _fit_poisson(count: int, side: int) -> Callable[[], object]:
    rng = np.random.default_rng(0)
    parts = zip(*(poisson(rng, 10, side) for _ in range(count // 10)), strict=True)
    inputs, targets = (np.concatenate(part, dtype=np.float32) for part in parts)
    return partial(ours, (inputs, targets), 0)


def speed(_results: Results, _: Path) -> str:
    rows = []
    for count, side in SIZES:
        seconds, peak = cost(partial(_fit_poisson, count, side))
        rows.append((f"{count:,}", f"{side} x {side}", f"{seconds:.0f} s", f"{peak:,.0f} MiB"))
    return table(("Samples", "Grid", "Fit", "Peak memory"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", help=f"of {', '.join(SECTIONS)} (default: all)")
    add("--data-dir", type=Path, default=os.environ.get("WBM_DATA_DIR", "data"), help="has fields/")
    add("--results", type=Path, default=Path("runs/benchmark_fields.json"), help="delete to redo")
    add("--seeds", type=int, default=1)
    options = parser.parse_args()
    sections, folder = options.sections or SECTIONS, options.data_dir / "fields"
    if set(sections) - set(SECTIONS):
        parser.error(f"the sections are {', '.join(SECTIONS)}")
    if {"darcy", "corrupted"} & set(sections) and not (folder / "darcy_train_16.npz").exists():
        parser.error(f"{folder} lacks the Darcy files; docs/fields.md names them")
    torch.set_num_threads(1)
    results = Results(options.results, options.seeds)
    for section in sections:
        measure = dict(zip(SECTIONS, (darcy, corrupted, generated, speed), strict=True))[section]
        print(measure(results, folder), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
