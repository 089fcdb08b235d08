"""A semismooth Newton method along a path of penalties, compiled by Numba.

The steps have no line search: they start close, and the general solvers take a fit that diverges.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...compilation import compile_leaf, compile_loop
from ...design import Array
from .cholesky import solve_cholesky
from .compaction import is_compact_faster, solve_compactly
from .conjugate_gradient import solve_cg
from .explicit_step import apply_steps
from .extrapolation import extrapolate
from .graph import Graph
from .linearization import (
    COEFFICIENT,
    RESIDUAL,
    RIDGE,
    STEP,
    VALUE,
    PointState,
    allocate_point_state,
    linearize,
)
from .pattern import create_pattern
from .preconditioner import update_pattern
from .products import (
    SUBSET_COUNT,
    TINY,
    SplitKernel,
    allocate_workspace,
    multiply_in_float64,
    write_joint_support,
)

MAX_WEIGHT = 1e5  # The limit of the kernel's float32 remainder, for a root mean square.
MIN_RELATIVE_VALUE = 1e-5  # Of f, over the coefficients' norm. Rounding may decide a smaller one.
MAX_STEPS = 40  # For one factor. Ten times what a typical one takes.
CG_REDUCTION, CG_TIGHTENING = 0.1, 0.7  # Of the squared residual, and of that with each step.
LINEAR_FRACTION = 0.5  # CG aims at this fraction of what the last such Newton step left, or lower.
GOAL_FRACTION = 0.8  # CG leaves the rest of the tolerance to the error of the linearisation.
MIN_CYCLE_STEPS, SHORT_STEP = 8, 0.5  # Later steps are short if the residual grew, to end cycles.

PROGRESS = np.dtype(
    [
        ("position", int),  # The index of a subset's factor...
        ("step_count", int),  # ...and the steps taken for it.
        ("error", float),  # The last squared residual.
        ("first_step_gain", float),  # The factor by which the last first step reduced that.
        ("change", float),  # The last squared change along the path...
        ("slack", float),  # ...and the last sum of the slacks, weighted by the coefficients.
        ("needs_float64", int),  # Whether f is yet to be recomputed for this factor.
    ]
)


class PathContext(NamedTuple):
    """The arguments of `follow_paths`, each subset's current weights, and `linearize`'s memory."""

    kernel: SplitKernel
    graph: Graph
    y: Array
    weights: Array
    factors: Array
    tolerances: Array
    checks_in_float64: bool
    scaled_weights: Array
    point_state: PointState


def create_iterates(subset_count: int, kernel: SplitKernel) -> Array:
    """Return the iterates at f = 0. Empty subsets pad several to `SUBSET_COUNT`."""
    return np.zeros((4, SUBSET_COUNT if subset_count > 1 else 1, len(kernel.features)))


@compile_leaf
def _scale_weights(weights: Array, factor: float, out: Array) -> float:
    """Start `out` with `factor` * `weights`. Return the root mean square of the positive ones."""
    total, count = 0.0, TINY
    for i in range(len(weights)):
        out[i] = factor * weights[i]
        total, count = total + out[i] * out[i], count + (weights[i] > 0)
    return math.sqrt(total / count)


@compile_leaf
def _scale_step(system: Array, b: int, length: float) -> None:
    for i in range(system.shape[2]):
        system[RESIDUAL, b, i] *= length
        system[STEP, b, i] *= length


@compile_leaf
def _write_solution(iterates: Array, b: int, weights: Array, out: Array) -> None:
    """Start `out` with the coefficients of subset `b`, and at its omitted points a reliable f."""
    squared_norm = 0.0
    for i in range(len(weights)):
        squared_norm += iterates[COEFFICIENT, b, i] ** 2
    min_value = MIN_RELATIVE_VALUE * math.sqrt(squared_norm)
    for i in range(len(weights)):
        coefficient, value = iterates[COEFFICIENT, b, i], iterates[VALUE, b, i]
        out[i] = coefficient if weights[i] else value * (abs(value) > min_value)


@compile_leaf
def _linearize_subset(
    context: PathContext, b: int, progress: Any, iterates: Array, system: Array, out: Array
) -> float:
    """Fill subset `b` of `system`, and return the goal for CG, or 0 if it needs no step.

    The squared relative residual goes to the end of `out`.
    """
    step_count, weights = progress.step_count, context.scaled_weights[b]
    history = step_count, out[-1] if step_count else math.inf
    error, scale = linearize(
        context.graph, context.y, weights, iterates, b, history, context.point_state, system
    )
    out[-1], goal = error / scale, context.tolerances[progress.position] * scale
    gain = progress.error / error if step_count else progress.first_step_gain
    progress.error, progress.step_count = error, step_count + 1
    if step_count == 1:
        progress.first_step_gain = gain
    if not error > goal or step_count >= MAX_STEPS:
        return 0.0
    if step_count >= MIN_CYCLE_STEPS and gain < 1:
        _scale_step(system, b, SHORT_STEP)
    reduction = min(LINEAR_FRACTION / gain, CG_REDUCTION * CG_TIGHTENING**step_count)
    return max(GOAL_FRACTION * goal, reduction * error)


@compile_leaf
def _advance_subset(
    context: PathContext, b: int, progress: Any, iterates: Array, system: Array, out: Array
) -> float:
    """Do as `_linearize_subset` at the first unsolved factor. Return 0 at the end of the path."""
    while progress.position < len(context.tolerances):
        position, solution = progress.position, out[b, progress.position]
        if not progress.step_count:
            factor = context.graph.unit * context.factors[b, position]
            if _scale_weights(context.weights[b], factor, context.scaled_weights[b]) > MAX_WEIGHT:
                solution[-1], progress.position = math.inf, position + 1
                continue
            extrapolate(context.y, context.factors[b], progress, b, iterates)
            progress.needs_float64 = context.checks_in_float64
        goal = _linearize_subset(context, b, progress, iterates, system, solution)
        if goal:
            return goal
        if progress.needs_float64:
            multiply_in_float64(context.kernel, iterates[COEFFICIENT, b], iterates[VALUE, b])
            progress.needs_float64 = False
        else:
            _write_solution(iterates, b, context.weights[b], solution)
            progress.position, progress.step_count = position + 1, 0
    for part in range(len(system)):
        system[part, b].fill(0)
    return 0.0


@compile_loop
def follow_paths(
    kernel: SplitKernel,
    graph: Graph,
    y: Array,
    weights: Array,
    factors: Array,
    tolerances: Array,
    iterates: Array,
    cg_count: int,
    checks_in_float64: bool,
    max_copy_size: int,
    out: Array,
) -> int:
    """Set the coefficients and the squared relative residuals in `out`, for each tolerance.

    Each subset goes on to its next factor as soon as it converges. A later call can continue from
    `iterates` and the returned `cg_count`, the most CG steps of a solve. With `checks_in_float64`,
    each f is recomputed once before it is accepted. CG may copy K at `max_copy_size` points.
    """
    (_, subset_count, width), system = iterates.shape, np.zeros(iterates.shape)
    signs, scaled = np.zeros(width), np.zeros((subset_count, width))
    for i in range(len(y)):
        signs[i] = y[i]
    state = allocate_point_state(subset_count, width)
    context = PathContext(
        kernel, graph, signs, weights, factors, tolerances, checks_in_float64, scaled, state
    )
    goals, progress = np.zeros(subset_count), np.zeros(len(out), PROGRESS)
    pattern, max_cg_count = create_pattern(kernel, np.empty(0, np.uint32), np.intp(0)), cg_count
    workspace = allocate_workspace(kernel, (subset_count, width))
    while True:
        for b in range(len(out)):
            goals[b] = _advance_subset(context, b, progress[b], iterates, system, out)
        if not goals.any():
            return max_cg_count
        apply_steps(kernel, system, workspace, iterates)
        if solve_cholesky(kernel, system, workspace, cg_count):
            apply_steps(kernel, system, workspace, iterates)
            continue
        size = write_joint_support(system[RIDGE], workspace.images[0], workspace.support)
        active = workspace.support[:size]
        pattern = update_pattern(kernel, pattern, active, system[RIDGE], cg_count)
        if size <= max_copy_size and is_compact_faster(size, width, cg_count):
            cg_count = solve_compactly(kernel, pattern, active, system, goals)
            apply_steps(kernel, system, workspace, iterates)
        else:
            cg_count = solve_cg(kernel, pattern, active, system, goals, workspace, iterates)
        max_cg_count = max(max_cg_count, cg_count)
