"""Reading records of format 1, which name neither their code nor their data."""

import hashlib
import json
from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from wbm.runs import identity
from wbm.runs.looks import LOOKS, built_in

UNKNOWN_DATA = "unrecorded"
MOVED = ("wbm.data.files.", "wbm.files.")

# The digest and the options of each class that came with format 1.
RELEASED = {
    "CIFAR": ("eaef069e0ecd", "classes train validation test"),
    "CNO": (
        "9d6a9806c331",
        "size levels width res_blocks neck_blocks activation "
        "in_channels out_channels lift_channels",
    ),
    "CVaRLoss": ("a60ba761df73", "alpha epsilon base relative"),
    "Cauchy": ("eeadff5ee135", "fraction sigma unit"),
    "ChiSquareLoss": ("1efa0c372c61", "rho epsilon base relative"),
    "Correlated": ("b17b48705085", "fraction sigma unit alpha"),
    "CrossEntropyLoss": ("c76b82b17b08", "smoothing"),
    "ETT": ("bf2425b5caee", "station look_back horizon stride verify"),
    "FieldFile": ("1bb1a34dc1da", "path target missing input group"),
    "Friedman": ("3b229b2e4b3d", "train validation test"),
    "Gaussian": ("c069b376dde3", "fraction sigma unit"),
    "GradientPenalty": ("b0aeff1ec4cf", "weight form order include_targets base"),
    "HuberLoss": ("a77a6d1883cf", "delta relative"),
    "L1Loss": ("2eaf56e5e347", "relative"),
    "MLP": ("4ff6fd7536e4", "input_shape output_shape width depth"),
    "MSELoss": ("6fc96824f912", "relative"),
    "Mispair": ("726817cf1545", "fraction scope"),
    "Mixup": ("fc5b26c5f371", "objective concentration"),
    "Multiplicative": ("605466770b76", "fraction sigma unit"),
    "NavierStokes": ("3bfdae4b6a0b", "size train validation test source time resolution"),
    "Quantize": ("3a1f6a6ace3b", "fraction sigma unit"),
    "RobustWBMLoss": ("cfc543f5d7bd", "cutoff anchored squared"),
    "SaltPepper": ("12c9e91d5cd7", "fraction sigma unit"),
    "SeriesFile": (
        "407815accf5a",
        "path target missing time horizon look_back dates decimal encoding",
    ),
    "TSMixer": ("b01213e20e86", "channels look_back horizon blocks hidden dropout"),
    "TableFile": ("e7689fe363cf", "path target missing drop categorical group decimal encoding"),
    "Transport": ("183164263bd6", "size train validation test source"),
    "WBMLoss": ("233da1250fb1", "relative entropy"),
    "WDRL": ("40d224391557", "delta steps learning_rate base"),
    "Wave": ("2857609bbd81", "size train validation test source"),
    "WideResNet": ("67adc428dac0", "classes depth width stride"),
}
# The fingerprints of the data sets that came with it, where they do not depend on a user's files.
FINGERPRINTS = {
    "Friedman": ["friedman-v1"],
    "Wave": ["wave-v1-size{size}"],
    "Transport": ["transport-v1-size{size}"],
    "NavierStokes": [
        "navier_stokes-v1-n{resolution}-t{time}",
        "navier_stokes-v1-n{resolution}-t{time}.0",
    ],
    "ETT": [
        "f18de3ad269cef59bb07b5438d79bb3042d3be49bdeecf01c1cd6d29695ee066",
        "a3dc2c597b9218c7ce1cd55eb77b283fd459a1d09d753063f944967dd6b9218b",
    ],
    "CIFAR": [
        "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
        "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec",
    ],
}


def migrated(record: dict[str, Any]) -> dict[str, Any]:
    """The record with what format 2 adds. A user's own class counts as code that is unknown."""
    config = deepcopy(record["config"])
    code, options = {}, {}
    for part, node in identity.parts(config).items():
        node["_target_"], name = node["_target_"].replace(*MOVED), identity.class_name(node)
        if node["_target_"].startswith("wbm.") and name in RELEASED:
            code[part], options[part] = RELEASED[name][0], RELEASED[name][1].split()
        else:
            code[part], options[part] = f"unknown {name}", list(identity.arguments(part, node))
    for group in ("dataset", "loss"):
        config[group] = config[group] | built_in(group).get(config[group]["name"], {})
    dataset = config["dataset"]
    usual = (form.format(**dataset) for form in FINGERPRINTS.get(identity.class_name(dataset), ()))
    added: dict[str, Any] = {
        "key": identity.key(config),
        "code": code,
        "options": options,
        "ended": None,
    }
    if shapes := _shapes(dataset):
        added["shapes"] = dict(zip(("kind", "input_shape", "output_shape"), shapes, strict=True))
    return identified(record | added | {"config": config, "fingerprint": UNKNOWN_DATA}, usual)


def _shapes(dataset: identity.Node) -> tuple[str, list[int], list[int]] | None:
    match identity.class_name(dataset) if dataset["_target_"].startswith("wbm.") else None, dataset:
        case "Wave" | "Transport" | "NavierStokes", {"size": size}:
            return "field", [1, size, size], [1, size, size]
        case "ETT", {"look_back": look_back, "horizon": horizon}:
            return "series", [look_back, 7], [horizon, 7]
        case "CIFAR", {"classes": classes}:
            return "image", [3, 32, 32], [classes]
        case "Friedman", _:
            return "table", [10], [1]
    return None


def identified(record: dict[str, Any], fingerprints: Iterable[str]) -> dict[str, Any]:
    """The record with its data's fingerprint, if its name shows that it is one of these."""
    if record["fingerprint"] == UNKNOWN_DATA:
        for fingerprint in fingerprints:
            if name(record["config"], fingerprint) == record["name"]:
                return record | {"fingerprint": fingerprint}
    return record


def name(config: dict[str, Any], fingerprint: str) -> str:
    """The folder that format 1 gave to a run."""
    config = deepcopy(identity.without_gained(config))
    for part, node in identity.parts(config).items():  # an option that came later, and is off
        if node["_target_"].startswith("wbm.") and (
            then := RELEASED.get(identity.class_name(node))
        ):
            for option, value in identity.arguments(part, node).items():
                if value is False and option not in then[1].split():
                    del node[option]
    settings = {k: v for k, v in config.items() if k not in identity.INCIDENTAL and k != "sigma"}
    for group in ("dataset", "loss"):
        node = {k: v for k, v in config[group].items() if k not in (*LOOKS, "path")}
        settings[group] = node | {"_target_": node["_target_"].replace(*reversed(MOVED))}
    used = ("where", "redraw", "kinds") if config["noise"]["kinds"] else ()
    settings["noise"] = {key: config["noise"][key] for key in used}
    text = json.dumps([identity.canonical(settings), fingerprint], sort_keys=True)
    return f"{identity.words(config)}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"
