"""The order in which one epoch visits the samples."""

import torch
from torch import Tensor


def batch_order(
    count: int, batch_size: int, generator: torch.Generator, groups: Tensor | None = None
) -> tuple[Tensor, list[int]]:
    """A permutation of the samples, and the sizes of the batches to cut it into.

    A group is never cut: a batch takes whole groups until the next would overfill it. No sample is
    left alone in a batch, where BatchNorm and matching mean nothing, unless ``batch_size`` is 1.
    """
    order = torch.randperm(count, generator=generator)
    if groups is None:
        sizes = [min(batch_size, count - start) for start in range(0, count, batch_size)]
    else:
        names, members = groups.cpu().unique(return_inverse=True)
        position = torch.randperm(len(names), generator=generator)[members]
        order = order[position[order].argsort(stable=True)]
        sizes = [0]
        for size in position.bincount().tolist():
            if sizes[-1] + size > batch_size and sizes[-1] >= min(2, batch_size):
                sizes.append(0)
            sizes[-1] += size
    if batch_size > 1 and len(sizes) > 1 and sizes[-1] == 1:
        sizes[-2:] = [sizes[-2] + 1]
    return order, sizes
