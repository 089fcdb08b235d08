"""A bank of Kalman filters for log error against log m, and the features that summarise it.

The state is a level and a slope. The slope is a random walk that is damped towards 0: no damping
is a power law, and a positive one a floor. No result depends on the unit of m or of the error.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from .bootstrap import Array
from .local_fits import fit_local_power_laws

DAMPINGS = np.array([1e-3, 0.08, 0.17, 0.3, 0.5, 0.8, 1.3])
"""Rates of decay of the slope, per unit of log m. The first stands for 0, which would divide."""
SLOPE_NOISES, LEVEL_NOISES = np.geomspace(1e-3, 1, 8), np.geomspace(2e-4, 0.4, 9)
"""Standard deviations that span noise-free formulas to single fits on tiny test sets."""
WALK_RATIOS = np.array([0, 4.0])
"""The variance of a random walk of the level, per unit of log m, over that of the white noise."""
DAMPING, SLOPE_NOISE, LEVEL_NOISE, WALK_RATIO = (
    axis.ravel()
    for axis in np.meshgrid(DAMPINGS, SLOPE_NOISES, LEVEL_NOISES, WALK_RATIOS, indexing="ij")
)
INITIAL_SLOPE, INITIAL_SLOPE_VARIANCE = -0.1, 0.25
INNOVATION_DEGREES_OF_FREEDOM = 6
"""Innovations are scored as Student's t, so that one outlier does not decide the weights."""
MEMORIES = np.array([2.0, 0.7, 8.0])
"""Distances in log m over which a point's likelihood decays by e. The first is the baseline."""
LAW_MEMORIES, MIN_LAW_WEIGHT = np.array([0.3, 0.6, 1.2, 4]), 1e-9
"""Distances in log m over which a point's weight in a local fit decays by e, and the least weight,
which keeps a fit through distant sizes defined."""
LAGS = np.array([0, 0.35, 0.7, 1.4, 2.8])
"""Distances in log m before the last point, at which the curve itself is a feature."""
MAX_FEATURE_HORIZON = 5.0
"""The prior has seen few longer extrapolations in log m, so the feature stops there."""
SPAN_RANGE = 0.3, 10
"""The measured ranges of log m on which the prior was trained. That feature is clipped to them."""
TYPICAL_CHANGE, TYPICAL_STEP, MIN_DISTANCE = 0.1, 0.03, 0.2
"""Features are linear below these and logarithmic above: in a change of log error, in one between
neighbouring sizes, and in the distance in log m back to the curve's extremes."""
TYPICAL_RISE, MAX_TIE = 1e-3, 1e-9
"""The same for the largest rise, which marks a running minimum. A step below the second is 0."""


class Transition(NamedTuple):
    """One step of every filter. The last three entries are the process noise's covariance."""

    decay: Array
    gain: Array
    level_variance: Array
    covariance: Array
    slope_variance: Array


def _compute_transitions(steps: Array) -> Transition:
    """Return the transitions over `steps` in log m, with a further axis for the filters."""
    steps = steps[..., None]
    gain = -np.expm1(-DAMPINGS * steps) / DAMPINGS
    squared_gain = -np.expm1(-2 * DAMPINGS * steps) / (2 * DAMPINGS)
    integral = np.maximum(steps - 2 * gain + squared_gain, 0) / DAMPINGS**2
    terms = np.array([1 - DAMPINGS * gain, gain, integral, gain**2 / 2, squared_gain])
    terms = terms.repeat(len(DAMPING) // len(DAMPINGS), -1)
    terms[2:] *= SLOPE_NOISE**2
    terms[2] += WALK_RATIO * LEVEL_NOISE**2 * steps
    return Transition(*terms)


def _compute_discounts(distances: Array, memories: Array) -> Array:
    """Return weights indexed by row of `distances`, memory and point. A negative one has none."""
    return np.exp(-np.abs(distances[:, None]) / memories[:, None]) * (distances[:, None] >= 0)


def _describe_points(distances: Array, y: Array) -> Array:
    """Return the features of the log errors `y` that need no filter, by row of `distances`."""
    is_known, steps = distances >= 0, np.diff(y)
    known, known_steps = np.where(is_known, y, np.nan), np.where(is_known[:, 1:], steps, np.nan)
    extremes = np.c_[np.nanargmin(known, 1), np.nanargmax(known, 1)]
    recency = _compute_discounts(distances[:, 1:], MEMORIES[:1])[:, 0]
    min_step, max_step = np.nanmin(known_steps, 1), np.nanmax(known_steps, 1)
    return np.c_[
        np.log(np.c_[is_known.sum(1), np.clip(distances[:, 0], *SPAN_RANGE)]),
        np.arcsinh(np.c_[min_step, max_step] / TYPICAL_STEP),
        np.log(TYPICAL_RISE + np.maximum(max_step, 0)),
        np.log(MIN_DISTANCE + np.take_along_axis(distances, extremes, 1)),
        recency @ steps / (recency @ np.abs(steps) + LEVEL_NOISES[0]),  # -1 if it only falls.
        recency @ np.c_[steps > MAX_TIE, np.abs(steps) <= MAX_TIE] / recency.sum(1, keepdims=True),
    ]


class Baseline(NamedTuple):
    """The bank's forecast, with a row for each horizon."""

    level: Array  # The log error at that size, or at the last one if that is smaller.
    change: Array  # From there to the horizon.
    scale: Array  # The standard deviation of a new measurement's log.
    history: Array  # The log error at each of `LAGS`, its maximum and minimum, less the level.
    laws: Array  # The forecast of each local fit less the bank's, in scales, compressed by arcsinh.
    features: Array


class TrendFilter:
    """The states of every filter, given `log_errors` at increasing `log_sizes`."""

    def __init__(self, log_sizes: Array, log_errors: Array) -> None:
        self.log_sizes, self.log_errors = log_sizes, log_errors
        noise = LEVEL_NOISE**2
        level, slope = np.full_like(noise, log_errors[0]), np.full_like(noise, INITIAL_SLOPE)
        level_variance, covariance = noise, np.zeros_like(noise)
        slope_variance = np.full_like(noise, INITIAL_SLOPE_VARIANCE)
        states = [(level, slope, level_variance, covariance, slope_variance)]
        innovations, variances = [], []
        transitions = map(Transition, *_compute_transitions(np.diff(log_sizes)), strict=True)
        for observation, step in zip(log_errors[1:], transitions, strict=True):
            cross = covariance + step.gain * slope_variance
            level_variance = level_variance + step.gain * (covariance + cross) + step.level_variance
            covariance = step.decay * cross + step.covariance
            level = level + step.gain * slope
            innovation, variance = observation - level, level_variance + noise
            level = level + level_variance / variance * innovation
            slope = step.decay * slope + covariance / variance * innovation
            slope_variance = step.decay**2 * slope_variance + step.slope_variance
            slope_variance -= covariance**2 / variance
            level_variance, covariance = (
                v * noise / variance for v in (level_variance, covariance)
            )
            states.append((level, slope, level_variance, covariance, slope_variance))
            innovations.append(innovation)
            variances.append(variance)
        self.states = np.array(states)
        degrees = INNOVATION_DEGREES_OF_FREEDOM
        penalties = (degrees + 1) * np.log1p(np.square(innovations) / variances / degrees)
        self.log_likelihoods = -(penalties + np.log(variances)) / 2

    def predict_baseline(self, log_sizes: Array, ends: ArrayLike = (-1,)) -> Baseline:
        """Return the forecasts at `log_sizes`. Between measured sizes they are the filtered level.

        Row i of `log_sizes` is forecast from the points up to the index `ends[i]`, so that training
        needs one pass for all prefixes of a curve.
        """
        x, y, ends = self.log_sizes, self.log_errors, np.asarray(ends)
        distances, horizons = x[ends, None] - x, np.maximum(log_sizes - x[ends, None], 0)
        weights = softmax(
            _compute_discounts(distances[:, 1:], MEMORIES) @ self.log_likelihoods, axis=2
        )
        level, slope, level_variance, covariance, slope_variance = np.unstack(
            self.states[ends, :, None], axis=1
        )
        levels = weights[:, 0] @ self.states[:, 0].T
        origin, step = levels[distances == 0][:, None], _compute_transitions(horizons)
        changes = level - origin[:, None] + step.gain * slope
        variances = level_variance + step.gain * (2 * covariance + step.gain * slope_variance)
        variances += step.level_variance + LEVEL_NOISE**2
        means = changes @ weights.mT
        spreads = np.maximum(changes**2 @ weights.mT - means**2, 0)
        # A geometric mean keeps improbable but very noisy filters from setting the scale.
        scales = np.sqrt(np.exp(np.log(variances) @ weights.mT) + spreads)
        extremes = np.c_[np.maximum.accumulate(y), np.minimum.accumulate(y)][ends]
        history = np.c_[np.interp(x[ends, None] - LAGS, x, y), extremes] - origin
        spacings = np.diff(x, prepend=2 * x[0] - x[1])  # Dense sizes get no extra weight.
        law_weights = _compute_discounts(distances, LAW_MEMORIES) * spacings
        law_weights += MIN_LAW_WEIGHT * (distances[:, None] >= 0)
        laws, law_features = fit_local_power_laws(
            distances, y - y[ends, None], law_weights, horizons
        )
        shared = np.c_[
            weights[:, 0] @ np.c_[DAMPING, np.log(SLOPE_NOISE), np.log(LEVEL_NOISE), WALK_RATIO],
            weights[:, -1] @ DAMPING,
            np.arcsinh(np.c_[history[:, 1:], y[0] - origin] / TYPICAL_CHANGE),
            np.arcsinh(np.vecdot(slope, weights[:, :1]) / TYPICAL_CHANGE),
            _describe_points(distances, y),
            law_features,
        ]
        history, shared = (values.repeat(horizons.shape[1], 0) for values in (history, shared))
        means, scales = np.concatenate(means), np.concatenate(scales)
        change, scale = means[:, :1], scales[:, :1]
        laws = np.arcsinh((np.concatenate(laws) + history[:, :1] - change) / scale)
        features = np.c_[
            np.log1p(np.minimum(horizons.ravel(), MAX_FEATURE_HORIZON)),
            np.log(np.c_[scale, scales[:, 1:] / scale]),
            np.arcsinh(np.c_[change, means[:, 1:] - change, history] / scale),
            laws,
            shared,
        ]
        rows = zip(np.minimum(log_sizes, x[ends, None]), levels, strict=True)
        origins = np.concatenate([np.interp(sizes, x, row) for sizes, row in rows])
        return Baseline(origins, change[:, 0], scale[:, 0], history, laws, features)
