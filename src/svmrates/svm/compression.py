"""Weights on few of the points that give the same function as a fit in the Fourier basis."""

import itertools
import math
from functools import cache

import numpy as np

from .bases.fourier import FourierBasis
from .bases.polynomial import compute_legendre_products
from .design import Array
from .linalg import get_lapack

MIN_COMPRESSED_POINTS = 5000  # A smaller sample has few interior points.
MAX_CELL_SIDE = 0.5  # In sigma. Over such a cell, a kernel section is close to a polynomial.
MIN_DEGREE, MAX_DEGREE, POINTS_PER_MOMENT = 3, 8, 4  # A fuller cell keeps more of its moments.
MAX_CELLS = 2**62  # Cell indices must fit in an integer.
RANK_TOLERANCE = 1e-8  # A smaller relative pivot means that a cell's points lie on a curve.
WEIGHT_DECADES = 3  # Points whose sample weights differ by more are compressed separately.
CORRECTION_TRACE = 1e14  # Of the correction's Gram matrix: as large as rounding allows.
CORRECTION_ACCURACY, MAX_CORRECTIONS = 1e-6, 3  # Of one solve, and the limit on solves.
MAX_MISMATCH = 1e-8  # A residual below this fraction of the norm of f needs no correction.


@cache
def _list_exponents(d: int, degree: int) -> Array:
    """Return a row for each monomial in `d` variables up to this total `degree`."""
    exponents = np.array([*itertools.product(range(degree + 1), repeat=d)])
    return exponents[exponents.sum(1) <= degree]


def _merge_cell(offsets: Array, weights: Array) -> Array:
    """Return weights with the same moments as `weights`, at most one non-zero for each moment."""
    (count, d), degree = offsets.shape, MAX_DEGREE
    while degree > MIN_DEGREE and count < POINTS_PER_MOMENT * math.comb(degree + d, d):
        degree -= 1
    polynomials = compute_legendre_products(offsets, _list_exponents(d, degree))
    moments, merged = weights @ polynomials, np.zeros(count)
    # A subsample usually spans all the moments, and is much faster to factor.
    for step in (1 + count // (POINTS_PER_MOMENT * len(moments)), 1):
        factor, order, *_ = get_lapack("geqp3")(polynomials[::step].T)
        pivots = np.abs(factor.diagonal())
        rank = np.count_nonzero(pivots > RANK_TOLERANCE * pivots[0])
        if rank == len(moments):
            break
    rows = step * (order[:rank] - 1)
    merged[rows] = np.linalg.lstsq(polynomials[rows].T, moments)[0]
    return merged


def _merge_interior_cells(positions: Array, weights: Array) -> Array:
    """Return `weights`, merged in each largest cell of a dyadic grid that has no empty neighbour.

    `positions` are in sigma. Far from the sample, the points on its boundary decide f. So cells
    shrink towards the boundary, where the weights stay as they are.
    """
    d, weights, side = positions.shape[1], weights.copy(), MAX_CELL_SIDE
    shifts = np.array([*itertools.product((-1, 0, 1), repeat=d)])
    is_pending = np.ones(len(weights), bool)
    while (width := int(positions.max() / side) + 3) ** d < MAX_CELLS:
        strides = width ** np.arange(d)
        keys = ((positions / side).astype(np.intp) + 1) @ strides
        order = np.argsort(keys, kind="stable")
        cells, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
        is_mergeable = (counts > math.comb(MIN_DEGREE + d, d)) & is_pending[order[starts]]
        if not is_mergeable.any():
            break
        starts, counts = starts[is_mergeable], counts[is_mergeable]
        is_interior = np.isin(cells[is_mergeable, None] + shifts @ strides, cells).all(1)
        for start, count, is_merged in zip(starts, counts, is_interior, strict=True):
            rows = order[start : start + count]
            if is_merged or not np.ptp(positions[rows], axis=0).any():
                offsets = positions[rows] / side % 1 * 2 - 1
                weights[rows] = _merge_cell(offsets, weights[rows])
                is_pending[rows] = False
        side /= 2
    return weights


def compress_weights(basis: FourierBasis, x: Array, weights: Array, sample_weights: Array) -> Array:
    """Return mostly zero weights on `x` whose function is that of `weights`, near and far."""
    if len(x) < MIN_COMPRESSED_POINTS:
        return weights
    positions, compressed = np.column_stack(basis.transform(x)), np.zeros(len(x))
    with np.errstate(divide="ignore"):
        groups = np.floor(np.log10(sample_weights.max() / sample_weights) / WEIGHT_DECADES)
    for group in np.unique(groups[sample_weights > 0]):
        rows = np.flatnonzero(groups == group)
        compressed[rows] = _merge_interior_cells(positions[rows], weights[rows])
    return compressed


def match_function(basis: FourierBasis, centres: Array, weights: Array, w: Array) -> Array:
    """Return `weights` with the least relative change that makes their function that of `w`.

    A dual point multiplies the error of f by the number of points, so that it differs from f.
    """
    unit = float(np.abs(weights).max(initial=0))
    if not unit:
        return weights
    design, weights, w = basis.create_design(centres), weights / unit, w / unit
    variances = weights**2 * (CORRECTION_TRACE / (weights @ weights))
    solve = None
    for _ in range(MAX_CORRECTIONS):
        residual = w - design.apply_adjoint(weights)
        if np.linalg.norm(residual) <= MAX_MISMATCH * np.linalg.norm(w):
            break
        solve = solve or design.invert_hessian(variances)
        weights = weights + variances * design.evaluate(solve(residual, CORRECTION_ACCURACY))
    return unit * weights
