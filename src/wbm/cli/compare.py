"""``wbm compare``: which loss suits this file?"""

from argparse import ArgumentParser

from wbm.cli import own_data

USUAL = ("robust_wbm", "l1", "huber", "mse", "wbm")


def main() -> None:
    parser = ArgumentParser(description="Train several losses on a file, and rank them.")
    own_data.add_training_options(parser)
    parser.add_argument(
        "--loss",
        action="append",
        help=f"{own_data.LOSS_HELP} (default: {', '.join(USUAL)})" + own_data.REPEAT,
    )
    parser.add_argument("--seeds", type=int, default=5, help="held-out folds (default: 5)")
    own_data.add_picture(parser, "compare.png")
    options = own_data.parse(parser)
    losses = {name: own_data.find_loss(name, options.config_dir) for name in options.loss or USUAL}
    settings = own_data.settings(options, USUAL[0])
    own_data.check_picture(options)
    samples = own_data.read(options)

    # These are slow to import, and bad input has been refused by now.
    from wbm.fitting.compare import compare
    from wbm.fitting.picture import draw_comparison

    with own_data.progress_bar() as progress:
        comparison = compare(samples, losses, options.seeds, settings, progress)
    print(f"\n{comparison.table()}\n")
    print(f"Held-out mean absolute error over {options.seeds} folds, in {comparison.unit}.")
    print(f"It leaves out the {comparison.doubted_share:.1%} of the targets that look wrong.")
    print("The trivial predictor is the median target.")
    print(f"\n{comparison.recommendation}")
    draw_comparison(options.out, comparison)
    print(f"Wrote {options.out}")
