"""Iterates in which every point has a feature for every weight."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from ..bases.polynomial import PolynomialBasis, compute_legendre_products, get_polynomial_basis
from ..design import Array, Function, iterate_slices
from ..kernels import PolynomialKernel, RadialKernel
from ..losses import Loss
from ..models import Expansion, FunctionModel
from .iterate import Iterate
lazy from .compiled import Gradient, Schedule, State, run_dense_steps

BATCH_ENTRIES = 1 << 20
"""The features that are computed at once: 8 MB, which makes the overhead of a batch negligible."""
NO_CENTRE = -1


class DenseIterate(Iterate):
    """Its features are computed as a matrix, for a batch of points at a time."""

    has_centres = False
    """Whether each point has its own weight, which alone its step changes."""

    @abstractmethod
    def compute_features(self, x: Array, start: int) -> Array:
        """Return the features of the points `x`, which follow `start` earlier points."""

    def run_steps(self, x: Array, schedule: Schedule, gradient: Gradient, state: State) -> int:
        count = 0
        for rows in iterate_slices(len(x), 1 + BATCH_ENTRIES // len(self.weights)):
            start, (y, step_sizes, lambdas) = self.step_count + count, (a[rows] for a in schedule)
            features = np.ascontiguousarray(self.compute_features(x[rows], start))
            centre, batch = start if self.has_centres else NO_CENTRE, (y, step_sizes, lambdas)
            count += run_dense_steps(features, centre, batch, gradient, state)
            if count < rows.start + len(y):
                break
        return count


@dataclass(frozen=True)
class PolynomialModel:
    """The function with these `weights` in `basis`."""

    basis: PolynomialBasis
    weights: Array
    gap = None

    def create_function(self) -> Function:
        return self.basis.create_function(self.weights)


class PolynomialIterate(DenseIterate):
    """Weights on an orthonormal basis of the polynomial `kernel`'s space in `d` coordinates."""

    def __init__(self, kernel: PolynomialKernel, d: int, loss: Loss, is_averaged: bool) -> None:
        self.basis = get_polynomial_basis(kernel.degree, d)
        super().__init__(len(self.basis.indices), loss, is_averaged)

    def compute_features(self, x: Array, start: int) -> Array:
        return compute_legendre_products(2 * x - 1, self.basis.indices) @ self.basis.factor

    def create_model(self) -> PolynomialModel:
        return PolynomialModel(self.basis, self.compute_output_weights())


class ExpansionIterate(DenseIterate):
    """A weight on the `kernel` section at each of `m` points, so that a pass takes time m^2."""

    has_centres = True

    def __init__(self, kernel: RadialKernel, m: int, d: int, loss: Loss, is_averaged: bool) -> None:
        super().__init__(m, loss, is_averaged)
        self.kernel, self.centres = kernel, np.zeros((m, d))

    def compute_features(self, x: Array, start: int) -> Array:
        self.centres[start : start + len(x)] = x
        return self.kernel(x, self.centres[: start + len(x)])

    def create_model(self) -> FunctionModel:
        weights = self.compute_output_weights()
        return FunctionModel(Expansion.create(self.kernel, self.centres, np.sign(weights), weights))
