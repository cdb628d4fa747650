"""``wbm fit`` and ``wbm predict`` for arrays, as a scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from wbm.errors import require
from wbm.files.limits import MIN_SAMPLES
from wbm.files.samples import Samples, TableLayout
from wbm.files.splitting import split
from wbm.fitting.fit import fit_model
from wbm.fitting.settings import Settings
from wbm.fitting.suspects import find_suspects

NUMBERS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class RobustRegressor(RegressorMixin, BaseEstimator):
    """An MLP for targets that may be outlying or mis-paired.

    It scales inputs and targets, fills in NaN inputs, and stops early on 15% of the rows (from 30
    rows on). Predictions are in the targets' units.

    Args:
        loss: ``"robust_wbm"``, ``"l1"``, ``"huber"``, ``"student_t"``, ``"barron"``, ``"mse"``
            or ``"wbm"``.
        epochs: By default, chosen from the number of rows.
        width: Units in each hidden layer.
        depth: Hidden layers.
        random_state: Decides the split, the initial weights and the batches.

    Attributes:
        suspects_: The training ``rows`` that look wrong, with their ``reasons``, ``distances`` and
            ``owners``.

    Example:
        >>> X = np.random.default_rng(0).uniform(size=(200, 2))
        >>> y = 10 * X.sum(axis=1)
        >>> y[7] = 1000
        >>> regressor = RobustRegressor(epochs=30).fit(X, y)
        >>> regressor.predict([[0.5, 0.5]]).round()
        array([10.])
        >>> 7 in regressor.suspects_.rows
        True
    """

    def __init__(
        self,
        loss: str = "robust_wbm",
        *,
        epochs: int | None = None,
        width: int = 128,
        depth: int = 2,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.loss = loss
        self.epochs = epochs
        self.width = width
        self.depth = depth
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """``groups`` labels the blocks of rows within which targets may be mis-paired."""
        seed = self.random_state
        settings = Settings(
            loss=self.loss,
            epochs=self.epochs,
            seed=int(
                seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
            ),
            width=self.width,
            depth=self.depth,
        )
        inputs, given = validate_data(
            self, X, y, multi_output=True, y_numeric=True, ensure_min_samples=2, **NUMBERS
        )
        targets = np.asarray(given, dtype=np.float64).reshape(len(inputs), -1)
        codes = None
        if groups is not None:
            require(np.shape(groups) == (len(inputs),), "groups must have one label for each row")
            codes = np.unique(np.asarray(groups), return_inverse=True)[1]
        layout = TableLayout(
            inputs=tuple(f"x{index}" for index in range(inputs.shape[1])),
            targets=tuple(f"y{index}" for index in range(targets.shape[1])),
        )
        rows = np.arange(len(inputs))
        samples = Samples(layout, inputs, targets, rows, codes)
        parts = split(samples, settings.seed) if len(rows) >= MIN_SAMPLES else (rows, rows[:0])
        self.model_ = fit_model(samples, parts[0], parts[1], settings)
        self.target_shape_ = given.shape[1:]
        prediction = self.model_.predict(inputs)
        self.suspects_ = find_suspects(prediction, targets, self.model_.targets.scale, codes)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        inputs = validate_data(self, X, reset=False, **NUMBERS)
        return self.model_.predict(inputs).reshape(len(inputs), *self.target_shape_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = True
        return tags
