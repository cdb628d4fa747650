"""``wbm report``."""

import argparse
from pathlib import Path

from wbm.errors import require


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Make tables and figures from run records. It trains nothing."
    )
    parser.add_argument(
        "folder",
        nargs="?",
        help="searched for records at any depth (default: runs, or results with --papers)",
    )
    parser.add_argument(
        "filters", nargs="*", metavar="key=value", help="use only these runs: loss=mse,wbm sigma=1"
    )
    parser.add_argument(
        "--papers",
        action="store_true",
        help="draw the papers' figures and judge their claims, on the planned runs",
    )
    parser.add_argument("--out", type=Path, help="default: FOLDER/report, or FOLDER with --papers")
    parser.add_argument("--profile", help="use only the records of this profile")
    parser.add_argument("--metric", help="such as test_mse (default: the data set's usual error)")
    parser.add_argument("--reference", metavar="LOSS", help="of the ratios (default: the first)")
    parser.add_argument(
        "--no-titles",
        dest="titles",
        action="store_false",
        help="leave titles and small print out of the figures, and put them in REPORT.md",
    )
    parser.add_argument(
        "--config-dir",
        type=Path,
        help="take labels, colours and markers from today's files there, not from the records",
    )
    options = parser.parse_intermixed_args()
    given, filters = options.folder, options.filters
    if given and "=" in given and not Path(given).is_dir():
        given, filters = None, [given, *filters]
    folder = Path(given or ("results" if options.papers else "runs"))
    profiles = [text for text in filters if text.startswith("profile=")]
    profile = profiles[0].removeprefix("profile=") if profiles else options.profile
    config_dir = options.config_dir
    require(not config_dir or config_dir.is_dir(), f"--config-dir: there is no folder {config_dir}")
    # pandas and matplotlib are slow to import
    if options.papers:
        from wbm.study.report import report_papers

        require(
            filters == profiles and not (options.metric or options.reference),
            "the papers fix their runs, metrics and references; leave out --papers to choose them",
        )
        require(not config_dir, "--papers takes labels from each experiment's last launch")
        print(report_papers(folder, options.out or folder, profile, options.titles))
    else:
        from wbm.analysis.sweep import report_sweep

        out, choices = options.out or folder / "report", (options.metric, options.reference)
        print(report_sweep(folder, out, profile, filters, *choices, options.titles, config_dir))
