"""What the PDE data sets share: their splits, their two sources and their scaling."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor
from torch.nn.functional import interpolate

from wbm.data.base import Dataset, Folders, Kind, Split
from wbm.data.cache import SampleCache
from wbm.data.pde import published
from wbm.errors import require
from wbm.validation import Validated


@dataclass(frozen=True, kw_only=True)
class Benchmark(Validated, ABC):
    """Numbered pairs of fields. ``train``, ``validation`` and ``test`` count the samples that are
    taken from the start of each split. Sample i depends on i alone, and not on the run's seed.
    """

    size: Annotated[int, Field(ge=4, le=published.SIZE)] = 64
    train: PositiveInt
    validation: NonNegativeInt
    test: PositiveInt
    source: Literal["generated", "published"] = "generated"

    kind: ClassVar[Kind] = "field"
    section = "dataset"
    splits: ClassVar[dict[str, range]]
    published_file: ClassVar[published.File]
    block_size: ClassVar[int] = 64

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, numbers in self.splits.items():
            count = getattr(self, name)
            require(count <= len(numbers), f"dataset.{name}={count}: there are only {len(numbers)}")

    @property
    @abstractmethod
    def recipe(self) -> str:
        """Names the output of ``generate``. Raise its version whenever that output changes."""

    @property
    @abstractmethod
    def facts(self) -> dict[str, Any]: ...

    @abstractmethod
    def generate(self, numbers: range) -> Tensor:
        """Float32 samples (len(numbers), 2, n, n), each an input and its target."""

    def resize(self, pairs: Tensor) -> Tensor:
        return interpolate(pairs, self.size, mode="bilinear", align_corners=True, antialias=True)

    def fingerprint(self, folders: Folders) -> str:
        if self.source == "published":
            return self.published_file.fingerprint(folders.data)
        return self.recipe

    def samples(self, folders: Folders, numbers: range | list[int]) -> Tensor:
        """Unscaled samples (len(numbers), 2, size, size), each an input and its target."""
        if self.source == "published":
            pairs = self.published_file.read(folders.data, numbers)
        else:
            cache = SampleCache(folders.cache / self.recipe, self.generate, self.block_size)
            pairs = cache.samples(numbers)
        return pairs if pairs.shape[-1] == self.size else self.resize(pairs)

    def load(self, folders: Folders, seed: int) -> Dataset:
        counts = {name: getattr(self, name) for name in self.splits}
        numbers = [i for name, split in self.splits.items() for i in split[: counts[name]]]
        pairs = self.samples(folders, numbers)

        low, high = pairs[: self.train].amin((0, 2, 3)), pairs[: self.train].amax((0, 2, 3))
        require(bool((high > low).all()), "The training fields are constant, and cannot be scaled")
        scaled = (pairs - low[:, None, None]) / (high - low)[:, None, None]
        train, validation, test = (
            Split(part[:, :1].contiguous(), part[:, 1:].contiguous())
            for part in scaled.split(list(counts.values()))
        )
        facts = {
            "source": "published" if self.source == "published" else "regenerated",
            **self.facts,
            "size": self.size,
            **{f"{name}_samples": count for name, count in counts.items()},
            "input_range": [low[0].item(), high[0].item()],
            "target_range": [low[1].item(), high[1].item()],
        }
        return Dataset(self.kind, train, validation, test, facts)
