"""Mehrotra's interior-point method, for a loss that is nonsmooth at margin 1.

A term weight phi(u) becomes weight psi(slack), with psi(s) = phi(1 - s), slack >= 0 and
surplus = u + slack - 1 >= 0. The dual variables of the two bounds sum to weight psi'. The number
of steps hardly depends on the weights, and no large terms cancel in the gap.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..design import Array, HessianSolver
from ..losses import Quadratic
from ..problem import Problem, Solution

MAX_STEPS = 150  # Several times what a typical fit takes.
BOUNDARY_FRACTION = 0.99  # Of the distance to the nearest bound, for one step.
SOLVE_ACCURACY = 1e-9  # An iterative solve's error stays in the residual, and so in the gap.
MAX_MARGIN = 1 - 2.0**-53  # The largest float below 1.
MAX_SLACK_INCREASE = 1.0  # In one step if psi'' varies, as Newton's method could overshoot.


class State(NamedTuple):
    """The variables of each term, or a step in them. The rows are the surplus and the slack."""

    primal: Array
    dual: Array

    def find_max_step(self, step: State) -> float:
        """Return the largest multiple of `step` that keeps all variables non-negative."""
        rate = min((step.primal / self.primal).min(), (step.dual / self.dual).min())
        return 1 / max(-float(rate), 1e-300)

    @property
    def complementarity(self) -> float:
        return float(np.vdot(self.primal, self.dual))

    @property
    def margins(self) -> Array:
        return 1 - self.primal[1] + self.primal[0]


def _differentiate_psi(problem: Problem, slack: Array) -> tuple[Array, Array | float]:
    """Return weights psi'(`slack`) and weights psi''(`slack`)."""
    loss, weights = problem.loss, problem.weights
    if not (loss.is_zero_beyond_margin and loss.has_curvature):
        return weights * loss.kink, 0.0
    margins = np.minimum(1 - slack, MAX_MARGIN)
    return weights * (loss.kink + loss.pull(margins)), weights * loss.curvature(margins)


def _initialize(problem: Problem, scale: float) -> tuple[State, Array]:
    """Return the state at f = 0 with duals of about `scale`, and each term's barrier weight.

    Equal barrier weights keep the steps long. But if the loss has curvature, a term of small
    weight needs a small one, or its slack would diverge.
    """
    slope = _differentiate_psi(problem, np.ones_like(problem.weights))[0]
    slack_dual = np.minimum(scale, slope / 2)
    barrier = slack_dual if problem.loss.has_curvature else np.full_like(slack_dual, scale)
    surplus = barrier / (slope - slack_dual)
    state = State(np.array([surplus, 1 + surplus]), np.array([slope - slack_dual, slack_dual]))
    return state, barrier / (2 * barrier.sum())


class KktSystem:
    """The optimality conditions linearised at `w` and `state`, with all but w eliminated."""

    def __init__(self, problem: Problem, w: Array, state: State) -> None:
        self.problem, self.state, loss = problem, state, problem.loss
        slope, psi_curvature = _differentiate_psi(problem, state.primal[1])
        self.dual_residual = slope - state.dual[0] - state.dual[1]
        self.ratios = state.primal / state.dual
        self.slack_inverse = self.ratios[1]
        if loss.has_curvature:
            self.slack_inverse = 1 / (psi_curvature + 1 / self.ratios[1])
        self.scaling = 1 / (self.ratios[0] + self.slack_inverse)
        duals, curvature = state.dual[0], self.scaling
        if not loss.is_zero_beyond_margin:  # Then psi is the kink alone: add the smooth part.
            duals = duals + problem.weights * loss.pull(state.margins)
            curvature = curvature + problem.weights * loss.curvature(state.margins)
        self.penalty_gradient, self.duals, self.curvature = w - problem.linear, duals, curvature

    def compute_residual(self, duals: Array) -> Array:
        """Return the gradient in w of the Lagrangian, if the terms have these `duals`."""
        return self.penalty_gradient - self.problem.design.apply_adjoint(self.problem.y * duals)

    @cached_property
    def solve_hessian(self) -> HessianSolver:
        return self.problem.design.invert_hessian(self.curvature)

    def estimate_infeasibility(self, limit: float) -> float:
        """Return the part of the gap that is due to the residuals, or a bound within `limit`.

        The Hessian is at least the identity, so the last iteration seldom needs its factor.
        """
        dot, dual_part = self.problem.design.dot, float(self.dual_residual**2 @ self.slack_inverse)
        residual = self.compute_residual(self.duals)
        if (bound := (abs(dot(residual, residual)) + dual_part) / 2) <= limit:
            return bound
        return (abs(dot(residual, self.solve_hessian(residual, SOLVE_ACCURACY))) + dual_part) / 2

    def compute_step(self, shifts: Array) -> tuple[Array, State]:
        """Return the steps in w and the state that change primal * dual by `shifts` * dual.

        The primal step overwrites `shifts`.
        """
        problem, ratios, d_dual = self.problem, self.ratios, np.empty_like(shifts)
        slack_shift = (shifts[1] / ratios[1] - self.dual_residual) * self.slack_inverse
        rhs = (shifts[0] - slack_shift) * self.scaling
        step = self.solve_hessian(-self.compute_residual(self.duals + rhs), SOLVE_ACCURACY)
        np.subtract(rhs, problem.compute_margins(step) * self.scaling, d_dual[0])
        slack_shift += self.slack_inverse * d_dual[0]
        np.divide(shifts[1] - slack_shift, ratios[1], d_dual[1])
        shifts[0] -= ratios[0] * d_dual[0]
        shifts[1] = slack_shift
        return step, State(shifts, d_dual)


def _split_labels(problem: Problem, negative_weights: Array) -> Problem:
    """Return `problem` on counts with one point for each atom and label of positive weight."""
    weights = np.concatenate([problem.weights, negative_weights])
    nonzero = np.flatnonzero(weights)
    is_negative, atoms = np.divmod(nonzero, len(negative_weights))
    design, y = problem.design.take(atoms), 1.0 - 2 * is_negative
    return replace(problem, design=design, y=y, weights=weights[nonzero], negative_weights=None)


def is_applicable(problem: Problem) -> bool:
    return problem.loss.is_nonsmooth


def solve(problem: Problem) -> Solution:
    """Return the solution. On points, every weight must be positive."""
    if problem.negative_weights is None:
        scale = problem.unit_weight or float(problem.weights.max())
    else:
        scale = problem.compute_net_weight()
        problem = _split_labels(problem, problem.negative_weights)
    loss, tolerance, w = problem.loss, problem.tolerance, problem.design.create_zero()
    state, barrier = _initialize(problem, scale)
    for remaining in reversed(range(MAX_STEPS + 1)):
        system, complementarity = KktSystem(problem, w, state), state.complementarity
        objective = gap = np.inf
        if complementarity <= tolerance * problem.noise_gain or not remaining:
            objective = problem.compute_objective(w, loss.value(state.margins))
            gap_scale = problem.compute_gap_scale(w, objective)
            if complementarity <= tolerance * gap_scale or not remaining:
                infeasibility = system.estimate_infeasibility(
                    tolerance * gap_scale - complementarity
                )
                gap = (complementarity + infeasibility) / gap_scale
        if gap <= tolerance or not remaining:
            break
        _, predictor = system.compute_step(-state.primal)
        t, products = min(state.find_max_step(predictor), 1), predictor.primal * predictor.dual
        reduction = 1 - t + t * t * products.sum() / complementarity
        shifts = np.subtract(barrier * (complementarity * reduction**3), products, products)
        shifts /= state.dual
        shifts -= state.primal
        step, change = system.compute_step(shifts)
        t = min(BOUNDARY_FRACTION * state.find_max_step(change), 1)
        if loss.has_curvature and not isinstance(loss, Quadratic):
            t = min(t, MAX_SLACK_INCREASE / max(float(change.primal[1].max()), MAX_SLACK_INCREASE))
        w = w + t * step
        for values, changes in zip(state, change, strict=True):
            changes *= t
            values += changes
    return Solution(w, objective, gap, state.dual[0] / problem.weights)
