"""Fits of floor + amplitude m^-exponent to the end of a curve, as inputs of the prior."""

import numpy as np
from scipy.special import softmax

from .bootstrap import Array
from .floor_least_squares import estimate_amplitude, estimate_floor

LAW_EXPONENTS = np.geomspace(0.02, 2, 16)
"""From almost logarithmic to steeper than any measured curve. Each fit averages over them."""
MIN_RESIDUAL_VARIANCE, MIN_RATIO = 1e-8, 1e-4
"""Exact fits and forecasts of 0 have no logarithm. Both are relative to the last error."""
MAX_LOG_RATIO = 50
"""The log ratio of two sizes or two errors is clipped to this, to keep sums of squares finite."""


def fit_local_power_laws(
    distances: Array, log_ratios: Array, weights: Array, horizons: Array
) -> tuple[Array, Array]:
    """Return the forecasts of `log_ratios` at `horizons`, and features that describe the fits.

    Each argument has a row for each prefix of a curve. `distances` and `horizons` are in log m,
    back from its end and beyond it, and `log_ratios` are the log errors less the last one. The
    second axis of `weights` holds one weighting of the points for each fit, and is the last axis of
    the forecasts. The features are each fit's log residual spread and mean log exponent.
    """
    ratios = np.exp(np.clip(log_ratios, -MAX_LOG_RATIO, MAX_LOG_RATIO))[:, None, None]
    basis = np.exp(LAW_EXPONENTS[:, None] * np.clip(distances, 0, MAX_LOG_RATIO)[:, None, None])
    weights = weights[:, :, None] / weights.sum(2)[..., None, None]
    effective_counts = 1 / np.vecdot(weights, weights)
    weights = weights / ratios**2  # So that residuals are relative.
    floor = estimate_floor(basis, ratios, weights).floor
    amplitude = estimate_amplitude(basis, ratios, weights, floor)
    residuals = ratios - floor[..., None] - amplitude[..., None] * basis
    variances = np.vecdot(weights, residuals**2) + MIN_RESIDUAL_VARIANCE
    posterior = softmax(-effective_counts / 2 * np.log(variances), axis=2)
    decays = np.exp(-LAW_EXPONENTS * horizons[:, :, None, None])
    forecasts = np.log(np.maximum(floor[:, None] + amplitude[:, None] * decays, MIN_RATIO))
    features = np.log(np.vecdot(posterior, variances)) / 2, posterior @ np.log(LAW_EXPONENTS)
    return np.vecdot(forecasts, posterior[:, None]), np.hstack(features)
