"""A finished run's model, for use and for scoring on other test data."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from omegaconf import OmegaConf
from torch import Tensor, nn
from torch.nn.functional import interpolate

from wbm.data.base import Dataset, Split
from wbm.errors import InputError, require
from wbm.runs import build, edits, format1, identity, records
from wbm.runs.code import code_digest
from wbm.runs.config import PLACES, Config
from wbm.runs.corruption import Corruption
from wbm.runs.device import build_device
from wbm.runs.locate import same_data
from wbm.runs.records import Record
from wbm.runs.run import baseline_scores, clean_scores
from wbm.training import predict
from wbm.training.checkpoint import load_state

RANGES = ("input_range", "target_range")  # facts of a data set whose fields are scaled to [0, 1]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainedRun:
    """What ``wbm.load`` gives for a run's folder.

    Attributes:
        model: The network that the run scored, in evaluation mode, on the CPU.
        record: The run's record. ``record["data"]`` says how the data was scaled.
        config: The run's config.
    """

    model: nn.Module
    record: Record
    config: Config

    def predict(self, inputs: Tensor) -> Tensor:
        """A batch of inputs -> the predictions, on the CPU. Images give logits.

        Both are in the units that the run trained in: PDE fields scaled by the training set's range
        to [0, 1], images in [-1, 1], and other data standardized.

        Fields may be on another grid. A model that was built for one size, as a CNO is, gets them
        resampled to that size and its answer resampled back. Any other model gets them as they are.
        """
        inputs, shapes = torch.as_tensor(inputs, dtype=torch.float32), self.record["shapes"]
        trained, is_field = shapes["input_shape"], shapes["kind"] == "field"
        fixed = 1 if is_field else len(trained)
        given = list(inputs.shape[1:])
        require(
            len(given) == len(trained) and given[:fixed] == trained[:fixed] and len(inputs) > 0,
            f"This run takes samples of shape {trained}, in a batch, and got {list(inputs.shape)}",
        )
        options = build.parameters(build.find_class(self.config.model))
        is_sized = "size" in options or "input_shape" in options
        if given == trained or not is_sized:
            return predict(self.model, inputs)
        return _resampled(predict(self.model, _resampled(inputs, trained[1:])), given[1:])

    def evaluate(self, config: Config) -> dict[str, float]:
        """The scores on the test set of another config, which differs in its noise or data."""
        build.check_noise(config, self.record["shapes"]["kind"])
        data = self._scaled_as_in_training(config)
        self.model.to(build_device(config))
        prediction = self.predict(Corruption(config).apply(data).test.inputs)
        return baseline_scores(data) | clean_scores(prediction, data)

    def _scaled_as_in_training(self, config: Config) -> Dataset:
        data, facts = build.load_data(config), self.record["data"]
        if all(name in facts and name in data.facts for name in RANGES):

            def rescaled(split: Split) -> Split:
                sides = zip((split.inputs, split.targets), RANGES, strict=True)
                return Split(*(_rescaled(side, data.facts[k], facts[k]) for side, k in sides))

            return replace(data, train=rescaled(data.train), test=rescaled(data.test))
        trained_on = config.model_copy(update={"dataset": self.config.dataset})
        require(
            same_data(self.record, {"fingerprint": build.fingerprint(trained_on)}),
            f"The data of dataset={config.dataset['name']} is no longer what the run trained on",
        )
        if config.dataset != self.config.dataset:
            then = build.load_data(trained_on).train
            require(
                then.inputs.equal(data.train.inputs) and then.targets.equal(data.train.targets),
                f"These settings change the training set of dataset={config.dataset['name']}, and "
                "with it the units of the test set",
            )
        return data


def _rescaled(values: Tensor, now: list[float], then: list[float]) -> Tensor:
    width = then[1] - then[0]
    return values * ((now[1] - now[0]) / width) + (now[0] - then[0]) / width


def _resampled(fields: Tensor, size: list[int]) -> Tensor:
    # The grids include both edges and are not periodic, as Fourier resampling would assume.
    return interpolate(fields, size, mode="bicubic", align_corners=True)


def load_run(folder: Path, config_dirs: tuple[Path, ...] = ()) -> TrainedRun:
    folder = folder.expanduser().resolve()
    if folder.name in (records.RESULT, records.CHECKPOINT):  # a run ends by printing the first
        folder = folder.parent
    record = records.read(folder)
    if record is None:
        raise InputError(f"{folder} holds neither a finished run nor a model of `wbm fit`")
    require(
        record["status"] == "done",
        f"{record['name']} has {record['status']}: {record.get('reason')}",
    )
    usual = OmegaConf.load(edits.PROJECT_FILE.with_name("config.yaml"))  # the caller may use Hydra
    local = {key: OmegaConf.select(usual, key) for key in PLACES}
    config = Config.recorded(
        record["config"], local | {"runs_dir": folder.parent, "config_dirs": config_dirs}
    )
    if "shapes" not in record:  # format 1, on a user's data
        record = record | {"shapes": build.shapes(build.load_data(config))}
    checkpoint = _training_folder(folder, record, config) / records.CHECKPOINT
    state = load_state(checkpoint) if checkpoint.exists() else None
    epochs = config.epochs or len(records.read_history(folder))
    if state is None or len(state["history"]) < epochs:
        raise InputError(f"{checkpoint} is absent, damaged or unfinished. Train with force=true.")
    model = build.build_model(config, **record["shapes"])
    name, declared = identity.class_name(config.model), edits.Edits([folder.parent / edits.FILE])
    if declared.version(record["code"]["model"]) != declared.version(
        code_digest(build.find_class(config.model))
    ):
        log.warning("%s may have been edited since this run, and may now predict otherwise", name)
    try:
        model.load_state_dict(state["scored_model"])
    except RuntimeError as error:
        raise InputError(
            f"The weights no longer fit {name}: {' '.join(str(error).split())}"
        ) from None
    return TrainedRun(model.eval(), record, config)


def _training_folder(folder: Path, record: Record, config: Config) -> Path:
    if not config.shares_training:
        return folder
    if "trained_in" in record:
        return folder.with_name(record["trained_in"])
    fingerprint = record["fingerprint"]
    if fingerprint == format1.UNKNOWN_DATA:
        fingerprint = build.fingerprint(config)
    return folder.with_name(format1.name(config.training().described(), fingerprint))
