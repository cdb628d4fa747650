"""``wbm fit`` and ``wbm predict`` for arrays and DataFrames, as a scikit-learn estimator."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from wbm.errors import require
from wbm.files.options import Roles
from wbm.files.samples import Samples, TableLayout
from wbm.files.sheet import Sheet
from wbm.files.splitting import copies
from wbm.files.table import table_inputs, table_samples
from wbm.fitting.fit import fit
from wbm.fitting.mixture import Verdict
from wbm.fitting.objective import takes_weights
from wbm.fitting.settings import Loss, Settings
from wbm.fitting.suspects import Review

NUMBERS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class RobustRegressor(RegressorMixin, BaseEstimator):
    """An ensemble of MLPs for targets that may be outlying or mis-paired.

    It takes an array, or a DataFrame with numbers, text, categories and dates. Inputs need no
    scaling, and may be missing. Predictions are in the targets' units.

    Args:
        loss: ``"robust_wbm"``, ``"l1"``, ``"huber"``, ``"student_t"``, ``"barron"``, ``"mse"``,
            ``"wbm"``, or your own module or function of ``(prediction, target)``.
        epochs: By default, chosen from the number of rows.
        width: Units in each hidden layer.
        depth: Hidden layers.
        random_state: Decides the folds, the initial weights and the batches.

    Attributes:
        suspects_: The training ``rows`` that look wrong, the surest first, with their
            ``probabilities``, ``reasons``, ``distances`` and ``owners``.
        probabilities_: For each training row, that its target is wrong. NaN if it was left out.
        notes_: What was made of the columns, such as those that were left out.
        model_: ``model_.save(folder)`` writes what ``wbm predict`` reads.

    Example:
        >>> X = np.random.default_rng(0).uniform(size=(200, 2))
        >>> y = 10 * X.sum(axis=1)
        >>> y[7] = 1000
        >>> regressor = RobustRegressor(epochs=40, width=32).fit(X, y)
        >>> regressor.predict([[0.5, 0.5]]).round()
        array([10.])
        >>> 7 in regressor.suspects_.rows
        True
    """

    def __init__(
        self,
        loss: Loss = "robust_wbm",
        *,
        epochs: int | None = None,
        width: int = Settings.width,
        depth: int = Settings.depth,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.loss = loss
        self.epochs = epochs
        self.width = width
        self.depth = depth
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """``groups`` labels the blocks of rows within which targets may be mis-paired.

        A ``sample_weight`` of 2 counts as two copies of its row, and 0 as none.
        """
        seed = self.random_state
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        settings = Settings(
            loss=self.loss, epochs=self.epochs, seed=int(seed), width=self.width, depth=self.depth
        )
        samples, count = self._samples(X, y, groups, sample_weight)
        distinct, copy_of = _merged(samples, takes_weights(self.loss))
        result = fit(distinct, settings)

        review = result.review
        verdict = Verdict(*(part[copy_of] for part in review.verdict))
        found = Review(
            samples.places,
            samples.targets,
            review.prediction[copy_of],
            verdict,
            samples.groups,
            in_stretch=None if review.in_stretch is None else review.in_stretch[copy_of],
        ).suspects()
        owners = np.where(found.owners < 0, -1, samples.places[found.owners])
        self.model_, self.notes_ = result.model, samples.notes
        self.suspects_ = found._replace(rows=samples.places[found.rows], owners=owners)
        self.probabilities_ = np.full(count, np.nan)
        self.probabilities_[samples.places] = verdict.probability
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        inputs = self._inputs(X)
        return self.model_.predict(inputs).reshape(len(inputs), *self.target_shape_)

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The low and the high ends between which that share of good targets lies."""
        inputs = self._inputs(X)
        _, low, high = self.model_.predict(inputs, level)
        return low.reshape(-1, *self.target_shape_), high.reshape(-1, *self.target_shape_)

    def _samples(self, X: Any, y: Any, groups: Any, sample_weight: Any) -> tuple[Samples, int]:
        """Their ``places`` are the positions in ``X``, whose length comes with them."""
        options: dict[str, Any] = {"multi_output": True, "y_numeric": True}
        if is_frame := isinstance(X, pd.DataFrame):
            given = validate_data(self, y=y, **options)
            validate_data(self, X, skip_check_array=True)
            check_consistent_length(X, given)
        else:
            X, given = validate_data(self, X, y, ensure_min_samples=2, **options, **NUMBERS)
            X = pd.DataFrame(X).add_prefix("x")
        weights = np.ones(len(X)) if sample_weight is None else sample_weight
        weights = check_array(
            weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
        )
        require(
            weights.shape == (len(X),) and weights.min() >= 0,
            "sample_weight must have one number, zero or more, for each row",
        )
        rows = np.flatnonzero(weights)
        require(len(rows) >= 2, "Fitting needs more than 1 sample whose weight is not zero")
        sheet = Sheet.of(X.iloc[rows])
        sheet.lines = rows
        self.target_shape_, self.columns_ = given.shape[1:], sheet.names

        columns = np.array(given, dtype=np.float64).reshape(len(X), -1)[rows].T
        stem = "y"
        while any(name.startswith(stem) for name in sheet.names):
            stem = f"_{stem}"
        targets = {stem + str(i) * (len(columns) > 1): column for i, column in enumerate(columns)}
        # An array's columns were chosen one by one, so none is taken for a running number.
        inputs = () if is_frame else sheet.names
        declared = tuple(name for name in sheet.names if sheet.cells(name).dtype == "category")
        roles = Roles(targets=tuple(targets), inputs=inputs, categorical=declared)
        samples, _ = table_samples(sheet, targets, sheet.names, roles)
        if groups is not None:
            require(np.shape(groups) == (len(X),), "groups must have one label for each row")
            codes = pd.factorize(np.asarray(groups)[samples.places], sort=True)[0]
            require(
                codes.min() >= 0, f"The group of row {samples.places[codes.argmin()]} is missing"
            )
            samples = replace(samples, groups=codes)
        return replace(samples, weights=weights[samples.places]), len(X)

    def _inputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        layout = self.model_.layout
        assert isinstance(layout, TableLayout)
        as_it_is = isinstance(X, pd.DataFrame) or bool(layout.levels or layout.dates)
        X = validate_data(self, X, reset=False, skip_check_array=as_it_is, **NUMBERS)
        frame = pd.DataFrame(X).set_axis(list(self.columns_), axis=1)
        return table_inputs(Sheet.of(frame, remembered=layout.remembered), layout)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = True
        return tags


def _merged(samples: Samples, weighable: bool) -> tuple[Samples, np.ndarray]:
    """Copies of a row become its weight, so that both give one model. Also each row's new index."""
    copy_of, weights = np.arange(len(samples)), samples.weights
    if weighable and samples.groups is None:
        copy_of = copies(samples.inputs, samples.targets)
        samples = samples[np.unique(copy_of, return_index=True)[1]]
    totals = np.bincount(copy_of, weights)
    return replace(samples, weights=totals if np.ptp(totals) else None), copy_of
