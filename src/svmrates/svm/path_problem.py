"""Many problems on one kernel matrix: a path of penalties for each of several subsets."""

import math
from typing import NamedTuple

import numpy as np

from .design import Array
from .kernel_matrix import KernelMatrix
from .losses import Loss


class PathProblem(NamedTuple):
    """The `Problem`s with the weights `weights`[s] * `factors`[s, p], for subsets s.

    A subset's weights are 0 at the points that it omits, and its factors ascend. Entry [s, p] of
    the solutions has a coefficient for each point, the objective and the relative gap.

    With `accepts_residual`, for fits that are only scored, a solver may omit the objective and
    report the squared residual of the optimality conditions as the gap. Both measure the error of
    f, but the gap overstates it by a factor of the weights. At an omitted point, whose
    coefficient is 0, the solver may then report f instead.
    """

    matrix: KernelMatrix
    y: Array
    weights: Array
    factors: Array
    loss: Loss
    tolerance: float
    cache_bytes: float
    accepts_residual: bool = False

    def allocate_solutions(self) -> Array:
        """Return zero coefficients, with an infinite gap unless the subset is empty."""
        solutions = np.zeros((*self.factors.shape, len(self.y) + 2))
        solutions[self.weights.any(1), :, -1] = math.inf
        return solutions
