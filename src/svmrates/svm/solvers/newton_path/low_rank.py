"""A kernel matrix as a low-rank factor alone, for a kernel that is wide on its points."""

import math

import numpy as np

from ...partial_cholesky import compute_partial_factor
from ...path_problem import PathProblem
from .products import SplitKernel, compute_padded_width
from .splitting import RANK_FACTOR

PIVOT_BATCH = 32  # Larger batches have more redundant pivots. It is a multiple of `LANES`.
MIN_POINTS_PER_RANK = 8  # With fewer, the dense remainder is faster.
DECAY_POWER = 0.7  # The log of the residual's trace falls about as this power of the rank.


def _compute_max_trace(problem: PathProblem, dual_unit: float) -> float:
    """Return the trace of a residual R whose omission keeps f within the tolerance.

    R changes f by at most about trace(R) / sqrt(n) times the largest coefficient. It must also be
    small against the variation of the kernel, which alone orders the points if sigma is large.
    """
    max_coefficient = max(dual_unit * np.max(problem.weights * problem.factors[:, -1:]), 1)
    variation = max(1 - np.median(problem.matrix.take(slice(PIVOT_BATCH)).to_dense()), 0)
    scale = min(math.sqrt(len(problem.y)) / max_coefficient, variation)
    return math.sqrt(problem.tolerance) * scale


def factor_kernel(problem: PathProblem, dual_unit: float) -> SplitKernel | None:
    """Return the kernel of `problem` with no remainder, or None if that needs too large a rank.

    `dual_unit` is the loss's typical dual. The points must be in a random order.
    """
    matrix, n = problem.matrix, len(problem.y)
    max_rank = n // (MIN_POINTS_PER_RANK * PIVOT_BATCH) * PIVOT_BATCH
    if max_rank <= PIVOT_BATCH:  # One batch is rarely enough.
        return None
    max_trace = _compute_max_trace(problem, dual_unit)

    def is_finished(rank: int, trace: float) -> bool:
        """Return whether `trace` is small enough, or too large to become so by `max_rank`."""
        return not max_trace < trace <= n * (max_trace / n) ** (rank / max_rank) ** DECAY_POWER

    rows = compute_partial_factor(matrix, np.ones(n), max_rank, PIVOT_BATCH, is_finished)
    if n - np.vdot(rows, rows) > max_trace:
        return None
    head = rows[: int(RANK_FACTOR * math.sqrt(n))]  # A preconditioner reads the largest directions.
    head[:] = np.linalg.eigh(head @ head.T).eigenvectors.T @ head
    factor = np.zeros((len(rows), compute_padded_width(n)))
    factor[:, :n] = rows[np.argsort(-np.vecdot(rows, rows))]
    return SplitKernel.create(np.empty((0, factor.shape[1]), np.float32), factor)
