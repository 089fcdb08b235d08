"""Coordinate descent on the dual, for points whose whole kernel matrix fits in memory."""

import numpy as np

from ...design import Array
from ...path_problem import PathProblem
lazy from ...simd import LANES
lazy from . import compiled

MAX_COLD_POINTS = 6000  # With more, block steps are faster unless fits share the matrix.
MAX_LAZY_FEATURES = 300  # With more, BLAS computes all rows faster than a loop computes a few.
MIN_BUFFER_ROWS = 100  # For the rows of a round and a Cholesky factor, beside the matrix.


def can_store(point_count: int, cache_bytes: float) -> bool:
    """Return whether `solve` can take `point_count` points within `cache_bytes`."""
    return 8 * point_count * (point_count + MIN_BUFFER_ROWS) <= cache_bytes


def is_applicable(problem: PathProblem) -> bool:
    is_faster = problem.factors.size > 1 or len(problem.y) <= MAX_COLD_POINTS
    return problem.loss.is_hinge and is_faster and can_store(len(problem.y), problem.cache_bytes)


def solve(problem: PathProblem) -> Array:
    """Return the solutions. Each starts from that of the previous factor."""
    matrix, y, weights, factors, _, tolerance, cache_bytes, accepts_residual = problem
    n = len(y)
    if (points := matrix.get_coordinates(MAX_LAZY_FEATURES)) is not None:
        values = np.empty((n, n + -n % LANES))
    else:
        values, points = matrix.to_dense(), np.zeros((n, 2))
    buffer = np.empty(int(min(n * n + n, cache_bytes / 8 - values.size)))
    solutions = np.empty((*factors.shape, n + 2))
    options = float(tolerance), accepts_residual, buffer
    compiled.follow_paths(values, points, y * weights, factors, options, solutions)
    return solutions
