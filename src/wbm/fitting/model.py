"""A fitted model, and its file: safetensors, with a JSON description and a checksum."""

import copy
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from wbm.errors import InputError, require
from wbm.files.samples import Layout
from wbm.files.scaling import Scaling
from wbm.fitting.networks import Architecture, build_network
from wbm.fitting.settings import MODEL_FILE
from wbm.storage import replacing
from wbm.training import predict

FORMAT_VERSION = 1
VALUES_PER_CHUNK = 2**18


class Description(BaseModel, frozen=True):
    layout: Layout
    architecture: Architecture
    loss: str


@dataclass(frozen=True)
class Model:
    description: Description
    network: nn.Module
    inputs: Scaling
    targets: Scaling

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """From original units to original units."""
        network, dtype = self.network, torch.float32
        if self.description.layout.kind == "table":
            # In float32 a row's last digits would depend on which rows share its batch.
            network, dtype = copy.deepcopy(network).double(), torch.float64
        size = min(8192, max(1, VALUES_PER_CHUNK // inputs[0].size))
        chunks = (inputs[start : start + size] for start in range(0, len(inputs), size))
        scaled = (torch.from_numpy(self.inputs.apply(chunk)).to(dtype) for chunk in chunks)
        return np.concatenate([self.targets.undo(predict(network, x).numpy()) for x in scaled])

    def save(self, folder: Path) -> None:
        tensors = {f"network.{name}": value for name, value in self.network.state_dict().items()}
        for side, scaling in (("inputs", self.inputs), ("targets", self.targets)):
            tensors[f"{side}.centre"] = torch.tensor(scaling.centre)
            tensors[f"{side}.scale"] = torch.tensor(scaling.scale)
        tensors = {name: value.cpu().contiguous() for name, value in tensors.items()}
        description = self.description.model_dump_json()
        metadata = {
            "wbm_format_version": str(FORMAT_VERSION),
            "description": description,
            "sha256": _checksum(description, tensors),
        }
        with replacing(folder / MODEL_FILE) as partial:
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
            version == str(FORMAT_VERSION),
            f"{path} has format version {version}, and this wbm reads version {FORMAT_VERSION}",
        )
        require(
            metadata.get("sha256") == _checksum(metadata.get("description", ""), tensors),
            f"{path} is damaged: its checksum does not match its content",
        )
        try:
            description = Description.model_validate_json(metadata["description"])
            inputs, targets = (
                Scaling(tensors.pop(f"{side}.centre").numpy(), tensors.pop(f"{side}.scale").numpy())
                for side in ("inputs", "targets")
            )
            with torch.random.fork_rng(devices=[]):
                network = build_network(description.layout, description.architecture)
            network.load_state_dict({k.removeprefix("network."): v for k, v in tensors.items()})
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged: {error}") from None
        return cls(description, network.eval(), inputs, targets)


def _checksum(description: str, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(description.encode())
    for name, value in sorted(tensors.items()):
        digest.update(f"{name}{list(value.shape)}".encode())
        digest.update(value.numpy().tobytes())
    return digest.hexdigest()
