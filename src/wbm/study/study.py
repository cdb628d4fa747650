"""The planned runs of the experiments, each beside its record if it has one."""

from pathlib import Path

import pandas as pd

from wbm.analysis import versions
from wbm.analysis.runs import OUTCOMES, as_frame, as_runs, read_profile, row
from wbm.runs import plans, records, returns
from wbm.study.measured import Measured


class Study:
    """The records under a folder, in one version of the code and the data."""

    def __init__(self, folder: Path, profile: str | None = None) -> None:
        found = read_profile(folder, profile)
        self.folder = folder
        self.profile = profile or (found[0]["config"]["profile"] if found else "cpu")
        self.plans = plans.read_all(folder, self.profile)
        self.measured = Measured.read(folder / "propositions.json")
        self.experiments: dict[str, pd.DataFrame] = {}  # those that have been asked for
        # The last record sets the version. A failure, a stray run or an added loss must not.
        own = {run["key"] for plan in self.plans.values() for run in plan if not run["added"]}
        moments = returns.read(sorted(folder.rglob(returns.FILE)))
        found.sort(
            key=lambda r: (records.is_final(r), r["key"] in own, returns.last_used(r, moments))
        )
        kept, left_out = versions.latest(found)
        self.found = as_runs(kept)
        self.warnings = [  # for the top of the report
            f"Only the newest code and data count. Records left out: {words}." for words in left_out
        ]

    def runs(self, *experiments: str) -> pd.DataFrame:
        """The frame of `wbm.analysis.runs`. A run without a record has the status ``missing``.

        ``added`` marks the runs of ``add_loss=``, which are shown and never judged.
        """
        for name in set(experiments) - set(self.experiments):
            self.experiments[name] = self._matched(self.plans.get(name) or self._plan(name))
        runs = pd.concat([self.experiments[name] for name in experiments], ignore_index=True)
        return runs.sort_values("added", kind="stable").drop_duplicates("key")

    def _plan(self, experiment: str) -> list[plans.Planned]:
        """Today's plan, for an experiment that no sweep has started in this folder."""
        from wbm.sweeps.plan import plan  # reading records needs no Hydra

        edits = records.edits_under(self.folder)
        configs = plan([f"experiment={experiment}", f"profile={self.profile}"])
        return [plans.planned(config.described(), edits) for config in configs]

    def _matched(self, plan: list[plans.Planned]) -> pd.DataFrame:
        planned = as_frame(row(run["key"], run["config"]) | {"added": run["added"]} for run in plan)
        outcomes = [c for c in self.found if c in OUTCOMES or c.startswith("metrics.")]
        runs = planned.drop(columns=OUTCOMES).join(self.found.set_index("key")[outcomes], "key")
        return runs.assign(status=runs.status.astype(object).fillna("missing"))
