"""Equation (5) as the solvers see it, with the stopping rule and line search that they share."""

import math
import sys
from dataclasses import dataclass

from .design import Array, Design, Function, HessianSolver
from .kernel_matrix import DEFAULT_CACHE_BYTES, KernelMatrix
from .losses import Loss

MAX_LINE_SEARCH_STEPS = 60  # Enough to bisect down to rounding.
MAX_RELATIVE_SLOPE = 0.1  # A line search ends at this fraction of its initial slope.
STEEP_SLOPE, MIN_STEEP_FRACTION = 30, 0.1  # At so steep a slope the secant stalls; bound its step.
OBJECTIVE_ROUNDING = 1e-13  # A smaller relative difference of two objectives is noise.
MIN_RELATIVE_NORM = 1e-9  # f counts as 0 if its norm is this fraction of `objective_at_zero`.


class NotApplicableError(ArithmeticError):
    """A solver found, while iterating, that a later solver in the registry must take over."""


def compute_gap_scale(objective: float, objective_at_zero: float, squared_norm: float) -> float:
    """Return the denominator of the relative gap: `objective`, or the gain over f = 0 if less.

    With small weights or a weak signal, f = 0 nearly attains the minimum, so a gap relative to the
    objective says nothing about the sign of f. At the minimum the gain is at least half of f's
    `squared_norm`, which replaces it where the difference cancels.
    """
    gain = (1 - OBJECTIVE_ROUNDING) * objective_at_zero - objective
    min_norm = MIN_RELATIVE_NORM * objective_at_zero
    return min(objective, max(gain, squared_norm / 2, min_norm * min_norm)) or sys.float_info.min


@dataclass(frozen=True)
class Solution:
    """The coefficients `w`, the objective there, and the relative duality gap."""

    w: Array
    objective: float
    gap: float
    multipliers: Array | None = None  # For a loss with a kink, each point's subgradient of it.
    kink_width: float = 0.0  # The final smoothing of the augmented Lagrangian method.


@dataclass
class Problem:
    """Minimise |w|^2 / 2 + sum_i weights_i loss(y_i, f_i) - <linear, w> + constant, for f = Phi w.

    That is equation (5) divided by 2 lambda, to a relative duality gap of `tolerance`. The last
    two terms stand for eliminated points. `Loss.bind_labels` says which labels are allowed.
    """

    design: Design
    y: Array
    weights: Array
    loss: Loss
    tolerance: float
    linear: Array | float = 0.0
    constant: float = 0.0
    objective_at_zero: float = math.nan  # Computed from the points, unless it is given.
    unit_weight: float | None = None  # The weight of one sample point, if `weights` are sums.
    negative_weights: Array | None = None  # For counts: the weights of label -1 at each point.
    noise_gain: float = math.inf  # For counts: about what f gains by fitting the label noise.
    start: Solution | None = None  # A warm start, which is verified first if its gap is small.
    min_kink_points: float = 0.0  # A warm start's own solver may stop with fewer at the kink.
    kernel_matrix: KernelMatrix | None = None  # Of the points, if `design` is its columns.
    cache_bytes: float = DEFAULT_CACHE_BYTES

    def __post_init__(self) -> None:
        self.signs, self.term = self.loss.bind_labels(self.y)
        if math.isnan(self.objective_at_zero):
            total = (self.weights * self.y).dot(self.y)  # The total weight, if labels are signs.
            self.objective_at_zero = self.loss.value_at_zero * float(total)

    @property
    def has_counts(self) -> bool:
        return self.negative_weights is not None

    def get_initial_coefficients(self) -> Array:
        """Return the coefficients of the warm start, or else of f = 0."""
        return self.start.w if self.start else self.design.create_zero()

    def compute_net_weight(self, index: Array | slice = slice(None)) -> float:
        """Return the root mean square weight difference between the labels at the atoms `index`."""
        assert self.negative_weights is not None and self.unit_weight
        net = self.weights[index] - self.negative_weights[index]
        return max(math.sqrt(net @ net / max(len(net), 1)), self.unit_weight)

    def compute_margins(self, w: Array) -> Array:
        """Return the arguments of `term` at the coefficients `w`."""
        return self.signs * self.design.evaluate(w)

    def compute_objective(self, w: Array, losses: Array) -> float:
        """Return the objective at `w`, given each point's unweighted loss there."""
        penalty = self.design.dot(w / 2 - self.linear, w) + self.constant
        return float(self.weights @ losses) + penalty

    def compute_gap_scale(self, w: Array, objective: float) -> float:
        """Return the denominator of the relative gap at the coefficients `w`."""
        scale = compute_gap_scale(objective, self.objective_at_zero, self.design.dot(w, w))
        return min(scale, self.noise_gain) or sys.float_info.min

    def linearize(self, w: Array, duals: Array, curvature: Array) -> tuple[Array, HessianSolver]:
        """Return the gradient at `w` and the Hessian's solver, given the losses' derivatives."""
        v = self.weights * self.signs * duals
        adjoint, solve_hessian = self.design.linearize(v, self.weights * curvature)
        return w - self.linear - adjoint, solve_hessian

    def search_line(
        self, compute_duals: Function, w: Array, margins: Array, step: Array
    ) -> tuple[Array, Array, float, float]:
        """Minimise approximately over `w` + t `step`, for t in [0, 1].

        `compute_duals` maps margins to the negative derivatives of their losses.
        Return the new coefficients, their margins, t, and the initial rate of descent.
        """
        change = self.compute_margins(step)
        weighted_change, squared_norm = self.weights * change, self.design.dot(step, step)
        penalty_slope = self.design.dot(step, w - self.linear)
        initial_slope = penalty_slope - float(weighted_change @ compute_duals(margins))
        if not initial_slope < 0:
            return w, margins, 0.0, 0.0
        low, high, t = 0.0, 1.0, 1.0
        low_slope, high_slope = initial_slope, 0.0
        for _ in range(MAX_LINE_SEARCH_STEPS):
            loss_slope = -float(weighted_change @ compute_duals(margins + t * change))
            slope = penalty_slope + t * squared_norm + loss_slope
            if abs(slope) <= -MAX_RELATIVE_SLOPE * initial_slope or (slope < 0 and t == 1):
                break
            # Regula falsi, halving the retained end's slope so that high curvature cannot stall it.
            if slope > 0:
                high, high_slope, low_slope = t, slope, low_slope / (2 if t < 1 else 1)
            else:
                low, low_slope, high_slope = t, slope, high_slope / 2
            t = low + (high - low) * low_slope / (low_slope - high_slope)
            if slope > -STEEP_SLOPE * initial_slope:
                t = max(t, low + (high - low) * MIN_STEEP_FRACTION)
        return w + t * step, margins + t * change, t, -initial_slope
