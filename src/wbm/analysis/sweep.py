"""The report on any folder of records: tables and figures for each data set."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.axes import Axes

from wbm.analysis import conditions, fields, learning, levels, plots
from wbm.analysis.captions import caption, labelled, measure, series, situation, small_print
from wbm.analysis.filters import filtered
from wbm.analysis.findings import compare, name_missing
from wbm.analysis.page import Block, write_page
from wbm.analysis.pictures import Picture, panels
from wbm.analysis.runs import load_runs, pick, spell, varying
from wbm.analysis.style import RC
from wbm.analysis.tables import ABSENT, Table, interval, markdown, number
from wbm.errors import require
from wbm.storage import replacing

PANELS_PER_FIGURE = 6
Panels = dict[str, pd.DataFrame]  # what each shows, under its title


@matplotlib.rc_context(RC)
def report_sweep(
    folder: Path,
    out: Path,
    profile: str | None = None,
    filters: Sequence[str] = (),
    metric: str | None = None,
    reference: str | None = None,
    titles: bool = True,
    config_dir: Path | None = None,
) -> str:
    """Write the report, and return what to print."""
    runs = load_runs(folder, profile, metric, config_dir)
    require(runs.status.isin(["done", "diverged"]).any(), f"{folder} holds no finished run")
    runs = filtered(runs, filters, folder)
    _check_choices(runs, metric, reference)
    unscored = runs[(runs.status == "done") & runs.error.isna()]
    runs = runs.drop(unscored.index)
    notes = [f"Failed: {line}" for line in name_missing(runs)]
    for (dataset, name), own in unscored.groupby(["dataset", "metric"]):
        notes.append(f"Left out: {len(own)} runs on {dataset}, which have no {name}")
    page: list[Block] = ["# Results"]
    for dataset, own in runs[runs.error.notna()].groupby("dataset"):
        own = labelled(runs[runs.condition.isin(own.condition)])  # with the failures beside them
        name = re.sub(r"[^\w-]", "_", dataset)
        page.append(f"## {markdown(own.data.iloc[-1])}")
        if x := conditions.axis(own):
            page.append(levels.by_level(name, own, x))
        page += [details(name, own, reference), *versions(name, own)]
        flows = fields.predicted(f"{name}_fields", own, conditions.each(own))
        page += [*filter(None, [flows]), *figures(name, own), *learning_curves(name, own)]
    with replacing(out / "runs.csv") as partial:
        runs.drop(columns=["key", "condition", "setup"]).to_csv(partial, index=False)
    write_page(out, [*page, *map(markdown, notes)], titles)
    printed = [f"{block.text()}\n" for block in page if isinstance(block, Table)] + notes
    printed += [f"Picture: {out / 'figures' / b.name}.png" for b in page if isinstance(b, Picture)]
    return "\n".join([*printed, f"Report:  {out / 'REPORT.md'}"])


def _check_choices(runs: pd.DataFrame, metric: str | None, reference: str | None) -> None:
    recorded = runs.dropna(axis=1, how="all").filter(regex=r"^metrics\.(test|validation)_")
    for option, chosen, present in (
        ("--metric", metric, [name.removeprefix("metrics.") for name in recorded]),
        ("--reference", reference, list(runs.method.unique())),
    ):
        require(chosen in (None, *present), f"{option} {chosen}: choose from {', '.join(present)}")


def details(name: str, runs: pd.DataFrame, reference: str | None) -> Table:
    """Each method in each condition, with its paired ratio to the reference or the first method."""
    groups, rows = conditions.each(runs), []
    for group, own in groups.items():
        start = {"Condition": group} if len(groups) > 1 else {}
        base = next(series(pick(own, method=reference) if reference else own), None)
        scores = levels.scores(own)
        for look, ones in series(own):
            ratio = ABSENT
            if base and base[0] != look and (effect := compare(ones, base[1]).effect):
                ratio = f"{interval(effect)} × {base[0].title}"
            lost = ones.status[ones.status != "done"].value_counts()
            seeds = str(len(ones)) + "".join(f", {n} {status}" for status, n in lost.items())
            row = {"Loss": look.title, measure(runs): scores[look.title], "Paired ratio": ratio}
            row |= {"Seconds": number(ones.train_seconds.median()), "Seeds": seeds}
            rows.append(start | row)
        rows.append(
            start | {"Loss": "Trivial predictor", measure(runs): scores["Trivial predictor"]}
        )
    return Table(name, caption(runs, "Lower is better."), rows)


def versions(name: str, runs: pd.DataFrame) -> Iterator[Table]:
    rows = [
        {"Version": spell(ones.iloc[0], [setting]), "Of": owner, "Runs": str(len(ones))}
        | {"Last run (UTC)": max(ones.ended.dropna(), default=ABSENT)[:16].replace("T", " ")}
        for setting in varying(runs)
        if setting.endswith((".version", ".contents"))
        for owner, own in runs.groupby(setting.partition(".")[0])
        if own[setting].nunique() > 1
        for _, ones in own.groupby(setting)
    ]
    if rows:
        caption = "The code or the data changed between runs, so these versions are shown apart."
        yield Table(f"{name}_versions", caption, rows)


def figures(name: str, runs: pd.DataFrame) -> Iterator[Picture]:
    """Curves against the number that the sweep varies, and bars where it varies none."""
    x = conditions.axis(runs)
    groups = conditions.along(runs, x)
    groups = groups if len(groups) > 1 else {"": runs}  # the heading says it all
    curved = {
        title: own
        for title, own in groups.items()
        if x and own.condition.nunique() > 1 and own[x].notna().all()
    }
    drawn = {condition for own in curved.values() for condition in own.condition}
    flat = {
        t: own for t, own in conditions.each(runs).items() if own.condition.iloc[0] not in drawn
    }

    def curves(axes: Axes, own: pd.DataFrame, page: pd.DataFrame) -> None:
        plots.curves(axes, own, str(x), among=page)

    yield from _pages(name, runs, curved, curves, "y")
    yield from _pages(name + "_bars" * bool(curved), runs, flat, plots.bars, "x")


def learning_curves(name: str, runs: pd.DataFrame) -> Iterator[Picture]:
    trained = runs[runs.get("noise.where", runs.noise) != "test"]  # the others repeat a clean run
    runs = trained if len(trained) else runs
    score = runs.metric.dropna().iloc[0].partition("_")[2]
    for suffix, split, words in (
        ("learning", "validation", "The validation targets are as noisy as the training targets."),
        ("learning_clean", "clean_validation", "Without the added noise. Nothing is chosen by it."),
    ):
        metric = f"{split}_{score}"
        found = {t: learning.medians(own, metric) for t, own in conditions.each(runs).items()}

        def draw(axes: Axes, own: pd.DataFrame, page: pd.DataFrame, metric: str = metric) -> None:
            plots.scale_axis(axes, "y", page.error)
            learning.draw(axes, own)
            axes.set_ylabel(measure(runs.assign(metric=metric)))

        shown = {title: curves for title, curves in found.items() if len(curves)}
        notes = f"Profile {runs.profile.iloc[0]}: medians over seeds. {words}"
        yield from _pages(f"{name}_{suffix}", runs, shown, draw, "y", notes)


def _pages(
    name: str,
    runs: pd.DataFrame,
    shown: Panels,
    draw: Callable[[Axes, pd.DataFrame, pd.DataFrame], None],
    shared: str,
    notes: str = "",
) -> Iterator[Picture]:
    """Figures whose panels share an axis. ``draw`` gets a panel's rows, and the whole figure's."""
    titles = list(shown)
    for start in range(0, len(titles), PANELS_PER_FIGURE):
        page = {title: shown[title] for title in titles[start : start + PANELS_PER_FIGURE]}
        figure, all_axes = panels(len(page), shared=shared)
        together = pd.concat(page.values())
        if shared == "x":  # each bar needs room for its name
            bars = max(own.look.nunique() for own in page.values())
            figure.set_figheight(figure.get_figheight() * max(1, bars / 4))
        for axes, (title, own) in zip(all_axes, page.items(), strict=True):
            draw(axes, own, together)
            axes.set_title(textwrap.fill(title, 40))
        suffix = f"_{start // PANELS_PER_FIGURE + 1}" if start else ""
        yield Picture(name + suffix, figure, situation(runs), notes or small_print(runs))
