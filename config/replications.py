"""The distributions and learners of config/replications.yaml."""

from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtri
from sklearn.svm import SVC

from svmrates.distributions import Distribution
from svmrates.distributions.base import Array, signed_power

INITIAL_SIZE, GROWTH_FACTOR = 512, 4
"""The solver starts on a prefix of the sample, which grows by this factor in each iteration."""
MIN_MARGIN, WORKING_SET_MARGIN = 1 - 2e-3, 1.5
"""Below the first a point violates its constraint. Below the second it joins the working set."""
HARD_MARGIN_C = 1e9
"""A value of SVC's C above any Lagrange multiplier."""


class Power(Distribution):
    """With u = 2 x - 1 uniform on gap <= |u| <= 1, f_rho = sign(u) |u|^p."""

    p: float = 1.0
    gap: float = 0.0

    def f_rho(self, x: Array) -> Array:
        return signed_power(2 * x[:, 0] - 1, self.p)

    def quantile(self, u: Array) -> Array:
        return (1 + np.copysign(self.gap, u - 0.5) + (1 - self.gap) * (2 * u - 1)) / 2


class Stripe(Distribution):
    """x is standard normal in every coordinate, and its label is the sign of the first."""

    def f_rho(self, x: Array) -> Array:
        return np.where(x[:, 0] >= 0, 1.0, -1.0)

    def place(self, u: Array) -> Array:
        return ndtri(u)


class HardMargin:
    """The hard-margin SVM with an intercept and the kernel exp(-|x - x'| / width)."""

    def __init__(self, width: float = 100.0) -> None:
        self.width = width

    def _compute_kernel(self, a: Array, b: Array) -> Array:
        """Return width (k - 1). The intercept absorbs the shift, and the hard margin the scale."""
        return self.width * np.expm1(cdist(a, b) * (-1 / self.width))

    def _solve(self, x: Array, y: Array) -> Array:
        """Fit the points `x`, and return the indices of the support vectors."""
        svc = SVC(C=HARD_MARGIN_C, kernel="precomputed").fit(self._compute_kernel(x, x), y)
        self.support_vectors, self.dual_coef = x[svc.support_], svc.dual_coef_[0]
        self.intercept = svc.intercept_[0]
        return svc.support_

    def decision_function(self, x: Array) -> Array:
        blocks = np.array_split(x, 1 + len(x) * len(self.support_vectors) // 2**17)
        values = [self._compute_kernel(b, self.support_vectors) @ self.dual_coef for b in blocks]
        return np.concatenate(values) + self.intercept

    def fit(self, x: Array, y: Array) -> Self:
        """Solve on a working set, until no point of the whole sample violates the margin."""
        prefix_size, working_set = INITIAL_SIZE, np.arange(min(INITIAL_SIZE, len(x)))
        while True:
            support = working_set[self._solve(x[working_set], y[working_set])]
            is_complete, prefix_size = prefix_size >= len(x), GROWTH_FACTOR * prefix_size
            margins = y[:prefix_size] * self.decision_function(x[:prefix_size])
            margins[working_set] = np.maximum(margins[working_set], MIN_MARGIN)
            if is_complete and margins.min() >= MIN_MARGIN:
                return self
            candidates = np.flatnonzero(margins < WORKING_SET_MARGIN)
            working_set = np.union1d(working_set if is_complete else support, candidates)

    def predict(self, x: Array) -> Array:
        return np.where(self.decision_function(x) >= 0, 1, -1)
