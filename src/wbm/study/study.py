"""The planned runs of the experiments, each beside its record if it has one."""

from concurrent.futures import Executor
from functools import cache
from importlib.resources import files
from itertools import repeat
from pathlib import Path

import pandas as pd

from wbm.analysis.runs import OUTCOMES, as_frame, load_runs, row
from wbm.sweeps.plan import plan

TUTORIALS = {"example", "first_result"}


class Study:
    """Records are matched to the plan by their settings, so no data file is needed."""

    def __init__(self, folder: Path, profile: str | None = None) -> None:
        self.found = load_runs(folder, profile)
        self.profile = profile or next(iter(self.found.profile), "cpu")
        self.experiments: dict[str, pd.DataFrame] = {}  # those that have been asked for

    def plan_all(self, pool: Executor) -> None:
        """Ask for every experiment of the study at once. Composing their configs is slow."""
        listed = (files("wbm.configs") / "experiment").iterdir()
        names = sorted({file.name.removesuffix(".yaml") for file in listed} - TUTORIALS)
        plans = pool.map(_planned, names, repeat(self.profile))
        self.experiments = dict(zip(names, map(self._match, plans), strict=True))

    def runs(self, *experiments: str) -> pd.DataFrame:
        """The frame of `wbm.analysis.runs`. A run without a record has the status ``missing``."""
        for name in experiments:
            if name not in self.experiments:
                self.experiments[name] = self._match(_planned(name, self.profile))
        runs = pd.concat([self.experiments[name] for name in experiments], ignore_index=True)
        return runs.drop_duplicates("key")

    def _match(self, planned: pd.DataFrame) -> pd.DataFrame:
        outcomes = [c for c in self.found if c in OUTCOMES or c.startswith("metrics.")]
        found = self.found.set_index("key")[outcomes].reindex(planned.key).reset_index(drop=True)
        found["status"] = found.status.astype(object).fillna("missing")
        return pd.concat([planned.drop(columns=OUTCOMES), found], axis=1)


@cache
def _planned(experiment: str, profile: str) -> pd.DataFrame:
    return as_frame(map(row, plan([f"experiment={experiment}", f"profile={profile}"])))
