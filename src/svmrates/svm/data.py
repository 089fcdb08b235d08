"""The forms of training data: weighted points, and counts on a lattice."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .design import Array, Function, create_grid, is_dense

MAX_SOLVED_LAMBDA = 1e10  # Beyond it f is proportional to 1 / lam, and weights^2 could underflow.
MIN_RELATIVE_NOISE = 1e-3  # Of real labels. At m = 2^50, rounding hides what less noise adds to f.


def find_distinct_points(x: Array, labels: Array) -> tuple[Array, Array]:
    """Return a row of each distinct labelled point, and each point's index among those rows."""
    direction = np.cos(np.arange(x.shape[1]))
    # Unlike BLAS, both products give equal rows equal bits.
    projection = np.einsum("ij,j->i", x, direction) if is_dense(x) else x @ direction
    projection *= labels
    order = projection.argsort()
    projection, is_new = projection[order], np.ones(len(order), bool)
    ties = (projection[1:] == projection[:-1]).nonzero()[0]
    if len(ties):
        left, right = order[ties], order[ties + 1]
        is_new[ties + 1] = (x[left] != x[right]).sum(1) > 0
        is_new[ties + 1] |= labels[left] != labels[right]
    inverse = np.empty_like(order)
    inverse[order] = is_new.cumsum() - 1
    return order[is_new], inverse


@dataclass(frozen=True)
class WeightedPoints:
    """Labelled points, with their `weights` in a `Problem`, which sum to 1 / (2 `lam`)."""

    x: Array
    y: Array
    weights: Array
    lam: float

    @classmethod
    def create(cls, x: Array, y: Array, lam: float, weights: Array | None = None) -> WeightedPoints:
        """Return the points for the mean loss, weighted by `weights`, plus `lam` |f|^2."""
        if weights is None:
            return cls(x, y, np.broadcast_to(1 / (2 * lam * len(y)), y.shape), lam)
        return cls(x, y, weights / weights.sum() / (2 * lam), lam)

    def take(self, index: Array) -> WeightedPoints:
        """Return the points that `index` selects, with their weights unchanged."""
        return WeightedPoints(self.x[index], self.y[index], self.weights[index], self.lam)

    def has_sign_labels(self) -> bool:
        """Return whether every label is -1 or 1."""
        return np.count_nonzero(self.y == 1) + np.count_nonzero(self.y == -1) == len(self.y)

    def cap_lambda(self) -> tuple[WeightedPoints, float]:
        """Return the points to solve for, and the factor by which to multiply their fit."""
        if self.lam <= MAX_SOLVED_LAMBDA:
            return self, 1.0
        factor = MAX_SOLVED_LAMBDA / self.lam
        return replace(self, weights=self.weights / factor, lam=MAX_SOLVED_LAMBDA), factor

    def merge_duplicates(self) -> tuple[WeightedPoints, Array]:
        """Return the distinct labelled points with summed weights, and each point's index there."""
        rows, inverse = find_distinct_points(self.x, self.y)
        weights = np.bincount(inverse, self.weights)
        return WeightedPoints(self.x[rows], self.y[rows], weights, self.lam), inverse


@dataclass(frozen=True)
class Counts:
    """The numbers of points of each label at each atom of the product of the sorted `axes`."""

    axes: list[Array]
    positive: Array
    negative: Array
    has_noise: bool = True  # False for expected counts.
    mean_labels: Array | None = None  # Replaces the label 1 of the points in `positive`.
    label_scale: float = 1.0  # The size of the label noise, which the fit must resolve.

    @classmethod
    def from_mean_labels(
        cls, axes: list[Array], totals: Array, means: Array, label_std: float = 1.0
    ) -> Counts:
        """Return counts for the quadratic loss, of `totals` points with these mean real labels."""
        scale = max(label_std, MIN_RELATIVE_NOISE * np.abs(means).max()) or 1.0
        return cls(axes, totals, np.zeros_like(totals), mean_labels=means, label_scale=scale)

    @cached_property
    def x(self) -> Array:
        """A row for each atom, in the order of the flattened counts."""
        return create_grid(self.axes)

    @property
    def total(self) -> float:
        return float(self.positive.sum() + self.negative.sum())

    def slice_first_axis(self, start: int, stop: int) -> Counts:
        """Return the counts whose index on the first axis is in range(`start`, `stop`)."""
        rows = slice(start, stop)
        axes = [self.axes[0][rows], *self.axes[1:]]
        means = None if self.mean_labels is None else self.mean_labels[rows]
        positive, negative = self.positive[rows], self.negative[rows]
        return replace(self, axes=axes, positive=positive, negative=negative, mean_labels=means)

    def count_regions(self, length_scale: float) -> float:
        """Return about how many independent regions a fit with this `length_scale` has."""
        return math.prod(1 + (atoms[-1] - atoms[0]) / length_scale for atoms in self.axes)


@dataclass(frozen=True)
class EmbeddingPart:
    """The map `embed` of the cube's coordinates `axes` into a subspace orthogonal to the others."""

    axes: tuple[int, ...]
    embed: Function
    lipschitz: float = 1.0
