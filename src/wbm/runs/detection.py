"""How well a loss's own report of bad targets agrees with the corruption that was injected."""

import torch
from torch import Tensor

from wbm.losses import RobustWBMLoss
from wbm.runs.corruption import Injected
from wbm.seeding import stream
from wbm.training import Trainer, predict
from wbm.training.batches import batch_order


def detection_scores(trainer: Trainer, injected: Injected) -> dict[str, float]:
    """Precision and recall over the training set. A loss that makes no report has none."""
    loss = getattr(trainer.objective, "loss", None)
    if not isinstance(loss, RobustWBMLoss):
        return {}
    data = trainer.data
    prediction, targets = predict(trainer.scored_model, data.inputs), data.targets.cpu()
    generator = stream(trainer.seed, "detection")
    order, sizes = batch_order(len(data), trainer.recipe.batch_size, generator, data.groups)
    repaired, outlying = torch.zeros(2, len(data), dtype=torch.bool)
    probability = torch.zeros(len(data))
    for batch in order.split(sizes):
        diagnosis = loss.diagnose(prediction[batch], targets[batch])
        repaired[batch], outlying[batch] = diagnosis.repaired, diagnosis.outlying
        probability[batch] = diagnosis.probability
    corrupted = injected.mispaired | injected.beyond_repair
    return (
        _agreement("repaired", repaired, injected.mispaired)
        | _agreement("outlying", outlying, injected.beyond_repair)
        | {"mispaired_share": loss.mispaired_share, "junk_share": loss.junk_share}
        | {"average_precision": average_precision(probability, corrupted)}
    )


def average_precision(scores: Tensor, truth: Tensor) -> float:
    """The mean precision at the score of each true sample. NaN if there is none."""
    found = scores[truth].sort().values
    hits, flagged = (len(v) - torch.searchsorted(v, found) for v in (found, scores.sort().values))
    return (hits / flagged).mean().item()


def _agreement(name: str, flagged: Tensor, truth: Tensor) -> dict[str, float]:
    """Precision is NaN if nothing is flagged, and recall if there is nothing to find."""
    hits = (flagged & truth).sum().double()
    return {
        f"{name}_precision": (hits / flagged.sum()).item(),
        f"{name}_recall": (hits / truth.sum()).item(),
    }
