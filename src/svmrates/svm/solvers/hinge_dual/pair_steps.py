"""Exact steps in two coordinates on a block of the dual, in float32, compiled by Numba.

The method is that of Steinwart, Hush and Scovel (JMLR 12, 2011).
"""

import numpy as np

from ...compilation import compile_leaf
from ...design import Array
from .lazy_kernel import LazyKernel, load_row

MAX_CLEARANCE = 0.1  # Of the largest violation. A block omits points that a bound blocks by more.
MIN_REUSED_FRACTION = 0.7  # Gathering rows costs more than the steps on so few needless points.
STEP_OVERHEAD = 100  # In row entries.
MIN_ENTRY, MIN_CURVATURE = np.float32(1e-12), np.float32(1e-7)  # Avoid subnormals and 0 / 0.
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


@compile_leaf
def select_block(
    violations: Array, worst: float, goal: float, index: Array, slots: Array, size: int
) -> int:
    """Put the points of a round first in `index`, and return their count.

    The last round's `size` points stay, with their cached rows, if they would serve as well.
    """
    count, outside_count = 0, 0
    for i in range(len(violations)):
        count += violations[i] > -MAX_CLEARANCE * worst
        outside_count += violations[i] > goal
    for k in range(size):
        outside_count -= violations[index[k]] > goal
    if size and not outside_count and count >= MIN_REUSED_FRACTION * size:
        return size
    size = 0
    for i in range(len(violations)):
        index[size], slots[size] = i, -1
        size += violations[i] > -MAX_CLEARANCE * worst
    slots[-1] = 0
    return size


@compile_leaf
def _pack_score(score: float, index: int, mask: int) -> np.int32:
    """Return the bits of `score` with `index` in `mask`. A maximum of integers is vectorised."""
    return np.int32(np.float32(score).view(np.int32) & np.int32(~mask) | np.int32(index))


@compile_leaf
def _load_block_row(kernel: LazyKernel, index: Array, rows: Array, slots: Array, i: int) -> int:
    """Return where the row `i` of the block `index` starts in `rows`. The last slot counts them."""
    if slots[i] < 0:
        slots[i], slots[-1] = slots[-1], slots[-1] + 1
        source, row = kernel.rows[load_row(kernel, index[i])], rows[slots[i] * len(index) :]
        for k in range(len(index)):
            row[k] = max(np.float32(source[index[k]]), MIN_ENTRY)
    return slots[i] * len(index)


@compile_leaf
def minimize_in_pairs(
    kernel: LazyKernel, index: Array, state: Array, goal: float, rows: Array, slots: Array
) -> int:
    """Reduce the violations at `index` to `goal`, and return the row entries that were read.

    `state` has the distances to both bounds, the gradient, and the change of the coefficients.
    """
    n, down, up, gradient, change = len(index), state[0], state[1], state[2], state[3]
    mask, step_count, cached_count = 1, 0, slots[-1]
    while mask < n:
        mask = 2 * mask + 1
    while step_count < len(kernel.rows) and (slots[-1] + 2) * n <= len(rows):
        key = np.int32(0)
        for k in range(n):
            slope = gradient[k]
            violation = max(-slope if up[k] > 0 else ZERO, slope if down[k] < 0 else ZERO)
            key = max(key, _pack_score(violation, k, mask))
        if np.int32(key & ~mask).view(np.float32) <= goal:
            break
        i = key & mask
        row_i, slope_i = rows[_load_block_row(kernel, index, rows, slots, i) :], gradient[i]
        key = np.int32(0)
        for k in range(n):  # The partner gains most if coefficient i follows it without bounds.
            slope = gradient[k] - row_i[k] * slope_i
            curvature = max(ONE - row_i[k] * row_i[k], MIN_CURVATURE)
            step = min(max(-slope / curvature, down[k]), up[k])
            key = max(key, _pack_score(-step * (slope + HALF * curvature * step), k, mask))
        j = key & mask
        coupling, step_j = row_i[j], ZERO
        if j != i:
            curvature = max(ONE - coupling * coupling, MIN_CURVATURE)
            step_j = min(max((coupling * slope_i - gradient[j]) / curvature, down[j]), up[j])
        step_i = min(max(-slope_i - coupling * step_j, down[i]), up[i])
        if j != i and (step_i == down[i] or step_i == up[i]):
            step_j = min(max(-gradient[j] - coupling * step_i, down[j]), up[j])
        j = j if step_j else i
        row_j = rows[_load_block_row(kernel, index, rows, slots, j) :]
        down[i], up[i], change[i] = down[i] - step_i, up[i] - step_i, change[i] + step_i
        down[j], up[j], change[j] = down[j] - step_j, up[j] - step_j, change[j] + step_j
        for k in range(n):
            gradient[k] += step_i * row_i[k] + step_j * row_j[k]
        step_count += 1
    return step_count * (n + STEP_OVERHEAD) + (slots[-1] - cached_count) * len(kernel.rows)
