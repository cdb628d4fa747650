"""One name, colour and marker for each method, in every figure and table."""

from typing import Any, NamedTuple
from zlib import crc32


class Look(NamedTuple):
    title: str
    colour: str
    marker: str


# From the palettes of Okabe and Ito, and of Tol. The markers tell methods apart without colour.
METHODS = {
    "mse": Look("MSE", "#D55E00", "s"),
    "l1": Look("L1", "#E69F00", "^"),
    "huber": Look("Huber", "#56B4E9", "v"),
    "wdrl": Look("WDRL", "#CC79A7", "X"),
    "cvar": Look("CVaR", "#882255", "<"),
    "chi_square": Look("χ²-DRO", "#000000", ">"),
    "cvar_doro": Look("CVaR-DORO", "#44AA99", "p"),
    "chi_square_doro": Look("χ²-DORO", "#999933", "P"),
    "wbm": Look("WBM", "#0072B2", "o"),
    "robust_wbm": Look("Robust WBM", "#009E73", "D"),
    "cross_entropy": Look("ERM", "#555555", "s"),
    "gradient_penalty": Look("WDRO", "#332288", "o"),
    "cross_entropy+mixup": Look("MIXUP", "#CC6677", "^"),
    "gradient_penalty+mixup": Look("WDRO+MIX", "#117733", "D"),
}
SPARE_COLOURS = ("#AA4499", "#88CCEE", "#DDCC77", "#661100", "#6699CC")
GREY = "#777777"

TITLES = {
    "navier_stokes": "Navier-Stokes",
    "wave": "Wave",
    "transport": "Discontinuous transport",
    "etth1": "ETTh1",
    "etth2": "ETTh2",
    "cifar10": "CIFAR-10",
    "cifar100": "CIFAR-100",
    "friedman": "Friedman",
    "cauchy": "Cauchy",
    "gaussian": "Gaussian",
    "quantize": "quantization",
    "mispair": "mis-pairing",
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


def look(method: str) -> Look:
    spare = SPARE_COLOURS[crc32(method.encode()) % len(SPARE_COLOURS)]
    return METHODS.get(method, Look(method, spare, "h"))


def title(name: str) -> str:
    return TITLES.get(name) or look(name).title


def rank(method: str) -> tuple[int, str]:
    """The order of methods in legends and tables."""
    return [*METHODS, method].index(method), method
