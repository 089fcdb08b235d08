"""The split of a kernel matrix into a few factors in float64 and a remainder in float32."""

import math

import numpy as np

from ...compilation import compile_helper, compile_loop
from ...design import Array, iterate_slices
from ...kernel_matrix import TILE_ROWS, KernelMatrix
from ...linalg import get_lapack
from ...simd import FLOAT32_LANES, LANES, allocate_aligned, prefetch_entry
from .products import SplitKernel, compute_padded_width

RANK_FACTOR = 2  # At a rank of 2 sqrt(n), a preconditioner costs about one product with K.
POINTS_PER_RANK = 16  # With fewer, finding a factor takes longer than the CG steps that it saves.
MIN_RELATIVE_EIGENVALUE = 1e-5  # A smaller one is the rounding of float32.
SUBNORMAL_GUARD = 1e-15  # Added in float32, as subnormal entries would slow each product.
SAMPLES_PER_RANK = 6  # The rows that the power step reads. More hardly improve the factor.
MIN_PIVOT = 1e-10  # A smaller one would amplify the rounding of float64.
PREFETCHED_ROWS = 4  # The hardware does not prefetch the short runs that a tile writes.


@compile_helper
def _write_leading_factor(tile: Array, leading: Array) -> None:
    """Fill the zeroed `leading` with a Cholesky factor, pivoted among the columns of `tile`.

    Each pivot has about the mean residual, as the largest would be an outlier's.
    """
    residuals = np.ones(tile.shape[1])
    for k in range(len(leading)):
        pivot, mean = 0, residuals.mean()
        for j in range(len(residuals)):
            pivot = j if abs(residuals[j] - mean) < abs(residuals[pivot] - mean) else pivot
        if residuals[pivot] < MIN_PIVOT:
            return
        scale = 1 / math.sqrt(residuals[pivot])
        for i in range(len(tile)):
            entry = tile[i, pivot]
            for earlier in range(LANES):
                entry -= leading[earlier, i] * (leading[earlier, pivot] if earlier < k else 0)
            leading[k, i] = scale * entry
        for j in range(len(residuals)):
            residuals[j] -= leading[k, j] ** 2


@compile_helper
def _get_column(leading: Array, i: int) -> tuple[float, ...]:
    """Return the column `i` of `leading` as a tuple, which stays in registers."""
    v = leading[:, i]
    return v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]


@compile_loop
def _store_tile(tile: Array, leading: Array, remainder: Array) -> None:
    """Store `tile` less `leading`'s part in `remainder`, and its mirror image.

    `tile` has the last rows of K, from the diagonal on. The first one determines `leading`.
    """
    start, width = len(remainder) - len(tile), tile.shape[1]
    if not start:
        _write_leading_factor(tile, leading)
    for first in range(0, len(tile), FLOAT32_LANES):  # Their mirror images fill cache lines.
        count = min(FLOAT32_LANES, len(tile) - first)
        for i in range(first, first + count):
            for j in range(start, start + width + 1, FLOAT32_LANES):
                prefetch_entry(remainder, start + i + PREFETCHED_ROWS, j)
            row, own = remainder[start + i, start:], _get_column(leading, start + i)
            for j in range(width):
                entry = tile[i, j]
                for k in range(LANES):
                    entry -= own[k] * leading[k, np.uint32(start + j)]
                row[j] = entry + SUBNORMAL_GUARD
        for j in range(start, start + width if first >= width else start):
            prefetch_entry(remainder, j, start + first + 2 * FLOAT32_LANES)
            for i in range(start + first, start + first + count):
                remainder[np.uint32(j), np.uint32(i)] = remainder[np.uint32(i), np.uint32(j)]


def _write_sketched_factor(matrix: Array, out: Array) -> None:
    """Write a Nystroem factor of the float32 `matrix`, by a power step from some of its columns."""
    sample = slice(None, None, max(len(matrix) // (SAMPLES_PER_RANK * len(out)), 1))
    columns = matrix[np.linspace(0, len(matrix) - 1, len(out)).astype(int), sample].T
    reflectors = get_lapack("geqrf", np.float32)(columns, 32 * len(out))[:2]
    basis = get_lapack("orgqr", np.float32)(*reflectors, 32 * len(out))[0].T + SUBNORMAL_GUARD
    image = basis @ matrix[sample]
    values, vectors, _ = get_lapack("syevd", np.float32)(image[:, sample] @ basis.T)
    kept = np.flatnonzero(values > MIN_RELATIVE_EIGENVALUE * max(values[-1], 1))[::-1]
    out[: len(kept)] = (vectors[:, kept] / np.sqrt(values[kept])).T @ image


def split_kernel(matrix: KernelMatrix) -> SplitKernel:
    """Return the split of `matrix`, with factors of the remainder for the preconditioner."""
    n = len(matrix)
    max_step_count = n // (POINTS_PER_RANK * LANES)
    step_count = min(math.ceil(RANK_FACTOR * math.sqrt(n) / LANES), max_step_count)
    width = compute_padded_width(n)
    factor = np.zeros(((1 + step_count) * LANES, width))
    remainder = allocate_aligned((n, width), np.float32)
    leading, remainder[:, n:] = factor[:LANES], 0
    for batch in iterate_slices(n, TILE_ROWS):
        tile = matrix.take(slice(batch.start, None)).to_dense(matrix.take(batch))
        _store_tile(tile, leading, remainder)
    if step_count:
        _write_sketched_factor(remainder[:, :n], factor[LANES:, :n])
    return SplitKernel.create(remainder, factor)
