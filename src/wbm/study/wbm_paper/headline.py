"""Figure 6 at σ = 0.5: the study's own result beside that at the paper's size."""

from dataclasses import replace

import pandas as pd

from wbm.analysis import conditions, fields, learning
from wbm.analysis.captions import labelled, series, setup
from wbm.analysis.pictures import Picture, panels
from wbm.analysis.plots import scale_axis, trivial_line
from wbm.analysis.runs import pick
from wbm.analysis.statistics import summary
from wbm.analysis.tables import ABSENT, Table, interval, number
from wbm.study.parts import Part, judged, ordering
from wbm.study.study import Study

SIGMA = 0.5


def _scales(study: Study) -> dict[str, pd.DataFrame]:
    """The runs without noise and at σ = 0.5, by profile."""
    found = {study.profile: study.runs("ns_cauchy")}
    if study.paper_size:
        found["paper"] = study.paper_size.runs("headline")
    found = {name: pick(judged(runs), sigma=[0, SIGMA]) for name, runs in found.items()}
    return {name: runs for name, runs in found.items() if runs.error.notna().any()}


def table(study: Study) -> Part:
    """Unlike a verdict, it shows the seeds that have finished, and says how many those are."""

    def cell(runs: pd.DataFrame) -> str:
        done = runs.error.dropna()
        if done.empty:
            return ABSENT
        planned = f" of {len(runs)}" * (len(done) < len(runs))
        return f"{interval(summary(done))}, {len(done)}{planned} seeds"

    rows = []
    for profile, runs in _scales(study).items():
        for sigma, level in labelled(runs).groupby("sigma"):
            row = {"Set-up": f"{profile}: {setup(runs)}", "σ": f"{sigma:g}"}
            row["Trivial"] = number(level.trivial.median())
            cells = {look.title: ABSENT for look, _ in series(runs)}
            rows.append(row | cells | {look.title: cell(ones) for look, ones in series(level)})
    caption = (
        "Navier-Stokes with Cauchy noise on 30% of the training targets: the median relative L1 "
        "test error (%), with its interval."
    )
    headings = dict.fromkeys([heading for row in rows for heading in row], ABSENT)
    yield Table("headline", caption, [headings | row for row in rows])


def at_paper_size(study: Study) -> Part:
    if study.paper_size:
        runs = pick(study.paper_size.runs("headline"), noise="cauchy")
        claim = ordering("fig6-paper-size", "Fig. 6", runs)
        yield replace(claim, claim=f"{claim.claim}, at the paper's size and σ = {SIGMA}")


def predicted_fields(study: Study) -> Part:
    shown = {
        "fields": study.beside("ns_cauchy", "wdrl_cauchy"),
        "fields_wave": study.runs("wave_noise"),
    }
    if study.paper_size:
        shown["fields_paper_size"] = study.paper_size.runs("headline")
    for name, runs in shown.items():
        runs = conditions.usual_scaling(pick(runs, noise="cauchy"))
        rows = {f"σ = {sigma:g}": level for sigma, level in runs.groupby("sigma")}
        if picture := fields.predicted(name, runs, rows):
            yield replace(picture, source="Predicted fields")


def learning_curves(study: Study) -> Part:
    shown, notes = {}, []
    for profile, runs in _scales(study).items():
        runs = labelled(runs[runs.error.notna()])
        for sigma, level in runs.groupby("sigma"):
            score = "clean_validation_relative_l1" if sigma else "validation_relative_l1"
            curves = learning.medians(level, score)
            if "MSE" in [look.title for look in curves.look]:  # older histories lack the score
                noise = f"Cauchy noise, σ = {sigma:g}" if sigma else "no noise"
                shown[f"{profile}: {noise}"] = curves, level.trivial.median()
        notes.append(f"Profile {profile}: {setup(runs)}.")
    if not shown:
        return
    figure, all_axes = panels(len(shown))
    for axes, (title, (curves, trivial)) in zip(all_axes, shown.items(), strict=True):
        scale_axis(axes, "y", [*curves.error, trivial])
        learning.draw(axes, curves)
        trivial_line(axes, trivial)
        axes.set(title=title, ylabel="Relative L1 error (%)")
    notes.append(
        "Medians over the finished seeds. The trivial predictor's error is on the test set."
    )
    heading = "Navier-Stokes: the error on clean validation targets, by which nothing is chosen"
    yield Picture("learning", figure, heading, " ".join(notes), "Learning curves")
