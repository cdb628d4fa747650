"""Finding wrong targets that come in runs, as those of a faulty sensor do.

A member that holds out one row of such a run learns the fault from the rows around it. So where a
file's rows follow each other as readings do, a small second ensemble holds out long blocks of rows.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from scipy.ndimage import find_objects, label, median_filter

from wbm.files.prepared import MEMBERS, Prepared
from wbm.files.samples import Samples
from wbm.files.splitting import thinned
from wbm.fitting.mixture import Verdict, fit_errors
from wbm.fitting.settings import Settings
from wbm.fitting.spread import Warp
from wbm.fitting.suspects import Review
from wbm.fitting.table.network import TableEnsemble
from wbm.fitting.table.recipe import table_recipe
from wbm.fitting.training import train

FEWEST_ROWS, MOST_TRAINED = 300, 20_000
SERIAL = 0.7  # the correlation between the ranks of neighbouring targets
BLOCKS, STEPS = 10, 200
SHORTEST = 9  # rows of a stretch
SWITCHING = 0.3  # an input that changes in a greater share of the rows is a reading
# Rows unlike all other blocks are mispredicted too, and are right. Only a fault starts or ends with
# a jump that is large for the file. Without one, a stretch ranks high but stays below even odds.
JUMP, UNSURE = 8.0, 0.45  # in typical errors; a factor on the probability


def with_stretches(review: Review, samples: Samples, settings: Settings) -> Review:
    order = samples.places.argsort()
    serial = [i for i, column in enumerate(samples.targets[order].T) if _is_serial(column)]
    if not serial:
        return review
    block = np.arange(len(order)) * BLOCKS // len(order)
    undated = samples[order]  # a copy. Dates would only tell the blocks apart
    undated.inputs[:, np.isin(samples.layout.inputs, getattr(samples.layout, "dates", ()))] = 0
    blocked = _held_out_in_blocks(undated, block, settings)
    # Another member takes over between blocks, so the error may jump there too.
    seams = _switches(np.column_stack([undated.inputs, block]))
    probability, distance = (part.copy() for part in review.verdict)
    prediction, in_stretch = review.prediction.copy(), np.zeros(len(order), bool)
    assert review.by_target is not None
    by_target = review.by_target.copy()
    for index in serial:
        found = _judge(blocked[:, index], samples.targets[order, index], seams)
        by_target[order, index] = np.maximum(by_target[order, index], found.probability)
        surer = found.probability > probability[order]
        rows = order[surer]
        probability[rows], distance[rows] = found.probability[surer], found.distance[surer]
        prediction[rows, index], in_stretch[rows] = blocked[surer, index], True
    verdict = Verdict(probability, distance)
    return replace(
        review, prediction=prediction, verdict=verdict, in_stretch=in_stretch, by_target=by_target
    )


def _is_serial(targets: np.ndarray) -> bool:
    """Neighbours are alike, and not because the file is sorted by the target."""
    if len(targets) < FEWEST_ROWS or not np.ptp(targets[1:-1]):
        return False
    ranks, steps = pd.Series(targets).rank().to_numpy(), np.sign(np.diff(targets))
    both_ways = min((steps > 0).sum(), (steps < 0).sum()) > 0.2 * np.count_nonzero(steps)
    return both_ways and np.corrcoef(ranks[1:], ranks[:-1])[0, 1] > SERIAL


def _switches(inputs: np.ndarray) -> np.ndarray:
    """Between which rows an input takes or leaves a steady value, as in a file sorted by site."""
    found = np.zeros(len(inputs) - 1, bool)
    for column in inputs.T:
        changes = np.flatnonzero(np.abs(np.diff(column)) > 0)  # a gap is no change
        if len(changes) < SWITCHING * len(found):  # a reading that sticks may be part of the fault
            steady = np.diff(changes, prepend=-1, append=len(found)) >= SHORTEST
            found[changes[steady[:-1] | steady[1:]]] = True
    return found


def _held_out_in_blocks(samples: Samples, block: np.ndarray, settings: Settings) -> np.ndarray:
    rows, folds = thinned(np.arange(len(samples)), MOST_TRAINED), torch.from_numpy(block % MEMBERS)
    prepared = Prepared.of(replace(samples[rows], groups=None), settings.seed)
    prepared.data.inputs[:, -1] = folds[rows]
    recipe = table_recipe(len(rows), grouped=False, epochs=settings.epochs)
    epochs = min(recipe.epochs, max(1, round(STEPS * recipe.batch_size / len(rows))))
    network = train(
        lambda: TableEnsemble(**prepared.arguments, width=32, depth=2),
        prepared.data,
        replace(recipe, epochs=epochs),
        replace(settings, loss=Settings.loss),
    )
    assert isinstance(network, TableEnsemble)
    parts = []
    for start in range(0, len(samples), MOST_TRAINED):
        part = slice(start, start + MOST_TRAINED)
        encoded = torch.from_numpy(prepared.encoding.apply(samples.inputs[part]))
        encoded[:, -1] = folds[part]
        parts.append(network.held_out(encoded).double().numpy())
    return prepared.scaling.undo(np.concatenate(parts))


def _judge(prediction: np.ndarray, targets: np.ndarray, seams: np.ndarray) -> Verdict:
    """By each row's offset, which is the median error around it, on one scale for the file."""
    warp = Warp.of(targets, None)
    errors = (targets - prediction) / warp.scale
    offsets, typical = median_filter(errors, SHORTEST), np.median(np.abs(errors)) + 1e-3
    nothing = np.empty((len(errors), 0))
    doubt = fit_errors(np.zeros(len(errors)), offsets, nothing, warp=Warp())[1].probability
    distance = np.abs(offsets) / typical
    # The mixture is sure of much that is far. Among those, the farther rank higher.
    probability = UNSURE * doubt * distance / (1 + distance)

    jumps = np.zeros(len(errors) + 1)  # into each row
    jumps[1:-1] = np.minimum(np.abs(np.diff(targets)) / warp.scale, np.abs(np.diff(errors)))
    jumps[1:-1] *= ~seams  # those have a cause other than a fault
    needed = max(JUMP * typical, 3 * np.quantile(jumps, 0.9))
    for (run,) in find_objects(label(doubt > 0.5)[0]):
        edges = [jumps[max(0, edge - 2) : edge + 3].max() for edge in (run.start, run.stop)]
        if run.stop - run.start >= SHORTEST and max(edges) > needed:
            probability[run] = np.maximum(probability[run] / UNSURE, 0.5)
    return Verdict(probability, distance)
