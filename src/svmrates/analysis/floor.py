"""The model floor + constant m^-exponent, with profile-likelihood intervals.

For each exponent the model is linear, so the search has one dimension. The weights are the inverse
variances of the mean errors, which are refitted with the model.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import fdtrc, ndtr, ndtri, softmax

from .bootstrap import Array
from .floor_least_squares import estimate_amplitude, estimate_floor
from .noise import MIN_VARIANCE, TREND_LOG_PRIOR, ResidualVarianceCurve, compute_trend_variances
from .regression import LogCurve

EXPONENTS = np.geomspace(1e-3, 12, 120)
"""The search's grid. An interval that reaches one of its ends is open on that side."""
REWEIGHTING_COUNT, REGION_POINT_COUNT = 4, 60
MAX_SLACK = 1e100
"""It stands for the infinite slack of a fit with no residual degree of freedom."""
MISFIT_P_VALUE, MIN_MISFIT = 1e-3, 4
"""The model is rejected if its residuals' variance is significantly this many times the fits'."""

type Bounds = tuple[float, float, float]
"""An estimate, then the ends of its 95% interval."""


class FloorFit(NamedTuple):
    exponent: Bounds
    floor: Bounds
    constant: Bounds
    evidence: float  # The distance of the floor from 0, in half-widths; NaN if it is untestable.
    is_misfit: bool
    residuals: Array  # Of the log means.
    max_exponent: float  # The upper bound, with the variance of the floorless fit.


UNKNOWN = math.nan, 0, math.inf
UNDETERMINED_FIT = FloorFit(UNKNOWN, UNKNOWN, UNKNOWN, math.nan, True, np.zeros(1), math.inf)


class LinearFits(NamedTuple):
    """The best floor and amplitude for each of some exponents, with their relative variances."""

    floor: Array
    amplitude: Array
    fitted: Array
    deviance: Array
    floor_variance: Array
    amplitude_variance: Array


class Profile:
    """The weighted least-squares fits of `means`, as functions of the exponent."""

    def __init__(
        self, x: Array, factors: Array, means: Array, weights: Array, floor: float | None
    ) -> None:
        self.x, self.factors, self.means, self.weights = x, factors, means, weights
        self.floor = floor
        self.deviances = self.solve(EXPONENTS).deviance
        index = np.clip(self.deviances.argmin() + np.array([-1, 1]), 0, len(EXPONENTS) - 1)
        options = {"xatol": 1e-10}
        best = minimize_scalar(self.compute_deviance, bounds=EXPONENTS[index], options=options)
        self.exponent, self.deviance = float(best.x), float(best.fun)
        self.best = LinearFits(*(column[0] for column in self.solve(np.array([self.exponent]))))

    def solve(self, exponents: Array) -> LinearFits:
        basis, weights = np.exp(-np.outer(exponents, self.x)) * self.factors, self.weights
        if self.floor is None:
            floor, *variances = estimate_floor(basis, self.means, weights, MIN_VARIANCE)
            # A higher floor would need a negative amplitude.
            floor = np.minimum(floor, self.means @ weights / weights.sum())
        else:
            floor = np.full(len(exponents), float(self.floor))
            variances = [0 * floor, 1 / (basis**2 @ weights)]
        amplitude = np.maximum(estimate_amplitude(basis, self.means, weights, floor), 0)
        fitted = floor[:, None] + amplitude[:, None] * basis
        return LinearFits(
            floor, amplitude, fitted, (self.means - fitted) ** 2 @ weights, *variances
        )

    def compute_deviance(self, exponent: float) -> float:
        return float(self.solve(np.array([exponent])).deviance[0])

    def find_exponent_range(self, slack: float) -> tuple[float, float]:
        """Return the extreme exponents whose deviance is within `slack` of the least."""
        limit = self.deviance + slack
        inside = np.r_[EXPONENTS[self.deviances <= limit], self.exponent]
        below, above = EXPONENTS[inside.min() > EXPONENTS], EXPONENTS[inside.max() < EXPONENTS]

        def find_root(first: float, second: float) -> float:
            return brentq(lambda exponent: self.compute_deviance(exponent) - limit, first, second)

        return (
            find_root(below[-1], inside.min()) if len(below) else EXPONENTS[0],
            find_root(inside.max(), above[0]) if len(above) else EXPONENTS[-1],
        )

    def _trace_region(self, slack: float) -> tuple[Array, LinearFits, Array]:
        """Return exponents across the confidence region, their fits, and the slack each leaves."""
        exponents = np.geomspace(*self.find_exponent_range(slack), REGION_POINT_COUNT)
        fits = self.solve(exponents := np.r_[exponents, self.exponent])
        return exponents, fits, np.maximum(self.deviance + slack - fits.deviance, 0)

    def compute_exponent_bounds(self, slack: float) -> Bounds:
        low, high = map(float, self.find_exponent_range(slack))
        is_low_open, is_high_open = low == EXPONENTS[0], high == EXPONENTS[-1]
        return self.exponent, 0.0 if is_low_open else low, math.inf if is_high_open else high

    def compute_floor_bounds(self, slack: float, unit: float) -> Bounds:
        _, fits, slacks = self._trace_region(slack)
        margins = np.sqrt(slacks * fits.floor_variance)
        low, high = max(float((fits.floor - margins).min()), 0), float((fits.floor + margins).max())
        return unit * self.best.floor.item(), unit * low, unit * min(high, float(self.means.max()))

    def compute_constant_bounds(self, slack: float, unit: float, first_size: float) -> Bounds:
        """Return the bounds of the factor on m^-exponent. The amplitude is that at `first_size`."""
        exponents, fits, slacks = self._trace_region(slack)
        margins = np.outer([0, -1, 1], np.sqrt(slacks * fits.amplitude_variance))
        with np.errstate(over="ignore", invalid="ignore"):
            best, low, high = unit * (fits.amplitude + margins) * first_size**exponents
        is_open = exponents.max() >= EXPONENTS[-1]
        return best[-1], max(np.nanmin(low), 0), math.inf if is_open else np.nanmax(high)


def _estimate_working_variances(curve: LogCurve, counts: Array) -> Array:
    """Return relative variances that are a power of m, as each size's own is too noisy a weight."""
    variances = compute_trend_variances(curve.sizes, counts)
    if isinstance(curve, ResidualVarianceCurve):
        probabilities = curve.posterior[0] if curve.residual_count > 0 else softmax(TREND_LOG_PRIOR)
    else:
        degrees, measured = curve.degrees_of_freedom, curve.log_means[:, 1:].var(1) + MIN_VARIANCE
        deviances = degrees.sum() * np.log(measured / variances @ degrees)
        probabilities = softmax(TREND_LOG_PRIOR - (deviances + np.log(variances) @ degrees) / 2)
    return np.exp(probabilities @ np.log(variances))


def _is_misfit(curve: LogCurve, residuals: Array, variances: Array, parameter_count: int) -> bool:
    """Return whether an F test finds `residuals` too large for the variance of the replicates."""
    if (
        isinstance(curve, ResidualVarianceCurve)
        or (degrees := len(residuals) - parameter_count) < 1
    ):
        return False
    measured = curve.log_means[:, 1:].var(1) / variances
    noise = np.average(measured, weights=curve.degrees_of_freedom) + MIN_VARIANCE
    ratio = np.sum(residuals**2 / variances) / degrees / noise
    p_value = fdtrc(degrees, curve.degrees_of_freedom.sum(), ratio)
    return bool(ratio > MIN_MISFIT and p_value < MISFIT_P_VALUE)


def compute_boundary_factor(evidence: float) -> float:
    """Return the distance from a nonnegative estimate to its lower bound, in 95% half-widths.

    The estimate is `evidence` half-widths above 0. A parameter near 0 cannot be underestimated by
    much, so its likelihood ratio has a lower critical value (Feldman and Cousins 1998, IV B).
    """
    half_width = ndtri(0.975)

    def compute_excess_coverage(distance: float) -> float:
        bound = np.clip(evidence * half_width - distance, MIN_VARIANCE, distance)
        return ndtr(distance) - ndtr(-(bound**2 + distance**2) / (2 * bound)) - 0.95

    return brentq(compute_excess_coverage, half_width / 2, 2 * half_width) / half_width


def fit_floor(
    curve: LogCurve, counts: Array, log_power: float, floor: float | None = None
) -> FloorFit | None:
    """Fit `curve`, of `counts` fits at each size. Return None if no falling curve fits it.

    The floor is estimated if `floor` is None. The power law has the factor (log m)^`log_power`.
    """
    unit, x = math.exp(curve.log_means[:, 0].mean()), np.log(curve.sizes / curve.sizes[0])
    means, factors = np.exp(curve.log_means[:, 0]) / unit, np.log(curve.sizes) ** log_power
    fitted: Array = means
    variances: Array = 1 / counts
    for _ in range(REWEIGHTING_COUNT):
        weights = 1 / (variances * fitted**2)
        profile = Profile(x, factors, means, weights, floor and floor / unit)
        best = profile.best
        if not best.amplitude > math.sqrt(MIN_VARIANCE):
            return None
        excess = best.amplitude * np.exp(-profile.exponent * x) * factors
        jacobian = np.c_[x * excess, excess, np.ones_like(x)][:, : 2 + (floor is None)]
        jacobian /= best.fitted[:, None]
        jacobian /= np.linalg.norm(jacobian, axis=0) + MIN_VARIANCE
        residuals, fitted = np.log(means / best.fitted), best.fitted
        is_misfit = _is_misfit(curve, residuals, variances, jacobian.shape[1])
        noise = ResidualVarianceCurve.from_means(curve.sizes, means, counts) if is_misfit else curve
        noise = noise.with_regression(jacobian, residuals)
        variances = _estimate_working_variances(noise, counts)
    # Each parameter is locally a weighted sum of the log means. That sum's interval, in units of
    # the working variance, calibrates how far the deviance may rise.
    roots = np.sqrt(weights) * fitted
    rows = np.linalg.pinv(jacobian * roots[:, None])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + MIN_VARIANCE
    slacks = [min(noise.estimate_sum(row * roots).half_width ** 2, MAX_SLACK) for row in rows]
    max_slack = min(curve.estimate_sum(rows[0] * roots).half_width ** 2, MAX_SLACK)
    gain = max(Profile(x, factors, means, weights, 0.0).deviance - profile.deviance, 0)
    evidence = math.sqrt(gain / (slacks[-1] + MIN_VARIANCE))
    floor_slacks = slacks[-1] * compute_boundary_factor(evidence) ** 2, slacks[-1]
    lower, upper = (profile.compute_floor_bounds(slack, unit) for slack in floor_slacks)
    return FloorFit(
        profile.compute_exponent_bounds(slacks[0]),
        (*lower[:2], upper[2]),
        profile.compute_constant_bounds(slacks[1], unit, curve.sizes[0]),
        evidence if len(x) > len(rows) else math.nan,
        is_misfit,
        residuals,
        profile.compute_exponent_bounds(max_slack)[2],
    )
