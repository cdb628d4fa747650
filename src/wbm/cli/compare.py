"""``wbm compare``: which loss suits this file?"""

from argparse import ArgumentParser
from pathlib import Path

from wbm.cli import own_data
from wbm.errors import require
from wbm.files.writing import check_output
from wbm.fitting.settings import LOSSES

USUAL = ("robust_wbm", "l1", "huber", "mse", "wbm")


def main() -> None:
    parser = ArgumentParser(description="Train several losses on a file, and rank them.")
    own_data.add_training_options(parser)
    parser.add_argument(
        "--loss",
        action="append",
        choices=LOSSES,
        help=f"default: {', '.join(USUAL)}" + own_data.REPEAT,
    )
    parser.add_argument("--seeds", type=int, default=5, help="trainings of each loss (default: 5)")
    parser.add_argument(
        "--out", type=Path, default=Path("compare.png"), help="the picture (default: compare.png)"
    )
    options = own_data.parse(parser)
    losses = list(dict.fromkeys(options.loss or USUAL))
    settings = own_data.settings(options, losses[0])
    require(options.out.suffix.lower() in (".png", ".pdf", ".svg"), "--out must be PNG, PDF or SVG")
    check_output(options.out, options.force, [options.file])
    samples, _ = own_data.read(options)

    # These are slow to import, and bad input has been refused by now.
    from tqdm import tqdm

    from wbm.fitting.compare import compare
    from wbm.fitting.picture import draw_comparison

    own_data.limit_threads(samples.layout.kind)
    with tqdm(total=len(losses) * options.seeds, unit="fit", leave=False, disable=None) as bar:
        comparison = compare(samples, losses, options.seeds, settings, bar.update)
    print(f"\n{comparison.table()}\n")
    print(f"Held-out mean absolute error over {options.seeds} seeds, in {comparison.unit},")
    print("with spikes capped. The trivial predictor is the median target.")
    if comparison.mispaired_share:
        print(
            f"It is corrected for {comparison.mispaired_share:.0%} of the targets, which look "
            "unrelated to their inputs."
        )
    print(f"\n{comparison.recommendation}")
    draw_comparison(options.out, comparison)
    print(f"Wrote {options.out}")
