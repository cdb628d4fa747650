"""One name, colour and marker for each method, in every figure and table."""

from typing import Any, NamedTuple
from zlib import crc32

from matplotlib.colors import is_color_like
from matplotlib.markers import MarkerStyle

from wbm.errors import require
from wbm.runs.looks import built_in


class Look(NamedTuple):
    title: str
    colour: str
    marker: str
    dashes: str = "-"

    @property
    def line(self) -> dict[str, Any]:
        return {"label": self.title, "color": self.colour, "marker": self.marker, "ls": self.dashes}


# In legends and tables: the plain losses, then any others by name, then the matching ones.
FIRST, LAST = ("mse", "cross_entropy", "l1", "huber", "student_t", "barron"), ("wbm", "robust_wbm")
SPARE_COLOURS = ("#AA4499", "#88CCEE", "#DDCC77", "#661100", "#6699CC")
GREY = "#777777"

TITLES = {
    "cauchy": "Cauchy",
    "gaussian": "Gaussian",
    "quantize": "quantization",
    "mispair": "mis-pairing",
    "slip": "decimal slips",
    "salt_pepper": "salt-and-pepper",
    "sigma": "Noise level σ",
    "batch_size": "Batch size",
    "noise.alpha": "Correlation α",
    "noise.fraction": "Share of the samples that are hit",
    "train_seconds": "Training time (s)",
}

RC: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#EAEAEA",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "text.parse_math": False,  # a name with dollar signs stays text
    "pdf.fonttype": 42,  # journals refuse Type 3
}


def look(
    loss: str, label: str | None = None, colour: str | None = None, marker: str | None = None
) -> Look:
    """What is given, or else what the loss's file in ``configs/`` says, or else a spare look."""
    usual = built_in("loss").get(loss, {})
    spare = SPARE_COLOURS[crc32(loss.encode()) % len(SPARE_COLOURS)]
    colour, marker = colour or usual.get("colour", spare), marker or usual.get("marker", "h")
    advice = (
        "of Matplotlib. Correct its YAML file, and report with --config-dir or, for the papers' "
        "figures, launch the experiment again"
    )
    require(is_color_like(colour), f"loss={loss}: {colour} is not a colour {advice}")
    require(marker in MarkerStyle.markers, f"loss={loss}: {marker} is not a marker {advice}")
    return Look(str(label or usual.get("label", loss)), colour, marker)


def title(name: str) -> str:
    """Of a noise, a setting or a built-in loss."""
    return TITLES.get(name) or look(name).title


def rank(method: str) -> tuple[bool, int, str]:
    loss, _, mixup = method.partition("+")
    order = [*FIRST, *([] if loss in FIRST + LAST else [loss]), *LAST]
    return bool(mixup), order.index(loss) + (loss in LAST), loss
