"""A seeded search for a problem on which the default loss does worse than L1.

Each draw has its own function, sizes, noise, corruption and learning rate.
Run `python -m benchmarks.safety`.
"""

import argparse
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import nn

from benchmarks.measure import table
from wbm.data.base import Split
from wbm.losses import L1Loss, RobustWBMLoss
from wbm.models import MLP
from wbm.objectives import Supervised
from wbm.seeding import seeded
from wbm.training import Recipe, Trainer, predict

LIMIT = 1.25  # of L1's error
FIRST = 4000  # the loss was developed on lower seeds
TEST_ROWS = 2000
RARE_EVERY = 3  # draws have a rare regime, which is hard but right
SPOTTY_EVERY = 4  # draws are hit in single entries, and not in whole targets
WIDE_EVERY = 10  # draws have more outputs than the loss looks at
# The learning rate, its schedule and the steps. The last has Adam's defaults.
TRAININGS: list[tuple[float, Literal["constant", "cosine"], int]] = [
    (0.01, "cosine", 1200),
    (0.003, "cosine", 2000),
    (0.001, "constant", 3000),
]

Array = np.ndarray
Generator = np.random.Generator

FEATURES: dict[str, Callable[[Array], Array]] = {
    "tanh": np.tanh,
    "sine": np.sin,
    "kink": np.abs,
    "jump": lambda h: h + 2 * (h > 0.5),
    "skewed": lambda h: np.exp(0.7 * h),
}
# From the targets, a size from 0.3 to 5, and a generator.
CORRUPTIONS: dict[str, Callable[[Array, float, Generator], Array]] = {
    "one-sided": lambda y, size, rng: y + size * rng.exponential(size=y.shape),
    "offset": lambda y, size, rng: y - size,
    "scaled up": lambda y, size, rng: (y + rng.normal()) * (1 + 2 * size),
    "scaled down": lambda y, size, rng: y / (1 + size),
    "negated": lambda y, size, rng: -y,
    "one cluster": lambda y, size, rng: size * rng.normal() + 0.1 * rng.normal(size=y.shape),
    "heavy tails": lambda y, size, rng: y + size * rng.standard_t(1.5, y.shape),
    "from elsewhere": lambda y, size, rng: rng.permutation(y),
    "one output": lambda y, size, rng: y + size * (np.arange(y.shape[1]) == 0),
}
# From the inputs and targets, a score. The samples with the highest are corrupted.
PLACES: dict[str, Callable[[Array, Array, Generator], Array]] = {
    "at random": lambda x, y, rng: rng.normal(size=len(x)),
    "by an input": lambda x, y, rng: x[:, 0] + 2 * rng.normal(size=len(x)),
    "by the target": lambda x, y, rng: y[:, 0] + 2 * rng.normal(size=len(x)),
    "in a cluster": lambda x, y, rng: rng.normal(size=len(x)) / 2 - abs(x - x[0])[:, :2].sum(1),
}


class Problem(NamedTuple):
    about: str
    train: Split
    test: Split
    recipe: Recipe


def draw(seed: int, training: int | None = None) -> Problem:
    rng = np.random.default_rng(seed)
    rows, inputs = int(rng.integers(400, 3000)), int(rng.integers(2, 11))
    outputs, batch_size = int(rng.choice([1, 1, 2, 4, 16, 64])), int(rng.choice([16, 32, 64, 128]))
    outputs = 300 if seed % WIDE_EVERY == 7 else outputs
    feature, corruption, place = (str(rng.choice(list(d))) for d in (FEATURES, CORRUPTIONS, PLACES))
    share, size = rng.uniform(0, 0.45), float(np.exp(rng.uniform(np.log(0.3), np.log(5))))
    noise = rng.choice([0, 0.03, 0.1, 0.3])

    x = rng.normal(size=(rows + TEST_ROWS, inputs))
    hidden = x @ rng.normal(size=(inputs, 6)) / inputs**0.5 + rng.normal(size=6) / 2
    truth = FEATURES[feature](hidden) @ rng.normal(size=(6, outputs))
    truth = (truth - truth.mean(0)) / truth.std(0)
    if seed % RARE_EVERY == 0:
        truth += 4 * (x[:, -2:] > 0.75).all(1, keepdims=True)
        feature += " and rare"
    y = truth[:rows] + noise * rng.normal(size=(rows, outputs))
    scores = PLACES[place](x[:rows], y, rng)[:, None]
    if seed % SPOTTY_EVERY == 2:
        scores = scores / scores.std() + 3 * rng.normal(size=y.shape)
        share, place = share / 2, f"{place}, in single entries"
    hit = scores > np.quantile(scores, 1 - share)
    y = np.where(hit, CORRUPTIONS[corruption](y, size, rng), y)
    training = int(rng.integers(len(TRAININGS))) if training is None else training
    rate, schedule, steps = TRAININGS[training]
    recipe = Recipe(round(steps * batch_size / rows), batch_size, rate, schedule=schedule)

    about = (
        f"{feature}, {rows} x {inputs} to {outputs}, batch {batch_size}, rate {rate:g}, "
        f"noise {noise:g}, {share:.0%} {corruption} ({size:.1f}) {place}"
    )
    sides = x[:rows], y, x[rows:], truth[rows:]
    tensors = [torch.from_numpy(side).float() for side in sides]
    return Problem(about, Split(tensors[0], tensors[1]), Split(tensors[2], tensors[3]), recipe)


def error(problem: Problem, loss: nn.Module, seed: int) -> float:
    train, test = problem.train, problem.test
    with seeded(seed, "weights"):
        model = MLP(train.inputs.shape[1:], train.targets.shape[1:], width=64)
    Trainer(model, Supervised(loss), train, problem.recipe, seed).fit()
    return (predict(model, test.inputs) - test.targets).abs().mean().item()


def ratio(seed: int, training: int | None = None) -> float:
    """Robust WBM's error on the clean function, over L1's."""
    problem = draw(seed, training)
    return error(problem, RobustWBMLoss(), seed) / error(problem, L1Loss(), seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--first", type=int, default=FIRST, help="default: %(default)s")
    options = parser.parse_args()
    torch.set_num_threads(1)
    ratios = []
    for seed in range(options.first, options.first + options.draws):
        ratios.append(ratio(seed))
        print(f"{seed:5} {ratios[-1]:.2f}  {draw(seed).about}", flush=True)
    shown = [f"{value:.2f}" for value in np.quantile(ratios, [0, 0.1, 0.5, 0.9, 1])]
    header = ("Draws", "Best", "10%", "Median", "90%", "Worst", f"Over {LIMIT}")
    print(table(header, [(len(ratios), *shown, sum(value > LIMIT for value in ratios))]))


if __name__ == "__main__":
    main()
