"""The weighted least-squares fit of floor + amplitude * basis, with a floor of at least 0.

The points lie on the last axis of each argument, and the other axes broadcast.
"""

from typing import NamedTuple

import numpy as np

from .bootstrap import Array


class FloorEstimate(NamedTuple):
    """The floor, and the relative variances that the unconstrained fit has."""

    floor: Array
    floor_variance: Array
    amplitude_variance: Array


def estimate_floor(basis: Array, values: Array, weights: Array, ridge: float = 0) -> FloorEstimate:
    """Return the intercept of the regression of `values` on `basis`, or 0 if that is negative.

    `ridge` keeps the variances finite for a constant `basis`.
    """
    total = weights.sum(-1)
    centre, mean = (np.vecdot(weights, column) / total for column in (basis, values))
    centred = basis - centre[..., None]
    variance = 1 / (np.vecdot(weights * centred, centred) + ridge)
    floor = np.maximum(mean - centre * variance * np.vecdot(weights * centred, values), 0)
    return FloorEstimate(floor, 1 / total + centre**2 * variance, variance)


def estimate_amplitude(basis: Array, values: Array, weights: Array, floor: Array) -> Array:
    """Return the factor on `basis` that best fits `values` less `floor`."""
    weighted = weights * basis
    return np.vecdot(weighted, values - floor[..., None]) / np.vecdot(weighted, basis)
