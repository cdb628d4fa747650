"""The planned runs of the experiments, each beside its record if it has one."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from wbm.analysis import versions
from wbm.analysis.runs import CLEAN, OUTCOMES, as_frame, as_runs, read_profile, row
from wbm.runs import identity, plans, records, returns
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
        self.records = kept
        self.warnings = [  # for the top of the report
            f"Only the newest code and data count. Records left out: {words}." for words in left_out
        ]

    def runs(self, *experiments: str) -> pd.DataFrame:
        """The frame of `wbm.analysis.runs`. A run without a record has the status ``missing``.

        ``added`` marks the runs of ``add_loss=``, which are shown and never judged.
        """
        for name in set(experiments) - set(self.experiments):
            plan = self.plans.get(name) or self._plan(name)
            self.experiments[name] = self._with_clean(self._matched(plan), plan)
        runs = pd.concat([self.experiments[name] for name in experiments], ignore_index=True)
        return runs.sort_values("added", kind="stable").drop_duplicates("key")

    @cached_property
    def paper_size(self) -> "Study | None":
        """The study at the papers' size, which lies beside a smaller one as ``FOLDER-paper``."""
        folder = Path(f"{self.folder.resolve()}-paper")
        return Study(folder, "paper") if self.profile != "paper" and folder.is_dir() else None

    def beside(self, experiment: str, *others: str) -> pd.DataFrame:
        """An experiment's runs, and those of the others that have its set-up."""
        runs = self.runs(experiment, *others)
        return runs[runs.setup.isin(self.experiments[experiment].setup)]

    def _with_clean(self, runs: pd.DataFrame, plan: list[plans.Planned]) -> pd.DataFrame:
        """Beside each run, how the clean MSE run of its set-up and seed did, in any experiment."""
        clean = (self._stored_clean | self._clean(plan)).get
        found = [clean(pair, (None, math.nan)) for pair in zip(runs.setup, runs.seed, strict=True)]
        return runs.join(pd.DataFrame(found, runs.index, CLEAN))

    @cached_property
    def _stored_clean(self) -> dict[tuple[str, int], tuple[str, float]]:
        return self._clean([run for plan in self.plans.values() for run in plan])

    def _clean(self, plan: list[plans.Planned]) -> dict[tuple[str, int], tuple[str, float]]:
        plain = [run for run in plan if _is_clean_mse(run["config"]) and not run["added"]]
        runs = self._matched(plain).to_dict("records") if plain else []
        return {(r["setup"], r["seed"]): (r["status"], r["error"] / r["trivial"]) for r in runs}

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


def _is_clean_mse(config: dict[str, Any]) -> bool:
    """Cross-entropy stands for MSE on classes, and L1 on hard targets, where no MSE is trained."""
    plain = ["l1"] if config.get("hard") else ["mse", "cross_entropy"]
    return not config["noise"]["kinds"] and identity.method(config) in plain
