"""Newton's method for fits that are only scored, which stops at a small residual."""

from collections.abc import Callable
from functools import lru_cache, wraps

import numpy as np

from ...design import Array, iterate_slices
from ...kernel_matrix import TILE_ROWS
from ...path_problem import PathProblem
from .graph import get_graph
lazy from . import cholesky, low_rank, path, products, splitting

MIN_FLOAT32_TOLERANCE = 1e-8  # Sums in float32 lose more at duplicates of opposite classes.
FACTOR_COPIES, TEMPORARY_COPIES = 2, 3  # Of the low-rank factor. The latter are freed first.
PATTERN_BYTES = 2500  # For each point: a sparse inverse, its pattern, and the one that it replaces.


def _estimate_bytes(n: int) -> float:
    """Return the memory of the split kernel of `n` points and of a step's arrays."""
    factor_bytes = 8 * splitting.RANK_FACTOR * n**1.5
    step_bytes = 4 * min(n, cholesky.MAX_SIZE) ** 2 + PATTERN_BYTES * n
    working_bytes = max(TEMPORARY_COPIES * factor_bytes, step_bytes)
    return 4 * n * n + FACTOR_COPIES * factor_bytes + working_bytes


def can_store(n: int, cache_bytes: float) -> bool:
    """Return whether `solve` can take `n` points within `cache_bytes`."""
    return _estimate_bytes(n) <= cache_bytes


def compute_max_copy_size(kernel: products.SplitKernel, cache_bytes: float) -> int:
    """Return the most points at which `cache_bytes` also hold a copy of `kernel`."""
    rank, n = kernel.factor.shape
    point_bytes = 4 * n + 8 * FACTOR_COPIES * rank
    return int(min((cache_bytes - _estimate_bytes(n)) / point_bytes, n))


def is_applicable(problem: PathProblem) -> bool:
    is_faster = problem.accepts_residual and not problem.loss.is_hinge
    return is_faster and can_store(len(problem.y), problem.cache_bytes)


@lru_cache
def _get_permutation(n: int) -> tuple[Array, Array]:
    """Return a random order of `n` points, and the columns that restore the order of solutions."""
    order = np.random.default_rng(0).permutation(n)
    return order, np.append(order.argsort(), [n, n + 1])


def shuffle_points(solve: Callable[[PathProblem], Array]) -> Callable[[PathProblem], Array]:
    """Return `solve` on the points in a random order.

    In the order of the classes, the partial sums of a product grow, and with them its rounding.
    And the pivots of the low-rank factor come from the first tile. One tile needs no shuffle.
    """

    @wraps(solve)
    def solve_shuffled(problem: PathProblem) -> Array:
        if len(problem.y) <= TILE_ROWS:
            return solve(problem)
        order, columns = _get_permutation(len(problem.y))
        matrix, weights = problem.matrix.take(order), problem.weights.take(order, 1)
        shuffled = problem._replace(matrix=matrix, y=problem.y[order], weights=weights)
        return solve(shuffled).take(columns, -1)

    return solve_shuffled


@shuffle_points
def solve(problem: PathProblem) -> Array:
    """Return the solutions, with no objective, and with a squared relative residual as the gap."""
    matrix, y, weights, factors, loss, tolerance, cache_bytes, _ = problem
    graph, solutions = get_graph(loss), np.zeros((*factors.shape, len(y) + 2))
    kernel = low_rank.factor_kernel(problem, graph.unit) or splitting.split_kernel(matrix)
    tolerances = np.full(factors.shape[1], tolerance, float)
    cg_count, checks_in_float64 = 0, bool(tolerance < MIN_FLOAT32_TOLERANCE)
    options = cg_count, checks_in_float64, compute_max_copy_size(kernel, cache_bytes)
    for batch in iterate_slices(len(weights), products.SUBSET_COUNT):
        iterates = path.create_iterates(len(weights[batch]), kernel)
        arrays = y, weights[batch], factors[batch], tolerances, iterates
        path.follow_paths(kernel, graph, *arrays, *options, solutions[batch])
    return solutions
