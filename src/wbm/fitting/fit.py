"""One fit, for any kind of data: the model, its held-out error, and its view of each target."""

from dataclasses import dataclass, replace

import numpy as np

from wbm.errors import require
from wbm.files.samples import Samples
from wbm.fitting.kind import NO_UNIT, HeldOut, Kind, kind_named
from wbm.fitting.mixture import Verdict, fit_errors
from wbm.fitting.model import Model
from wbm.fitting.settings import Settings
from wbm.fitting.spread import Spread
from wbm.fitting.suspects import Review
from wbm.fitting.training import Progress, silent


@dataclass(frozen=True)
class Fit:
    model: Model
    held: HeldOut
    doubt: np.ndarray  # the probability that each entry of the held-out targets is wrong
    review: Review


def fit(samples: Samples, settings: Settings, progress: Progress = silent) -> Fit:
    kind = kind_named(samples.layout.kind)
    model, held = kind.train(samples, settings, progress)
    checked = samples if len(held.rows) == len(samples) else samples[held.rows]
    narrowing = kind.narrowing(model, checked, held.prediction)
    spreads, verdict = judge_entries(kind, checked, held.prediction, narrowing)
    model = replace(model, spreads=spreads)
    review = kind.second_look(kind.review(model, samples, held, verdict), samples, settings)
    return Fit(model, held, verdict.probability, review)


def judge_entries(
    kind: Kind, samples: Samples, prediction: np.ndarray, narrowing: float = 1.0
) -> tuple[list[Spread], Verdict]:
    """The spread of each target's errors, and a verdict in the shape of the predictions."""
    covariates, axis = kind.covariates(samples.inputs, prediction), kind.target_axis
    origin, unit = kind.error_frame(samples.inputs, prediction)
    sides = [(side - origin) / unit for side in (prediction, samples.targets)]
    sides.append(np.broadcast_to(unit > NO_UNIT, prediction.shape))
    spreads, parts = [], []
    for ours, theirs, telling in zip(*(np.moveaxis(side, axis, 0) for side in sides), strict=True):
        known = ~np.isnan(theirs)
        require(known.any(), "A target is missing in all the held-out samples. Try another --seed")
        # The exact forecasts of series that never move would narrow the intervals of all others.
        known &= telling | ~telling[known].any()
        flat = (side[known].astype(np.float64) for side in (ours, theirs))
        spread, verdict = fit_errors(
            next(flat), next(flat), covariates[known.ravel()], narrowing, kind.warp
        )
        spreads.append(spread)
        parts.append(whole := np.zeros((2, *ours.shape)))
        whole[:, known] = verdict
    return spreads, Verdict(*(np.stack(part, axis) for part in zip(*parts, strict=True)))
