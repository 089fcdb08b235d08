"""Small symmetric systems in float32, one in each lane of a vector, compiled by Numba."""

from collections.abc import Callable

import numpy as np

from ...compilation import compile_leaf
from ...design import Array


@compile_leaf
def solve_last_row(
    view: Callable, blocks: Array, diagonals: Array, buffer: Array, out: Array
) -> None:
    """Set `out` to the last row of L^-1, for L D L^T = block + diagonal, in each lane.

    `diagonals` becomes 1 / D. An infinite entry in it gives 0 in that column of `out`.
    `buffer` may be `blocks`. `view` turns the last axis of each array into one vector.
    """
    block, diagonal = view(blocks)[:, 0], view(diagonals)[:, 0]
    lower, row, start = view(buffer)[:, 0], view(out)[:, 0], 0
    for slot in range(len(row)):  # `row` holds that of L D meanwhile.
        pivot, earlier_start = block[start + slot] + diagonal[slot], 0
        for earlier in range(slot):
            entry = block[np.uint32(start + earlier)]
            for column in range(earlier):
                entry -= row[column] * lower[np.uint32(earlier_start + column)]
            row[earlier], earlier_start = entry, earlier_start + earlier + 1
            lower[np.uint32(start + earlier)] = scaled = entry * diagonal[earlier]
            pivot -= entry * scaled
        diagonal[slot], start = 1 / pivot, start + slot + 1
    out.fill(0)
    out[-1].fill(1)
    for slot in range(len(row) - 1, 0, -1):
        start, entry = start - slot - 1, row[slot]
        for earlier in range(slot):
            row[earlier] -= entry * lower[np.uint32(start + earlier)]
