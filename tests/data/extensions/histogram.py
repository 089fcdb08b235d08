"""An example of a new learner."""

from dataclasses import dataclass

import numpy as np

from ..svm.cost_model import Cost
from .base import Fit, Learner


def find_bins(x, bin_count):
    return (x[:, 0] * bin_count).astype(int).clip(0, bin_count - 1)


@dataclass(frozen=True)
class HistogramModel:
    means: np.ndarray
    gap = None

    def create_function(self):
        return lambda x: self.means[find_bins(x, len(self.means))]


@dataclass(frozen=True)
class Histogram(Learner):
    """The mean label in each of `bin_count` equal intervals of x_1."""

    bin_count: int

    name = kind = "histogram"
    schedule_keys = dict.fromkeys(["bins"])
    uses_loss = is_smooth = False
    title, report_text = "Histogram rule", "averages the labels in each bin."

    @classmethod
    def create(cls, options, schedule):
        return cls(int(schedule.evaluate("bins", 1)))

    @property
    def width(self):
        return 1 / self.bin_count

    def fit(self, sample, loss, embedding, rng):
        x, y = sample.arrays
        bins = find_bins(x, self.bin_count)
        sums, counts = (np.bincount(bins, weights, self.bin_count) for weights in (y, None))
        return Fit(HistogramModel(sums / counts.clip(1)), self)

    def estimate_points_cost(self, m, d, loss):
        return Cost(1e-7 * m, 32 * m, 8 * self.bin_count, 1e-8)
