"""The functions of all pairs of classes, which share the kernel values of their support vectors."""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from ..svm.design import Array, is_dense, iterate_slices
from ..svm.dispatch import GaussianModel
from ..svm.kernel_matrix import TILE_COLUMNS, TILE_ENTRIES, KernelMatrix, create_kernel_matrix
from ..svm.kernels import RadialKernel
from ..svm.models import apply_log_scale, sum_in_log_space
from .multiclass import list_pairs
lazy from . import pair_loops

MIN_RELATIVE_SUM = 1e-200  # Of the total weight. `sum_in_log_space` may have clamped a smaller one.


@dataclass(frozen=True)
class Support:
    """The support vectors of all pairs, sorted by class, with coefficients in LIBSVM's layout.

    The shape of `coefficients` is (classes - 1, vectors), or (classes - 1, fits, vectors).
    """

    kernel: RadialKernel
    rows: Array
    vectors: Array
    coefficients: Array
    class_index: Array

    @classmethod
    def create(cls, kernel: RadialKernel, x: Array, class_index: Array, duals: Array) -> Self:
        """Return the support of `duals`, which has the layout of `coefficients` for all of `x`."""
        rows = np.flatnonzero(duals.reshape(-1, len(class_index)).any(0))
        rows = rows[class_index[rows].argsort(kind="stable")]
        return cls(kernel, rows, x[rows], duals[..., rows], class_index[rows])

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Support, tuple(getattr(self, field.name) for field in fields(self))

    @property
    def support(self) -> Self:
        return self

    @cached_property
    def _matrix(self) -> KernelMatrix:
        return create_kernel_matrix(self.kernel, self.vectors).extend_range()

    @cached_property
    def _bounds(self) -> list[int]:
        """The index of each class's first vector, and the number of vectors."""
        return self.class_index.searchsorted(range(len(self.coefficients) + 2)).tolist()

    @cached_property
    def _weights(self) -> Array:
        return self.coefficients.reshape(-1, len(self.rows))

    @cached_property
    def _pair_rows(self) -> Array:
        """For both classes of each pair and fit, its row among the terms of all classes."""
        other_class_count = len(self.coefficients)
        (i, j), fit_count = (
            list_pairs(other_class_count + 1),
            len(self._weights) // other_class_count,
        )
        blocks = np.array([i * other_class_count + j - 1, j * other_class_count + i])
        return np.add.outer(fit_count * blocks, np.arange(fit_count)).reshape(2, -1)

    @cached_property
    def _limits(self) -> tuple[Array, Array]:
        """For each pair and fit: the first class's total weight, and the least reliable f."""
        totals = [np.abs(self._weights[:, a:b]).sum(1) for a, b in pairwise(self._bounds)]
        first, second = np.concatenate(totals)[self._pair_rows]
        return first, self._matrix.compute_min_reliable_sum(first + second)

    def __call__(self, x: Array) -> Array:
        """Return f(`x`) in the shape (pairs, rows of `x`), or (pairs, fits, rows of `x`)."""
        m, other_class_count = x.shape[0], len(self.coefficients)
        shape = other_class_count * (other_class_count + 1) // 2, *self.coefficients.shape[1:-1], m
        if not (m and len(self.rows)):
            return np.zeros(shape)
        if m <= TILE_COLUMNS:
            return self._evaluate(x).reshape(shape)
        batches = [self._evaluate(x[rows]) for rows in iterate_slices(m, TILE_COLUMNS)]
        return np.hstack(batches).reshape(shape)

    @np.errstate(all="ignore")  # Values that overflow or underflow are recomputed.
    def _evaluate(self, x: Any) -> Array:
        if is_dense(x) != is_dense(self.vectors):
            x = csr_array(x) if is_dense(x) else x.toarray()
        queries = self._matrix.with_points(x)
        terms = queries.multiply_groups(self._matrix, self._weights, self._bounds)
        f, counts = pair_loops.add_terms(
            terms.reshape(-1, len(queries)), self._pair_rows, *self._limits
        )
        unreliable = counts.nonzero()[0]
        size = 1 + TILE_ENTRIES * len(self.coefficients) // len(self.rows)
        for batch in iterate_slices(len(unreliable), size):
            f[:, unreliable[batch]] = self._evaluate_in_log_space(x[unreliable[batch]])
        return f

    def _evaluate_in_log_space(self, x: Array) -> Array:
        sums, scales = np.zeros((2, len(self._bounds) - 1, len(self._weights), x.shape[0]))
        for k, (start, stop) in enumerate(pairwise(self._bounds)):
            log_kernel = self.kernel.compute_log(self.vectors[start:stop], x)
            weights = self._weights[:, start:stop]
            sums[k], scales[k] = sum_in_log_space(log_kernel, weights)
            # A query's nearest vector of this class need not be a support vector of every pair.
            is_clamped = np.abs(sums[k]).min(1) <= MIN_RELATIVE_SUM * np.abs(weights).sum(1)
            for row in np.flatnonzero(is_clamped):
                used = weights[row] != 0
                sums[k, row], scales[k, row] = sum_in_log_space(
                    log_kernel[used], weights[row, used]
                )
        terms, log_scales = (a.reshape(-1, x.shape[0])[self._pair_rows] for a in (sums, scales))
        log_scale = log_scales.max(0)
        terms *= np.exp(log_scales - log_scale)
        rows = np.arange(self._pair_rows.size).reshape(2, -1)
        relative, _ = pair_loops.add_terms(terms.reshape(rows.size, -1), rows, *self._limits)
        return apply_log_scale(relative, log_scale)


@dataclass(frozen=True)
class PairwiseModel:
    """A model for each pair of `class_count` classes, fitted to a sample of `sample_size` rows."""

    models: list[GaussianModel]
    class_count: int
    sample_size: int

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        models = [model.compact() for model in self.models]
        return PairwiseModel, (models, self.class_count, self.sample_size)

    @cached_property
    def support(self) -> Support:
        """The union of the pairs' support vectors."""
        expansions = [model.expansion for model in self.models]
        sizes = [len(expansion.index) for expansion in expansions]
        first, second = np.repeat(list_pairs(self.class_count), sizes, 1)
        rows, centres, is_positive, weights = (
            np.concatenate([getattr(expansion, name) for expansion in expansions])
            for name in ("index", "centres", "is_positive", "weights")
        )
        class_index = np.where(is_positive, second, first)
        keys = class_index * self.sample_size + rows
        _, distinct, columns = np.unique(keys, return_index=True, return_inverse=True)
        coefficients = np.zeros((self.class_count - 1, len(distinct)))
        coefficients[np.where(is_positive, first, second - 1), columns] = weights
        kernel, vectors = expansions[0].kernel, centres[distinct]
        return Support(kernel, rows[distinct], vectors, coefficients, class_index[distinct])

    def __call__(self, x: Array) -> Array:
        """Return a row of f(`x`) for each pair."""
        # A call of one pair's model takes about as long as one tile of the kernel.
        if len(x) * self.sample_size <= len(self.models) * TILE_ENTRIES:
            return self.support(x)
        values = [model(x) for model in self.models]
        return np.array(values) if len(values) > 1 else values[0][None]  # This saves a copy.
