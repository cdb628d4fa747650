"""The typed schema of a run. It imports no torch, so that a typo is reported at once."""

import re
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from hydra import compose, initialize_config_module
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import (
    AfterValidator,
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
from wbm.runs import identity
from wbm.runs.code import digest
from wbm.runs.identity import Node
from wbm.validation import Share, describe

OmegaConf.register_new_resolver("if", lambda condition, yes, no: yes if condition else no)
OmegaConf.register_new_resolver("epochs_for", lambda samples, size: round(samples / max(size, 1)))

Decay = Annotated[float, Field(ge=0, lt=1)]
Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]
HardKind = Literal[
    "zeros20",
    "zeros35",
    "zeros80",
    "level",
    "step",
    "rare",
    "log_normal",
    "discrete",
    "uneven",
    "weak",
    "sorted",
]

LOCAL = {"data_dir", "cache_dir", "runs_dir", "config_dirs"}  # paths of one machine
PLACES = ("device", "data_dir", "cache_dir")  # what a finished run takes anew where it is loaded
COMMANDS = ("dry_run", "force", "add_loss")  # keys that ask for something, and are no setting


def _named(node: Node) -> Node:
    name = node.get("name")
    if not (isinstance(name, str) and re.fullmatch(r"\w[^/]*", name) and identity.is_node(node)):
        raise ValueError("its YAML file needs a `name` and a `_target_`")
    return node


Part = Annotated[Node, AfterValidator(_named)]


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
    dataset: Part
    model: Part
    loss: Part
    noise: NoiseConfig
    sigma: NonNegativeFloat
    mixup: bool
    oracle: bool = False
    hard: HardKind | None = None
    seed: NonNegativeInt

    epochs: PositiveInt | None  # for a table, None is `wbm fit`'s choice
    batch_size: PositiveInt | None
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    betas: tuple[Decay, Decay]
    schedule: Literal["constant", "step", "cosine", "restart"]
    average: Decay
    precision: Literal["float32", "bfloat16"]
    optimizer: Literal["adamw", "muon", "soap"] = "adamw"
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
    config_dirs: tuple[Path, ...] = ()  # of --config-dir, where a user's classes may be too
    experiments: tuple[str, ...] = ()  # those of its sweep that ask for this run

    @classmethod
    def recorded(cls, described: dict[str, Any], local: dict[str, Any]) -> Self:
        """A record's config, with the ``LOCAL`` keys of this machine."""
        try:
            return cls.model_validate(deepcopy(described) | local)
        except ValidationError as error:
            raise InputError(f"wbm can no longer build this run: {describe(error)}") from None

    def described(self) -> dict[str, Any]:
        """The config as a record shows it."""
        return self.model_dump(mode="json", exclude=LOCAL)

    def name(self, distinction: str = "") -> str:
        """Alike for configs that ask for one run. ``wbm.runs.locate`` finds its folder."""
        described = self.described()
        classes = {part: node["_target_"] for part, node in identity.parts(described).items()}
        whole = [identity.settings(described), classes, str(self.data_dir), distinction]
        return f"{identity.words(described)}-{digest(whole)}"

    @property
    def shares_training(self) -> bool:
        """Whether the noise is on the test inputs alone, so that the clean run's model serves."""
        return identity.shares_training({"noise": dict(self.noise)})

    def training(self) -> Self:
        """The run whose model this one scores."""
        return self.model_copy(update={"noise": NoiseConfig()}) if self.shares_training else self


def parse(composed: DictConfig, config_dirs: Sequence[Path] = ()) -> Config:
    """Resolve and check what Hydra composed."""
    keys = [str(key) for key in composed if key not in ("hydra", "profile", "preset", *COMMANDS)]
    try:
        values = {key: _plain(composed[key]) for key in keys}
        values |= {"profile": composed.profile.name, "config_dirs": config_dirs}
        return Config.model_validate(values)
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    except ValidationError as error:
        raise InputError(describe(error)) from None


def searched_folders(hydra: Any) -> list[Path]:
    """The folders of configs beside the project's, from Hydra's own config."""
    sources = hydra.runtime.config_sources
    return [Path(source.path).absolute() for source in sources if source.schema == "file"]


def _plain(value: Any) -> Any:
    if OmegaConf.is_config(value):
        return OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
    return value


def load(overrides: Sequence[str] = ()) -> Config:
    """The config that ``python train.py`` would run with these overrides."""
    with initialize_config_module("wbm.configs", version_base="1.3"):
        composed = compose("config", list(overrides), return_hydra_config=True)
    return parse(composed, searched_folders(composed.hydra))
