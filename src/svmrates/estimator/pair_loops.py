"""The loops over all pairs of classes in a prediction, compiled by Numba.

Each array has a column for each query. The pairs (i, j) are in the order of `list_pairs`.
"""

import math

import numpy as np

from ..svm.compilation import compile_helper, compile_loop
from ..svm.design import Array
from .ties import TIE_TOLERANCE

MIN_PROBABILITY = 1e-9  # Of the losing class in a pair, so that all odds are finite.


def add_terms(
    terms: Array, rows: Array, first_weights: Array, min_values: Array
) -> tuple[Array, Array]:
    """Return f, the sum of two `rows` of `terms`, and each query's count of f out of range.

    Such an f is not finite, or is below its `min_values`. f is 0 where its terms tie.
    The scale of a tie is the first term, but at most the margin, and at most what that term lacks
    of `first_weights`, its value for a constant kernel.
    """
    f, counts = np.empty((rows.shape[1], terms.shape[1])), np.zeros(terms.shape[1])
    _write_sums(terms, rows, first_weights, min_values, f, counts)
    return f, counts


@compile_loop
def _write_sums(
    terms: Array, rows: Array, first_weights: Array, min_values: Array, f: Array, counts: Array
) -> None:
    for p in range(len(f)):
        first, second, weight, min_value = rows[0, p], rows[1, p], first_weights[p], min_values[p]
        for q in range(len(counts)):
            value, size = terms[first, q] + terms[second, q], abs(terms[first, q])
            is_in_range = (min_value < abs(value)) & (abs(value) < math.inf)
            counts[q] += not is_in_range
            f[p, q] = 0 if abs(value) <= TIE_TOLERANCE * min(size, weight - size, 1) else value


@compile_helper
def _count_wins(f: Array, pairs: Array, wins: Array) -> None:
    for p in range(len(f)):
        i, j = pairs[0, p], pairs[1, p]
        for q in range(f.shape[1]):
            is_second = 1.0 * (f[p, q] >= 0)
            wins[i, q] += 1 - is_second
            wins[j, q] += is_second


@compile_loop
def write_votes(f: Array, pairs: Array, out: Array) -> None:
    """Set the zeroed `out` to each class's wins, plus under half a vote for its summed margins."""
    for p in range(len(f)):
        i, j = pairs[0, p], pairs[1, p]
        for q in range(f.shape[1]):
            out[i, q] -= f[p, q]
            out[j, q] += f[p, q]
    for i in range(len(out)):
        for q in range(f.shape[1]):
            out[i, q] /= 2 + 2 * abs(out[i, q])
    _count_wins(f, pairs, out)


@compile_loop
def write_interpolated(f: Array, table: Array, out: Array) -> None:
    """Set `out` to a function of `f`, given its `table` at equal steps of f / (1 + |f|)."""
    middle = (len(table) - 1) / 2
    for q in range(len(f)):
        out[q] = middle + middle * f[q] / (1 + abs(f[q]))
    for q in range(len(f)):
        index = min(np.uint32(out[q]), np.uint32(len(table) - 2))
        out[q] = table[index] + (out[q] - index) * (table[np.uint32(index + 1)] - table[index])


@compile_loop
def sum_odds(f: Array, eta: Array, pairs: Array, odds: Array, wins: Array) -> None:
    """Add the odds against each class to `odds`, and its wins to `wins`. `eta` is that of j."""
    for p in range(len(f)):
        i, j = pairs[0, p], pairs[1, p]
        for q in range(f.shape[1]):
            probability = min(max(eta[p, q], MIN_PROBABILITY), 1 - MIN_PROBABILITY)
            odds[i, q] += probability / (1 - probability)
            odds[j, q] += (1 - probability) / probability
    _count_wins(f, pairs, wins)
