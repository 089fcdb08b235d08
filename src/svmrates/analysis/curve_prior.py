"""The learned correction that turns the filters' forecast into a predictive distribution."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from .bootstrap import Array
from .trend_filter import Baseline

TAIL_DEGREES_OF_FREEDOM = 3
"""Real curves jump and peak, so the forecast's errors have heavy tails."""
T_QUANTILE, NORMAL_QUANTILE = float(stdtrit(TAIL_DEGREES_OF_FREEDOM, 0.95)), float(ndtri(0.95))
"""The upper ends of the 90% intervals of that t distribution and of a standard normal one."""
MAX_CORRECTION = 5
"""The network's largest correction, in units of the filters' scale. Without a limit it turns a few
training curves' late drops into a rule."""
LAYER_SIZES = 49, 20, 16, 11
"""The features, the two hidden layers and the outputs."""
MATRIX_SHAPES = [(input_count + 1, unit_count) for input_count, unit_count in pairwise(LAYER_SIZES)]


def compute_corrections(baseline: Baseline) -> Array:
    """Return the columns that the network combines to correct the median.

    They are the forecast change, the curve's maximum and minimum, the scale, the last point and the
    local fits. Those that can be large are limited to a few scales, so exact curves stay exact.
    """
    scale, (last, *_, maximum, minimum) = baseline.scale, baseline.history.T
    limited = scale * np.arcsinh(np.array([baseline.change, maximum, minimum]) / scale)
    return np.column_stack([*limited, scale, last, scale[:, None] * baseline.laws])


class ChangeDistribution(NamedTuple):
    """Student's t with a scale for each side, for the error's change at each horizon.

    The change is log(ratio) for a fall, and ratio - 1 for a rise: errors can fall as a power of m,
    but they do not grow so.
    """

    median: Array
    lower_scale: Array
    upper_scale: Array

    @classmethod
    def from_outputs(cls, baseline: Baseline, outputs: Array) -> Self:
        """Return the distribution that the network's `outputs` make of `baseline`."""
        median = baseline.change + np.vecdot(outputs[:, :-2], compute_corrections(baseline))
        return cls(median, *baseline.scale * np.exp(outputs[:, -2:].T))

    def limit_correction(self, baseline: Baseline) -> Self:
        """Return the distribution moved near `baseline`, with a 90% interval that contains it."""
        limit = MAX_CORRECTION * baseline.scale
        correction = np.clip(self.median - baseline.change, -limit, limit)
        scales = np.maximum(self[1:], np.outer([1, -1], correction / T_QUANTILE))
        return type(self)(baseline.change + correction, *scales)

    def add_noise(self, deviation: float) -> Self:
        """Return the distribution with independent normal noise of the standard `deviation`."""
        lower, upper = np.hypot(self[1:], deviation * NORMAL_QUANTILE / T_QUANTILE)
        return self._replace(lower_scale=lower, upper_scale=upper)

    def compute_quantiles(self, probabilities: Array) -> Array:
        """Return the change at each of `probabilities`, with a column for each horizon."""
        t = stdtrit(TAIL_DEGREES_OF_FREEDOM, probabilities)[:, None]
        return self.median + t * np.where(t < 0, self.lower_scale, self.upper_scale)

    def compute_cdf(self, change: Array) -> Array:
        scale = np.where(change < self.median, self.lower_scale, self.upper_scale)
        return stdtr(TAIL_DEGREES_OF_FREEDOM, (change - self.median) / scale)


def convert_ratio_to_change(ratio: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.where(ratio < 1, np.log(ratio), ratio - 1)


def convert_change_to_ratio(change: Array) -> Array:
    return np.exp(np.minimum(change, 0)) + np.maximum(change, 0)


class Prior(NamedTuple):
    """A network with rectified linear units. The last row of each layer's matrix is its bias."""

    matrices: list[Array]

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Return the prior whose matrices `text` lists row by row."""
        parts = np.split(np.array(text.split(), float), np.prod(MATRIX_SHAPES, 1).cumsum()[:-1])
        return cls([*map(np.reshape, parts, MATRIX_SHAPES, strict=True)])

    def compute_layers(self, features: Array) -> list[Array]:
        """Return `features`, the activations of each hidden layer, and the outputs."""
        layers = [features]
        for matrix in self.matrices:
            sums = layers[-1] @ matrix[:-1] + matrix[-1]
            layers.append(sums if matrix is self.matrices[-1] else np.maximum(sums, 0))
        return layers

    def predict_change(self, baseline: Baseline) -> ChangeDistribution:
        return ChangeDistribution.from_outputs(baseline, self.compute_layers(baseline.features)[-1])
