"""A fit in the Fourier basis, which is evaluated as a kernel expansion far from the sample.

The basis has a fixed absolute error, and far from the sample f is smaller than that.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .bases.fourier import BATCH_SIZE, FourierBasis
from .compression import compress_weights, match_function
from .data import WeightedPoints
from .design import Array, Function, iterate_slices
from .losses import Loss
from .models import BasisModel, Expansion

MIN_RELIABLE_VALUE = 1e-4  # The error of the basis may decide the sign of a smaller value.
CELL_SIDE = 1.5  # In sigma. Within a cell the kernel exceeds 1e-3, even in d = 3.
MIN_RELATIVE_WEIGHT = 1e-3  # A lighter point does not raise f above the error of the basis.


def _find_cells(basis: FourierBasis, x: Array) -> tuple[Array, ...]:
    return tuple((t / CELL_SIDE).astype(np.intp) for t in basis.transform(x))


@dataclass(frozen=True)
class FarField:
    """What prediction needs of the sample: the cells that it occupies, and f as an expansion."""

    is_occupied: Array
    expansion: Expansion


@dataclass(frozen=True)
class LazyFarField:
    """Computes the attributes of a `FarField` on first use, as they can cost more than the fit."""

    basis: FourierBasis
    w: Array
    points: WeightedPoints
    loss: Loss
    multipliers: Array | None
    rows: Array | None = None  # The index of each point in a larger sample.

    def _compute_dual_weights(self, basis: FourierBasis) -> Array:
        signs, term = self.loss.bind_labels(self.points.y)
        duals = term.pull(signs * basis.create_function(self.w)(self.points.x))
        if self.multipliers is not None:
            duals = duals + self.multipliers
        return self.points.weights * signs * duals

    def restrict_to_support(self, rows: Array | None) -> LazyFarField:
        """Return a copy with only the points of non-zero dual weight, indexed by `rows`."""
        if not self.loss.is_zero_beyond_margin:
            return replace(self, rows=rows)
        index = np.flatnonzero(self._compute_dual_weights(self.basis))
        multipliers = None if self.multipliers is None else self.multipliers[index]
        rows = index if rows is None else rows[index]
        return replace(self, points=self.points.take(index), multipliers=multipliers, rows=rows)

    @cached_property
    def expansion(self) -> Expansion:
        basis, x = self.basis.with_max_precision(), self.points.x
        weights = self._compute_dual_weights(basis)
        if not self.loss.is_zero_beyond_margin:
            weights = compress_weights(basis, x, weights, self.points.weights)
        dual = Expansion.create(basis.kernel, x, self.points.y, weights)
        weights = match_function(basis, dual.centres, dual.weights, self.w)
        return replace(dual, weights=weights).reindex(self.rows)

    @cached_property
    def is_occupied(self) -> Array:
        is_occupied = np.zeros([int(span / CELL_SIDE) + 2 for span in self.basis.spans], bool)
        x, weights = self.points.x, self.points.weights
        min_weight = MIN_RELATIVE_WEIGHT * weights.max()
        for rows in iterate_slices(len(x), BATCH_SIZE):
            is_heavy = weights[rows] >= min_weight
            is_occupied[tuple(cell[is_heavy] for cell in _find_cells(self.basis, x[rows]))] = True
        return is_occupied


@dataclass(frozen=True)
class FourierModel(BasisModel):
    """Until it is compacted, the model refers to the arrays of the sample, without copying them."""

    basis: FourierBasis
    far_field: LazyFarField | FarField

    @property
    def expansion(self) -> Expansion:
        return self.far_field.expansion

    def restrict_to_support(self, rows: Array | None) -> FourierModel:
        """Return the model with only its support vectors, indexed by `rows` if that is given."""
        assert isinstance(self.far_field, LazyFarField)
        return replace(self, far_field=self.far_field.restrict_to_support(rows))

    def compact(self) -> FourierModel:
        """Return the same function without the sample and without any cached matrix."""
        far_field = FarField(self.far_field.is_occupied, replace(self.expansion))
        return replace(self, basis=replace(self.basis), far_field=far_field)

    def _is_near_sample(self, x: Array) -> Array:
        is_near = self.basis.compute_distance(x) <= 0
        is_near[is_near] = self.far_field.is_occupied[_find_cells(self.basis, x[is_near])]
        return is_near

    def create_function(self) -> Function:
        evaluate_in_basis = self.basis.create_function(self.w)

        def evaluate(x: Array) -> Array:
            f = evaluate_in_basis(x)
            for batch in iterate_slices(len(x), BATCH_SIZE):
                rows = batch.start + np.flatnonzero(np.abs(f[batch]) < MIN_RELIABLE_VALUE)
                if len(rows) and len(far_rows := rows[~self._is_near_sample(x[rows])]):
                    f[far_rows] = self.expansion(x[far_rows])
            return f

        return evaluate
