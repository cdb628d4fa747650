"""``wbm propositions``."""

import argparse
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Check the papers' propositions numerically, for `wbm report` to judge."
    )
    parser.add_argument("--out", type=Path, default=Path("results"), help="default: %(default)s")
    path = parser.parse_args().out / "propositions.json"
    from wbm.study.propositions.measure import measure  # torch is slow to import

    measure(path)
    print(f"Wrote {path}")
