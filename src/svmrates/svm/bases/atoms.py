"""Features that reproduce the Gaussian kernel on a few atoms, for any lambda and any dimension.

A factor of the kernel matrix has errors of 1e-8, the root of its rounding, which a lambda of 1e-15
would feel. So each axis's bumps are multiplied in, and compressed to the atoms' rank.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..design import Array, Basis, Function, evaluate_in_batches
from .bumps import MAX_STEP, RADIUS, compute_bumps
from .fourier_axis import MIN_SINGULAR_VALUE
from .tensor import FactorDesign

RANK_PER_WIDTH, MIN_RANK = 5, 20  # An upper bound on the rank of one axis.
BATCH_SIZE = 256  # Points whose products of features are held at once.


def estimate_rank(x: Array, sigma: float) -> tuple[int, int]:
    """Return bounds on the number of features of the atoms `x`, and on the columns compressed."""
    rank, column_count = 1, 1
    for column in x.T:
        distinct_count = len(np.unique(column))
        axis_rank = min(
            distinct_count, math.ceil(RANK_PER_WIDTH * np.ptp(column) / sigma) + MIN_RANK
        )
        bump_count = (2 * RADIUS + 1) * min(distinct_count, 2 + np.ptp(column) / sigma / RADIUS)
        column_count = max(column_count, rank * axis_rank, int(bump_count))
        rank = min(rank * axis_rank, len(x))
    return rank, column_count


def _find_row_space(matrix: Array) -> Array:
    """Return orthonormal columns that span the rows of `matrix`, up to rounding."""
    _, singular_values, rows = np.linalg.svd(matrix, full_matrices=False)
    return rows[singular_values > MIN_SINGULAR_VALUE * singular_values[0]].T


def _multiply_rows(left: Array, right: Array) -> Array:
    return (left[:, :, None] * right[:, None]).reshape(len(left), -1)


@dataclass(frozen=True)
class AtomAxis:
    """The bumps near the atoms on one axis, and the two rotations that compress them."""

    centres: Array
    rotation: Array
    product_rotation: Array | None = None

    def compute_features(self, t: Array) -> Array:
        return compute_bumps(t[:, None] - self.centres, MAX_STEP) @ self.rotation


@dataclass(frozen=True)
class AtomBasis(Basis):
    """Orthonormal functions of the kernel's space that span its sections at some atoms."""

    atoms: Array
    sigma: float
    axes: list[AtomAxis]

    @classmethod
    def for_atoms(cls, x: Array, sigma: float) -> AtomBasis:
        """Return the basis for the rows of `x`."""
        axes, features = list[AtomAxis](), np.ones((len(x), 1))
        for t in ((x - x.mean(0)) / sigma).T:
            steps = np.rint(t / MAX_STEP)[:, None] + np.arange(-RADIUS, RADIUS + 1)
            centres = MAX_STEP * np.unique(steps)
            bumps = compute_bumps(t[:, None] - centres, MAX_STEP)
            rotation = _find_row_space(bumps)
            features = _multiply_rows(features, bumps @ rotation)
            product_rotation = _find_row_space(features) if axes else None
            features = features if product_rotation is None else features @ product_rotation
            axes.append(AtomAxis(centres, rotation, product_rotation))
        return cls(x, sigma, axes)

    def compute_features(self, x: Array) -> Array:
        """Return the value of each function at each row of `x`."""
        features = np.ones((len(x), 1))
        for axis, t in zip(self.axes, ((x - self.atoms.mean(0)) / self.sigma).T, strict=True):
            features = _multiply_rows(features, axis.compute_features(t))
            if axis.product_rotation is not None:
                features = features @ axis.product_rotation
        return features

    @cached_property
    def _atom_features(self) -> Array:
        return self.compute_features(self.atoms)

    def _get_features(self, x: Array) -> Array:
        """Return `compute_features(x)`. The replicates' fits and risks share that of the atoms."""
        return self._atom_features if np.array_equal(x, self.atoms) else self.compute_features(x)

    def create_design(self, x: Array) -> FactorDesign:
        features = self._get_features(x)
        return FactorDesign([features], [np.mean(features**2, 0)])

    def create_function(self, w: Array) -> Function:
        return evaluate_in_batches(lambda x: self._get_features(x) @ w, BATCH_SIZE)
