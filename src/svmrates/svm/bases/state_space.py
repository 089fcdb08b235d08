"""A Matern kernel on a line in state-space form, so that a fit is linear in its points.

Its functions are the outputs of a cascade of nu + 1/2 filters s' = input - s (Hartikainen and
Sarkka 2010, Kalman filtering and smoothing solutions to temporal Gaussian process regression
models). Between two knots the state makes a transition and receives an innovation. The whitened
innovations are orthonormal coefficients, and the last component of the state is the value of f.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy.special import gammainc

from ..design import Array, Basis, Design, Function, HessianSolver
from ..kernels import MaternKernel
from ..linalg import get_lapack

MAX_DISTANCE = 200.0  # In kernel lengths. Over this distance the state decays below rounding.


def _compute_transitions(t: Array, size: int) -> Array:
    """Return the transition matrix over each distance in `t`, for a state of this `size`."""
    transitions, decay = np.zeros((len(t), size, size)), np.exp(-t)
    for row, column in zip(*np.tril_indices(size), strict=True):
        transitions[:, row, column] = decay * t ** (row - column) / math.factorial(row - column)
    return transitions


def _compute_covariances(t: Array, size: int) -> Array:
    """Return the innovation's covariance over each distance in `t`, accurate also for small t."""
    fractions = [-np.expm1(-2 * t), *(gammainc(n + 1, 2 * t) for n in range(1, 2 * size - 1))]
    limits = [[math.comb(j + k, j) / 2 ** (j + k) for k in range(size)] for j in range(size)]
    covariances = np.empty((len(t), size, size))
    for j, k in np.ndindex(size, size):
        covariances[:, j, k] = fractions[j + k] * (limits[j][k] / limits[-1][-1])
    return covariances


def _multiply_each(matrices: Array, vectors: Array) -> Array:
    return np.einsum("ijk,ik->ij", matrices, vectors)


class StateSpaceDesign(Design):
    """The design at knots that are `steps` apart. Coefficients have a row for each knot."""

    def __init__(self, steps: Array, size: int) -> None:
        self.size, self.transitions = size, _compute_transitions(steps, size)
        self.covariances = _compute_covariances(steps, size)
        self.roots = np.linalg.cholesky(self.covariances) if size > 1 else np.sqrt(self.covariances)
        # The recursion is a banded triangular system, which LAPACK takes by column.
        self.recursion = np.zeros((len(steps), size, 2 * size))
        for row, column in np.ndindex(size, size):
            self.recursion[:-1, column, size + row - column] = -self.transitions[1:, row, column]

    def _run_recursion(self, v: Array, is_backward: bool) -> Array:
        band, trans = self.recursion.reshape(-1, 2 * self.size).T, "T" if is_backward else "N"
        states = get_lapack("tbtrs")(band, v.ravel(), uplo="L", trans=trans, diag="U")[0]
        return states.reshape(v.shape)

    def compute_states(self, w: Array) -> Array:
        """Return the state at each knot, for the whitened innovations `w`."""
        return self._run_recursion(_multiply_each(self.roots, w), is_backward=False)

    def create_zero(self) -> Array:
        return np.zeros((len(self.roots), self.size))

    def evaluate(self, w: Array) -> Array:
        return self.compute_states(w)[:, -1]

    def apply_adjoint(self, v: Array) -> Array:
        inputs = self.create_zero()
        inputs[:, -1] = v
        return _multiply_each(self.roots.mT, self._run_recursion(inputs, is_backward=True))

    @cached_property
    def _kkt_band(self) -> Array:
        """The symmetric system s - transition s' + covariance p, in multipliers p and states s."""
        n, bandwidth = self.size, 2 * self.size - 1
        diagonal = 2 * bandwidth
        band = np.zeros((len(self.roots), 2 * n, 3 * bandwidth + 1))  # In the layout of dgbtrf.
        band[:, :n, diagonal + n] = band[:, n:, diagonal - n] = 1
        for row, column in np.ndindex(n, n):
            band[:, column, diagonal + row - column] = self.covariances[:, row, column]
            offset = n + row - column
            band[:-1, n + column, diagonal + offset] = -self.transitions[1:, row, column]
            band[1:, row, diagonal - offset] = -self.transitions[1:, row, column]
        return band

    def invert_hessian(self, weights: Array) -> HessianSolver:
        band, bandwidth = self._kkt_band.copy(), 2 * self.size - 1
        band[:, -1, 2 * bandwidth] = -weights
        columns = band.reshape(-1, band.shape[2]).T
        factor, pivots, _ = get_lapack("gbtrf")(columns, bandwidth, bandwidth, overwrite_ab=True)

        def solve(g: Array, accuracy: float) -> Array:
            b = np.hstack([_multiply_each(self.roots, g), self.create_zero()])
            z = get_lapack("gbtrs")(factor, bandwidth, bandwidth, b.ravel(), pivots)[0]
            return g - _multiply_each(self.roots.mT, z.reshape(b.shape)[:, : self.size])

        return solve


@dataclass(frozen=True)
class StateSpaceBasis(Basis):
    """The basis for sorted, distinct `knots`. A design's points must be among them."""

    knots: Array
    kernel: MaternKernel

    def _scale_distances(self, distances: Array) -> Array:
        return np.minimum(distances / self.kernel.length, MAX_DISTANCE)

    def _create_knot_design(self) -> StateSpaceDesign:
        steps = self._scale_distances(np.diff(self.knots, prepend=-np.inf))
        return StateSpaceDesign(steps, int(self.kernel.nu + 0.5))

    def create_design(self, x: Array) -> Design:
        if np.array_equal(x[:, 0], self.knots):
            return self._create_knot_design()
        return self._create_knot_design().take(np.searchsorted(self.knots, x[:, 0]))

    def create_function(self, w: Array) -> Function:
        design, ends = self._create_knot_design(), np.concatenate([[-np.inf], self.knots, [np.inf]])
        n, previous_states = design.size, np.pad(design.compute_states(w), ((1, 0), (0, 0)))
        duals = np.pad(w, ((0, 1), (0, 0)))
        for row in reversed(range(n)):  # Solve root^T dual = w by back substitution.
            duals[:-1, row] -= (design.roots[:, row + 1 :, row] * duals[:-1, row + 1 :]).sum(1)
            duals[:-1, row] /= design.roots[:, row, row]

        def evaluate(x: Array) -> Array:
            # The state is the previous knot's after a transition, plus part of the next innovation.
            index = np.searchsorted(self.knots, x[:, 0])
            behind = self._scale_distances(x[:, 0] - ends[index])
            ahead = self._scale_distances(ends[index + 1] - x[:, 0])
            dual = _multiply_each(_compute_transitions(ahead, n).mT, duals[index])
            state = _multiply_each(_compute_transitions(behind, n), previous_states[index])
            return (state + _multiply_each(_compute_covariances(behind, n), dual))[:, -1]

        return evaluate
