"""``wbm report``."""

import argparse
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Make tables and figures from run records. It trains nothing."
    )
    parser.add_argument(
        "folder",
        type=Path,
        nargs="?",
        help="searched for records at any depth (default: runs, or results with --papers)",
    )
    parser.add_argument(
        "--papers",
        action="store_true",
        help="draw the papers' figures and judge their claims, on the planned runs",
    )
    parser.add_argument("--out", type=Path, help="default: FOLDER/report, or FOLDER with --papers")
    parser.add_argument("--profile", help="use only the records of this profile")
    arguments = parser.parse_args()
    folder = arguments.folder or Path("results" if arguments.papers else "runs")
    # pandas and matplotlib are slow to import
    if arguments.papers:
        from wbm.study.report import report_papers

        print(report_papers(folder, arguments.out or folder, arguments.profile))
    else:
        from wbm.analysis.sweep import report_sweep

        print(report_sweep(folder, arguments.out or folder / "report", arguments.profile))
