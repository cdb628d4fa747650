"""Download and verify data sets ahead of time, such as for compute nodes without a network."""

import argparse
import sys
from pathlib import Path

from wbm.data import cifar, ett
from wbm.errors import InputError

DOWNLOADS = {
    **{name.lower(): file for name, file in ett.FILES.items()},
    **{f"cifar{classes}": layout.archive for classes, layout in cifar.LAYOUTS.items()},
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(DOWNLOADS)} (default: the ETTs)")
    parser.add_argument("--data-dir", type=Path, default=Path("data"))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(DOWNLOADS):
        parser.error(f"unknown: {', '.join(sorted(unknown))}. Choose from {', '.join(DOWNLOADS)}")

    status = 0
    for name in arguments.names or ["etth1", "etth2"]:
        try:
            print(f"Verified {DOWNLOADS[name].fetch(arguments.data_dir)}")
        except InputError as error:
            print(error, file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
