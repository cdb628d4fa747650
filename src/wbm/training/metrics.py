"""Scores over a whole split, so that none depends on the evaluation batch size."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

ENTRIES_PER_BATCH = {"cpu": 2**16, "cuda": 2**19}  # to stay in cache; to outlast the launches


@torch.no_grad()
def predict(model: nn.Module, inputs: Tensor, batch_size: int | None = None) -> Tensor:
    """The predictions for all inputs, on the CPU. Leaves the model in evaluation mode."""
    device = next(model.eval().parameters()).device
    entries = ENTRIES_PER_BATCH.get(device.type, ENTRIES_PER_BATCH["cpu"])
    batches = inputs.split(batch_size or max(16, entries // inputs[0].numel()))
    return torch.cat([model(batch.to(device)).cpu() for batch in batches])


def trivial_prediction(train_targets: Tensor, count: int) -> Tensor:
    """The mean target, ``count`` times. For one-hot targets it votes for the commonest class."""
    return train_targets.mean(0).expand(count, *train_targets.shape[1:])


def score(prediction: Tensor, target: Tensor, classification: bool = False) -> dict[str, float]:
    """Accuracy, or regression errors. Accuracy and the relative errors are in percent."""
    if classification:
        correct = prediction.argmax(1) == target.argmax(1)
        return {"accuracy": 100 * correct.double().mean().item()}
    errors = (prediction.double() - target).abs().reshape(len(target), -1)
    sizes = target.abs().reshape(len(target), -1).nanmean(1, dtype=torch.float64)
    known = ~target.isnan().reshape(errors.shape)  # a NaN of the prediction is not left out
    kept = errors[known]
    means = errors.where(known, 0).sum(1) / known.sum(1)
    return {
        "mae": kept.mean().item(),
        "mse": kept.square().mean().item(),
        "relative_l1": 100 * (kept.mean() / target.double().abs().nanmean()).item(),
        "median_relative_l1": 100 * (means / sizes).nanquantile(0.5).item(),
    }


def largest_input_gradients(model: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
    """For each image, the largest absolute entry of the gradient of its cross-entropy."""
    device = next(model.eval().parameters()).device
    largest = []
    for images, labels in zip(inputs.split(64), targets.split(64), strict=True):
        images = images.detach().to(device).requires_grad_()
        loss = F.cross_entropy(model(images), labels.to(device), reduction="sum")
        largest.append(torch.autograd.grad(loss, images)[0].abs().flatten(1).amax(1).cpu())
    return torch.cat(largest)
