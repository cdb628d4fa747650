"""Targets that are hard but right. A loss that gives up on far targets fails on these."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from wbm.data.base import Dataset, Split
from wbm.seeding import stream


@dataclass(frozen=True)
class Hard:
    """Reshapes the targets of any regression data set. ``docs/data.md`` lists the kinds."""

    kind: str
    batch_size: int
    seed: int

    def __call__(self, data: Dataset) -> Dataset:
        splits = data.train, data.validation, data.test
        counts = [len(split) for split in splits]
        spread, centre = torch.std_mean(data.train.targets)
        scores = (torch.cat([split.targets for split in splits]) - centre) / spread
        truth, noise = self._reshape(scores, torch.cat([_two_entries(split) for split in splits]))
        seen, exact = ((centre + spread * v).split(counts) for v in (truth + noise, truth))
        groups = data.train.groups
        if self.kind == "sorted":
            groups = seen[0].flatten(1).mean(1).argsort().argsort() // self.batch_size
        return replace(
            data,
            train=Split(data.train.inputs, seen[0], groups),
            validation=replace(data.validation, targets=seen[1]),
            test=replace(data.test, targets=exact[2]),
        )

    def _reshape(self, z: Tensor, entries: Tensor) -> tuple[Tensor, Tensor]:
        """From standardized targets: what is to be predicted, and the noise on it in training."""
        generator, each = stream(self.seed, "hard"), (len(z), *[1] * (z.ndim - 1))
        chance = torch.rand(each, generator=generator)
        normal, none = torch.randn(z.shape, generator=generator), torch.zeros_like(z)
        # Two inputs, as ranks from -1 to 1.
        a, b = (2 * entries.argsort(0).argsort(0) / (len(z) - 1) - 1).T.reshape(2, *each)
        match self.kind:
            case "zeros20" | "zeros35":
                return (z + 3) * (chance > int(self.kind[-2:]) / 100) - 3, none
            case "zeros80":
                return 3 * (z - z.flatten().kthvalue(round(0.8 * z.numel())).values).relu(), none
            case "level":
                return z + 2 * (chance < 0.4), none
            case "step":
                return z + 2 * (a * b > 0.1), none
            case "rare":
                return z + 4 * (a.minimum(b) > 1 - 2 * 0.05**0.5), none
            case "log_normal":
                return z.clamp(max=4).exp() / 2, none
            case "discrete":
                return z.round(), none
            case "uneven":
                return z, normal * torch.where(b > 0.4, 0.6, 0.02)
            case "weak":
                return 0.3 * z, normal
            case "sorted":
                return z, 0.1 * normal
        raise ValueError(f"no hard data of the kind {self.kind!r}")


def _two_entries(split: Split) -> Tensor:
    flat = split.inputs.flatten(1)
    return flat[:, [int(share * flat.shape[1]) for share in (0.62, 0.78)]]
