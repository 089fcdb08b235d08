"""Products of a split kernel matrix with a vector for each of five subsets, compiled by Numba.

One subset alone is also allowed. In this package, `i` is a point, `b` a subset, and `k` a row of
the low-rank factor. An axis of points is padded with zeros to whole vectors of float32.
"""

from typing import NamedTuple, Self

import numpy as np

from ...compilation import compile_helper, compile_leaf, link_routine
from ...design import Array
from ...simd import FLOAT32_LANES, LANES, prefetch_entry, view_vectors

SUBSET_COUNT = 5  # Their sums and a row of a matrix fill the vector registers.
ROW_GROUP = 16  # The rows that a product reads side by side. With more, prefetching fails.
PREFETCH_DISTANCE = 4  # In vectors. It covers the latency of memory.
MIN_ENTRY = 1e-10  # Of a vector in float32, over its mean. Less could give subnormal products.
TINY = 1e-300  # Avoids 0 / 0 in a subset that is empty or solved.
MIN_SYMMETRIC_SIZE = 500  # A smaller matrix stays in the L2 cache, so reading half gains nothing.
UPPER, FLOAT32_ONE = np.frombuffer(b"U", np.uint8), np.ones(1, np.float32)  # Arguments of BLAS.
ssymv = link_routine("blas", "ssymv", 10)

type Buffers = tuple[Array, ...]


class SplitKernel(NamedTuple):
    """K = `remainder` + L^T L, where L is the `leading_rows` of the low-rank `factor`.

    Those are its first `LANES` rows, or all of them if the remainder is negligible and has no row.
    """

    remainder: Array
    factor: Array
    leading_rows: Array
    features: Array  # The transpose of `factor`.
    eigenvalues: Array  # The squared norm of each row of `factor`.

    @classmethod
    def create(cls, remainder: Array, factor: Array) -> Self:
        rows = np.arange(LANES if len(remainder) else len(factor), dtype=np.uint32)
        return cls(remainder, factor, rows, factor.T.copy(), np.vecdot(factor, factor))


class Workspace(NamedTuple):
    """Memory for the arguments `support`, `out` and `buffers` of `multiply_kernel`."""

    support: Array
    images: Array
    buffers: Buffers


@compile_leaf
def compute_padded_width(point_count: int) -> int:
    """Return `point_count`, rounded up to a multiple of `FLOAT32_LANES`."""
    return point_count + -point_count % FLOAT32_LANES


@compile_leaf
def add_weighted_rows(matrix: Array, index: Array, weights: Array, out: Array) -> None:
    """Add the first columns of `weights`[:, `index`] @ `matrix`[`index`] to `out`."""
    rows, sums = view_vectors(matrix), view_vectors(out)
    for start in range(0, len(index), ROW_GROUP):
        group = range(np.uint32(start), np.uint32(min(start + ROW_GROUP, len(index))))
        for j in range(sums.shape[1]):
            if len(sums) < SUBSET_COUNT:
                total = sums[0, j]
                for position in group:
                    i = index[position]
                    prefetch_entry(rows, i, j + PREFETCH_DISTANCE)
                    total += weights[0, i] * rows[i, j]
                sums[0, j] = total
                continue
            s0, s1, s2, s3, s4 = sums[0, j], sums[1, j], sums[2, j], sums[3, j], sums[4, j]
            for position in group:
                i = index[position]
                prefetch_entry(rows, i, j + PREFETCH_DISTANCE)
                row = rows[i, j]
                s0 += weights[0, i] * row
                s1 += weights[1, i] * row
                s2 += weights[2, i] * row
                s3 += weights[3, i] * row
                s4 += weights[4, i] * row
            sums[0, j], sums[1, j], sums[2, j], sums[3, j], sums[4, j] = s0, s1, s2, s3, s4


@compile_leaf
def _add_symmetric_product(matrix: Array, vector: Array, sizes: Array, out: Array) -> None:
    """Add `matrix` @ `vector` to `out`, reading one triangle. `sizes` is a buffer of int32."""
    sizes[0], sizes[1], sizes[2] = len(matrix), matrix.shape[1], 1
    order, stride, step = sizes.ctypes, sizes[1:].ctypes, sizes[2:].ctypes
    upper, one = UPPER.ctypes, FLOAT32_ONE.ctypes
    ssymv(upper, order, one, matrix.ctypes, stride, vector.ctypes, step, one, out.ctypes, step)


@compile_leaf
def copy_vectors(source: Array, out: Array) -> None:
    """Set `out` to `source`. Numba's own assignment of a slice may allocate."""
    for b in range(len(out)):
        for i in range(out.shape[1] // LANES):
            view_vectors(out)[b, i] = view_vectors(source)[b, i]


@compile_helper
def allocate_workspace(kernel: SplitKernel, shape: tuple[int, int]) -> Workspace:
    """Return the workspace for products of `kernel` with vectors of `shape`."""
    rounded = np.empty((2, *shape), np.float32)
    projections, sizes = np.empty((shape[0], len(kernel.leading_rows))), np.empty(3, np.int32)
    buffers = rounded[0], rounded[1], np.empty(shape[0]), projections, sizes
    return Workspace(np.empty(shape[1], np.uint32), np.empty(shape), buffers)


@compile_leaf
def multiply_kernel(
    kernel: SplitKernel, support: Array, vectors: Array, buffers: Buffers, out: Array
) -> None:
    """Set `out` to `vectors` K. Only their columns `support` may be non-zero."""
    n, (rounded, product, scales, projections, sizes) = vectors.shape[1], buffers
    product.fill(0)
    projections.fill(0)
    for b in range(len(vectors)):
        total = 0.0
        for i in range(n):
            total += abs(vectors[b, i])
        scales[b] = scale = total / n + TINY
        for i in range(n):
            entry = vectors[b, i] * (1 / scale)
            rounded[b, i] = entry if abs(entry) > MIN_ENTRY else 0.0
    rows = support if len(kernel.remainder) else support[:0]
    if len(vectors) == 1 and 2 * len(rows) > n > MIN_SYMMETRIC_SIZE:
        _add_symmetric_product(kernel.remainder, rounded, sizes, product)
    else:
        add_weighted_rows(kernel.remainder, rows, rounded, product)
    for b in range(len(vectors)):
        scale = scales[b]
        for i in range(n):
            out[b, i] = scale * product[b, i]
    add_weighted_rows(kernel.features, support, vectors, projections)
    add_weighted_rows(kernel.factor, kernel.leading_rows, projections, out)


@compile_leaf
def multiply_in_float64(kernel: SplitKernel, vector: Array, out: Array) -> None:
    """Set `out` to `vector` K, by sums that stay accurate if large entries of `vector` cancel."""
    out.fill(0)
    for i, row in enumerate(kernel.remainder):
        entry = vector[i]
        for j in range(len(out) if entry else 0):
            out[j] += entry * row[j]
    for row in kernel.factor[: len(kernel.leading_rows)]:
        projection = 0.0
        for j in range(len(out)):
            projection += row[j] * vector[j]
        for j in range(len(out)):
            out[j] += projection * row[j]


@compile_leaf
def write_support(vector: Array, out: Array) -> int:
    """Start `out` with the indices at which `vector` is not 0, and return their count."""
    count = 0
    for i in range(len(vector)):
        out[np.uint32(count)] = i
        count += vector[i] != 0
    return count


@compile_leaf
def write_joint_support(vectors: Array, buffer: Array, out: Array) -> int:
    """Do as `write_support` for the columns of `vectors` that are not all 0."""
    sizes, rows = view_vectors(buffer), view_vectors(vectors)
    for i in range(len(sizes)):
        size = abs(rows[0, i])
        for b in range(1, len(rows)):
            size += abs(rows[b, i])
        sizes[i] = size
    return write_support(buffer, out)
