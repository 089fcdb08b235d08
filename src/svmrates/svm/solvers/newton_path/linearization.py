"""The linear system of a Newton step, from a table of the loss, compiled by Numba.

Each point's slack s = 1 - y f and dual p = y a / weight must lie on the graph of the loss's
subdifferential. A step linearises that graph, which gives a system K + diag(ridges).
"""

import math
from typing import NamedTuple

import numpy as np

from ...compilation import compile_helper, compile_leaf
from ...design import Array
from ...simd import FLOAT32_LANES, count_lanes, create_vector, select_lanes, sum_lanes, view_vectors
from .graph import Graph
from .products import TINY, write_support

TILT, TILT_PER_WEIGHT, TILT_PER_STEP = 2, 0.2, 0.5  # With less, points cycle across a kink.
MIN_TILT, TILT_PER_POINT = 1e-3, 0.1  # Weights too small to move f need no more than this tilt.
DAMPING, DAMPING_PER_STEP = 0.2, 0.015  # The least ds / dp, as in a proximal method, for a kink.
STEADY_DAMPING = 0.5  # Times that, for a point that kept its segment. Less slows CG or cycles.
DAMPING_PER_RESIDUAL, MIN_DAMPING = 40, 1e-4  # Near the solution, less damping converges faster.
DUAL_NORM = 1 / 3  # The weight of a squared error of p, over max(weight, 1).
MIN_CURVATURE = 1e-3  # Over max(weight, 1). A point with less is inactive: it has no ridge.
QUADRATIC_CURVATURE = 2.0  # A larger one adds no weight to a residual...
KINK_NORM = 8.0  # ...except at a kink, where few points determine f.
MIN_SCALE = 1e-8  # Of f. A smaller one would require residuals below rounding.
UNSET_SEGMENT = 1e30  # Each entry of a segment that is beyond every target, and squares finitely.

COEFFICIENT, VALUE, PREVIOUS = range(3)  # Of `iterates`: a, f, and both for the last factor.
RIDGE, RESIDUAL, NORM, STEP = range(4)  # The first axis of a `system`. NORM weights the residuals.
SLACK, DUAL, SLACK_CHANGE, DUAL_CHANGE = range(4)  # The columns of a graph's segments.


class PointState(NamedTuple):
    """The memory of `linearize`, with the points in each last axis."""

    segments: Array  # By subset and column of the graph. They are kept between calls.
    duals: Array
    tilts: Array
    targets: Array
    stale_weights: Array  # A point's weight if its target has left its segment, or else 0.
    stale_points: Array  # The next three have an entry for each of these.
    nodes: Array
    rounded_tilts: Array
    rounded_targets: Array


@compile_leaf
def _update_segments(graph: Graph, state: PointState, out: Array) -> None:
    """For each stale point, write the segment of `graph` on which s + tilt p is the target."""
    tree, segments, stale = view_vectors(graph.tree), graph.segments, state.stale_points
    nodes, tilts, targets = state.nodes, state.rounded_tilts, state.rounded_targets
    count = write_support(state.stale_weights, stale)
    for k in range(count):
        nodes[k], tilts[k], targets[k] = 0, state.tilts[stale[k]], state.targets[stale[k]]
    while count and nodes[0] < len(tree):  # One level for all points, so that their loads overlap.
        for k in range(count):
            node = nodes[k]
            keys = tree[node, SLACK] + tilts[k] * tree[node, DUAL]
            nodes[k] = FLOAT32_LANES * (node + 1) - count_lanes(keys > targets[k])
    for k in range(count):
        i, row = stale[k], np.uint32(min(nodes[k] - len(tree), len(segments) - 1))
        for column in range(4):
            out[column, i] = segments[row, column]


@compile_leaf
def _compute_fraction(segments: Array, i: int, tilt: Array, target: Array) -> Array:
    """Return how far along their `segments` the points of vector `i` have s + tilt p = target."""
    start = segments[SLACK, i] + tilt * segments[DUAL, i]
    return (target - start) / (segments[SLACK_CHANGE, i] + tilt * segments[DUAL_CHANGE, i])


@compile_helper
def allocate_point_state(subset_count: int, n: int) -> PointState:
    """Return the state of `n` points that are on no segment yet."""
    segments, rows = np.empty((subset_count, 4, n)), np.empty((4, n))
    segments.fill(UNSET_SEGMENT)
    index, rounded = np.empty((2, n), np.uint32), np.empty((2, n), np.float32)
    return PointState(
        segments, rows[0], rows[1], rows[2], rows[3], index[0], index[1], rounded[0], rounded[1]
    )


@compile_leaf
def linearize(
    graph: Graph,
    y: Array,
    weights: Array,
    iterates: Array,
    b: int,
    progress: tuple[int, float],
    state: PointState,
    system: Array,
) -> tuple[float, float]:
    """Fill subset `b` of `system`, and return its squared residual and a scale for that.

    Each point is linearised where `graph` has the same s + tilt p. The residuals are errors of f.
    `progress` has the count of the steps so far, and the last squared relative residual.
    """
    step_count, last_error = progress
    damping = max(DAMPING_PER_RESIDUAL * math.sqrt(last_error), MIN_DAMPING)
    damping = min(damping, DAMPING + DAMPING_PER_STEP * step_count)
    steady_damping = damping * (STEADY_DAMPING if step_count else 1)
    base_tilt = TILT + TILT_PER_STEP * step_count
    signs, weight_vectors = view_vectors(y), view_vectors(weights)
    iterate, equations = view_vectors(iterates), view_vectors(system)
    duals, segments = view_vectors(state.duals), view_vectors(state.segments[b])
    tilts, targets = view_vectors(state.tilts), view_vectors(state.targets)
    stale_weights = view_vectors(state.stale_weights)
    for i in range(len(signs)):
        weight = weight_vectors[i]
        duals[i] = signs[i] * iterate[COEFFICIENT, b, i] / max(weight, TINY)
        tilt = min(MIN_TILT + TILT_PER_POINT * len(y) * weight, base_tilt)
        tilts[i] = tilt + TILT_PER_WEIGHT * weight
        targets[i] = 1 - signs[i] * iterate[VALUE, b, i] + tilts[i] * duals[i]
        fraction = _compute_fraction(segments, i, tilts[i], targets[i])
        is_on_segment = min(fraction, 1 - fraction) > 0
        stale_weights[i] = select_lanes(is_on_segment, 0, weight)
    _update_segments(graph, state, state.segments[b])
    errors = curvatures = sizes = counts = create_vector(0.0)
    for i in range(len(signs)):
        weight, sign, value = weight_vectors[i], signs[i], iterate[VALUE, b, i]
        s, p, is_used = segments[SLACK, i], segments[DUAL, i], select_lanes(weight > 0, 1, 0)
        ds, dp = segments[SLACK_CHANGE, i], segments[DUAL_CHANGE, i]
        fraction = _compute_fraction(segments, i, tilts[i], targets[i])
        s, p = s + fraction * ds, p + fraction * dp
        curvature, slope = min(dp / ds, QUADRATIC_CURVATURE) * is_used, ds / dp
        dual_norm, dual_error = max(weight, 1) * DUAL_NORM, p - duals[i]
        own_damping = select_lanes(stale_weights[i] > 0, damping, steady_damping)
        ridge = max(slope, own_damping / max(abs(p), 1)) / weight
        residual = sign * (1 - sign * value - s + dual_error * slope)
        norm = select_lanes(ds > 0, curvature * min(curvature * dual_norm, 1), KINK_NORM)
        is_active = curvature * max(weight, 1) > MIN_CURVATURE
        inactive_error = is_used * dual_norm * dual_error * dual_error
        errors += select_lanes(is_active, norm * residual * residual, inactive_error)
        equations[STEP, b, i] = select_lanes(is_active, 0, sign * weight * dual_error)
        equations[RIDGE, b, i] = select_lanes(is_active, ridge, 0)
        equations[RESIDUAL, b, i] = select_lanes(is_active, residual, 0)
        equations[NORM, b, i] = select_lanes(is_active, norm, 0)
        curvatures += curvature
        sizes, counts = sizes + is_used * abs(value), counts + is_used
    size = min(max(sum_lanes(sizes) / (sum_lanes(counts) + TINY), MIN_SCALE), 1)
    return sum_lanes(errors), max(sum_lanes(curvatures) * size**2, TINY)
