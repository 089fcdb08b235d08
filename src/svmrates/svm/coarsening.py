"""Smaller problems for a large sample in the Fourier basis, from cell centroids or moments."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from .bases.fourier import MIN_SPREAD_DIGITS, SPAN_STEP, FourierBasis
from .bases.nufft import BLOCK_POINTS
from .data import WeightedPoints
from .design import Array, iterate_slices
from .losses import LOSSES, Loss
from .problem import Problem, Solution

Solve = Callable[[Problem], Solution]

# A resolution is a number of cells per sigma. Pairs are for a smooth loss and for one with a kink.
MIN_POINTS = 20000, 4000  # From here a coarse start pays. A kink takes many more passes.
POINTS_PER_CELL = 64, 16
PASS_COUNTS = 1, 10  # About how often a solver applies one design.
MIN_RESOLUTION = 2  # A coarser grid cannot represent f.
VERIFIED_RESOLUTION = 20  # From here the coarse solution may meet a loose tolerance as it is.
EXACT_RESOLUTION = 1024  # Centroids are then as accurate as a transform of MIN_SPREAD_DIGITS.
MAX_OCCUPANCY, TARGET_OCCUPANCY, MAX_REFINEMENT = 50, 12, 30  # To refine a grid of full cells.
MIN_KINK_CELLS = 1.5  # A coarse solve ends once the smoothed kink is narrower, in cells.
COARSE_TOLERANCE = 1e-7  # Coarsening moves the solution by more than this gap does.


def _count_cells(basis: FourierBasis, resolution: float) -> int:
    return 2 * math.prod(int(span * resolution) + 2 for span in basis.spans)


def _find_cells(basis: FourierBasis, x: Array, y: Array, resolution: float) -> Array:
    """Return the cell index of each point. Each label has its own grid."""
    cells = (y > 0).astype(np.intp)
    for span, t in zip(basis.spans, basis.transform(x), strict=True):
        t *= resolution
        cells *= int(span * resolution) + 2
        cells += t.astype(np.intp)
    return cells


def _merge_cells(
    basis: FourierBasis, points: WeightedPoints, resolution: float
) -> tuple[WeightedPoints, Array]:
    """Return the weighted centroid of each occupied cell, and the indices of those cells."""
    cell_count = _count_cells(basis, resolution)
    sums = np.zeros((1 + points.x.shape[1], cell_count))
    for rows in iterate_slices(len(points.y), max(BLOCK_POINTS, 2 * cell_count)):
        cells = _find_cells(basis, points.x[rows], points.y[rows], resolution)
        weights = np.ascontiguousarray(points.weights[rows])
        sums[0] += np.bincount(cells, weights, cell_count)
        for total, column in zip(sums[1:], points.x[rows].T, strict=True):
            total += np.bincount(cells, weights * column, cell_count)
    occupied = np.flatnonzero(sums[0])
    weights, *moments = sums.take(occupied, 1)
    labels = np.where(occupied < cell_count // 2, -1.0, 1.0)
    return WeightedPoints((moments / weights).T, labels, weights, points.lam), occupied


def merge_fine_cells(basis: FourierBasis, points: WeightedPoints) -> WeightedPoints:
    """Return fewer `points` with the same fit for a smooth loss, if there are enough to merge."""
    if basis.spread_digits > MIN_SPREAD_DIGITS:
        return points
    if len(points.y) <= 2 * _count_cells(basis, EXACT_RESOLUTION) or not points.has_sign_labels():
        return points
    return _merge_cells(basis, points, EXACT_RESOLUTION)[0]


def create_moments_problem(
    basis: FourierBasis, blocks: Iterable[WeightedPoints], tolerance: float
) -> Problem:
    """Return the quadratic loss's problem on the basis's nodes, from one pass over `blocks`."""
    mesh_sums: Array | int = 0
    objective_at_zero = 0.0
    for block in blocks:
        block = merge_fine_cells(basis, block)
        design, weighted_labels = basis.create_nufft_design(block.x), block.weights * block.y
        mesh_sums += design.spread(weighted_labels, block.weights)
        objective_at_zero += float(weighted_labels @ block.y)
    linear, gram = design.convert_moments(2 * np.asarray(mesh_sums))
    # Points with label 0 at the nodes have the same Gram matrix, and the labels enter linearly.
    y = np.zeros(len(gram.weights))
    problem = Problem(gram.design, y, gram.weights / 2, LOSSES["quadratic"], tolerance, linear)
    problem.constant = problem.objective_at_zero = objective_at_zero
    return problem


def solve_coarse_to_fine(
    basis: FourierBasis, points: WeightedPoints, loss: Loss, tolerance: float, solve: Solve
) -> Solution:
    """Return the result of `solve` for `points`, started from that for their cells' centroids."""
    has_kink, volume = bool(loss.kink), math.prod(span + SPAN_STEP for span in basis.spans)
    unit_weight = float(points.weights.mean()) if has_kink else None

    def solve_level(points: WeightedPoints, tolerance: float, min_kink_points: float) -> Solution:
        (m, d), design = points.x.shape, basis.create_design(points.x, PASS_COUNTS[has_kink])
        problem = Problem(design, points.y, np.ascontiguousarray(points.weights), loss, tolerance)
        problem.unit_weight, problem.min_kink_points = unit_weight, min_kink_points
        resolution = (m / POINTS_PER_CELL[has_kink] / volume) ** (1 / d)
        if m <= MIN_POINTS[has_kink] or resolution < MIN_RESOLUTION:
            return solve(problem)
        coarse, cells = _merge_cells(basis, points, resolution)
        if has_kink and len(cells) < m / MAX_OCCUPANCY:  # The points fill little of their box.
            resolution *= min(m / TARGET_OCCUPANCY / len(cells), MAX_REFINEMENT) ** (1 / d)
            coarse, cells = _merge_cells(basis, points, resolution)
        min_kink_points = max(MIN_KINK_CELLS / resolution, min_kink_points / m) * len(cells)
        start = solve_level(coarse, max(tolerance / 2, COARSE_TOLERANCE), min_kink_points)
        if start.multipliers is not None:
            by_cell = np.zeros(_count_cells(basis, resolution))
            by_cell[cells] = start.multipliers
            multipliers = by_cell[_find_cells(basis, points.x, points.y, resolution)]
            start = replace(start, multipliers=multipliers)
        problem.start = start if resolution > VERIFIED_RESOLUTION else replace(start, gap=math.inf)
        return solve(problem)

    return solve_level(points, tolerance, 0)
