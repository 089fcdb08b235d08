"""The pattern of a sparse approximate inverse: the nearest earlier points of each point.

All subsets and lambdas share it, and with it the entries of the kernel's residual on each row's
points. That residual is K less the first `rank` rows of its low-rank factor.
"""

from typing import NamedTuple

import numpy as np

from ...compilation import compile_helper
from ...design import Array
from ...simd import FLOAT32_LANES, LANES, create_vector, sum_lanes, view_vectors
from .products import SplitKernel

ROW_SIZE = 16  # Longer rows cost more than the CG steps that they save.
BLOCK_SIZE = ROW_SIZE * (ROW_SIZE + 1) // 2
MIN_POINTS = 2 * ROW_SIZE  # The first rows need later columns to fill them up.


class Pattern(NamedTuple):
    """The `points` that have a row, and each row's `columns`, as positions in `points`.

    A row's last column is its own, and a later one is unused. `blocks` has the packed lower
    triangle of the residual on each row's columns, with consecutive rows in its last axis.
    """

    points: Array
    columns: Array
    blocks: Array
    rank: int


@compile_helper
def _find_neighbours(remainder: Array, points: Array) -> Array:
    """Return the `columns` of a pattern: the nearest in the metric of the kernel `remainder`."""
    columns, values = np.empty((len(points), ROW_SIZE), np.uint32), np.empty(ROW_SIZE, np.float32)
    offsets = np.empty(len(points), np.float32)
    for row, i in enumerate(points):
        offsets[row] = remainder[i, i] / 2
        for slot in range(ROW_SIZE):
            values[slot], columns[row, slot] = -np.inf, row + ROW_SIZE - 1 - slot
        least = values[0]
        for column in range(row):
            value = remainder[i, points[column]] - offsets[column]
            if value > least:
                slot = ROW_SIZE - 2
                while slot > 0 and value > values[slot - 1]:
                    values[slot], columns[row, slot] = values[slot - 1], columns[row, slot - 1]
                    slot -= 1
                values[slot], columns[row, slot] = value, column
                least = values[ROW_SIZE - 2]
    return columns


@compile_helper
def create_pattern(kernel: SplitKernel, points: Array, rank: int) -> Pattern:
    """Return the pattern on `points`, of which there must be none or at least `MIN_POINTS`."""
    remainder, features = kernel.remainder, view_vectors(kernel.features)
    columns, pairs = _find_neighbours(remainder, points), np.empty((BLOCK_SIZE, 2), np.uint32)
    blocks = np.zeros((-(-len(points) // FLOAT32_LANES), BLOCK_SIZE, FLOAT32_LANES), np.float32)
    for row in range(len(points)):
        group, lane, entry = row // FLOAT32_LANES, row % FLOAT32_LANES, 0
        for slot in range(columns.shape[1]):  # A loop of their own overlaps these cache misses.
            for earlier in range(slot + 1):
                i, j = points[columns[row, slot]], points[columns[row, earlier]]
                blocks[group, entry, lane], pairs[entry, 0], pairs[entry, 1] = remainder[i, j], i, j
                entry += 1
        for entry in range(BLOCK_SIZE):
            i, j, terms = pairs[entry, 0], pairs[entry, 1], create_vector(0.0)
            for k in range(1, rank // LANES):  # The remainder already lacks the first vector.
                terms += features[i, k] * features[j, k]
            blocks[group, entry, lane] -= sum_lanes(terms)
    return Pattern(points, columns, blocks, rank)
