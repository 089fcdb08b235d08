"""The kernel matrix of a set of points, computed tile by tile in bounded memory."""

import math
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
lazy from scipy.sparse import csr_array

from .design import Array, is_dense, iterate_slices
from .kernels import MIN_EXPONENT, GaussianKernel, RadialKernel
from .linalg import Operator, get_blas
lazy from . import exponential, sparse

DEFAULT_CACHE_BYTES = 1e9
TILE_ROWS, TILE_COLUMNS = 128, 512  # A tile stays in the CPU cache from its product to its use.
TILE_ENTRIES = TILE_ROWS * TILE_COLUMNS
MAX_SQUARED_RADIUS = {np.float64: 1e5, np.float32: 2e3}  # In sigma^2. Rounding grows with it.
MIN_EXTENDED_EXPONENT = -600  # Products with coefficients stay normal, but not squares.
CLAMPING_SAFETY = 1e13  # A sum this far above the clamped values has its exact digits.
MIN_DENSE_FRACTION = 0.125  # Of the rows. BLAS is faster for a feature that is non-zero in more.

TileWriter = Callable[[Any, slice, Array], Array]  # Writes the kernel at a matrix's rows to `out`.


@dataclass(frozen=True)
class KernelMatrix:
    """The matrix of any radial `kernel`. `rows`, which may be CSR, has a row for each point."""

    kernel: RadialKernel
    rows: Array
    min_exponent: float = field(default=MIN_EXPONENT, kw_only=True)  # Entries are clamped at it.

    def __len__(self) -> int:
        return self.rows.shape[0]

    @property
    def entry_cost(self) -> float:
        """The multiplications that one entry takes, or infinity for sparse points."""
        return self.rows.shape[1] if is_dense(self.rows) else math.inf

    def compute_min_reliable_sum(self, total_weight: Array) -> Array:
        """Return the least weighted sum of entries that clamping and underflow cannot affect."""
        return CLAMPING_SAFETY * (total_weight * math.exp(self.min_exponent) + sys.float_info.min)

    def extend_range(self) -> Self:
        """Return the matrix with a lower `min_exponent` if it has one, for predictions."""
        return self

    def take(self, index: Array | slice) -> Self:
        """Return the matrix of the points that `index` selects."""
        matrix = object.__new__(type(self))  # `replace` takes a tenth of a small pair's fit.
        vars(matrix).update(vars(self), rows=self.rows[index])
        return matrix

    def get_coordinates(self, max_features: int) -> Array | None:
        """Return the rows of a `GaussianMatrix` with all features, unless they are too many."""
        return None

    def with_points(self, x: Array) -> Self:
        """Return the matrix of the points `x`, in a form that can be multiplied with this one."""
        return replace(self, rows=x)

    def to_float32(self) -> Self:
        """Return the matrix in float32 if that is faster and keeps about four digits."""
        return self

    def _create_tile_writer(self) -> TileWriter:
        def write_tile(points: Self, rows: slice, out: Array) -> Array:
            out[:] = self.kernel(points.rows[rows], self.rows)
            return out

        return write_tile

    def _allocate_buffer(self, row_count: int, column_count: int) -> Array:
        return np.empty((min(row_count, len(self)), column_count), self.rows.dtype)

    def to_dense(self, columns: Self | None = None, out: Array | None = None) -> Array:
        """Return the kernel between these points and `columns`, by default these points."""
        columns = self if columns is None else columns
        dense = self._allocate_buffer(len(self), len(columns)) if out is None else out
        write_tile = columns._create_tile_writer()
        for rows in iterate_slices(len(self), TILE_ROWS):
            write_tile(self, rows, dense[rows])
        return dense

    def multiply(self, centres: Self, weights: Array) -> Array:
        """Return sum_j `weights`[j] K(`centres`[j], x) at each of these points x."""
        values = np.zeros((len(self), *weights.shape[1:]))
        weights = weights.astype(self.rows.dtype, copy=False)
        for columns in iterate_slices(len(centres), TILE_COLUMNS):
            write_tile, tile_weights = centres.take(columns)._create_tile_writer(), weights[columns]
            size = TILE_ENTRIES // len(tile_weights)
            buffer = self._allocate_buffer(size, len(tile_weights))
            for batch in iterate_slices(len(self), size):
                tile = write_tile(self, batch, buffer[: len(self) - batch.start])
                values[batch] += tile @ tile_weights
        return values

    def multiply_groups(self, centres: Self, weights: Array, bounds: list[int]) -> Array:
        """Return `weights` @ K(`centres`, these points), summed between each two of `bounds`."""
        sums, size = np.empty((len(bounds) - 1, len(weights), len(self))), TILE_ENTRIES // len(self)
        for group in range(len(sums)):
            if bounds[group] == bounds[group + 1]:
                sums[group] = 0
        write_tile = self._create_tile_writer()
        buffer = centres._allocate_buffer(size, len(self))
        for rows in iterate_slices(len(centres), size):
            tile = write_tile(centres, rows, buffer[: len(centres) - rows.start])
            first, stop = rows.start, rows.start + len(tile)
            for group in range(bisect_right(bounds, first) - 1, bisect_left(bounds, stop)):
                low, high = max(bounds[group], first), min(bounds[group + 1], stop)
                block = weights[:, low:high], tile[low - first : high - first]
                if low == bounds[group]:
                    np.matmul(*block, out=sums[group])
                else:
                    sums[group] += np.matmul(*block)
        return sums

    def multiply_leading(self, weights: Array) -> Array:
        """Return `multiply` with the first len(`weights`) points as centres, using symmetry."""
        head, tail = self.take(slice(len(weights))), self.take(slice(len(weights), None))
        return np.concatenate([head.create_operator()(weights), tail.multiply(head, weights)])

    def _iterate_lower_tiles(self, offset: int, keeps_tiles: bool) -> Iterator[tuple[slice, Array]]:
        """Yield the tiles below the diagonal entry `offset`. Unless kept, they share one buffer."""
        columns = self.take(slice(offset, offset + TILE_COLUMNS))
        write_tile, row_count = columns._create_tile_writer(), len(self) - offset
        buffer = self._allocate_buffer(row_count if keeps_tiles else TILE_ROWS, len(columns))
        for start in range(offset, len(self), TILE_ROWS):
            rows, first = slice(start, start + TILE_ROWS), keeps_tiles * (start - offset)
            yield rows, write_tile(self, rows, buffer[first:][: min(TILE_ROWS, len(self) - start)])

    def create_operator(self, max_bytes: float = 0) -> Operator:
        """Return the product with this matrix, which caches `max_bytes` of its lower triangle."""
        offsets, cached = range(0, len(self), TILE_COLUMNS), {}
        for offset in offsets:
            max_bytes -= (len(self) - offset) * TILE_COLUMNS * self.rows.dtype.itemsize
            if max_bytes >= 0:
                cached[offset] = list(self._iterate_lower_tiles(offset, keeps_tiles=True))

        def multiply(weights: Array) -> Array:
            values, weights = np.zeros(len(self)), weights.astype(self.rows.dtype, copy=False)
            for offset in offsets:
                columns = slice(offset, offset + TILE_COLUMNS)
                for rows, tile in cached.get(offset) or self._iterate_lower_tiles(offset, False):
                    values[rows] += tile @ weights[columns]
                    if rows.start >= columns.stop:
                        values[columns] += weights[rows] @ tile
            return values

        return multiply


@dataclass(frozen=True)
class GaussianMatrix(KernelMatrix):
    """Rows are (z, -|z|^2 / 2, 1), so that one matrix product gives log2 K = -|z - z'|^2 / 2."""

    kernel: GaussianKernel
    centre: Array

    @property
    def squared_radius(self) -> float:
        """The largest squared distance from `centre`, in sigma^2."""
        return float(-self.rows[:, -2].min()) * math.log(2)

    @property
    def scale(self) -> float:
        """The factor from x - `centre` to z."""
        return math.sqrt(2 / math.log(2)) / self.kernel.sigma

    def get_coordinates(self, max_features: int) -> Array | None:
        return self.rows if len(self.centre) <= max_features else None

    def with_points(self, x: Array) -> Self:
        rows = np.ones((len(x), x.shape[1] + 2))
        with np.errstate(over="ignore"):
            z = np.subtract(x, self.centre, out=rows[:, :-2])
            z *= self.scale
            rows[:, -2] = np.einsum("ij,ij->i", z, z) / -2
        return replace(self, rows=rows)

    def extend_range(self) -> Self:
        return replace(self, min_exponent=MIN_EXTENDED_EXPONENT)

    def to_float32(self) -> Self:
        if self.squared_radius > MAX_SQUARED_RADIUS[np.float32]:
            return self
        return replace(self, rows=self.rows.astype(np.float32))

    def _create_log2_writer(self) -> TileWriter:
        columns = self.rows.T.copy()
        columns[-2], columns[-1] = self.rows[:, -1], self.rows[:, -2]
        return lambda points, rows, out: np.matmul(points.rows[rows], columns, out=out)

    def _create_tile_writer(self) -> TileWriter:
        write_log2 = self._create_log2_writer()

        def write_tile(points: Self, rows: slice, out: Array) -> Array:
            exponential.write_exp2(write_log2(points, rows, out), self.min_exponent)
            return out

        return write_tile


@dataclass(frozen=True, kw_only=True)
class SparseGaussianMatrix(GaussianMatrix):
    """`rows` has the frequent features of z, and the CSR arrays `remainder` the others.

    Only the frequent features are centred. Any other's mean is less than its standard deviation.
    """

    positions: Array  # Each feature's column in `rows`, or -1.
    remainder: Any

    @classmethod
    def create(cls, kernel: GaussianKernel, x: csr_array) -> Self:
        """Return the matrix of `kernel` at the rows of `x`."""
        m, d = x.shape
        is_frequent = np.bincount(x.indices, minlength=d) > MIN_DENSE_FRACTION * m
        centre = np.bincount(x.indices, x.data, d)[is_frequent] / m
        positions = np.where(is_frequent, is_frequent.cumsum() - 1, -1)
        return cls(kernel, x, centre, positions=positions, remainder=None).with_points(x)

    @property
    def entry_cost(self) -> float:
        return math.inf

    def _create_remainder_matrix(self) -> csr_array:
        return csr_array(self.remainder[::-1], (len(self), len(self.positions)))

    def take(self, index: Array | slice) -> Self:
        remainder = self._create_remainder_matrix()[index]
        return replace(self, rows=self.rows[index], remainder=sparse.get_arrays(remainder))

    def get_coordinates(self, max_features: int) -> Array | None:
        if len(self.positions) > max_features:
            return None
        remainder = self._create_remainder_matrix().toarray()
        return np.hstack([remainder.compress(self.positions < 0, 1), self.rows])

    def with_points(self, x: csr_array) -> Self:
        m, columns = x.shape[0], self.positions[x.indices]
        rows, is_rare = np.repeat(np.arange(m), np.diff(x.indptr)), columns < 0
        frequent = np.zeros((m, len(self.centre) + 1))
        frequent[rows, columns] = x.data  # The last column receives the rare features.
        matrix, starts = super().with_points(frequent[:, :-1]), np.append(0, is_rare.cumsum())
        with np.errstate(over="ignore"):
            z = x.data[is_rare] * self.scale
            matrix.rows[:, -2] -= np.bincount(rows[is_rare], z * z, m) / 2
        return replace(matrix, remainder=(starts[x.indptr], x.indices[is_rare], z))

    def _create_log2_writer(self) -> TileWriter:
        write_frequent = super()._create_log2_writer()
        columns = sparse.compute_transpose(self.remainder, len(self.positions))

        def write_log2(points: Self, rows: slice, out: Array) -> Array:
            write_frequent(points, rows, out)
            sparse.add_product(points.remainder, rows.start, columns, out)
            return out

        return write_log2


@dataclass(frozen=True)
class StoredMatrix(KernelMatrix):
    """`rows` holds the indices of the points in `values`, which many fits share."""

    values: Array

    @classmethod
    def create(cls, matrix: KernelMatrix) -> Self:
        """Return `matrix` with all its entries computed."""
        return cls(matrix.kernel, np.arange(len(matrix)), matrix.to_dense())

    def to_dense(self, columns: Self | None = None, out: Array | None = None) -> Array:
        index = (self if columns is None else columns).rows
        dense = np.empty((len(self), len(index))) if out is None else out
        for batch in iterate_slices(len(self), 1 + TILE_ENTRIES // len(self.values)):
            self.values[self.rows[batch]].take(index, 1, dense[batch], "clip")
        return dense

    def multiply(self, centres: Self, weights: Array) -> Array:
        scattered = np.bincount(centres.rows, weights, len(self.values))
        return get_blas("symv")(1.0, self.values.T, scattered)[self.rows]

    def create_operator(self, max_bytes: float = 0) -> Operator:
        return lambda weights: self.multiply(self, weights)


def create_kernel_matrix(kernel: RadialKernel, x: Array) -> KernelMatrix:
    """Return the matrix of `kernel` at `x`, which uses matrix products if they are accurate.

    `x` may be a CSR matrix with sorted indices and no duplicate entries.
    """
    if isinstance(kernel, GaussianKernel):
        if is_dense(x):
            matrix = GaussianMatrix(kernel, x, x.mean(0)).with_points(x)
        else:
            matrix = SparseGaussianMatrix.create(kernel, x)
        if matrix.squared_radius <= MAX_SQUARED_RADIUS[np.float64]:
            return matrix
    return KernelMatrix(kernel, x)
