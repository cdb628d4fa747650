"""The report on any folder of records: a table and a figure for each data set."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from wbm.analysis import plots, style
from wbm.analysis.findings import compare, name_missing
from wbm.analysis.runs import load_runs, spell, varying
from wbm.analysis.tables import ABSENT, Table, interval, number, summary
from wbm.analysis.verdict import LOWER
from wbm.errors import require
from wbm.storage import replacing, write_text

PANELS_PER_FIGURE = 6


def report_sweep(folder: Path, out: Path, profile: str | None = None) -> str:
    """Write the report, and return what to print."""
    runs = load_runs(folder, profile)
    require(runs.error.notna().any(), f"{folder} holds no finished run")
    page, printed = ["# Results"], []
    for dataset, own in runs[runs.error.notna()].groupby("dataset"):
        own = runs[runs.condition.isin(own.condition)]  # with the failures beside those results
        scores = table(own)
        scores.save(out / "tables")
        page += [f"## {style.title(dataset)}", scores.markdown()]
        printed.append(scores.text())
        with matplotlib.rc_context(style.RC):
            for index, figure in enumerate(figures(own)):
                name = f"{dataset}_{index + 1}" if index else dataset
                style.save(figure, out / "figures" / name)
                page.append(f"![{name}](figures/{name}.png)")
                printed.append(f"Picture: {out / 'figures' / name}.png")
    if failed := name_missing(runs):
        page.append("## Runs that failed\n\n" + "\n".join(f"- `{line}`" for line in failed))
        printed += [f"Failed: {line}" for line in failed]
    with replacing(out / "runs.csv") as partial:
        runs.drop(columns=["key", "condition"]).to_csv(partial, index=False)
    write_text(out / "REPORT.md", "\n\n".join(page) + "\n")
    return "\n\n".join(printed) + f"\nReport:  {out / 'REPORT.md'}"


def _settings(runs: pd.DataFrame) -> list[str]:
    """The settings that tell the conditions apart."""
    return [name for name in varying(runs) if not name.startswith("loss.")]


def _conditions(runs: pd.DataFrame) -> list[pd.DataFrame]:
    ordered = runs.assign(noisy=runs.noise != "none").sort_values(["noisy", *_settings(runs)])
    groups = ordered.drop(columns="noisy").groupby("condition", sort=False)
    return [cell for _, cell in groups]


def table(runs: pd.DataFrame) -> Table:
    """Each method in each condition, with its paired ratio to the first method there."""
    settings = _settings(runs)
    names: dict[str, str] = {}
    for _, label, ones in plots.series(runs):
        names |= dict.fromkeys(ones.key, label)
    rows = []
    for cell in _conditions(runs):
        methods = [ones for _, _, ones in plots.series(cell)]
        first, name = methods[0], spell(cell.iloc[0], settings)
        for ones in methods:
            effect = None if ones is first else compare(ones, first, LOWER, None).effect
            ratio = f"{interval(effect)} × {names[first.key.iloc[0]]}" if effect else ABSENT
            lost = ones.status[ones.status != "done"].value_counts()
            seeds = str(len(ones)) + "".join(f", {n} {status}" for status, n in lost.items())
            scores = [interval(summary(ones.error)), ratio, number(ones.train_seconds.median())]
            rows.append([name, names[ones.key.iloc[0]], *scores, seeds])
        rows.append([name, "Trivial predictor", number(cell.trivial.median()), "", "", ""])
    header = ["Condition", "Loss", plots.measure(runs), "Paired ratio", "Seconds", "Seeds"]
    dataset, skip = runs.dataset.iloc[0], 0 if settings else 1
    about = style.title(dataset) if settings else plots.situation(runs)
    caption = f"{about}. Lower is better.\n{plots.small_print(runs)}"
    return Table(dataset, caption, header[skip:], [row[skip:] for row in rows])


def figures(runs: pd.DataFrame) -> Iterator[Figure]:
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
    for cell in _conditions(runs):
        groups.setdefault(spell(cell.iloc[0], fixed), []).append(cell)
    shown = {name: pd.concat(cells) for name, cells in groups.items()}
    if x == "sigma":
        shown = _start_at_zero(shown, [name for name in fixed if not name.startswith("noise")])
    heading = style.title(runs.dataset.iloc[0])
    if len(shown) == 1 and noisy.noise.nunique() <= 1:
        heading = plots.situation(runs)
    names = list(shown)
    for start in range(0, len(names), PANELS_PER_FIGURE):
        page = names[start : start + PANELS_PER_FIGURE]
        figure, panels = plots.panels(len(page))
        curved = False
        for axes, name in zip(panels, page, strict=True):
            if x and shown[name].condition.nunique() > 1 and shown[name][x].notna().all():
                plots.curves(axes, shown[name], x)
                curved = True
            else:
                plots.bars(axes, shown[name])
            if len(shown) > 1:
                axes.set_title(textwrap.fill(name, 40), pad=14)
        yield plots.finish(figure, heading, plots.small_print(runs), legend=curved)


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
