"""Sequential linear programming over a spline for f_rho and the masses of its atoms.

The risk is linear in f_rho, and so are the smoothness condition and |f_rho| <= 1. Only the masses
and the noise condition are linearised, within a move limit for each variable.
"""

import math

import numpy as np

from ...svm.design import Array
from ...theory.distribution_class import DistributionClass
from .objective import Layout, compute_mass_bounds, compute_mass_ratios, create_state
from .program import StepProgram

INITIAL_MOVE, MAX_MOVE = 0.5, 1.5
"""Limits on one step of a mass's logarithm. f_rho's relative step is limited in proportion."""
MOVE_GROWTH, MOVE_SHRINKAGE = 1.3, 0.5
"""A variable's limit grows while it keeps its direction, and shrinks when that reverses."""
MIN_MEDIAN_MOVE, RESTART_MOVE = 0.02, 0.15
"""Once most limits have shrunk to the first, the ascent has stalled, and they are raised again."""
MAX_LEVEL_MOVE, MAX_ELASTICITY = 0.6, 8
"""A step keeps the sign of a large f_rho. The masses follow its power q, counted up to this."""
LEVEL_MARGIN = 1 + 1e-6
"""For q = inf, a step keeps |f_rho| this far above c_q, which covers its tolerance."""
NOISE_ROW_COUNT, TIGHTNESS_POWER = 40, 4
"""A step imposes the noise condition at this many levels, and ranks them by their own mass times
this power of their mass ratio. The condition at a light atom follows from the one before it."""
MIN_FRACTION = 1e-4
"""The least fraction that an atom keeps, over the heaviest target's mass, so that it can regrow."""


class Ascent:
    """The iteration from the spline `coefficients`, in the class, and the masses `fractions`."""

    def __init__(
        self,
        layout: Layout,
        program: StepProgram,
        constraints: DistributionClass,
        coefficients: Array,
        fractions: Array,
        ripple: float,
    ) -> None:
        self.layout, self.program, self.constraints = layout, program, constraints
        self.coefficients, self.ripple = coefficients, ripple
        f_rho = program.space.values @ coefficients
        self.state = create_state(layout, constraints, f_rho, fractions)
        self.moves = np.full((2, len(fractions)), INITIAL_MOVE)
        self.directions = np.zeros_like(self.moves)
        self.linearization: tuple[Array, Array] | None = None
        """That of `state`, which a rejected step leaves as it is."""

    def _linearize(self) -> tuple[Array, Array]:
        """Return the gradients of the risk and of the binding mass ratios, and the slack of those.

        The variables are the logarithms of the fractions, and then the values of f_rho.
        """
        state, constraints = self.state, self.constraints
        targets, f_rho = self.layout.targets, state.f_rho
        mass_bounds, size = compute_mass_bounds(constraints, f_rho), len(f_rho)
        is_limited = (np.abs(f_rho) < constraints.noise_constant) & (f_rho != 0)
        q = constraints.q if constraints.q < math.inf else 0
        elasticities = np.divide(q, f_rho, out=np.zeros(size), where=is_limited)
        risks, influences, residuals = state.response
        by_mass = influences * residuals
        risk_gradients = np.hstack([by_mass, influences + by_mass * elasticities])
        target_gradients = risk_gradients * (np.sign(risks) / f_rho[targets])[:, None]
        own_gradients = -state.masses[targets] / f_rho[targets]
        target_gradients[range(len(targets)), size + targets] = own_gradients
        mass_ratios = compute_mass_ratios(constraints, f_rho, state.masses)
        order = np.argsort(np.abs(f_rho), kind="stable")
        scores = mass_ratios**TIGHTNESS_POWER * state.masses / mass_bounds
        scores[[targets[mass_ratios[targets].argmax()], mass_ratios.argmax()]] = np.inf
        ranks = np.sort(np.argsort(-scores[order])[:NOISE_ROW_COUNT])
        levels = order[ranks]
        # A level's mass ratio sums the masses up to its rank, over its bound.
        weights = (np.argsort(order) <= ranks[:, None]) / mass_bounds[levels, None]
        by_log_mass = weights * state.masses
        by_log_mass[:, targets] = 0
        ratio_gradients = np.hstack([by_log_mass, by_log_mass * elasticities])
        ratio_gradients += weights[:, targets] @ target_gradients
        ratio_gradients[range(len(levels)), size + levels] -= (mass_ratios * elasticities)[levels]
        slack = 1 - mass_ratios[levels] if state.risk > 0 else np.full(len(levels), np.inf)
        return np.vstack([risk_gradients.sum(0), ratio_gradients]), slack

    def _limit_values(self) -> Array:
        """Return the lowest and the highest step of f_rho at each atom."""
        state, constraints, targets = self.state, self.constraints, self.layout.targets
        f_rho, c_q = state.f_rho, min(LEVEL_MARGIN * constraints.noise_constant, 1)
        scales = np.maximum(np.abs(f_rho) + np.abs(np.gradient(f_rho)), self.ripple)
        # While the risk is negative, a lower level would only take it to 0.
        scales[targets] = np.abs(f_rho[targets]) * (state.risk > 0)
        elasticity = min(max(constraints.q, 1), MAX_ELASTICITY)
        steps = np.outer([-1, 1], scales * np.minimum(self.moves[1] / elasticity, MAX_LEVEL_MOVE))
        if constraints.q == math.inf:  # An atom with mass keeps its level.
            is_held = compute_mass_bounds(constraints, f_rho) == 1
            steps[0] = np.where(is_held & (f_rho > 0), np.maximum(steps[0], c_q - f_rho), steps[0])
            steps[1] = np.where(is_held & (f_rho < 0), np.minimum(steps[1], -c_q - f_rho), steps[1])
        return steps

    def _take_step(self) -> bool:
        """Take one step if it raises the risk, and return whether it did."""
        state, targets = self.state, self.layout.targets
        limits, steps = self.moves[0] * (state.risk > 0), self._limit_values()
        self.linearization = gradients, slack = self.linearization or self._linearize()
        if not (solution := self.program.solve(self.coefficients, gradients, slack, limits, steps)):
            return False
        log_steps, coefficients = solution
        floor = MIN_FRACTION * state.masses[targets].max()
        fractions = np.maximum(state.fractions * np.exp(log_steps), floor)
        fractions[targets] = 0
        f_rho = self.program.space.values @ coefficients
        if (
            not (new := create_state(self.layout, self.constraints, f_rho, fractions)).risk
            > state.risk
        ):
            return False
        directions = np.sign([log_steps, f_rho - state.f_rho])
        factors = np.where(directions * self.directions < 0, MOVE_SHRINKAGE, MOVE_GROWTH)
        self.moves, self.directions = np.minimum(self.moves * factors, MAX_MOVE), directions
        self.coefficients, self.state, self.linearization = coefficients, new, None
        return True

    def advance(self, work: float) -> None:
        """Try steps until their programs have done this much `work`."""
        end = self.program.work + work
        while self.program.work < end:
            if np.median(self.moves[0]) < MIN_MEDIAN_MOVE:
                self.moves = np.maximum(self.moves, RESTART_MOVE)
            if not self._take_step():
                self.moves *= MOVE_SHRINKAGE
