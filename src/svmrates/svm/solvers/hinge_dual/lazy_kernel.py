"""A kernel matrix whose rows are computed on first use, compiled by Numba."""

from typing import NamedTuple

import numpy as np

from ...compilation import compile_leaf
from ...design import Array
from ...exponential import write_exp2_float64
from ...kernels import MIN_EXPONENT
from ...simd import view_vectors

FEATURE_GROUP = 8  # Features that one pass over a row adds.


class LazyKernel(NamedTuple):
    """A cache of kernel `rows`. They are contiguous, as each new huge page must be cleared."""

    rows: Array
    slots: Array  # Each point's index in `rows`, or -1. The last entry counts the rows.
    coordinates: Array  # A column (z, -|z|^2 / 2, 0) for each point, padded to whole vectors.
    feature_buffer: Array


@compile_leaf
def _get_four(features: Array, start: int, z: Array, i: np.uint32) -> tuple:
    """Return four `features` with their values at point `i`. A tuple stays in registers."""
    a, b, c, d = features[start], features[start + 1], features[start + 2], features[start + 3]
    return (a, z[a, i]), (b, z[b, i]), (c, z[c, i]), (d, z[d, i])


@compile_leaf
def _write_row(z: Array, i: np.uint32, features: Array, out: Array) -> None:
    """Set `out` to the row `i` of 2^(-|z - z'|^2 / 2), from the non-zero features of z."""
    d, count, own_square = len(z) - 2, 0, z[-2, i]
    for feature in range(d):
        features[count], count = feature, count + (z[feature, i] != 0)
    for position in range(count, count + FEATURE_GROUP):
        features[position] = d + 1  # The row of zeros pads the last group.
    sums, vectors = view_vectors(out), view_vectors(z)
    for k in range(len(sums)):
        sums[k] = vectors[d, k] + own_square
    for start in range(0, count, FEATURE_GROUP):
        group = _get_four(features, start, z, i) + _get_four(features, start + 4, z, i)
        for k in range(len(sums)):
            total = sums[k]
            for position in range(FEATURE_GROUP):
                total += group[position][1] * vectors[group[position][0], k]
            sums[k] = total
    write_exp2_float64(out, MIN_EXPONENT)


@compile_leaf
def load_row(kernel: LazyKernel, i: np.uint32) -> int:
    """Return the slot of the row `i`, which is computed on its first use."""
    slots = kernel.slots
    if slots[i] < 0:
        slots[i], slots[-1] = slots[-1], slots[-1] + 1
        _write_row(kernel.coordinates, i, kernel.feature_buffer, kernel.rows[slots[i]])
    return slots[i]
