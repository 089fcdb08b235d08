"""A randomly pivoted Cholesky factor (Chen, Epperly, Tropp and Webber, arXiv:2207.06503)."""

from collections.abc import Callable

import numpy as np

from .design import Array, iterate_slices
from .kernel_matrix import KernelMatrix
from .linalg import get_lapack

JITTER = 1e-10  # Added to the pivots' diagonal. With less, rounding can make that indefinite.


def compute_partial_factor(
    matrix: KernelMatrix,
    weights: Array,
    max_rank: int,
    batch_size: int,
    is_finished: Callable[[int, float], bool],
) -> Array:
    """Return F with F^T F close to `matrix`. Pivots are drawn by their residual times `weights`.

    Before each batch of pivots, `is_finished` receives the rank and the sum of those products.
    """
    n, rng = len(matrix), np.random.default_rng(0)
    factor, residual = np.empty((max_rank, n)), np.ones(n)
    for batch in iterate_slices(max_rank, batch_size):
        scores, count = np.maximum(residual, 0) * weights, len(factor[batch])
        earlier = factor[: batch.start]
        if is_finished(len(earlier), float(scores.sum())):
            return earlier
        pivots = np.argpartition(-scores / rng.exponential(size=n), count)[:count]
        rows = matrix.take(pivots).to_dense(matrix)
        rows -= earlier[:, pivots].T @ earlier
        lower, status = get_lapack("potrf")(rows[:, pivots] + JITTER * np.eye(count), lower=1)
        if status:
            return earlier
        new_rows = np.matmul(get_lapack("trtri")(lower, lower=True)[0], rows, out=factor[batch])
        residual -= np.einsum("ij,ij->j", new_rows, new_rows)
    return factor
