"""Fits along a path of penalties in the kernel basis, by the solvers that the caller passes."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .bases.kernel import KernelDesign
from .data import WeightedPoints
from .design import Array
from .kernel_matrix import DEFAULT_CACHE_BYTES, StoredMatrix, create_kernel_matrix
from .kernels import RadialKernel
from .losses import Loss
from .models import Expansion, ExpansionModel
from .path_problem import PathProblem
from .problem import Problem, Solution

MIN_SUBSAMPLED, SUBSAMPLE_STEP, SUBSAMPLE_TOLERANCE = 3000, 4, 1e-3  # To find support vectors.
START_KINK_WIDTH = 1e-4  # Per unit of weight. A narrower one takes more steps from a start.

type Solve = Callable[[Problem], Solution]


def fit_kernel_path(
    solve_paths: Callable[[PathProblem], Array],
    kernel: RadialKernel,
    points: WeightedPoints,
    factors: Array,
    loss: Loss,
    tolerance: float,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
) -> list[ExpansionModel]:
    """Return the fits to `points` with lambda divided by each of the ascending `factors`."""
    points, scale = points.cap_lambda()
    distinct, inverse = points.merge_duplicates()
    matrix, models = create_kernel_matrix(kernel, distinct.x), []
    arrays = distinct.y, distinct.weights[None], factors[None]
    path = solve_paths(PathProblem(matrix, *arrays, loss, tolerance, cache_bytes))[0]
    for solution, lam in zip(path, (points.lam / factors).tolist(), strict=True):
        duals = (solution[:-2] / distinct.weights)[inverse] * points.weights * scale
        expansion = Expansion.create(kernel, points.x, points.y, duals)
        models.append(ExpansionModel(expansion, 2 * lam * solution[-2].item(), solution[-1].item()))
    return models


def solve_remaining(solve: Solve, problem: PathProblem, solutions: Array) -> None:
    """Replace each of the `solutions` that misses the tolerance, from the best start at hand."""
    matrix, y, weights, factors, loss, tolerance, cache_bytes, _ = problem
    n, is_unsolved = len(y), ~(solutions[..., -1] <= tolerance)
    is_reused = np.count_nonzero(is_unsolved) > 1 or n <= MIN_SUBSAMPLED  # By fits, or by steps.
    if is_reused and not loss.is_hinge and 8 * n * n <= cache_bytes / 2:
        matrix, cache_bytes = StoredMatrix.create(matrix), cache_bytes - 8 * n * n
    for subset in np.flatnonzero(is_unsolved.any(1)):
        index, start = np.flatnonzero(weights[subset]), None
        subset_matrix, path = matrix.take(index), solutions[subset]
        for position in np.flatnonzero(is_unsolved[subset]):
            design = KernelDesign(subset_matrix, cache_bytes)
            scaled = weights[subset, index] * factors[subset, position]
            single = Problem(design, y[index], scaled, loss, tolerance, start=start)
            if path[position, -1] < 1:  # A path solver made progress.
                single.start = _create_start(single, path[position, index])
            single.kernel_matrix, single.cache_bytes = subset_matrix, cache_bytes
            solution = _solve_from_subsample(solve, single)
            path[position] = 0
            path[position, index] = solution.w[0]
            path[position, n:] = solution.objective, solution.gap
            start = replace(solution, gap=math.inf)


def _create_start(problem: Problem, coefficients: Array) -> Solution:
    """Return the start at `coefficients`, whose duals beyond the smooth part are the kink's."""
    w, loss = problem.design.apply_adjoint(coefficients), problem.loss
    if not loss.kink:
        return Solution(w, math.inf, math.inf)
    duals = problem.y * coefficients / problem.weights - loss.pull(problem.compute_margins(w))
    width = START_KINK_WIDTH * float(problem.weights.mean())
    return Solution(w, math.inf, math.inf, duals.clip(0, loss.kink), width)


def _solve_from_subsample(solve: Solve, problem: Problem) -> Solution:
    """Return the solution, from the fit to a subsample if `problem` is large and has no start."""
    y, loss, rows = problem.y, problem.loss, slice(None, None, SUBSAMPLE_STEP)
    is_large = len(y) > MIN_SUBSAMPLED and loss.is_zero_beyond_margin and not loss.is_hinge
    if is_large and problem.start is None:
        assert problem.kernel_matrix is not None
        matrix, duals = problem.kernel_matrix.take(rows), np.zeros(len(y))
        design, weights = KernelDesign(matrix, problem.cache_bytes), problem.weights[rows]
        subsample = Problem(design, y[rows], SUBSAMPLE_STEP * weights, loss, SUBSAMPLE_TOLERANCE)
        subsample.kernel_matrix, subsample.cache_bytes = matrix, problem.cache_bytes
        duals[rows] = _solve_from_subsample(solve, subsample).w[0]
        problem.start = Solution(problem.design.apply_adjoint(duals), math.inf, math.inf)
    return solve(problem)
