"""The loops over single points, compiled by Numba.

On a grid, `x` has a row for each coordinate. The axes come as a tuple, so each d is compiled on its
own, with loops of constant length. A point's features are the outer product of its window on each
axis, and each row of that product multiplies `WINDOW` consecutive weights.
"""

import math

import numpy as np

from ..compilation import compile_helper, compile_leaf, compile_loop
from ..design import Array
from ..simd import LANES, load_vector, store_vector, sum_lanes
from .window import WINDOW, WINDOW_CELLS

MIN_SCALE = 1e-6
"""Below this the scale is moved into the weights, before the average loses over six digits."""

Axis = tuple[float, float, float, int]
"""The factor and the shift that map a coordinate to its window's first node, the last such node,
and the stride."""
Axes = tuple[Axis, ...]
Schedule = tuple[Array, Array, Array]
"""The label, the size and the lambda of each step."""
Gradient = tuple[Array, float, float, int, int]
"""A table from `gradient_table` and its constants. An empty one selects the loss (y - f)^2."""
State = tuple[Array, Array, Array]
"""The weights, the lags, and the scales s and S. The iterate is s weights, and the sum of all
iterates is S weights - lags, unless the lags are empty."""


@compile_leaf
def _compute_dot_product(a: Array, i: int, b: Array, j: int) -> float:
    """Return the inner product of the `WINDOW` entries from the flat indices `i` and `j` on."""
    first = load_vector(a, i) * load_vector(b, j)
    return sum_lanes(first + load_vector(a, i + LANES) * load_vector(b, j + LANES))


@compile_leaf
def _add_multiple(a: Array, i: int, b: Array, j: int, factor: float) -> None:
    """Add `factor` times the `WINDOW` entries of `b` to those of `a`, from `j` and `i` on."""
    for k in range(0, WINDOW, LANES):
        store_vector(a, i + k, factor * load_vector(b, j + k) + load_vector(a, i + k))


@compile_leaf
def _store_quadratics(a: Array, i: int, b: Array, j: int, t: float) -> None:
    """Set a window of `a` to u + `t` v + `t`^2 w, for three windows of `b`, from `i` and `j` on."""
    for k in range(0, WINDOW, LANES):
        slope = t * load_vector(b, j + 2 * WINDOW + k) + load_vector(b, j + WINDOW + k)
        store_vector(a, i + k, t * slope + load_vector(b, j + k))


@compile_helper
def _store_windows(x: Array, i: int, axes: Axes, table: Array, windows: Array, slot: int) -> int:
    """Store the bumps of point `i` in `windows`[`slot`], and return the index of its first weight.

    `table` has quadratics in `WINDOW_CELLS` cells between two nodes. A point beyond the grid gets
    the nearest window.
    """
    start = 0
    for k in range(len(axes)):
        factor, shift, last_node, stride = axes[k]
        position = min(max(0.0, x[k, np.uint64(i)] * factor - shift), last_node) * WINDOW_CELLS
        index = int(position)
        start += index // WINDOW_CELLS * stride
        target, source = (slot * len(axes) + k) * WINDOW, index % WINDOW_CELLS * 3 * WINDOW
        _store_quadratics(windows, target, table, source, position - index)
    return start


@compile_helper
def _find_row(row: int, axes: Axes, windows: Array, slot: int) -> tuple[int, float]:
    """Return the offset of the weights of `row`, and the product of its bumps on leading axes."""
    offset, product = 0, 1.0
    for k in range(len(axes) - 2, -1, -1):
        offset += row % WINDOW * axes[k][3]
        product *= windows[slot, k, row % WINDOW]
        row //= WINDOW
    return offset, product


@compile_helper
def _evaluate_windows(axes: Axes, windows: Array, slot: int, weights: Array, start: int) -> float:
    value, last_window = -0.0, ((slot + 1) * len(axes) - 1) * WINDOW
    for row in range(WINDOW ** (len(axes) - 1)):
        offset, product = _find_row(row, axes, windows, slot)
        value += product * _compute_dot_product(windows, last_window, weights, start + offset)
    return value


@compile_helper
def _interpolate_kernel(x: Array, i: int, j: int, axes: Axes, factor: float, table: Array) -> float:
    """Return the kernel between points `i` and `j`. `factor` maps a distance to `table`'s cells."""
    product = 1.0
    for k in range(len(axes)):
        position = min(factor * abs(x[k, np.uint64(i)] - x[k, np.uint64(j)]), len(table) - 1)
        cell, t = np.uint64(int(position)), position - int(position)
        product *= table[cell, 0] + t * (table[cell, 1] + t * table[cell, 2])
    return product


@compile_helper
def _compute_negative_gradient(f: float, y: float, gradient: Gradient) -> float:
    """Return minus the derivative in `f` of the loss for the label `y`, or NaN on divergence."""
    table, min_slack, max_slack, cell_shift, first_cell = gradient
    slack = y - f if len(table) == 0 else 1 - y * f
    if not abs(slack) < max_slack:
        return math.nan
    if len(table) == 0:
        return 2 * slack
    side, distance = np.uint64(slack > 0), max(abs(slack), min_slack)
    cell = np.uint64((np.float64(distance).view(np.int64) >> cell_shift) - first_cell)
    t = distance - table[side, cell, 0]
    return y * (table[side, cell, 1] + t * (table[side, cell, 2] + t * table[side, cell, 3]))


@compile_helper
def _apply_scales(weights: Array, lags: Array, scale: float, scale_sum: float) -> None:
    """Change `weights` and `lags` to those for the scales 1 and 0."""
    for k in range(len(lags)):
        lags[k] -= scale_sum * weights[k]
    for k in range(len(weights)):
        weights[k] *= scale


@compile_loop
def evaluate_grid(x: Array, axes: Axes, table: Array, weights: Array, out: Array) -> None:
    """Set `out` to the sum of the bumps with these `weights` at each column of `x`."""
    windows = np.empty((1, len(axes), WINDOW))
    for i in range(len(out)):
        start = _store_windows(x, i, axes, table, windows, 0)
        out[i] = _evaluate_windows(axes, windows, 0, weights, start)


@compile_loop
def run_grid_steps(
    x: Array,
    grid: tuple[Axes, Array, float, Array],
    schedule: Schedule,
    gradient: Gradient,
    state: State,
) -> int:
    """Take a step for each column of `x`, and return how many were taken before any divergence.

    The next point's value is read before each update, and corrected by the kernel between the two
    points. Consecutive steps then overlap in the processor, at half the time.
    """
    axes, window_table, kernel_factor, kernel_table = grid
    (y, step_sizes, lambdas), (weights, lags, scales) = schedule, state
    scale, scale_sum, windows = scales[0], scales[1], np.empty((2, len(axes), WINDOW))
    start = _store_windows(x, 0, axes, window_table, windows, 0)
    value = _evaluate_windows(axes, windows, 0, weights, start)
    for i in range(len(y)):
        j, slot = min(i + 1, len(y) - 1), i % 2
        next_start = _store_windows(x, j, axes, window_table, windows, 1 - slot)
        next_value = _evaluate_windows(axes, windows, 1 - slot, weights, next_start)
        slope = _compute_negative_gradient(scale * value, y[i], gradient)
        if math.isnan(slope):
            return i
        scale *= 1 - 2 * step_sizes[i] * lambdas[i]
        if abs(scale) < MIN_SCALE:
            _apply_scales(weights, lags, scale, scale_sum)
            next_value, scale, scale_sum = next_value * scale, 1.0, 0.0
        change, last_window = slope * (step_sizes[i] / scale), ((slot + 1) * len(axes) - 1) * WINDOW
        if len(axes) == 1 or change != 0:  # One row costs less than a mispredicted branch.
            for row in range(WINDOW ** (len(axes) - 1)):
                offset, product = _find_row(row, axes, windows, slot)
                index, row_change = start + offset, change * product
                _add_multiple(weights, index, windows, last_window, row_change)
                if len(lags):
                    _add_multiple(lags, index, windows, last_window, scale_sum * row_change)
        coupling = _interpolate_kernel(x, i, j, axes, kernel_factor, kernel_table)
        start, value, scale_sum = next_start, next_value + change * coupling, scale_sum + scale
    scales[0], scales[1] = scale, scale_sum
    return len(y)


@compile_loop
def run_dense_steps(
    features: Array, first_centre: int, schedule: Schedule, gradient: Gradient, state: State
) -> int:
    """Take a step for each row of `features`, and return how many were taken before any divergence.

    If `first_centre` is not negative, the features are kernel values, and point i changes only the
    weight `first_centre` + i.
    """
    (y, step_sizes, lambdas), (weights, lags, scales) = schedule, state
    scale, scale_sum = scales[0], scales[1]
    for i in range(len(y)):
        value = 0.0
        for k in range(features.shape[1]):
            value += features[i, k] * weights[k]
        slope = _compute_negative_gradient(scale * value, y[i], gradient)
        if math.isnan(slope):
            return i
        scale *= 1 - 2 * step_sizes[i] * lambdas[i]
        if abs(scale) < MIN_SCALE:
            _apply_scales(weights, lags, scale, scale_sum)
            scale, scale_sum = 1.0, 0.0
        change = slope * (step_sizes[i] / scale)
        if first_centre >= 0:
            weights[first_centre + i] = change
            if len(lags):
                lags[first_centre + i] = scale_sum * change
        else:
            for k in range(features.shape[1]):
                weights[k] += change * features[i, k]
                if len(lags):
                    lags[k] += scale_sum * change * features[i, k]
        scale_sum += scale
    scales[0], scales[1] = scale, scale_sum
    return len(y)
