"""An augmented Lagrangian method for losses with a kink at margin 1, on points.

Each outer iteration smooths the kink over a smaller width and takes Newton steps. The points on
the smoothed part are the active set. For the hinge loss, points far from it are eliminated, and
checked again at the end.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..design import Array, HessianSolver
from ..losses import Loss
from ..problem import Problem, Solution

MAX_STEPS = 600  # Ten times what a typical fit takes.
STEP_ACCURACY = 0.03  # The active set changes at each step, so a finer solve gains nothing.
INITIAL_WIDTH = 2  # Covers margins from -1 to 1. Large weights scale it, or Newton would stall.
MIN_WIDTH = 1e-10  # For a point of weight 1. Below it, the Hessian is dominated by rounding.
WARM_START_WIDENING = 16  # Of the width at which the warm start ended.
ACTIVITY_DECAY, MIN_ACTIVITY = 0.2, 1e-3  # A point that leaves the active set tends to return.
MIN_FULL_STEP = 0.3  # A shorter step is still activating points, so its outer iteration goes on.
FEW_STEPS, FAST_NARROWING, SLOW_NARROWING = 6, 4, 2  # The width shrinks fast after few steps.
WORKING_POINTS_PER_ACTIVE, EXTRA_WORKING_POINTS, MAX_WORKING_SETS = 4, 800, 6
MAX_INITIAL_FRACTION, MAX_WORKING_FRACTION = 0.6, 0.7  # Of all points, in a working set.
MAX_JOINING_FRACTION = 0.05  # Of a working set. Fewer points that cross the kink simply join it.


@dataclass(frozen=True)
class SmoothedLoss:
    """`loss` with its kink smoothed over `width`, and shifted by each point's multiplier."""

    loss: Loss
    multipliers: Array
    width: float

    def compute_unclipped_multipliers(self, margins: Array) -> Array:
        return self.multipliers + (1 - margins) * (1 / self.width)

    def update_multipliers(self, margins: Array) -> Array:
        """Return the next multipliers, which are the negative slopes of the smoothed kink."""
        unclipped = self.compute_unclipped_multipliers(margins)
        return np.minimum(np.maximum(unclipped, 0), self.loss.kink)

    def is_active(self, multipliers: Array) -> Array:
        return (multipliers > 0) & (multipliers < self.loss.kink)

    def add_smooth_duals(self, margins: Array, kink_duals: Array) -> Array:
        return kink_duals if self.loss.is_hinge else kink_duals + self.loss.pull(margins)

    def compute_duals(self, margins: Array) -> Array:
        return self.add_smooth_duals(margins, self.update_multipliers(margins))

    def linearize(
        self, problem: Problem, w: Array, margins: Array, kink_duals: Array, curvature: Array
    ) -> tuple[Array, HessianSolver]:
        """Return `problem.linearize` at `w`, given the kink's own duals and `curvature`."""
        if not self.loss.is_hinge:
            curvature = curvature + self.loss.curvature(margins)
        return problem.linearize(w, self.add_smooth_duals(margins, kink_duals), curvature)


def is_applicable(problem: Problem) -> bool:
    # On large counts it does not converge, and in an ill-conditioned design not reliably.
    return bool(problem.loss.kink) and not (problem.has_counts or problem.design.is_ill_conditioned)


def solve(problem: Problem) -> Solution:
    """Return the solution, or an approximation once under `min_kink_points` are active."""
    loss, start = problem.loss, problem.start
    width = INITIAL_WIDTH * max(1, problem.unit_weight or float(problem.weights.mean()))
    if start is None or start.multipliers is None:
        smoothed = SmoothedLoss(loss, np.full(len(problem.y), loss.kink / width), width)
    else:
        width = min(WARM_START_WIDENING * start.kink_width, width)
        smoothed = SmoothedLoss(loss, start.multipliers, width)
        if start.gap <= problem.tolerance:
            objective, gap = verify_start(problem, smoothed, start.w)
            if gap <= problem.tolerance:
                return replace(start, objective=objective, gap=gap)
    return _iterate(problem, smoothed, problem.get_initial_coefficients())[0]


def _compute_gaps(
    problem: Problem, w: Array, margins: Array, multipliers: Array, gradient: Array
) -> tuple[float, float, float]:
    """Return the objective, the kink's part of the relative duality gap, and that whole gap."""
    objective, slack = problem.compute_objective(w, problem.loss.value(margins)), 1 - margins
    kink_terms = problem.loss.kink * np.maximum(slack, 0) - multipliers * slack
    kink_gap, scale = float(problem.weights @ kink_terms), problem.compute_gap_scale(w, objective)
    gap = max(kink_gap + problem.design.dot(gradient, gradient) / 2, 0)
    return objective, kink_gap / scale, gap / scale


def verify_start(problem: Problem, smoothed: SmoothedLoss, w: Array) -> tuple[float, float]:
    """Return the objective at `w`, and its relative gap to the multipliers of `smoothed`."""
    margins = problem.compute_margins(w)
    duals = problem.weights * problem.y * smoothed.add_smooth_duals(margins, smoothed.multipliers)
    gradient = w - problem.linear - problem.design.apply_adjoint(duals)
    objective, _, gap = _compute_gaps(problem, w, margins, smoothed.multipliers, gradient)
    return objective, gap


def _iterate(problem: Problem, smoothed: SmoothedLoss, w: Array) -> tuple[Solution, SmoothedLoss]:
    """Return the solution from the start `smoothed` and `w`, and the final smoothed loss."""
    loss, tolerance = problem.loss, problem.tolerance
    min_width = min(float(problem.weights.max()) * MIN_WIDTH, smoothed.width)
    margins, activity = problem.compute_margins(w), np.zeros_like(problem.y)
    inner_steps, extra_points, objective, gap = 0, EXTRA_WORKING_POINTS, np.inf, np.inf
    for remaining in reversed(range(MAX_STEPS)):
        multipliers = smoothed.update_multipliers(margins)
        activity *= ACTIVITY_DECAY * (activity > MIN_ACTIVITY)
        activity[smoothed.is_active(multipliers)] = 1
        curvature = activity / smoothed.width
        gradient, solve_hessian = smoothed.linearize(problem, w, margins, multipliers, curvature)
        objective, kink_gap, gap = _compute_gaps(problem, w, margins, multipliers, gradient)
        if gap <= tolerance or not remaining:
            break
        step, is_final = -solve_hessian(gradient, STEP_ACCURACY), kink_gap <= tolerance / 2
        w, margins, t, descent = problem.search_line(smoothed.compute_duals, w, margins, step)
        if t == 0 and is_final:  # Any remaining gain is below rounding.
            gap *= problem.compute_gap_scale(w, objective) / objective
            if gap <= tolerance:
                break
        inner_steps += 1
        multipliers = smoothed.update_multipliers(margins)
        ascent = smoothed.width * float(problem.weights @ (multipliers - smoothed.multipliers) ** 2)
        # An outer iteration, except the final one, ends once new multipliers would gain more.
        if t > 0 and (descent > ascent / 2 or t < MIN_FULL_STEP or is_final):
            continue
        active_count = int(np.count_nonzero(smoothed.is_active(multipliers)))
        if active_count < problem.min_kink_points:
            gap = np.inf
            break
        width = smoothed.width / (FAST_NARROWING if inner_steps < FEW_STEPS else SLOW_NARROWING)
        smoothed, inner_steps = SmoothedLoss(loss, multipliers, max(width, min_width)), 0
        # The first step of an outer iteration assumes that the active set does not change.
        activity = 1.0 * smoothed.is_active(multipliers)
        curvature = activity / smoothed.width
        kink_duals = multipliers + curvature * (1 - margins)
        gradient, solve_hessian = smoothed.linearize(problem, w, margins, kink_duals, curvature)
        step = -solve_hessian(gradient, STEP_ACCURACY)
        w, margins, *_ = problem.search_line(smoothed.compute_duals, w, margins, step)
        size = WORKING_POINTS_PER_ACTIVE * active_count + extra_points
        is_worthwhile = size < MAX_INITIAL_FRACTION * len(margins)
        if loss.is_hinge and is_worthwhile and not problem.min_kink_points:
            w, margins, smoothed = _solve_on_working_set(problem, smoothed, w, margins, size)
            # If another working set is needed, this one was too small.
            activity[:], extra_points = 0, WORKING_POINTS_PER_ACTIVE * size
    return Solution(w, objective, gap, multipliers, smoothed.width), smoothed


def _solve_on_working_set(
    problem: Problem, smoothed: SmoothedLoss, w: Array, margins: Array, size: int
) -> tuple[Array, Array, SmoothedLoss]:
    """Solve on the `size` points nearest the kink, and more until no other point crosses it.

    Return the new coefficients, margins and smoothed loss, or the given ones if that fails.
    """
    distance = np.abs(smoothed.compute_unclipped_multipliers(margins) - 0.5)
    is_working, has_loss = np.zeros(len(margins), bool), margins < 1
    start, state = w, smoothed
    for _ in range(MAX_WORKING_SETS):
        if size > MAX_WORKING_FRACTION * len(margins):
            break
        is_working |= distance <= np.partition(distance, size)[size]
        index, eliminated = np.flatnonzero(is_working), problem.weights * (has_loss & ~is_working)
        subproblem = replace(
            problem,
            design=problem.design.take(index),
            y=problem.y[index],
            weights=problem.weights[index],
            tolerance=problem.tolerance / 2,
            linear=problem.linear + problem.design.apply_adjoint(eliminated * problem.y),
            constant=problem.constant + float(eliminated.sum()),
        )
        state = replace(state, multipliers=state.multipliers[index])
        solution, state = _iterate(subproblem, state, start)
        multipliers, new_margins = has_loss.astype(float), problem.compute_margins(solution.w)
        multipliers[index] = state.multipliers
        state = replace(state, multipliers=multipliers)
        has_crossed = ((new_margins < 1) != has_loss) & ~is_working
        if not has_crossed.any():
            return solution.w, new_margins, state
        if np.count_nonzero(has_crossed) < MAX_JOINING_FRACTION * size:
            is_working |= has_crossed
            width = min(FAST_NARROWING * state.width, smoothed.width)
            start, state = solution.w, replace(state, width=width)
        else:
            start, state, size = w, smoothed, 2 * size
    return w, margins, smoothed
