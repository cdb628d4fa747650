"""A fitted model, and its file: safetensors, with a JSON description and a checksum."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from wbm.errors import InputError, require
from wbm.files.encoding import Encoding
from wbm.files.samples import Layout
from wbm.files.scaling import Scaling
from wbm.fitting.kind import Architecture, Kind, kind_named
from wbm.fitting.settings import MODEL_FILE
from wbm.fitting.spread import Spread
from wbm.storage import replacing

FORMAT_VERSION = 2
EXTRA_STATE = "_extra_state"  # what a network needs only while it trains


class Description(BaseModel, frozen=True):
    """What is saved as JSON. Format 1 has the first three."""

    layout: Layout
    architecture: Architecture
    loss: str
    encoding: Encoding | None = None
    spreads: list[Spread] = []


@dataclass(frozen=True)
class Model:
    """What ``wbm.load`` gives for a folder of ``wbm fit``."""

    layout: Layout
    architecture: Architecture
    loss: str
    network: nn.Module
    inputs: Scaling | Encoding
    targets: Scaling
    spreads: list[Spread] = field(default_factory=list)  # of the errors, for each target
    baselines: dict[str, np.ndarray] = field(default_factory=dict)  # what the kind fitted for them

    @property
    def kind(self) -> Kind:
        return kind_named(self.layout.kind)

    def predict(self, data: Any, interval: float | None = None) -> Any:
        """A DataFrame of a table's rows -> a DataFrame with the same index, as ``wbm predict``.

        An array of samples gives an array, and with ``interval`` three: also the low and high ends.
        Fields may also be a dict of arrays by key. All is in the units of the file that was fitted.
        """
        if not self.kind.takes(self, data):
            return self.kind.predict_data(self, data, interval)
        data = self.kind.blanked(self, data)
        prediction = self.kind.predict(self, data)
        if interval is None:
            return prediction
        return prediction, *self.interval(data, prediction, interval)

    def interval(
        self, inputs: np.ndarray, prediction: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ends between which that share of good targets lies, in the prediction's shape."""
        require(bool(self.spreads), "This model is older than intervals: fit it again to get them")
        covariates, axis = self.kind.covariates(inputs, prediction), self.kind.target_axis
        origin, unit = self.kind.error_frame(inputs, prediction)
        by_target = np.moveaxis((prediction - origin) / unit, axis, 0)
        ends = [
            np.reshape(spread.interval(values.ravel(), covariates, level), (2, *values.shape))
            for spread, values in zip(self.spreads, by_target, strict=True)
        ]
        low, high = (origin + unit * np.stack(side, axis) for side in zip(*ends, strict=True))
        return low, high

    def save(self, folder: str | Path) -> None:
        weights = self.network.state_dict().items()
        tensors = {f"network.{k}": v for k, v in weights if not k.endswith(EXTRA_STATE)}
        tensors |= {f"baselines.{k}": torch.tensor(v) for k, v in self.baselines.items()}
        for side, scaling in (("inputs", self.inputs), ("targets", self.targets)):
            if isinstance(scaling, Scaling):
                tensors[f"{side}.centre"] = torch.tensor(scaling.centre)
                tensors[f"{side}.scale"] = torch.tensor(scaling.scale)
        tensors = {name: value.cpu().contiguous() for name, value in tensors.items()}
        description = Description(
            layout=self.layout,
            architecture=self.architecture,
            loss=self.loss,
            encoding=self.inputs if isinstance(self.inputs, Encoding) else None,
            spreads=self.spreads,
        ).model_dump_json()
        metadata = {
            "wbm_format_version": str(FORMAT_VERSION),
            "description": description,
            "sha256": _checksum(description, tensors),
        }
        with replacing(Path(folder, MODEL_FILE)) as partial:
            partial.write_bytes(save(tensors, metadata))

    @classmethod
    def load(cls, path: Path) -> Self:
        """``path`` is the model's folder, or the file in it."""
        path = path / MODEL_FILE if path.is_dir() else path
        require(path.is_file(), f"There is no model at {path}; `wbm fit` makes one")
        try:
            with safe_open(path, "pt") as file:
                metadata, names = file.metadata() or {}, file.keys()
                tensors = {name: file.get_tensor(name).clone() for name in names}
        except SafetensorError as error:
            raise InputError(f"{path} is damaged, or is not a model: {error}") from None
        version = metadata.get("wbm_format_version")
        require(version is not None, f"{path} is not a model of `wbm fit`")
        require(
            version in [str(known) for known in range(1, FORMAT_VERSION + 1)],
            f"{path} has format version {version}, and this wbm reads up to {FORMAT_VERSION}",
        )
        require(
            metadata.get("sha256") == _checksum(metadata.get("description", ""), tensors),
            f"{path} is damaged: its checksum does not match its content",
        )
        try:
            return cls._assemble(Description.model_validate_json(metadata["description"]), tensors)
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged: {error}") from None

    @classmethod
    def _assemble(cls, saved: Description, tensors: dict[str, Tensor]) -> Self:
        def under(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

        def arrays(prefix: str) -> dict[str, np.ndarray]:
            return {name: value.numpy() for name, value in under(prefix).items()}

        with torch.random.fork_rng(devices=[]):
            network = kind_named(saved.layout.kind).network(saved.layout, saved.architecture)
        extra = {k: v for k, v in network.state_dict().items() if k.endswith(EXTRA_STATE)}
        network.load_state_dict(under("network.") | extra)
        return cls(
            saved.layout,
            saved.architecture,
            saved.loss,
            network.eval(),
            saved.encoding or Scaling(**arrays("inputs.")),
            Scaling(**arrays("targets.")),
            saved.spreads,
            arrays("baselines."),
        )


def _checksum(description: str, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(description.encode())
    for name, value in sorted(tensors.items()):
        digest.update(f"{name}{list(value.shape)}".encode())
        digest.update(value.numpy().tobytes())
    return digest.hexdigest()
