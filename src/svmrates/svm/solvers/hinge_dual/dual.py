"""The dual of the hinge loss: minimise a.K a / 2 - y.a, each a_i between 0 and y_i weight_i."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from ...design import Array
from ...kernel_matrix import KernelMatrix


@dataclass
class Dual:
    """Some of the coefficients `a`, with their bounds and their gradient f - y."""

    matrix: KernelMatrix
    low: Array
    high: Array
    a: Array
    gradient: Array
    excluded_weight: float = math.inf  # Of the other points, if it is known that they have no loss.

    def take(self, index: Array) -> Dual:
        """Return a copy of the coefficients that `index` selects."""
        matrix = self.matrix.take(index)
        return Dual(matrix, self.low[index], self.high[index], self.a[index], self.gradient[index])

    def is_free(self) -> Array:
        """Return whether each coefficient is strictly between its bounds."""
        return (self.a > self.low) & (self.a < self.high)

    def compute_violations(self) -> Array:
        """Return each coefficient's steepest feasible descent, negative if a bound blocks it."""
        upward = np.where(self.a < self.high, -self.gradient, -np.inf)
        return np.maximum(upward, np.where(self.a > self.low, self.gradient, -np.inf))

    def find_descent_bounds(self) -> Array:
        """Return the bound towards which each coefficient descends."""
        return np.where(self.gradient > 0, self.low, self.high)

    def compute_gap(self) -> float:
        """Return these points' part of the absolute duality gap."""
        return float(self.gradient @ (self.a - self.find_descent_bounds()))

    def compute_objective(self) -> float:
        """Return the dual objective, provided that all other coefficients are 0."""
        return float(np.abs(self.a).sum() - self.a @ self.gradient) / 2

    def compute_gap_scale(self) -> float:
        """Return the objective, or its gain over f = 0 if less, summed without cancellation."""
        objective = self.compute_objective()
        if self.excluded_weight == math.inf:
            return objective
        size = np.abs(self.a)
        gain = float((self.high - self.low - size).sum()) + max(float(size.sum()) - objective, 0)
        return min(objective, max(self.excluded_weight + gain, sys.float_info.min))

    def assign(self, index: Array, values: Array) -> None:
        """Set the coefficients at `index` to `values`, and update the gradient."""
        change = values - self.a[index]
        is_changed = change != 0
        changed = self.matrix.take(index[is_changed])
        self.gradient += self.matrix.multiply(changed, change[is_changed])
        self.a[index] = values
