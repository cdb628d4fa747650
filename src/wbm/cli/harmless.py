"""``wbm harmless``."""

import argparse
from pathlib import Path

from wbm.errors import require


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Declare that the last edit to a loss, model, noise or data class changed "
        "none of its results, so that they are reused and pooled with new ones."
    )
    parser.add_argument("classes", nargs="*", metavar="CLASS", help="such as HuberLoss")
    parser.add_argument("--runs-dir", type=Path, default=Path("runs"), help="default: runs")
    parser.add_argument("--config-dir", type=Path, help="a folder of your own configs and classes")
    project = parser.add_argument_group("for the built-in classes")
    project.add_argument(
        "--project",
        action="store_true",
        help="declare it in configs/harmless.yaml; with no CLASS, for all that were edited",
    )
    project.add_argument(
        "--changed",
        action="extend",
        nargs="+",
        default=[],
        metavar="CLASS",
        help="except these, whose results do change",
    )
    arguments = parser.parse_args()
    from wbm.runs import harmless  # torch is slow to import

    if arguments.project:
        done = list(harmless.declare_in_project(arguments.classes, arguments.changed))
        return print("\n".join(done) or "No built-in class has an undeclared edit")
    require(not arguments.changed, "--changed needs --project")
    require(bool(arguments.classes), "Name the class that you edited")
    config_dirs = (arguments.config_dir.absolute(),) if arguments.config_dir else ()
    for name in arguments.classes:
        count = harmless.declare_in(arguments.runs_dir.expanduser(), name, config_dirs)
        print(
            f"{name}: {count} earlier runs count again" if count else f"{name}: no edit to declare"
        )
