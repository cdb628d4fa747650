"""The report on any folder of records: a table and a figure for each data set."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import matplotlib
import pandas as pd

from wbm.analysis import plots
from wbm.analysis.captions import measure, series, situation, small_print
from wbm.analysis.findings import compare, name_missing
from wbm.analysis.page import Block, write_page
from wbm.analysis.pictures import Picture, panels
from wbm.analysis.runs import load_runs, spell, varying
from wbm.analysis.style import RC, title
from wbm.analysis.tables import ABSENT, Table, interval, number, typical
from wbm.errors import require
from wbm.storage import replacing

PANELS_PER_FIGURE = 6


@matplotlib.rc_context(RC)
def report_sweep(folder: Path, out: Path, profile: str | None = None) -> str:
    """Write the report, and return what to print."""
    runs = load_runs(folder, profile)
    require(runs.error.notna().any(), f"{folder} holds no finished run")
    page: list[Block] = ["# Results"]
    printed = []
    for dataset, own in runs[runs.error.notna()].groupby("dataset"):
        own = runs[runs.condition.isin(own.condition)]  # with the failures beside those results
        scores, pictures = table(own), list(figures(own))
        page += [f"## {title(dataset)}", scores, *pictures]
        printed += [scores.text(), *(f"Picture: {out / 'figures' / p.name}.png" for p in pictures)]
    if failed := name_missing(runs):
        page.append("## Runs that failed\n\n" + "\n".join(f"- `{line}`" for line in failed))
        printed += [f"Failed: {line}" for line in failed]
    with replacing(out / "runs.csv") as partial:
        runs.drop(columns=["key", "condition"]).to_csv(partial, index=False)
    write_page(out, page)
    return "\n\n".join(printed) + f"\nReport:  {out / 'REPORT.md'}"


def _settings(runs: pd.DataFrame) -> list[str]:
    """The settings that tell the conditions apart."""
    return [name for name in varying(runs) if not name.startswith("loss.")]


def _conditions(runs: pd.DataFrame) -> list[pd.DataFrame]:
    ordered = runs.assign(noisy=runs.noise != "none").sort_values(["noisy", *_settings(runs)])
    groups = ordered.drop(columns="noisy").groupby("condition", sort=False)
    return [ones for _, ones in groups]


def table(runs: pd.DataFrame) -> Table:
    """Each method in each condition, with its paired ratio to the first method there."""
    settings, rows = _settings(runs), []
    names = {key: label for _, label, ones in series(runs) for key in ones.key}
    for condition in _conditions(runs):
        methods = [ones for _, _, ones in series(condition)]
        start = {"Condition": spell(condition.iloc[0], settings)} if settings else {}
        first, error = methods[0], measure(runs)
        for ones in methods:
            effect = None if ones is first else compare(ones, first).effect
            ratio = f"{interval(effect)} × {names[first.key.iloc[0]]}" if effect else ABSENT
            lost = ones.status[ones.status != "done"].value_counts()
            seeds = str(len(ones)) + "".join(f", {n} {status}" for status, n in lost.items())
            row = {
                "Loss": names[ones.key.iloc[0]],
                error: typical(ones.error),
                "Paired ratio": ratio,
            }
            rows.append(
                start | row | {"Seconds": number(ones.train_seconds.median()), "Seeds": seeds}
            )
        rows.append(
            start | {"Loss": "Trivial predictor", error: number(condition.trivial.median())}
        )
    about = title(runs.dataset.iloc[0]) if settings else situation(runs)
    return Table(runs.dataset.iloc[0], f"{about}. Lower is better.\n{small_print(runs)}", rows)


def figures(runs: pd.DataFrame) -> Iterator[Picture]:
    """Curves against the number that the sweep varies most, or bars where it varies none."""
    settings = _settings(runs)
    noisy = runs[runs.noise != "none"]
    numbers = [
        name
        for name in settings
        if pd.api.types.is_float_dtype(runs[name].infer_objects())
        or pd.api.types.is_integer_dtype(runs[name])
    ]
    x = max(numbers, key=lambda name: (runs[name].nunique(), name == "sigma"), default=None)
    fixed = [name for name in settings if name != x]
    groups: dict[str, list[pd.DataFrame]] = {}
    for ones in _conditions(runs):
        groups.setdefault(spell(ones.iloc[0], fixed), []).append(ones)
    shown = {name: pd.concat(parts) for name, parts in groups.items()}
    if x == "sigma":
        shown = _start_at_zero(shown, [name for name in fixed if not name.startswith("noise")])
    heading = title(runs.dataset.iloc[0])
    if len(shown) == 1 and noisy.noise.nunique() <= 1:
        heading = situation(runs)
    names = list(shown)
    for start in range(0, len(names), PANELS_PER_FIGURE):
        page = names[start : start + PANELS_PER_FIGURE]
        figure, all_axes = panels(len(page))
        for axes, name in zip(all_axes, page, strict=True):
            if x and shown[name].condition.nunique() > 1 and shown[name][x].notna().all():
                plots.curves(axes, shown[name], x)
            else:
                plots.bars(axes, shown[name])
            if len(shown) > 1:
                axes.set_title(textwrap.fill(name, 40))
        suffix = f"_{start // PANELS_PER_FIGURE + 1}" if start else ""
        yield Picture(runs.dataset.iloc[0] + suffix, figure, heading, small_print(runs))


def _start_at_zero(shown: dict[str, pd.DataFrame], others: list[str]) -> dict[str, pd.DataFrame]:
    """Put clean runs, as the point σ = 0, into each panel that they are the clean version of."""
    clean = {name: runs for name, runs in shown.items() if runs.noise.iloc[0] == "none"}
    merged = dict(shown)
    for clean_name, start in clean.items():
        for name, runs in shown.items():
            twin = spell(runs.iloc[0], others) == spell(start.iloc[0], others)
            if twin and name not in clean and runs.sigma.notna().all():
                merged[name] = pd.concat([start, runs])
                merged.pop(clean_name, None)
    return merged
