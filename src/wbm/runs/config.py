"""The typed schema of a run. It imports no torch, so that a typo is reported at once."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from hydra import compose, initialize_config_module
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from wbm.errors import InputError
from wbm.validation import Share, describe

OmegaConf.register_new_resolver("if", lambda condition, yes, no: yes if condition else no)
OmegaConf.register_new_resolver("epochs_for", lambda samples, size: round(samples / max(size, 1)))

# A class under `_target_` and its arguments, which `build.construct` checks against the class.
Node = dict[str, Any]
Decay = Annotated[float, Field(ge=0, lt=1)]
Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]

# These say where and how a run is computed and logged, not what it computes.
INCIDENTAL = {
    "device",
    "compile",
    "tf32",
    "deterministic",
    "cuda_graphs",
    "data_dir",
    "cache_dir",
    "runs_dir",
    "checkpoint_seconds",
    "picture",
    "wandb",
}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class NoiseConfig(Section):
    where: Literal["train", "test"] = "train"
    fraction: Share = 0.3
    unit: Literal["sample", "entry"] = "sample"
    redraw: bool = False
    alpha: NonNegativeFloat = 1.0
    scope: Literal["group", "set"] = "group"
    kinds: dict[str, Node] = {}

    @property
    def name(self) -> str:
        return "+".join(self.kinds) or "none"


class WandbConfig(Section):
    mode: Literal["auto", "online", "offline", "disabled"]
    project: str
    entity: str | None
    group: str | None = None


class Config(Section):
    profile: str
    dataset: Node
    model: Node
    loss: Node
    noise: NoiseConfig
    sigma: NonNegativeFloat
    mixup: bool
    seed: NonNegativeInt

    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    betas: tuple[Decay, Decay]
    schedule: Literal["constant", "step", "cosine"]
    average: Decay
    precision: Literal["float32", "bfloat16"]
    gradient_images: NonNegativeInt

    device: Device
    compile: bool
    tf32: bool = True
    deterministic: bool = True
    cuda_graphs: bool = True
    data_dir: Path
    cache_dir: Path
    runs_dir: Path
    checkpoint_seconds: NonNegativeFloat
    picture: bool
    wandb: WandbConfig

    def settings(self) -> dict[str, Any]:
        """Everything that can change the result, and nothing else."""
        settings = self.model_dump(mode="json", exclude=INCIDENTAL | {"sigma"})
        settings["dataset"].pop("path", None)  # the fingerprint stands for a user's file
        # Each noise kind holds its own copy of sigma and of the options that it uses.
        used = ("where", "redraw", "kinds") if self.noise.kinds else ()
        settings["noise"] = {key: settings["noise"][key] for key in used}
        return settings

    def described(self) -> dict[str, Any]:
        """The config as a record shows it: without the paths of one machine."""
        return self.model_dump(mode="json", exclude={"data_dir", "cache_dir", "runs_dir"})

    def name(self, fingerprint: str) -> str:
        """The run's folder: words for people, then a hash of the settings and of the data."""
        identity = json.dumps([_canonical(self.settings()), fingerprint], sort_keys=True)
        words = [self.dataset["name"], self.loss["name"] + "+mixup" * self.mixup]
        kinds = sorted(self.noise.kinds.items())
        words += [f"{kind}{_canonical(node.get('sigma', ''))}" for kind, node in kinds]
        words += ["at_test"] * self.shares_training
        digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
        return "-".join([*words, f"seed{self.seed}", digest])

    @property
    def shares_training(self) -> bool:
        """Whether the noise is on the test inputs alone, so that the clean run's model serves."""
        return bool(self.noise.kinds) and self.noise.where == "test"

    def training(self) -> Self:
        """The run whose model this one scores."""
        return self.model_copy(update={"noise": NoiseConfig()}) if self.shares_training else self


def _canonical(value: Any) -> Any:
    """Make ``1`` and ``1.0`` hash alike."""
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() else value


def parse(composed: DictConfig) -> Config:
    """Resolve and check what Hydra composed."""
    keys = [str(key) for key in composed if key not in ("hydra", "profile", "preset", "dry_run")]
    try:
        values = {key: _plain(composed[key]) for key in keys}
        return Config.model_validate(values | {"profile": composed.profile.name})
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    except ValidationError as error:
        raise InputError(describe(error)) from None


def _plain(value: Any) -> Any:
    if OmegaConf.is_config(value):
        return OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
    return value


def load(overrides: Sequence[str] = ()) -> Config:
    """The config that ``python train.py`` would run with these overrides."""
    with initialize_config_module("wbm.configs", version_base="1.3"):
        return parse(compose("config", list(overrides)))
