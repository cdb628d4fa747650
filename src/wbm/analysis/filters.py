"""Choosing runs by ``key=value``, as on the command line of a sweep."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

import pandas as pd

from wbm.analysis.runs import spell
from wbm.errors import require
from wbm.runs import plans


def filtered(runs: pd.DataFrame, filters: Sequence[str], folder: Path) -> pd.DataFrame:
    """The runs with one of the values of each ``key=a,b``. Those without that setting stay."""
    kept = pd.Series(True, runs.index)
    for text in filters:
        key, is_pair, listed = text.partition("=")
        require(bool(is_pair), f"{text}: a filter has the form key=value")
        matches = pd.Series(False, runs.index)
        for value in listed.split(","):
            if key == "experiment":
                matches |= _planned(runs, value, folder)
            else:
                matches |= _having(runs, key, value)
        kept &= matches
    require(bool(kept.any()), f"no run has all of {' '.join(filters)}")
    return runs[kept]


def _having(runs: pd.DataFrame, key: str, value: str) -> pd.Series:
    close = get_close_matches(key, list(runs), 1)
    require(key in runs, f"{key}: no run has this setting" + "".join(f"; try {c}" for c in close))
    values = runs[key]
    same = values.astype(str).isin([value, {"true": "True", "false": "False"}.get(value, value)])
    same |= pd.to_numeric(values, errors="coerce") == pd.to_numeric(value, errors="coerce")
    present = ", ".join(spell({key: other}, [key]) for other in values.dropna().unique()[:12])
    require(bool(same.any()), f"no run has {key}={value}; there are {present}")
    return same | values.isna()


def _planned(runs: pd.DataFrame, experiment: str, folder: Path) -> pd.Series:
    stored = plans.read_all(folder, runs.profile.iloc[0])
    require(experiment in stored, f"no sweep of experiment={experiment} left its plan in {folder}")
    return runs.key.isin([run["key"] for run in stored[experiment]])
