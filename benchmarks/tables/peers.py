"""Other libraries. None is a dependency: install those that you want to measure."""

from itertools import pairwise

import numpy as np
import pandas as pd

from benchmarks.tables.data import Task

VALIDATION = 0.15  # of the training rows, which are in random order
MOST_TREES, PATIENCE, RATE = 2000, 100, 0.06


def _parts(task: Task) -> tuple[tuple[pd.DataFrame, np.ndarray], ...]:
    """Training, validation and test rows, with text as categories."""
    both = pd.concat([task.inputs, task.test_inputs], ignore_index=True)
    both = both.astype({name: "category" for name in both if both[name].dtype.kind not in "iuf"})
    both.columns = [f"x{index}" for index in range(both.shape[1])]
    targets = np.concatenate([task.targets, task.test_targets])
    cuts = [0, round((1 - VALIDATION) * len(task.targets)), len(task.targets), len(both)]
    return tuple((both[a:b], targets[a:b]) for a, b in pairwise(cuts))


def catboost(task: Task, seed: int) -> np.ndarray:
    from catboost import CatBoostRegressor

    train, validation, test = _parts(task)
    model = CatBoostRegressor(
        loss_function="MAE",
        learning_rate=RATE,
        iterations=MOST_TREES,
        early_stopping_rounds=PATIENCE,
        cat_features=list(train[0].select_dtypes("category")),
        random_seed=seed,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    )
    return model.fit(*train, eval_set=validation).predict(test[0])


def lightgbm(task: Task, seed: int) -> np.ndarray:
    from lightgbm import Dataset, early_stopping, train

    known, validation, test = _parts(task)
    options = {"objective": "l1", "learning_rate": RATE, "seed": seed, "num_threads": 1}
    model = train(
        options | {"verbose": -1},
        Dataset(*known),
        MOST_TREES,
        [Dataset(*validation)],
        callbacks=[early_stopping(PATIENCE, verbose=False)],
    )
    return model.predict(test[0])


def realmlp(task: Task, seed: int) -> np.ndarray:
    """pytabkit's tuned defaults, but trained and stopped by the absolute error, as the others."""
    from pytabkit import RealMLP_TD_Regressor

    parts = _parts(task)
    medians = parts[0][0].median(numeric_only=True)  # it takes no missing numbers
    train, validation, test = ((inputs.fillna(medians), targets) for inputs, targets in parts)
    model = RealMLP_TD_Regressor(
        train_metric_name="mae", val_metric_name="mae", random_state=seed, n_threads=1, device="cpu"
    )
    return model.fit(*train, *validation).predict(test[0])


def cleanlab(inputs: pd.DataFrame, targets: np.ndarray, seed: int, shuffle: bool) -> np.ndarray:
    """Its score of each target from out-of-fold gradient boosting. Higher is more doubtful."""
    from cleanlab.regression.rank import get_label_quality_scores
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.model_selection import KFold, cross_val_predict

    model = HistGradientBoostingRegressor(random_state=seed)
    folds = KFold(5, shuffle=shuffle, random_state=seed if shuffle else None)
    return -get_label_quality_scores(targets, cross_val_predict(model, inputs, targets, cv=folds))


REGRESSORS = {"catboost": catboost, "lightgbm": lightgbm, "realmlp": realmlp}
