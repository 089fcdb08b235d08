"""The decision functions of all lambdas on the test rows of each split, for one sigma."""

from collections.abc import Iterator
from itertools import batched
from typing import NamedTuple

import numpy as np

from ..svm.data import MAX_SOLVED_LAMBDA
from ..svm.design import Array
from ..svm.dispatch import prefers_paths
from ..svm.kernel_matrix import create_kernel_matrix
from ..svm.kernels import GaussianKernel
from .fitting import SolverOptions, fit_pairs, merge_by_class, solve_pair_paths
from .multiclass import compute_scores
from .pairwise import Support
from .training_set import TrainingSet

COEFFICIENT_CACHE_FRACTION = 0.05  # For the coefficients of the splits that are solved together.


class Split(NamedTuple):
    """The indices of the training rows, which may repeat, and of the test rows."""

    train: Array
    test: Array


def iterate_validation_scores(
    data: TrainingSet, splits: list[Split], sigma: float, lams: Array, options: SolverOptions
) -> Iterator[tuple[Array, Array]]:
    """Yield for each split the `compute_scores` and the gap of each of the descending `lams`."""
    sizes, fit_count = (data.max_pair_size, data.x.shape[1]), len(splits) * len(lams)
    is_shared = prefers_paths(*sizes, options.loss, options.cache_bytes, is_shared=fit_count > 1)
    # Only the shared fits can take a pair of which a split has no training row.
    is_shared |= any(len(np.unique(data.class_index[s.train])) < len(data.classes) for s in splits)
    iterate = _iterate_shared_fits if is_shared else _iterate_separate_fits
    return iterate(data, splits, sigma, lams, options)


def _iterate_separate_fits(
    data: TrainingSet, splits: list[Split], sigma: float, lams: Array, options: SolverOptions
) -> Iterator[tuple[Array, Array]]:
    for split in splits:
        training, queries = data.take(split.train), data.x[split.test]
        scores, gaps = [], []
        for lam in lams:
            model, _, gap = fit_pairs(training, sigma, lam, options)
            scores.append(compute_scores(model, queries, len(data.classes), options.loss))
            gaps.append(gap)
        yield np.array(scores), np.array(gaps)


def _iterate_shared_fits(
    data: TrainingSet, splits: list[Split], sigma: float, lams: Array, options: SolverOptions
) -> Iterator[tuple[Array, Array]]:
    kernel, class_count, m = GaussianKernel(sigma), len(data.classes), len(data.labels)
    weights = np.ones(m) if data.weights is None else data.weights
    sample_weights = np.ones(m) if data.sample_weights is None else data.sample_weights
    is_used, positions = np.zeros(m, bool), np.full(m, -1)
    for split in splits:
        is_used[split.train] = True
    rows, lams = np.flatnonzero(is_used), lams.clip(max=MAX_SOLVED_LAMBDA)
    x, class_index, positions[rows] = merge_by_class(data.x[rows], data.class_index[rows])
    coefficient_bytes = COEFFICIENT_CACHE_FRACTION * options.cache_bytes
    batch_size = max(int(coefficient_bytes / (8 * m * (class_count + 1) * (len(lams) + 1))), 1)
    path_options = options._replace(cache_bytes=options.cache_bytes - coefficient_bytes)
    points = create_kernel_matrix(kernel, x), class_index, class_count
    for batch in batched(splits, batch_size, strict=False):
        counts = np.array([np.bincount(split.train, minlength=m) for split in batch])
        factors = 1 / (2 * np.outer(counts @ sample_weights, lams))
        merged = np.array([np.bincount(positions[rows], w) for w in (counts * weights)[:, rows]])
        solutions, _, gaps = solve_pair_paths(*points, merged, factors, path_options)
        for k, (_, test) in enumerate(batch):
            is_omitted, queries = merged[k] == 0, data.x[test]
            support = Support.create(kernel, x, class_index, np.where(is_omitted, 0, solutions[k]))
            if class_count > 2:
                f = compute_scores(support, queries, class_count, options.loss, len(lams))
            else:  # The solver may have reported f at a test row. Only the others are evaluated.
                index = positions[test]
                f = solutions[k, 0][:, index] * (is_omitted[index] & (index >= 0))
                is_missing = ~f.all(0)
                f[:, is_missing] = support(queries[is_missing])[0]
            yield f, gaps[k]
