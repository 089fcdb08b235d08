"""Gaussian bumps on a line: a basis with a banded Hessian, so that a fit is linear in 1 / sigma.

With centres z_j a step h <= sigma / 4 apart, the bumps sqrt(2h / (sigma sqrt(pi))) times
exp(-2 (x - z_j)^2 / sigma^2) reproduce the kernel to 1e-17, by Poisson's summation formula.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..design import Array, Basis, Design, Function, HessianSolver
from ..linalg import MAX_GRAM_ENTRY, factor_banded, invert_banded_factor

MAX_STEP = 0.25  # In sigma.
RADIUS = 16  # In steps. A bump has fallen to 1e-14 there.
BANDWIDTH = 25  # Of the Gram matrix. Bumps further apart overlap by under 1e-17.
BLOCK_STEPS = 16  # The atoms of this many steps form one small dense matrix.
BLOCK_BUMPS = BLOCK_STEPS + 2 * RADIUS  # The bumps that overlap a block.
POLYNOMIAL_TERMS = 12  # To approximate a fit over one step. The error is 1e-10 at m = 2^50.
SPACING_TOLERANCE = 1e-6  # Atoms within this fraction of their spacing count as equispaced.


def compute_bumps(distance: Array, step: float) -> Array:
    """Return the bumps at `distance` from their centres, which are `step` apart, both in sigma."""
    return math.sqrt(2 * step / math.sqrt(math.pi)) * np.exp(-2 * distance**2)


def _compute_block_bumps(t: Array, count: int, step: float) -> Array:
    """Return `count` bumps at `t` steps from the start of a block, along a new last axis."""
    return compute_bumps((t[..., None] - (np.arange(count) + 0.5 - RADIUS)) * step, step)


def _view_windows(v: Array, size: int) -> Array:
    """Return `sliding_window_view(v, size)` without its checks, which take too long."""
    return np.ndarray((len(v) - size + 1, size), v.dtype, v, strides=2 * v.strides)


@lru_cache(16)
def _get_polynomial_matrix(step: float) -> Array:
    """Return the map from the bumps that overlap one step to a polynomial about its midpoint."""
    nodes = np.polynomial.chebyshev.chebpts1(POLYNOMIAL_TERMS) / 2
    bumps = _compute_block_bumps(nodes + 0.5, 2 * RADIUS + 1, step)
    return np.linalg.solve(np.vander(nodes), bumps)


@dataclass(frozen=True)
class BumpBasis(Basis):
    """The bumps of `block_count` blocks from `start`. A design's points must be sorted."""

    start: float
    sigma: float
    step: float  # In sigma.
    block_count: int
    atoms_per_block: int = 0  # If the atoms are equispaced, so that all blocks share one matrix.

    @classmethod
    def for_atoms(cls, atoms: Array, sigma: float) -> BumpBasis:
        """Return the basis for the sorted `atoms`."""
        block_length, length = MAX_STEP * BLOCK_STEPS * sigma, atoms[-1] - atoms[0]
        spacing = length / max(len(atoms) - 1, 1)
        deviation = np.abs(atoms - (atoms[0] + spacing * np.arange(len(atoms)))).max()
        is_dense = 0 < spacing < block_length / BLOCK_STEPS and len(atoms) > block_length / spacing
        if not (is_dense and deviation <= SPACING_TOLERANCE * spacing):
            return cls(atoms[0], sigma, MAX_STEP, int(length / block_length) + 1)
        size = int(block_length / spacing)
        step = size * spacing / BLOCK_STEPS / sigma
        return cls(atoms[0], sigma, step, math.ceil(len(atoms) / size), size)

    def convert_to_steps(self, x: Array) -> Array:
        """Return the distance of each of `x` from `start`, in steps."""
        return (x - self.start) * (1 / (self.step * self.sigma))

    def create_design(self, x: Array) -> BumpDesign:
        return BumpDesign(self, x[:, 0])

    def create_function(self, w: Array) -> Function:
        # One polynomial for each step is many times faster to evaluate than the bumps.
        size = 2 * RADIUS + 1
        padded = np.concatenate([np.zeros(size), w, np.zeros(size)])
        table = _get_polynomial_matrix(self.step) @ _view_windows(padded, size).T

        def evaluate(x: Array) -> Array:
            t = np.clip(self.convert_to_steps(x[:, 0]) + size, 0, table.shape[1] - 1)
            index = t.astype(np.intp)
            t -= index + 0.5
            f = table[0].take(index)
            for coefficients in table[1:]:
                f *= t
                f += coefficients.take(index)
            return f

        return evaluate


class BumpDesign(Design):
    """The bumps at sorted atoms. Each block has the same number of slots, some of them empty."""

    def __init__(self, basis: BumpBasis, atoms: Array) -> None:
        self.step, self.block_count = basis.step, basis.block_count
        self.slots: Array | slice
        if size := basis.atoms_per_block:
            self.slots, t = slice(len(atoms)), np.arange(size)[None] * (BLOCK_STEPS / size)
        else:
            positions = basis.convert_to_steps(atoms)
            blocks = np.minimum(positions // BLOCK_STEPS, self.block_count - 1).astype(np.intp)
            offsets = np.arange(len(atoms)) - np.searchsorted(blocks, blocks)
            t = np.zeros((self.block_count, offsets.max() + 1))
            t[blocks, offsets] = positions - BLOCK_STEPS * blocks
            self.slots = blocks * t.shape[1] + offsets
        self.features = _compute_block_bumps(t, BLOCK_BUMPS, self.step)
        self.is_shared = len(self.features) == 1

    def create_zero(self) -> Array:
        return np.zeros(self.block_count * BLOCK_STEPS + 2 * RADIUS)

    def _scatter_to_slots(self, v: Array) -> Array:
        by_slot = np.zeros((self.block_count, self.features.shape[1]))
        by_slot.ravel()[self.slots] = v
        return by_slot

    def _sum_over_atoms(self, by_slot: Array, table: Array) -> Array:
        """Return for each bump the sum over atoms of `by_slot` times its entries in `table`."""
        rows, overlap = table.reshape(*table.shape[:2], -1), BLOCK_BUMPS // BLOCK_STEPS
        sums = by_slot @ rows[0] if self.is_shared else by_slot[:, None] @ rows
        sums = sums.reshape(len(by_slot), overlap, -1)
        total = np.zeros((len(sums) + overlap - 1, sums.shape[2]))
        for shift in range(overlap):
            total[shift : shift + len(sums)] += sums[:, shift]
        return total.ravel()

    def evaluate(self, w: Array) -> Array:
        by_block = _view_windows(np.ascontiguousarray(w), BLOCK_BUMPS)[::BLOCK_STEPS].copy()
        if self.is_shared:
            return (by_block @ self.features[0].T).ravel()[self.slots]
        return (self.features @ by_block[:, :, None]).ravel()[self.slots]

    def apply_adjoint(self, v: Array) -> Array:
        return self._sum_over_atoms(self._scatter_to_slots(v), self.features)

    @cached_property
    def _neighbour_products(self) -> Array:
        """Each bump times itself, and times the next bump."""
        products = np.zeros((*self.features.shape, 2))
        products[..., 0] = self.features**2
        products[..., :-1, 1] = self.features[..., :-1] * self.features[..., 1:]
        return products

    def _compute_banded_gram(self, weights: Array) -> Array:
        """Return the band of the Gram matrix, whose row j starts at the entry (j, j).

        The product of two bumps is a narrower one at their midpoint, times a factor for their
        distance. So the first two diagonals give all the others.
        """
        sums, lags = self._sum_over_atoms(weights, self._neighbour_products), np.arange(BANDWIDTH)
        windows = _view_windows(np.append(sums, np.zeros(BANDWIDTH - 1)), BANDWIDTH)
        return windows[::2] * np.exp((lags % 2 - lags**2) * self.step**2)

    def _factor_by_qr(self, weights: Array) -> Array:
        """Return the Hessian's banded Cholesky factor, without squaring the condition number."""
        finished: list[Array] = []
        carry = np.eye(2 * RADIUS, BLOCK_BUMPS)
        identity_rows = np.eye(BLOCK_STEPS, BLOCK_BUMPS, 2 * RADIUS)
        for block, root in enumerate(np.sqrt(weights)):
            rows = self.features[0 if self.is_shared else block] * root[:, None]
            factor: Any = np.linalg.qr(np.vstack([rows, carry, identity_rows]), "r")
            finished.append(factor[:BLOCK_STEPS])
            carry = np.pad(factor[BLOCK_STEPS:, BLOCK_STEPS:], ((0, 0), (0, BLOCK_STEPS)))
        for start in range(0, 2 * RADIUS, BLOCK_STEPS):
            finished.append(np.roll(carry[start : start + BLOCK_STEPS], -start, 1))
        blocks = np.pad(finished, ((0, 0), (0, 0), (0, BLOCK_STEPS)))
        block_stride, row_stride, stride = blocks.strides  # Start each row at its diagonal entry.
        shape = (*blocks.shape[:2], BLOCK_BUMPS)
        band = as_strided(blocks, shape, (block_stride, row_stride + stride, stride))
        return band.reshape(-1, BLOCK_BUMPS)

    def invert_hessian(self, weights: Array) -> HessianSolver:
        by_slot = self._scatter_to_slots(weights)
        band = self._compute_banded_gram(by_slot)
        band[:, 0] += 1
        factor = factor_banded(band) if band[:, 0].max() < MAX_GRAM_ENTRY else None
        inverse = invert_banded_factor(self._factor_by_qr(by_slot) if factor is None else factor)
        return lambda g, accuracy: inverse(g)
