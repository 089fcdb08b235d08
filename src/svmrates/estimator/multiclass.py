"""One-versus-one classification. In the pair of classes (i, j), f >= 0 predicts j."""

from functools import cache, partial

import numpy as np

from ..svm.design import Array, Function, iterate_slices
from ..svm.losses import Loss
from .ties import merge_best_scores
lazy from . import pair_loops

VOTE_PROBABILITY = 1e-12  # Breaks ties far from the sample, where only the signs of f differ.
ETA_TABLE_SIZE = 4097  # Its error is about 1e-7 where eta is smooth. f = -1, 0 and 1 are nodes.
MAX_ETA_ERROR = 1e-5  # That of f itself. A cell of the table with more is not used.
MAX_TABULATED_VALUE = 100  # Of f. A larger one could overflow an exponential loss.
BATCH_ENTRIES = 1 << 19  # In prediction. A query takes one per feature and per two classes.


@cache
def list_pairs(class_count: int) -> Array:
    """Return two rows: the first and the second class of each pair."""
    return np.array(np.triu_indices(class_count, 1))


def count_votes(f: Array, class_count: int) -> Array:
    """Return the pairs that each class wins under `f`, plus under half a vote for its margins."""
    votes = np.zeros((class_count, f.shape[1]))
    pair_loops.write_votes(f, list_pairs(class_count), votes)
    return votes.T


def compute_binary_probabilities(f: Array, loss: Loss) -> Array:
    """Return both classes' probabilities. The sign of `f` decides even if both round to 1/2."""
    eta, above_half = loss.estimate_eta(f), np.nextafter(0.5, 1)
    eta = np.where(f >= 0, np.maximum(eta, above_half), np.minimum(eta, 1 - above_half))
    return np.column_stack([1 - eta, eta])


def _tabulate_eta(loss: Loss) -> Function:
    """Return `loss.estimate_eta`, interpolated wherever that is accurate, which is much faster."""
    steps = np.linspace(-1, 1, 2 * ETA_TABLE_SIZE - 1)
    values = loss.estimate_eta(steps / np.maximum(1 - np.abs(steps), 1 / MAX_TABULATED_VALUE))
    table, midpoints = values[::2].copy(), values[1::2]
    table[1:][np.abs((table[1:] + table[:-1]) / 2 - midpoints) > MAX_ETA_ERROR] = np.nan

    def interpolate_eta(f: Array) -> Array:
        eta = np.empty(f.shape)
        pair_loops.write_interpolated(f.ravel(), table, eta.ravel())
        missing = np.flatnonzero(np.isnan(eta))
        eta.put(missing, loss.estimate_eta(f.take(missing)))
        return eta

    return interpolate_eta


def _select_scoring(loss: Loss, class_count: int, is_exact: bool) -> Function:
    """Return the function from the pairs' f to the classes' scores."""
    if loss.needs_separation:
        return partial(count_votes, class_count=class_count)
    estimate_eta = loss.estimate_eta if is_exact else _tabulate_eta(loss)
    return partial(couple_probabilities, class_count=class_count, estimate_eta=estimate_eta)


def couple_probabilities(f: Array, class_count: int, estimate_eta: Function) -> Array:
    """Return each class's probability, from the pairwise odds against it (Price et al., 1995)."""
    odds, wins = np.zeros((2, class_count, f.shape[1]))
    pair_loops.sum_odds(f, estimate_eta(f), list_pairs(class_count), odds, wins)
    scores = merge_best_scores(1 / (1 + odds)) + VOTE_PROBABILITY * wins
    return (scores / scores.sum(0)).T


def compute_scores(
    evaluate_pairs: Function, x: Array, class_count: int, loss: Loss, fit_count: int = 1
) -> Array:
    """Return f at the rows of `x`, or for more than two classes a last axis of class scores.

    `evaluate_pairs` returns the shape (pairs, rows), or (pairs, `fit_count`, rows). Several fits
    are only compared, so their probabilities are interpolated.
    """
    if class_count == 2:
        return evaluate_pairs(x)[0]
    m, batches = x.shape[0], []
    score_classes = _select_scoring(loss, class_count, is_exact=fit_count == 1)
    size = 1 + BATCH_ENTRIES // (fit_count * class_count**2 + x.size // m)
    for rows in iterate_slices(m, size):
        f = evaluate_pairs(x if m <= size else x[rows])
        scores = score_classes(f.reshape(len(f), -1))
        batches.append(scores.reshape(*f.shape[1:], class_count))
    return np.concatenate(batches, -2)


def select_classes(scores: Array, class_count: int) -> Array:
    """Return the class indices that the result of `compute_scores` predicts."""
    return (scores >= 0).view(np.int8) if class_count == 2 else scores.argmax(-1)
