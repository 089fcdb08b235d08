"""The errors of a function against the labels of test points, where eta is unknown."""

import math
from collections.abc import Iterable

import numpy as np

from ..distributions import DataSource
from ..distributions.base import Array
from ..distributions.dataset import Subset
from ..samples.base import Function
from ..svm.losses import Loss
from .base import STANDARD_ERROR_COLUMN, Errors, Metric
from .excess_risk import EXCESS_RISK
from .squared_l2 import REGRESSION_ERROR

TEST_SIZE = 1 << 14
"""Gives an error rate to within 0.004."""
FOLD_COLUMN, FOLD_COUNT = "fold_errors", 20
"""The errors on this many parts of a fixed test set give the variance due to its choice."""


def _compute_mean_and_standard_error(losses: Array) -> Errors:
    standard_error = float(losses.std(ddof=1)) / math.sqrt(len(losses))
    return {EXCESS_RISK.name: float(losses.mean()), STANDARD_ERROR_COLUMN: standard_error}


def estimate_holdout_errors(
    predict: Function,
    source: DataSource,
    loss: Loss,
    metrics: Iterable[Metric],
    rng: np.random.Generator,
) -> Errors:
    """Return `metrics` with the labels in place of f_rho: the excess risk is the test error."""
    x, y = source.sample(TEST_SIZE, rng)
    arguments = predict(x), y, loss
    errors = _compute_mean_and_standard_error(EXCESS_RISK.compute_errors(*arguments))
    return errors | {m.name: float(m.compute_errors(*arguments).mean()) for m in metrics}


def compute_test_errors(predict: Function, subset: Subset) -> Errors:
    """Return the error rate or the mean squared error on the test set, and on each of its folds."""
    x, y = subset.test
    predictions = predict(x)
    if subset.classes is None:
        losses = (predictions - y) ** 2
        errors = {REGRESSION_ERROR.name: float(losses.mean())}
    else:
        is_binary = len(subset.classes) == 2
        losses = (np.where(predictions >= 0, 1, -1) if is_binary else predictions) != y
        errors = _compute_mean_and_standard_error(losses)
    return errors | {FOLD_COLUMN: [fold.mean() for fold in np.array_split(losses, FOLD_COUNT)]}
