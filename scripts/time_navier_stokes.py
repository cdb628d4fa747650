"""Generate the Navier-Stokes samples, and print the time taken and the ranges of their values."""

import argparse
import tempfile
import time
from pathlib import Path

import torch

from wbm.data.base import Folders
from wbm.data.pde import NavierStokes

PUBLISHED_RANGES = {"input": (-1.431, 1.431), "target": (-2.04, 2.06)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1024)
    parser.add_argument("--cache-dir", type=Path, help="keep the samples here (default: discard)")
    arguments = parser.parse_args()
    source = NavierStokes()

    with tempfile.TemporaryDirectory() as scratch:
        cache = arguments.cache_dir or Path(scratch)
        cached = len(list((cache / source.recipe).glob("samples-*.h5"))) * source.block_size
        start = time.perf_counter()
        pairs = source.samples(Folders(Path(scratch), cache), range(arguments.samples))
        seconds = time.perf_counter() - start

    print(f"{len(pairs)} samples in {seconds:.1f} s on {torch.get_num_threads()} thread(s)")
    if cached:
        print(f"The cache already held {cached} samples, so this does not time the solver.")
    for (name, published), values in zip(PUBLISHED_RANGES.items(), pairs.unbind(1), strict=True):
        ours = values.min().item(), values.max().item()
        gap = max(abs(a / b - 1) for a, b in zip(ours, published, strict=True))
        print(
            f"{name}: {ours[0]:.3f} to {ours[1]:.3f}; "
            f"published {published[0]} to {published[1]}; largest gap {gap:.1%}"
        )


if __name__ == "__main__":
    main()
