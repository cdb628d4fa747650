"""The papers' mathematical claims, judged on what ``wbm propositions`` measured."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from wbm.analysis.findings import Claim, Finding
from wbm.analysis.statistics import median_interval
from wbm.analysis.verdict import LOWER, NO_HIGHER, SAME, Region, Verdict, judge
from wbm.errors import InputError

Measured = dict[str, np.ndarray]  # each has the seeds on its first axis
Values = Callable[[], np.ndarray]

EXACT = Region(high=1e-3)  # of an error that a formula says is zero
EQUAL = Region(1 - 1e-3, 1 + 1e-3)


def load_measured(path: Path) -> Measured:
    if not path.exists():
        return {}
    try:
        return {name: np.array(values) for name, values in json.loads(path.read_bytes()).items()}
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}); run `wbm propositions` again") from None


def proposition_claims(measured: Measured) -> Iterator[Claim]:
    def at(name: str, axis: str, value: float) -> Values:
        axis = f"{name.partition('.')[0]}.{axis}"
        return lambda: measured[name][measured[axis] == value]

    def order(name: str, claimed: float) -> Values:
        return lambda: claimed / measured[f"{name}_exponent"]

    def find(values: Values, region: Region) -> Finding:
        if not measured:
            return Finding(Verdict.NOT_RUN, missing=["wbm propositions"])
        effect = median_interval(values())
        return Finding(judge(effect, region), effect, list(range(effect.count)))

    def claim(
        key: str,
        source: str,
        text: str,
        ratio: str,
        region: Region,
        values: Values,
        readings: dict[str, Values] | None = None,
    ) -> Claim:
        others = {name: find(other, region) for name, other in (readings or {}).items()}
        return Claim(key, source, text, ratio, region, find(values, region), others)

    def growth() -> np.ndarray:
        return measured["polynomial.wbm"][:, -1] / measured["polynomial.mse"][:, -1]

    def bias() -> np.ndarray:
        return measured["stationary_bias.mse"][:, 0] / measured["stationary_bias.formula"][:, 0]

    yield claim(
        "fig10",
        "Fig. 10",
        "The WBM loss grows more slowly with the noise than MSE",
        "loss at σ = 1, WBM / MSE",
        LOWER,
        growth,
    )
    yield claim(
        "prop4.1",
        "Prop. 4.1",
        "WBM recovers a band-limited function from batches of neighbours with shuffled targets",
        "squared error / variance, at batch 16",
        EXACT,
        at("recovery.neighbours", "batch_size", 16),
        {"random batches, as in training": at("recovery.random", "batch_size", 16)},
    )
    yield claim(
        "prop5.1-cubic",
        "Prop. 5.1",
        "The first-order change of the WBM loss has the coefficient r - r³",
        "relative error against finite differences, for a model that is off by 0.5",
        EXACT,
        at("first_order.paper", "spread", 0.5),
        {"without the cubic term": at("first_order.envelope", "spread", 0.5)},
    )
    yield claim(
        "prop5.1-smaller",
        "Prop. 5.1",
        "The first-order coefficient is smaller for WBM than for MSE",
        "norm of the coefficient, WBM / MSE",
        LOWER,
        at("first_order.over_mse", "spread", 0.5),
    )
    yield claim(
        "prop5.1-wdrl",
        "Prop. 5.1",
        "Noise changes the WDRL loss by at most σ times the mean absolute draw",
        "largest change / bound",
        Region(high=1),
        lambda: measured["wdrl_bound.largest_share"],
    )
    for name in ("mse", "wbm"):
        yield claim(
            f"cor5.2-{name}",
            "Cor. 5.2",
            f"Under {name.upper()}, SGD's mean is within O(η) of the noise-free optimum",
            "fitted exponent of η",
            SAME,
            (lambda name=name: measured[f"stationary_bias.{name}_exponent"]),  # type: ignore[misc]
        )
    yield claim(
        "cor5.2-coefficient",
        "Cor. 5.2",
        "The bias of SGD has the printed coefficient",
        "bias under MSE, measured / formula",
        SAME,
        bias,
        {"with a factor of -1/2": lambda: -2 * bias()},
    )
    for name in ("mse", "wbm"):
        yield claim(
            f"corE.1-{name}",
            "Cor. E.1",
            f"Noise moves the minimizer of {name.upper()} by O(√σ)",
            "claimed / fitted exponent of σ",
            NO_HIGHER,
            order(f"displacement.{name}", 0.5),
        )
    yield claim(
        "appC",
        "App. C",
        "WBM equals MSE for a linear model on optimally coupled Gaussians",
        "loss at θ = 0.5, WBM / MSE",
        EQUAL,
        at("gaussian_limit.ratio", "theta", 0.5),
        {"θ = -0.5, which the paper also allows": at("gaussian_limit.ratio", "theta", -0.5)},
    )
    for theorem, slide, name, data in ((1, 9, "sample", "the"), (4, 12, "perturbed", "perturbed")):
        yield claim(
            f"kwon-theorem{theorem}",
            f"Kwon, slide {slide}",
            f"The gradient penalty on {data} data is within O(α^(1+k)) of the worst-case risk",
            "claimed / fitted exponent of α, at k = 0.5",
            NO_HIGHER,
            order(f"approximation.{name}_0.5", 1.5),
            {"k = 1": order(f"approximation.{name}_1", 2)},
        )
