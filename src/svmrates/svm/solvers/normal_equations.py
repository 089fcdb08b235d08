"""The quadratic loss from its sufficient statistics, with no further pass over the points."""

import numpy as np

from ..problem import Problem, Solution
from .newton import select_accuracy

MAX_REFINEMENTS = 10  # One solve is exact, apart from rounding and the residual of CG.


def is_applicable(problem: Problem) -> bool:
    is_stable = problem.design.has_gram and not problem.design.is_ill_conditioned
    return is_stable and problem.loss.is_quadratic and not problem.has_counts


def solve(problem: Problem) -> Solution:
    """Return the solution of (I + G) w = b, by iterative refinement."""
    design, weights = problem.design, 2 * problem.weights
    has_labels = np.count_nonzero(problem.y)
    b = design.apply_adjoint(weights * problem.y) if has_labels else design.create_zero()
    b += problem.linear
    gram, w, gradient = design.create_gram(weights), np.zeros(b.shape), -b
    for remaining in reversed(range(MAX_REFINEMENTS)):
        objective = problem.objective_at_zero + design.dot(w, gradient - b) / 2
        gap = design.dot(gradient, gradient) / 2 / problem.compute_gap_scale(w, abs(objective))
        if gap <= problem.tolerance or not remaining:
            break
        w = w - gram.solve(gradient, select_accuracy(problem, gap))
        gradient = w + gram.multiply(w) - b
    return Solution(w, objective, gap)
