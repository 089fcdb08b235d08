"""The fits of all pairs of classes. Each point keeps the weight that it has in the whole sample."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np

from ..svm.data import WeightedPoints, find_distinct_points
from ..svm.design import Array
from ..svm.dispatch import GaussianModel, fit_points, prefers_paths, solve_paths
from ..svm.kernel_matrix import KernelMatrix, create_kernel_matrix
from ..svm.kernels import GaussianKernel
from ..svm.losses import Loss
from ..svm.models import ExpansionModel
from ..svm.path_problem import PathProblem
from .multiclass import list_pairs
from .pairwise import PairwiseModel, Support
from .training_set import TrainingSet


class SolverOptions(NamedTuple):
    loss: Loss
    tolerance: float
    cache_bytes: float
    threads: int
    accepts_residual: bool = False


class PairwiseFit(NamedTuple):
    """The pairs' functions, the sum of their objectives, and the largest of their gaps."""

    model: PairwiseModel | Support
    objective: float
    gap: float


def merge_by_class(x: Array, class_index: Array) -> tuple[Array, Array, Array]:
    """Return the distinct labelled points and their classes, by class, and each point's position.

    A point of the class -1, which has no weight, is omitted, and has the position 0.
    """
    rows, inverse = find_distinct_points(x, class_index + 1)
    order = class_index[rows].argsort(kind="stable")[np.count_nonzero(class_index[rows] < 0) :]
    positions = np.zeros(len(rows), int)
    positions[order] = np.arange(len(order))
    return x[rows[order]], class_index[rows[order]].astype(int), positions[inverse]


def solve_pair_paths(
    matrix: KernelMatrix,
    class_index: Array,
    class_count: int,
    weights: Array,
    factors: Array,
    options: SolverOptions,
) -> tuple[Array, Array, Array]:
    """Return the results of `solve_paths` for all pairs, given points sorted by `class_index`.

    Those are the coefficients, of shape (subsets, classes - 1, factors, points) in the layout of
    `Support`, and for each subset and factor the summed objective and the largest gap.
    """
    bounds, pairs = class_index.searchsorted(range(class_count + 1)), list_pairs(class_count)
    members = [np.arange(start, stop) for start, stop in pairwise(bounds)]
    duals = np.empty((len(weights), class_count - 1, factors.shape[1], len(class_index)))
    summaries, bounds = np.zeros((pairs.shape[1], *factors.shape, 2)), bounds.tolist()
    signs = np.repeat([-1.0, 1.0], len(class_index))
    for pair, (i, j) in enumerate(pairs.T.tolist()):
        index, size = np.concatenate([members[i], members[j]]), len(members[i])
        if not len(index):
            continue
        y = signs[len(class_index) - size :][: len(index)]
        problem = PathProblem(
            matrix=matrix.take(index),
            y=y,
            weights=weights.take(index, 1),
            factors=factors,
            loss=options.loss,
            tolerance=options.tolerance,
            cache_bytes=options.cache_bytes,
            accepts_residual=options.accepts_residual,
        )
        solutions = solve_paths(problem)
        duals[:, j - 1, :, bounds[i] : bounds[i + 1]] = solutions[..., :size]
        duals[:, i, :, bounds[j] : bounds[j + 1]] = solutions[..., size:-2]
        summaries[pair] = solutions[..., -2:]
    return duals, summaries[..., 0].sum(0), summaries[..., 1].max(0)


def fit_pairs(data: TrainingSet, sigma: float, lam: float, options: SolverOptions) -> PairwiseFit:
    """Return the fit of every pair of classes in `data`."""
    sizes = data.max_pair_size, data.x.shape[1]
    is_joint = prefers_paths(*sizes, options.loss, options.cache_bytes)
    return (_fit_jointly if is_joint else _fit_separately)(
        data, GaussianKernel(sigma), lam, options
    )


def _fit_jointly(
    data: TrainingSet, kernel: GaussianKernel, lam: float, options: SolverOptions
) -> PairwiseFit:
    """Return the fit in the kernel basis, for which the points are merged and prepared once."""
    weights = np.ones(len(data.labels)) if data.weights is None else data.weights
    points = WeightedPoints(data.x, data.class_index, weights / data.m / (2 * lam), lam)
    points, factor = points.cap_lambda()
    x, class_index, positions = merge_by_class(data.x, data.class_index)
    merged = np.bincount(positions, points.weights)
    problems = class_index, len(data.classes), merged[None], np.ones((1, 1))
    duals, objective, gap = solve_pair_paths(create_kernel_matrix(kernel, x), *problems, options)
    duals = duals[0, :, 0].take(positions, 1)
    duals *= points.weights / merged[positions] * factor
    support = Support.create(kernel, data.x, data.class_index, duals)
    return PairwiseFit(support, 2 * points.lam * objective.item(), gap.item())


def _fit_separately(
    data: TrainingSet, kernel: GaussianKernel, lam: float, options: SolverOptions
) -> PairwiseFit:
    """Return the fit with each pair in the basis that is fastest for it."""
    fit = partial(
        fit_points,
        kernel=kernel,
        loss=options.loss,
        tolerance=options.tolerance,
        threads=options.threads,
        cache_bytes=options.cache_bytes,
    )
    models, objective, m = [], 0.0, data.m
    for first, second in list_pairs(len(data.classes)).T.tolist():
        is_in_pair = (data.class_index == first) | (data.class_index == second)
        index = None if is_in_pair.all() else is_in_pair.nonzero()[0]
        rows = slice(None) if index is None else index  # A slice avoids copying the sample.
        signs = 2.0 * (data.class_index[rows] == second)
        signs -= 1
        weights = None if data.weights is None else data.weights[rows]
        fraction = (len(signs) if weights is None else float(weights.sum())) / m
        model = fit(data.x[rows], signs, lam=lam / fraction, weights=weights)
        models.append(cast(GaussianModel, model).restrict_to_support(index))
        objective += fraction * model.objective
    pairwise = PairwiseModel(models, len(data.classes), len(data.labels))
    is_expansion = all(isinstance(model, ExpansionModel) for model in models)
    gap = float(np.max([model.gap for model in models]))
    return PairwiseFit(pairwise.support if is_expansion else pairwise, objective, gap)
