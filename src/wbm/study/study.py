"""The planned runs of the experiments, each beside its record if it has one."""

from pathlib import Path

import pandas as pd

from wbm.analysis.runs import OUTCOMES, as_frame, load_runs, row
from wbm.study.measured import Measured
from wbm.sweeps.plan import plan


class Study:
    """Records are matched to the plan by their settings, so no data file is needed."""

    def __init__(self, folder: Path, profile: str | None = None) -> None:
        self.found = load_runs(folder, profile)
        self.profile = profile or next(iter(self.found.profile), "cpu")
        self.measured = Measured.read(folder / "propositions.json")
        self.experiments: dict[str, pd.DataFrame] = {}  # those that have been asked for
        self.warnings: list[str] = []  # for the top of the report

    def runs(self, *experiments: str) -> pd.DataFrame:
        """The frame of `wbm.analysis.runs`. A run without a record has the status ``missing``."""
        for name in set(experiments) - set(self.experiments):
            planned = as_frame(map(row, plan([f"experiment={name}", f"profile={self.profile}"])))
            outcomes = [c for c in self.found if c in OUTCOMES or c.startswith("metrics.")]
            runs = planned.drop(columns=OUTCOMES).join(self.found.set_index("key")[outcomes], "key")
            self.experiments[name] = runs.assign(
                status=runs.status.astype(object).fillna("missing")
            )
        runs = pd.concat([self.experiments[name] for name in experiments], ignore_index=True)
        return runs.drop_duplicates("key")
