"""Newton's method for a differentiable loss on points, in any design."""

import math
from collections import deque

import numpy as np

from ..design import Array
from ..problem import Problem, Solution

MIN_STEP_LIMIT, MAX_STEP_LIMIT = 300, 5000
WORK_BUDGET = 5e9  # Sets the step limit, at (points + 1000) (functions + 30) per step.
OVERHEAD_POINTS, OVERHEAD_FUNCTIONS = 1000, 30
HISTORY_LENGTH = 6  # The steps over which the path is extrapolated.
SAFETY_FACTOR, MIN_ACCURACY = 0.3, 1e-10  # A solve aims beyond the gap, as far as rounding allows.
INEXACT_ACCURACY = 0.001  # About what a step achieves while the curvature still changes.
FALLBACK_ACCURACY = 1e-6  # Used once an inexact step has failed to descend.


def is_applicable(problem: Problem) -> bool:
    return not (problem.loss.kink or problem.has_counts)


def select_accuracy(problem: Problem, gap: float) -> float:
    """Return the factor by which a step must reduce the gradient to close the relative `gap`.

    A step gains at least the absolute gap over the Hessian's norm, about 1 + 2 objective_at_zero.
    That bounds the relative gap at f = 0, where nothing has been gained yet.
    """
    gap = min(gap, 1 + 2 * problem.objective_at_zero)
    return max(SAFETY_FACTOR * (problem.tolerance / gap) ** 0.5, MIN_ACCURACY)


def solve(problem: Problem) -> Solution:
    """Return the solution. At the dual point -phi'(margins), the gap is |gradient|^2 / 2."""
    design, term, w = problem.design, problem.term, problem.get_initial_coefficients()
    margins = problem.compute_margins(w) if w.any() else np.zeros_like(problem.y)
    # Near a hard margin, the points at the margin change slowly. Extrapolating the recent path
    # accelerates that, and cheap problems get more steps.
    step_limit = int(WORK_BUDGET / (len(margins) + OVERHEAD_POINTS) / (w.size + OVERHEAD_FUNCTIONS))
    history: deque[Array] = deque(maxlen=HISTORY_LENGTH)
    inexact = INEXACT_ACCURACY * (design.has_iterative_solves and not problem.loss.is_quadratic)
    max_accuracy = math.inf
    for remaining in reversed(range(min(max(step_limit, MIN_STEP_LIMIT), MAX_STEP_LIMIT))):
        gradient, solve_hessian = problem.linearize(w, term.pull(margins), term.curvature(margins))
        objective = problem.compute_objective(w, term.value(margins))
        absolute_gap = design.dot(gradient, gradient) / 2
        gap = absolute_gap / problem.compute_gap_scale(w, objective)
        if gap <= problem.tolerance or not remaining:
            break
        accuracy = min(max(select_accuracy(problem, gap), inexact), max_accuracy)
        step = -solve_hessian(gradient, accuracy)
        history.append(w)
        w, margins, t, _ = problem.search_line(term.pull, w, margins, step)
        if t == 0 and not inexact:
            gap = absolute_gap / objective  # Any remaining gain is below rounding.
            break
        if t == 0:
            inexact, max_accuracy = 0, FALLBACK_ACCURACY
        if t < 1 and len(history) == HISTORY_LENGTH:
            w, margins, *_ = problem.search_line(term.pull, w, margins, 2 * (w - history[0]))
    return Solution(w, objective, max(gap, 0.0))
