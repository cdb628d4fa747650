"""``wbm evaluate MODEL FILE``: a fitted model on a file that has its targets too."""

from argparse import ArgumentParser
from pathlib import Path

from wbm.cli import own_data
from wbm.files.wording import counted, listed


def main() -> None:
    parser = ArgumentParser(description="Score a fitted model on a labelled file.")
    parser.add_argument("model", type=Path, help="the folder that `wbm fit` wrote")
    parser.add_argument("file", type=Path, help="it needs the model's inputs and targets")
    own_data.add_picture(parser, "evaluate.png")
    options = own_data.parse(parser)
    own_data.check_picture(options)

    # These are slow to import.
    from wbm.fitting.evaluate import LEVEL, evaluate
    from wbm.fitting.model import Model
    from wbm.fitting.picture import draw_evaluation

    model = Model.load(options.model)
    model = model.kind.as_told(model, own_data.notation(options))
    own_data.limit_threads(model.layout.kind)
    samples = model.kind.read_labelled(model, options.file, own_data.notation(options))
    own_data.report(f"{options.file}: {counted(len(samples), model.kind.noun)}", samples.notes)
    evaluation = evaluate(model, samples)
    print(f"\n{evaluation.table()}\n")
    print("The baselines were fitted with the model. The trivial one is the median target.")
    for warning in evaluation.warnings():
        print(warning)
    if evaluation.coverage is not None:
        print(f"The {LEVEL:.0%} intervals hold {evaluation.coverage:.1%} of the targets.")
    ratios = (f"{name} ({ratio:.2f})" for name, ratio in evaluation.importance.items())
    print(f"Shuffling an input multiplies the MAE by: {listed(ratios, 15)}.")
    draw_evaluation(options.out, evaluation)
    print(f"Wrote {options.out}")
