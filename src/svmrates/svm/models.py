"""Fitted functions and models. An `objective` is the value of equation (5)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from .design import Array, Basis, Function, iterate_slices
from .kernel_matrix import TILE_ENTRIES, KernelMatrix, create_kernel_matrix
from .kernels import RadialKernel

BATCH_SIZE = 1 << 14  # Queries to evaluate at once.
MIN_LOG_RATIO = -700  # Of a term to the largest one. Smaller terms would be subnormal, and slow.


def sum_in_log_space(log_kernel: Array, weights: Array) -> tuple[Array, Array]:
    """Return s and t such that `weights` @ exp(`log_kernel`) = s exp(t), with no underflow."""
    max_log = np.fmax.reduce(log_kernel, initial=-np.finfo(float).max)
    ratios = np.fmax(log_kernel - max_log, MIN_LOG_RATIO)
    return weights @ np.exp(ratios, out=ratios), max_log


def apply_log_scale(relative: Array, log_scale: Array) -> Array:
    """Return `relative` exp(`log_scale`), with the smallest subnormal where that underflows."""
    magnitude = np.abs(relative) * np.exp(log_scale)
    return np.sign(relative) * np.maximum(magnitude, np.finfo(float).smallest_subnormal)


@dataclass(frozen=True)
class Expansion:
    """The sum of weights_j K(centres_j, .) over the sample's rows `index`, with a reliable sign."""

    kernel: RadialKernel
    index: Array
    centres: Array
    is_positive: Array  # Whether each centre's label is positive.
    weights: Array

    @classmethod
    def create(cls, kernel: RadialKernel, x: Array, y: Array, weights: Array) -> Expansion:
        """Return the expansion on those rows of `x` whose `weights` are not 0."""
        index = np.flatnonzero(weights)
        return cls(kernel, index, x[index], y[index] > 0, weights[index])

    def reindex(self, rows: Array | None) -> Expansion:
        """Return the expansion with `rows[index]` as its index, or itself if `rows` is None."""
        return self if rows is None else replace(self, index=rows[self.index])

    @cached_property
    def matrix(self) -> KernelMatrix:
        return create_kernel_matrix(self.kernel, self.centres).extend_range()

    def __call__(self, x: Array) -> Array:
        f = np.zeros(x.shape[0])
        if not len(self.weights):
            return f
        with np.errstate(all="ignore"):  # Values that overflow or underflow are recomputed.
            for rows in iterate_slices(len(f), BATCH_SIZE):
                f[rows] = self.matrix.with_points(x[rows]).multiply(self.matrix, self.weights)
            min_value = self.matrix.compute_min_reliable_sum(np.abs(self.weights).sum())
            unreliable = np.flatnonzero(~(np.abs(f) > min_value) | np.isinf(f))
            for batch in iterate_slices(len(unreliable), 1 + TILE_ENTRIES // len(self.weights)):
                log_kernel = self.kernel.compute_log(self.centres, x[unreliable[batch]])
                f[unreliable[batch]] = apply_log_scale(*sum_in_log_space(log_kernel, self.weights))
        return f


class FittedModel(Protocol):
    @property
    def gap(self) -> float | None:
        """The relative duality gap at which the solver stopped, if there was one."""

    def create_function(self) -> Function:
        """Return f, which maps rows of points to values. Reuse it for repeated evaluation."""


@dataclass(frozen=True)
class BasisModel:
    """A fit to points, as coefficients `w` in `basis`."""

    basis: Basis
    w: Array
    objective: float
    gap: float

    @property
    def squared_norm(self) -> float:
        return float(np.vdot(self.w, self.w))

    def create_function(self) -> Function:
        return self.basis.create_function(self.w)

    def __call__(self, x: Array) -> Array:
        return self.create_function()(x)


@dataclass(frozen=True)
class ExpansionModel:
    """A fit to points, as a weighted sum of kernel sections."""

    expansion: Expansion
    objective: float
    gap: float

    @property
    def squared_norm(self) -> float:
        return float(self.expansion.weights @ self.expansion(self.expansion.centres))

    def restrict_to_support(self, rows: Array | None) -> ExpansionModel:
        """Return the model with its support vectors indexed by `rows`, if that is given."""
        return ExpansionModel(self.expansion.reindex(rows), self.objective, self.gap)

    def compact(self) -> ExpansionModel:
        """Return the model without its cached kernel matrix."""
        return replace(self, expansion=replace(self.expansion))

    def create_function(self) -> Function:
        return self.expansion

    def __call__(self, x: Array) -> Array:
        return self.expansion(x)


@dataclass(frozen=True)
class PiecewiseModel:
    """A fit to counts: a basis and coefficients for each segment of x_1 between `breakpoints`."""

    breakpoints: Array
    pieces: list[tuple[Basis, Array]]
    gap: float

    def create_function(self) -> Function:
        functions = [basis.create_function(w) for basis, w in self.pieces]

        def evaluate(x: Array) -> Array:
            segments, f = np.searchsorted(self.breakpoints, x[:, 0]), np.empty(len(x))
            for segment, function in enumerate(functions):
                rows = np.flatnonzero(segments == segment)
                if len(rows):
                    f[rows] = function(x.T.take(rows, 1).T)
            return f

        return evaluate if len(functions) > 1 else functions[0]


@dataclass(frozen=True)
class EmbeddedModel:
    """A `model` fitted to the points `embed`(x), as a function of x."""

    model: FittedModel
    embed: Function

    @property
    def gap(self) -> float | None:
        return self.model.gap

    def create_function(self) -> Function:
        function = self.model.create_function()
        return lambda x: function(self.embed(x))


@dataclass(frozen=True)
class FunctionModel:
    """A `function` that no solver of this package fitted, so that it has no duality gap."""

    function: Function
    gap = None

    def create_function(self) -> Function:
        return self.function
