"""A design on a plane lattice whose Hessian is block-banded for any weights.

Near a nonsmooth point of the loss the weights are far from a product, so the Hessian must be
factored. Bumps along x_2, each times the leading Fourier functions of x_1, make it banded.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..design import Array, Design, HessianSolver
from ..linalg import invert_banded
from ..problem import Problem
from .bumps import compute_bumps
from .gram import contract, index_pairs
from .lattice import FourierLatticeDesign

MAX_STEP = 0.6  # In sigma. Bumps further apart do not sum to a smooth function.
EXTRA_RADIUS = 0.5  # In sigma, beyond the distance at which a bump falls to the dropped amplitude.
MAX_DROPPED_EIGENVALUE = 1e-4  # Relative to the largest, however little its function could gain.
MAX_FLOAT32_DIAGONAL = 1e6  # Below this, a float32 factor resolves the identity in the Hessian.
MAX_OMITTED_ENTRY = 0.1  # Of the Hessian beyond its band, beside the identity. No step count grows.
MIN_SINGULAR_VALUE = 1e-13  # Relative to the largest. A smaller one is rounding.


class BlockBandedDesign(Design):
    """Approximates `fourier` without the functions whose relative eigenvalue is below `cutoff`."""

    def __init__(self, fourier: FourierLatticeDesign, cutoff: float) -> None:
        frequency = 2 * math.sqrt(-math.log(cutoff))
        step, radius = min(math.pi / frequency, MAX_STEP), frequency / 4 + EXTRA_RADIUS
        eigenvalues, t = fourier.eigenvalues[0], fourier.positions[1]
        centres = np.arange(t[0] - radius, t[-1] + radius + step, step)
        distance, is_retained = t[:, None] - centres, eigenvalues >= cutoff * eigenvalues[0]
        self.fourier, self.lag_count = fourier, min(math.ceil(2 * radius / step), len(centres))
        self.modes = np.ascontiguousarray(fourier.factors[0][:, is_retained])
        self.bumps = np.where(np.abs(distance) < radius, compute_bumps(distance, step), 0)
        # The band's last entries are one lag further, where the bumps no longer overlap.
        padded = np.pad(self.bumps, ((0, 0), (0, self.lag_count)))
        lagged = sliding_window_view(padded, self.lag_count + 1, 1)
        self.bump_products = (self.bumps[:, :, None] * lagged).transpose(1, 2, 0)
        ends = np.searchsorted(t, [centres - radius, centres + radius], "right")
        self.supports = [*map(slice, *ends.tolist(), strict=True)]
        self.step = step
        size = self.modes.shape[1]
        left, right, pair_index = index_pairs(size)
        self.mode_products = self.modes[:, left] * self.modes[:, right]
        # For each entry in one block row of the band: its lag and its pair of modes, as one index.
        row, diagonal = np.indices((size, self.lag_count * size))
        lag, column = np.divmod(row + diagonal, size)
        self.band_index = lag * len(left) + pair_index[row, column]

    @classmethod
    def for_problem(cls, problem: Problem, max_dropped_gain: float) -> BlockBandedDesign:
        """Return the design without functions that gain under `max_dropped_gain` allowed gaps."""
        positive, negative = problem.weights, problem.negative_weights
        assert isinstance(problem.design, FourierLatticeDesign) and negative is not None
        # Label noise lets a function gain about its relative eigenvalue times this.
        gain = len(positive) * problem.compute_net_weight((positive > 0) & (negative > 0)) ** 2
        cutoff = max_dropped_gain * problem.tolerance * problem.noise_gain / gain
        return cls(problem.design, min(cutoff, MAX_DROPPED_EIGENVALUE))

    def convert_to_fourier(self, w: Array) -> Array:
        """Return the coefficients in the Fourier basis of the function with coefficients `w`."""
        projected = np.linalg.lstsq(self.fourier.factors[1], self.bumps @ w, MIN_SINGULAR_VALUE)[0]
        coefficients = self.fourier.create_zero()
        coefficients[: w.shape[1]] = projected.T
        return coefficients

    def create_zero(self) -> Array:
        return np.zeros((self.bumps.shape[1], self.modes.shape[1]))

    def evaluate(self, w: Array) -> Array:
        return (self.modes @ (self.bumps @ w).T).ravel()

    def apply_adjoint(self, v: Array) -> Array:
        return contract(v, [self.modes, self.bumps]).T

    def invert_hessian(self, weights: Array) -> HessianSolver:
        weights, block_count = weights.reshape(self.fourier.shape), self.bumps.shape[1]
        max_diagonal = contract(weights, [self.modes**2, self.bumps**2]).max()
        dtype = np.float32 if max_diagonal < MAX_FLOAT32_DIAGONAL else np.float64
        # Two bumps overlap by exp(-distance^2), so small weights need a narrower band.
        distance = math.sqrt(math.log1p(max_diagonal / MAX_OMITTED_ENTRY))
        lag_count = min(math.ceil(distance / self.step), self.lag_count)
        by_column = weights.T.astype(dtype) @ self.mode_products.astype(dtype, copy=False)
        by_pair = np.empty((block_count, lag_count + 1, by_column.shape[1]), dtype)
        for products, atoms, out in zip(self.bump_products, self.supports, by_pair, strict=True):
            np.matmul(products[: lag_count + 1, atoms].astype(dtype), by_column[atoms], out)
        index = self.band_index[:, : lag_count * self.modes.shape[1]]

        def create_band(damping: float) -> Array:
            band = by_pair.reshape(block_count, -1).take(index, 1, mode="clip")
            band = band.reshape(-1, index.shape[1])
            band[:, 0] += 1 + damping * band[:, 0].max()
            return band

        inverse = invert_banded(create_band)
        return lambda g, accuracy: inverse(g.ravel()).reshape(g.shape)
