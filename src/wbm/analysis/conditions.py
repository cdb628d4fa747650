"""Laying out the conditions of a sweep: along an axis, and in panels."""

import pandas as pd

from wbm.analysis.runs import column, setting_names, spell


def settings(runs: pd.DataFrame) -> list[str]:
    """The settings that tell the conditions apart, less those that a model's name implies."""
    first = runs.drop_duplicates("condition")

    def needed(name: str) -> bool:
        part, is_option, _ = name.partition(".")
        alike = first.groupby(part) if is_option and part in first else [(part, first)]
        if any(ones[name].nunique(dropna=False) > 1 for _, ones in alike):
            return True
        return part == "noise" and not name.endswith("_target_") and first[name].nunique() > 1

    return [name for name in setting_names(first) if not name.startswith("loss.") and needed(name)]


def each(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The runs of each condition, under its settings. Those without noise come first."""
    names = settings(runs)
    order = runs[names].assign(noisy=runs.noise != "none").sort_values(["noisy", *names]).index
    groups = runs.loc[order].groupby("condition", sort=False)
    return {spell(ones.iloc[0], names): ones for _, ones in groups}


def axis(runs: pd.DataFrame) -> str | None:
    """The noise level if it has several above zero, or else the number that varies most."""
    if runs.sigma[runs.sigma > 0].nunique() > 1:
        return "sigma"
    numbers = runs[settings(runs)].select_dtypes("number")
    return max(numbers, key=lambda name: (runs[name].nunique(), name == "sigma"), default=None)


def along(runs: pd.DataFrame, x: str | None) -> dict[str, pd.DataFrame]:
    """The runs that differ only in ``x``, under their other settings.

    Clean runs are the point σ = 0 of every group that they are the clean version of.
    """
    fixed = [name for name in settings(runs) if name != x]
    groups: dict[str, list[pd.DataFrame]] = {}
    for ones in each(runs).values():
        groups.setdefault(spell(ones.iloc[0], fixed), []).append(ones)
    shown = {name: pd.concat(parts) for name, parts in groups.items()}
    others = [name for name in fixed if not name.startswith("noise")]
    clean = {
        name: own for name, own in shown.items() if x == "sigma" and own.noise.iloc[0] == "none"
    }
    merged = dict(shown)
    for clean_name, start in clean.items():
        for name, own in shown.items():
            twin = spell(own.iloc[0], others) == spell(start.iloc[0], others)
            if twin and name not in clean and own.sigma.notna().all():
                merged[name] = pd.concat([start, own])
                merged.pop(clean_name, None)
    return merged


def scaled(runs: pd.DataFrame) -> pd.Series:
    """Whether each run divides its loss by the batch's mean y²."""
    return column(runs, "loss.relative").eq(True)


def usual_scaling(runs: pd.DataFrame) -> pd.DataFrame:
    """Of a method that ran both with and without relative scaling, the runs with it."""
    return runs[scaled(runs) == scaled(runs).groupby(runs.method).transform("any")]
