"""Newton's method for one exact fit, by continuation in lambda and iterative refinement.

The compiled steps have the errors of a float32 kernel and of a tabulated loss. Each refinement
measures both in float64, and passes them to the steps as a correction of f.
"""

import math

import numpy as np

from ...design import Array
from ...losses import Loss
from ...path_problem import PathProblem
from ...problem import compute_gap_scale
from .graph import Graph, compute_duals, get_graph
from .solver import can_store, compute_max_copy_size, shuffle_points
lazy from . import path, splitting

START_WEIGHT = 4.0  # Up to this weight, steps with no line search converge from f = 0...
WEIGHT_RATIO = 6.0  # ...and beyond it, from the fit to weights that are this much smaller.
START_TOLERANCE = 1e-2  # Of the squared residual, for a fit that only starts the next one.
MAX_TOLERANCE = 1e-11  # Likewise. Above it, clipping the duals can undo a step at large weights.
MIN_TOLERANCE = 1e-26  # Likewise, at the rounding of float64.
SAFETY_FACTOR = 0.1  # A refinement aims at this fraction of the allowed gap.
MAX_REFINEMENTS = 8  # Each gains two digits or more. The general solvers take a fit that stalls.
MAX_CACHED_POINTS = 500  # With more, storing the float64 kernel costs more than recomputing it.
MIN_CLEARANCE = 1e-4  # A point so far beyond the margin is no support vector, despite those errors.


def is_applicable(problem: PathProblem) -> bool:
    _, y, weights, factors, loss, _, cache_bytes, _ = problem
    is_faster = factors.size == 1 and not (loss.is_hinge or loss.is_quadratic)
    return is_faster and bool(weights.all()) and can_store(len(y), cache_bytes / 2)


def _measure_gap(
    loss: Loss, graph: Graph, weights: Array, duals: Array, margins: Array
) -> tuple[float, float, Array]:
    """Return the objective, the relative duality gap, and the error of `graph` at each of `duals`.

    Each point adds the loss's Bregman divergence from the margin that its dual implies.
    """
    interpolated = graph.find_slacks(duals)
    errors = graph.find_slacks(compute_duals(loss, interpolated)) - interpolated
    implied, losses = 1 - interpolated + errors, loss.value(margins)
    gap = float(weights @ np.abs(losses - loss.value(implied) + duals * (margins - implied)))
    squared_norm = float(weights @ (duals * margins))
    objective = squared_norm / 2 + float(weights @ losses)
    scale = compute_gap_scale(objective, loss.value_at_zero * float(weights.sum()), squared_norm)
    return objective, gap / scale, errors


@shuffle_points
def solve(problem: PathProblem) -> Array:
    """Return the solution, or a start for the general solvers if its gap is above the tolerance."""
    matrix, y, _, _, loss, tolerance, cache_bytes, _ = problem
    graph, solutions, n = get_graph(loss), problem.allocate_solutions(), len(y)
    weights = problem.weights[0] * problem.factors.item()
    if (max_weight := graph.unit * weights.max()) > path.MAX_WEIGHT:
        return solutions
    start_count = max(math.ceil(math.log(max_weight / START_WEIGHT, WEIGHT_RATIO)), 0)
    factors = WEIGHT_RATIO ** np.arange(-start_count, 1.0)
    kernel, cg_count, checks_in_float64 = splitting.split_kernel(matrix), 0, False
    iterates = path.create_iterates(1, kernel)
    operator_bytes = cache_bytes / 2 if n <= MAX_CACHED_POINTS else 0
    options = checks_in_float64, compute_max_copy_size(kernel, cache_bytes - operator_bytes)

    def reduce_residual(factors: Array, *goals: float) -> float:
        """Update `iterates` to the goal of each factor, and return their last squared residual."""
        nonlocal cg_count
        arrays = y, weights[None], factors[None], np.array(goals), iterates
        out = np.empty((1, len(goals), n + 2))
        cg_count = path.follow_paths(kernel, graph, *arrays, cg_count, *options, out)
        return out.item(-1)

    multiply = matrix.create_operator(operator_bytes)
    (a, f), last_residual = iterates[:2, 0, :n], 1.0
    goals = [START_TOLERANCE] * start_count + [MAX_TOLERANCE]
    for _ in range(MAX_REFINEMENTS):
        if not reduce_residual(factors[-len(goals) :], *goals) < 1:  # The steps diverged.
            break
        duals = np.minimum(np.maximum(y * a / weights, graph.duals[0]), graph.duals[-1])
        if loss.is_zero_beyond_margin:
            duals[y * f > 1 + MIN_CLEARANCE + duals] = 0  # A large dual is yet to converge.
        a[:] = y * weights * duals
        f[:] = multiply(a)
        objective, gap, errors = _measure_gap(loss, graph, weights, duals, y * f)
        if gap < solutions[0, 0, -1]:
            solutions[0, 0, :n], solutions[0, 0, n:] = a, (objective, gap)
        if not gap > tolerance:
            break
        f -= y * errors
        residual = reduce_residual(factors[-1:], math.inf)  # This goal needs no step.
        # At a kink, a gap is linear in the residual. Rounding allows about the last reduction.
        required = (SAFETY_FACTOR * tolerance / gap) ** (2 if loss.kink else 1)
        attainable = SAFETY_FACTOR * residual / max(last_residual, residual, MIN_TOLERANCE)
        goal = min(max(required, attainable) * residual, MAX_TOLERANCE)
        goals, last_residual = [max(goal, MIN_TOLERANCE)], residual
    return solutions
