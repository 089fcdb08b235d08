"""The rounds that solve the hinge dual on a kernel matrix with a unit diagonal, compiled by Numba.

A round takes pair steps in float32, and then updates the gradient in float64. Newton steps finish
ill-conditioned problems. Scalar loops compile much faster than array expressions.
"""

import math

import numpy as np

from ...compilation import compile_helper, compile_leaf, compile_loop
from ...design import Array
from .lazy_kernel import FEATURE_GROUP, LazyKernel, load_row
from .newton_step import follow_newton_path
from .pair_steps import minimize_in_pairs, select_block

ROUND_REDUCTION = 0.1  # A round reduces the largest violation by this factor.
MIN_SCALED_GAIN = 1.01  # A warm start is rescaled unless its best factor is below this.
NEWTON_WORK, NEWTON_OVERHEAD = 0.03, 300  # k free coefficients cost 0.03 k^2 (k + 300) entries.
MAX_PASSES, MIN_WORK = 60, 1e7  # For one factor: over the matrix, and entries. Then it gives up.
MIN_EXTRAPOLATED = 1000  # Free coefficients. With fewer, Newton steps end slow descents sooner.
MAX_EXTRAPOLATION = 30  # In earlier steps. A longer one would amplify the rounding of the gradient.
MAX_ROUNDS = 500  # More mean that rounding prevents convergence.
MIN_DISTANCE = 1e-20  # From a bound, so that float32 does not round it to 0.

type Options = tuple[float, bool, Array]  # `tolerance`, `accepts_residual` and a buffer.


@compile_leaf
def _assign(kernel: LazyKernel, target: Array, a: Array, gradient: Array) -> None:
    for i in range(len(a)):
        if target[i] != a[i]:
            row = kernel.rows[load_row(kernel, np.uint32(i))]  # Another type would compile again.
            change, a[i] = target[i] - a[i], target[i]
            for k in range(len(a)):
                gradient[k] += change * row[k]


@compile_helper
def _minimize_on_plane(kernel: LazyKernel, box: Array, current: Array, starts: Array) -> bool:
    """Set `starts`[0] near the minimum on the plane through `current` and the other `starts`.

    Each has coefficients and their gradient. That is a step of conjugate gradients, preconditioned
    by a round. Return whether it descends.
    """
    a, gradient, trial, n = current[0], current[1], starts[0], current.shape[1]
    uu = uv = vv = slope_u = slope_v = ascent = 0.0
    for i in range(n):
        u, v = a[i] - starts[1, 0, i], a[i] - starts[2, 0, i]
        image_u, image_v = gradient[i] - starts[1, 1, i], gradient[i] - starts[2, 1, i]
        uu, uv, vv = uu + u * image_u, uv + u * image_v, vv + v * image_v
        slope = gradient[i] * (box[0, i] < a[i] < box[1, i])
        slope_u, slope_v = slope_u + slope * u, slope_v + slope * v
    determinant, feasible = uu * vv - uv * uv, np.empty(n)
    s, t = (uv * slope_v - vv * slope_u) / determinant, (uv * slope_u - uu * slope_v) / determinant
    if not abs(s) + abs(t) < MAX_EXTRAPOLATION:
        return False
    for k in range(2):
        for i in range(n):
            value = current[k, i]
            trial[k, i] = value + s * (value - starts[1, k, i]) + t * (value - starts[2, k, i])
    for i in range(n):
        is_free = box[0, i] < a[i] < box[1, i]
        feasible[i] = min(max(trial[0, i], box[0, i]), box[1, i]) if is_free else a[i]
    _assign(kernel, feasible, trial[0], trial[1])
    for i in range(n):
        ascent += (trial[0, i] - a[i]) * (trial[1, i] + gradient[i])
    return ascent < 0


@compile_helper
def _compute_violation(value: float, slope: float, low: float, high: float) -> float:
    """Return a coefficient's steepest feasible descent, which is negative if a bound blocks it."""
    return max(-slope if value < high else -math.inf, slope if value > low else -math.inf)


@compile_helper
def _follow_path(
    kernel: LazyKernel, bounds: Array, factors: Array, options: Options, out: Array
) -> None:
    """Solve with each coefficient between 0 and its entry of `bounds`, times each of `factors`.

    A row of `out` receives the coefficients, the objective and the relative gap of each factor.
    """
    n, (tolerance, accepts_residual, buffer) = len(bounds), options
    current, starts, box = np.empty((2, n)), np.empty((3, 2, n)), np.empty((2, n))
    a, gradient, target, violations = current[0], current[1], np.empty(n), np.empty(n)
    for i in range(n):
        a[i], gradient[i] = 0, -math.copysign(1.0, bounds[i])
    state, index = np.empty((4, n), np.float32), np.empty(n, np.uint32)
    rows, slots = buffer.view(np.float32), np.empty(n + 1, np.int64)
    free, count = np.empty(n, np.uint32), 0
    newton_buffers = buffer, np.empty(n), np.empty(2, np.int32)
    for position in range(len(factors)):
        # Scaling keeps the coefficients on their bounds, which pays unless hardly any is there.
        size, squared_norm, previous = 0.0, 0.0, factors[max(position - 1, 0)]
        for i in range(n):
            size, squared_norm = size + abs(a[i]), squared_norm + a[i] * gradient[i] + abs(a[i])
        ratio = factors[position] / previous if size > MIN_SCALED_GAIN * squared_norm else 1.0
        for i in range(n):
            bound = bounds[i] * factors[position]
            box[0, i], box[1, i] = min(bound, 0.0), max(bound, 0.0)
            is_at_bound = ratio > 1 and a[i] == bounds[i] * previous
            a[i] = bound if is_at_bound else min(max(ratio * a[i], box[0, i]), box[1, i])
            gradient[i] = ratio * gradient[i] + (ratio - 1) * math.copysign(1.0, bound)
        work, newton_work, free_count, start_count = 0.0, 0.0, 0, 0
        for round_index in range(MAX_ROUNDS + 1):
            worst, gap, size, objective, gain = 0.0, 0.0, 0.0, 0.0, 0.0
            for i in range(n):
                violations[i] = _compute_violation(a[i], gradient[i], box[0, i], box[1, i])
                worst = max(worst, violations[i])
                gap += gradient[i] * (a[i] - (box[0, i] if gradient[i] > 0 else box[1, i]))
                size, objective = size + abs(a[i]), objective + (abs(a[i]) - a[i] * gradient[i]) / 2
                gain += box[1, i] - box[0, i] - abs(a[i])
            scale = min(objective, gain + max(size - objective, 0.0))  # As in `Dual`.
            error = gap and gap / max(scale, gap)
            error = min(error, worst * worst) if accepts_residual else error
            out[position, n], out[position, n + 1] = objective + gap, error
            is_exhausted = round_index == MAX_ROUNDS or work > MIN_WORK + MAX_PASSES * n * n
            if error <= tolerance or is_exhausted:
                break
            # An extrapolated gradient only guides a round: its errors could grow geometrically.
            start = current
            start_count = start_count + 1 if free_count > MIN_EXTRAPOLATED else 0
            if start_count > 2 and _minimize_on_plane(kernel, box, current, starts):
                start, worst = starts[0], 0.0
                for i in range(n):
                    violations[i] = _compute_violation(
                        start[0, i], start[1, i], box[0, i], box[1, i]
                    )
                    worst = max(worst, violations[i])
            for k in range(2 if start_count else 0):
                for i in range(n):
                    starts[2, k, i], starts[1, k, i] = starts[1, k, i], start[k, i]
            goal = max(ROUND_REDUCTION * worst, accepts_residual * math.sqrt(tolerance / 2))
            count = select_block(violations, worst, goal, index, slots, count)
            for i in range(n):
                target[i] = start[0, i]
            for k in range(count):
                i = index[k]
                state[0, k] = min(box[0, i] - target[i], -MIN_DISTANCE * (target[i] > box[0, i]))
                state[1, k] = max(box[1, i] - target[i], MIN_DISTANCE * (target[i] < box[1, i]))
                state[2, k], state[3, k] = start[1, i], 0
            work += minimize_in_pairs(kernel, index[:count], state, goal, rows, slots)
            free_count = 0
            for k in range(count):
                i = index[k]
                target[i] = min(max(start[0, i] + state[3, k], box[0, i]), box[1, i])
                if state[0, k] == 0 or state[1, k] == 0:  # Undo the rounding of float32.
                    target[i] = box[int(state[3, k] > 0), i] if state[3, k] else start[0, i]
                if box[0, i] < target[i] < box[1, i]:
                    free[free_count], free_count = i, free_count + 1
            _assign(kernel, target, a, gradient)
            entries = free_count * free_count
            is_due = work - newton_work > NEWTON_WORK * entries * (free_count + NEWTON_OVERHEAD)
            if is_due and 0 < entries <= len(buffer):
                follow_newton_path(kernel, free[:free_count], box, gradient, target, newton_buffers)
                _assign(kernel, target, a, gradient)
                newton_work, count = work, 0  # The factor has overwritten the rows.
            if (slots[-1] + 2) * count > len(rows):  # The cache has no room for another pair.
                count = 0
        for i in range(n):
            out[position, i] = a[i]


@compile_loop
def follow_paths(
    values: Array, points: Array, bounds: Array, factors: Array, options: Options, out: Array
) -> None:
    """Solve for each row of `bounds`. If the `points` have no feature, `values` is the matrix.

    Their rows are (z, -|z|^2 / 2, 1). The origin moves to the point nearest to it, so that discrete
    features are mostly 0.
    """
    n, d, slots = len(points), points.shape[1] - 2, np.empty(len(points) + 1, np.int64)
    coordinates, origin = np.zeros((d + 2, values.shape[1])), 0
    for i in range(n):
        origin = i if points[i, d] > points[origin, d] else origin
    for i in range(n):
        slots[i], slots[n], square = -1 if d else i, 0, 0.0
        for k in range(d):
            coordinates[k, i] = offset = points[i, k] - points[origin, k]
            square += offset * offset
        coordinates[d, i] = -square / 2
    kernel = LazyKernel(values, slots, coordinates, np.empty(d + FEATURE_GROUP, np.uint32))
    for k in range(len(bounds)):
        _follow_path(kernel, bounds[k], factors[k], options, out[k])
