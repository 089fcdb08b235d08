"""The preconditioner of K + diag(ridges), compiled by Numba.

Woodbury's formula joins the first rows F of the low-rank factor and a sparse inverse S of the rest.
"""

from typing import NamedTuple

import numpy as np

from ...compilation import compile_helper, compile_leaf
from ...design import Array
from ...simd import LANES, create_vector, sum_lanes, view_vectors
from .pattern import MIN_POINTS, ROW_SIZE, Pattern, create_pattern
from .products import (
    SplitKernel,
    add_weighted_rows,
    copy_vectors,
    write_support,
)
from .sparse_inverse import SparseInverse, create_sparse_inverse, multiply_inverse

RANK_COST = 3  # F omits an eigenvalue below the ridge times this rank^2 / n, the cost of F S F^T.
GRAM_ROWS = 4  # The rows of F S F^T whose sums fill the vector registers...
GRAM_POINTS = 32  # ...and the points whose features stay in the L1 cache meanwhile.
SLOW_CG_STEPS, PATTERN_COST = 5, 2500  # A pattern is faster above 5 + 2500 / n CG steps.
MIN_COVERAGE = 0.9  # Of the active points. A pattern that has fewer is rebuilt.
WEIGHT_GROWTH = 15.0  # A pattern is reused, so its rank is chosen for later, larger weights.


class Preconditioner(NamedTuple):
    """For each subset: S, and C and p for which (I + F S F^T)^-1 = C^T diag(p) C."""

    inverse: SparseInverse
    core: Array
    core_precisions: Array
    factor_rows: Array
    low_rank_buffer: Array
    point_buffer: Array


@compile_leaf
def _select_rank(eigenvalues: Array, ridges: Array, growth: float) -> int:
    """Return the rank that saves more CG steps than it costs, for `ridges` over `growth`."""
    rank, weight, (subset_count, n) = LANES, 0.0, ridges.shape
    for b in range(subset_count if rank < len(eigenvalues) else 0):
        for i in range(n):
            weight += growth / (subset_count * ridges[b, i]) if ridges[b, i] else 0.0
    while rank < len(eigenvalues) and eigenvalues[rank] * weight > RANK_COST * rank**2:
        rank += LANES
    return rank


@compile_helper
def update_pattern(
    kernel: SplitKernel, pattern: Pattern, active: Array, ridges: Array, cg_count: int
) -> Pattern:
    """Return a pattern on the `active` points, if `pattern` omits many and `cg_count` is large."""
    if not len(kernel.remainder) or cg_count <= SLOW_CG_STEPS + PATTERN_COST / ridges.shape[1]:
        return pattern
    coverage, covered_count = np.zeros(ridges.shape[1]), 0.0
    for i in pattern.points:
        coverage[i] = 1
    for i in active:
        covered_count += coverage[i]
    if covered_count >= MIN_COVERAGE * len(active) or len(active) < MIN_POINTS:
        return pattern
    rank = _select_rank(kernel.eigenvalues, ridges, WEIGHT_GROWTH)
    return create_pattern(kernel, active.copy(), rank)


@compile_leaf
def _add_gram(matrix: Array, index: Array, weights: Array, out: Array) -> None:
    """Add the outer product of each row in `index`, times its weight, to `out`'s upper triangle."""
    rows, sums = view_vectors(matrix), view_vectors(out)
    for start in range(0, len(index), GRAM_POINTS):
        group = range(np.uint32(start), np.uint32(min(start + GRAM_POINTS, len(index))))
        for k in range(0, len(out), GRAM_ROWS):
            k0, k1, k2, k3 = np.uint32(k), np.uint32(k + 1), np.uint32(k + 2), np.uint32(k + 3)
            for j in range(np.uint32(k // LANES), np.uint32(sums.shape[1])):
                s0, s1, s2, s3 = sums[k0, j], sums[k1, j], sums[k2, j], sums[k3, j]
                for position in group:
                    i = index[position]
                    row = weights[i] * rows[i, j]
                    s0, s1 = s0 + matrix[i, k0] * row, s1 + matrix[i, k1] * row
                    s2, s3 = s2 + matrix[i, k2] * row, s3 + matrix[i, k3] * row
                sums[k0, j], sums[k1, j], sums[k2, j], sums[k3, j] = s0, s1, s2, s3


@compile_helper
def _add_pattern_grams(features: Array, inverse: SparseInverse, core: Array) -> None:
    """Add the part of F S F^T that is due to the pattern to each subset's `core`."""
    (points, columns, _, _), (subset_count, rank, _) = inverse.pattern, core.shape
    weights, index = np.empty((subset_count, len(features))), np.empty(ROW_SIZE, np.uint32)
    rows = np.empty(GRAM_POINTS * subset_count, np.uint32)  # Of `regressed`: by point and subset.
    for start in range(0, len(points), GRAM_POINTS):
        size = min(GRAM_POINTS, len(points) - start) * subset_count
        regressed, precisions = np.zeros((size, rank)), np.zeros((subset_count, size))
        for first in range(0, size, subset_count):
            row = start + first // subset_count
            for slot in range(len(index)):
                index[slot] = i = points[columns[row, slot]]
                for b in range(subset_count):
                    weights[b, i] = inverse.entries[row, slot, b]
            add_weighted_rows(features, index, weights, regressed[first : first + subset_count])
            for b in range(subset_count):
                precisions[b, first + b] = inverse.precisions[row, b]
        for b in range(subset_count):
            count = write_support(precisions[b], rows)
            _add_gram(regressed, rows[:count], precisions[b], core[b])


@compile_leaf
def _invert_cores(core: Array, precisions: Array, multipliers: Array) -> None:
    """Replace each upper triangle A in `core` with L^-1, for I + A = L diag(1 / `precisions`) L^T.

    It is Gauss-Jordan elimination in place. An entry above the diagonal is cleared after its use.
    """
    rows = view_vectors(core)
    for k in range(core.shape[1]):
        for b in range(len(core)):  # The subsets' chains of divisions overlap.
            pivot = 1 + core[b, k, k]
            for earlier in range(k):
                multipliers[earlier] = core[b, earlier, k] * precisions[b, earlier]
                pivot -= multipliers[earlier] * core[b, earlier, k]
                core[b, earlier, k] = core[b, k, earlier] = 0
            precisions[b, k], core[b, k, k] = 1 / pivot, 1
            for j in range(rows.shape[2]):
                total = rows[b, k, j]
                for earlier in range(k):
                    total -= multipliers[earlier] * rows[b, earlier, j]
                rows[b, k, j] = total


@compile_helper
def create_preconditioner(kernel: SplitKernel, pattern: Pattern, ridges: Array) -> Preconditioner:
    """Return the preconditioner for the `ridges` of each subset, which are 0 at inactive points."""
    (subset_count, n), has_pattern = ridges.shape, len(pattern.points) > 0
    rank = pattern.rank if has_pattern else _select_rank(kernel.eigenvalues, ridges, 1.0)
    inverse = create_sparse_inverse(kernel.factor[:rank], pattern, ridges)
    core, index = np.zeros((subset_count, rank, rank)), np.empty(n, np.uint32)
    for b in range(subset_count):
        count = write_support(inverse.diagonal[b], index)
        _add_gram(kernel.features, index[:count], inverse.diagonal[b], core[b])
    if has_pattern:
        _add_pattern_grams(kernel.features, inverse, core)
    precisions, buffer = np.empty((subset_count, rank)), np.empty((2, subset_count, rank))
    _invert_cores(core, precisions, buffer[0, 0])
    factor_rows = np.empty(rank, np.uint32)
    for k in range(rank):
        factor_rows[k] = k
    return Preconditioner(inverse, core, precisions, factor_rows, buffer, np.empty(ridges.shape))


@compile_leaf
def precondition(
    kernel: SplitKernel, preconditioner: Preconditioner, active: Array, vectors: Array, out: Array
) -> None:
    """Set `out` to Woodbury's inverse times `vectors`. Only their `active` columns count."""
    inverse, core, precisions, factor_rows, low_rank, corrected = preconditioner
    low_rank.fill(0)
    multiply_inverse(inverse, vectors, out)
    add_weighted_rows(kernel.features, active, out, low_rank[0])
    rows, projections = view_vectors(core), view_vectors(low_rank[0])
    for b in range(len(core)):
        coefficients = view_vectors(low_rank[1, b])
        for k in range(core.shape[1]):
            terms, length = create_vector(0.0), k // LANES + 1
            for j in range(length):
                terms += rows[b, k, j] * projections[b, j]
            total = sum_lanes(terms) * precisions[b, k]
            for j in range(length):
                coefficients[j] -= total * rows[b, k, j]
    copy_vectors(vectors, corrected)
    add_weighted_rows(kernel.factor, factor_rows, low_rank[1], corrected)
    multiply_inverse(inverse, corrected, out)
