"""A sparse inverse of the kernel's residual plus ridges, for each subset, compiled by Numba.

On the points of a `Pattern` it is Vecchia's G^T diag(precisions) G, in which a row of G regresses a
point on its neighbours. At any other point it is diagonal.
"""

import math
from typing import NamedTuple

import numpy as np

from ...compilation import compile_helper, compile_leaf
from ...design import Array
from ...simd import FLOAT32_LANES, LANES, create_vector, view_vectors
from .batched_ldl import solve_last_row
from .pattern import BLOCK_SIZE, ROW_SIZE, Pattern
from .products import TINY

JITTER = 1e-6  # On the diagonal of a block, as rounding to float32 can make it indefinite.


class SparseInverse(NamedTuple):
    """The last axis of `entries`, `precisions` and `buffer` has a subset in each lane."""

    pattern: Pattern
    diagonal: Array  # By subset and point. It is 0 on the pattern.
    entries: Array  # Of G, by row and column.
    precisions: Array
    buffer: Array


@compile_helper
def _write_rows(ridges: Array, out: SparseInverse) -> None:
    """Fill the entries and the precisions of `out`, for a vector of rows at a time."""
    points, columns, blocks, _ = out.pattern
    buffer = np.zeros((2, ROW_SIZE, FLOAT32_LANES), np.float32)
    diagonal, coefficients = buffer[0], buffer[1]
    lower = np.empty((BLOCK_SIZE, FLOAT32_LANES), np.float32)
    for group in range(len(blocks)):
        rows = range(group * FLOAT32_LANES, min((group + 1) * FLOAT32_LANES, len(points)))
        for b in range(len(ridges)):
            for lane, row in enumerate(rows):
                for slot in range(ROW_SIZE):
                    ridge = ridges[b, points[columns[row, slot]]]
                    is_used = (ridge != 0) & (columns[row, slot] <= row)
                    diagonal[slot, lane] = ridge + JITTER if is_used else math.inf
            solve_last_row(view_vectors, blocks[group], diagonal, lower, coefficients)
            for lane, row in enumerate(rows):
                out.precisions[row, b] = abs(diagonal[-1, lane])
                for slot in range(ROW_SIZE):
                    out.entries[row, slot, b] = coefficients[slot, lane]


@compile_helper
def create_sparse_inverse(factor: Array, pattern: Pattern, ridges: Array) -> SparseInverse:
    """Return the inverse of K - `factor`^T `factor` + `ridges`, which is 0 where they are."""
    rows, variances = view_vectors(factor), np.empty(ridges.shape[1])
    for i in range(rows.shape[1]):
        variance = create_vector(1.0)
        for k in range(len(rows)):
            variance -= rows[k, i] * rows[k, i]
        view_vectors(variances)[i] = variance
    diagonal = np.empty(ridges.shape)
    for b in range(len(ridges)):
        for i in range(len(variances)):
            diagonal[b, i] = (ridges[b, i] != 0) / (abs(variances[i]) + ridges[b, i] + TINY)
        for i in pattern.points:
            diagonal[b, i] = 0
    entries = np.zeros((*pattern.columns.shape, LANES))
    lanes = np.zeros((3, len(entries), LANES))
    inverse = SparseInverse(pattern, diagonal, entries, lanes[0], lanes[1:])
    if len(entries):
        _write_rows(ridges, inverse)
    return inverse


@compile_leaf
def _multiply_on_pattern(inverse: SparseInverse, vectors: Array, out: Array) -> None:
    (points, columns, _, _), buffer = inverse.pattern, inverse.buffer
    buffer.fill(0)
    for row, i in enumerate(points):
        for b in range(len(vectors)):
            buffer[0, row, b] = vectors[b, i]
    source, target = view_vectors(buffer[0]), view_vectors(buffer[1])
    entries, precisions = view_vectors(inverse.entries), view_vectors(inverse.precisions)
    for row in range(len(points)):
        total = create_vector(0.0)
        for slot in range(ROW_SIZE):
            total += entries[row, slot, 0] * source[columns[row, slot], 0]
        total *= precisions[row, 0]
        for slot in range(ROW_SIZE):
            target[columns[row, slot], 0] += entries[row, slot, 0] * total
    for row, i in enumerate(points):
        for b in range(len(vectors)):
            out[b, i] = buffer[1, row, b]


@compile_leaf
def multiply_inverse(inverse: SparseInverse, vectors: Array, out: Array) -> None:
    """Set `out` to `inverse` times `vectors`."""
    diagonal, source = view_vectors(inverse.diagonal), view_vectors(vectors)
    for b in range(len(source)):
        for i in range(source.shape[1]):
            view_vectors(out)[b, i] = diagonal[b, i] * source[b, i]
    if len(inverse.entries):
        _multiply_on_pattern(inverse, vectors, out)
