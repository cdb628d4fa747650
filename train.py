"""Train one model or a sweep: ``python train.py loss=wbm noise=cauchy sigma=0.5``."""

from wbm.cli.train import main

if __name__ == "__main__":
    main()
