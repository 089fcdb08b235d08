import numpy as np

from svmrates.distributions import Distribution
from svmrates.svm.losses import Loss


class Tilt(Distribution):
    """f_rho = slope (2 x_1 - 1), with points that crowd towards x_1 = 0."""

    slope: float = 0.8

    def f_rho(self, x):
        return self.slope * (2 * x[:, 0] - 1)

    def quantile(self, u):
        return u**2


class Exponential(Loss):
    """phi(u) = exp(-u)."""

    def value(self, margin):
        return np.exp(-margin)

    pull = curvature = value

    def regression(self, eta):
        return np.log(eta / (1 - eta)) / 2

    def clip(self, f):
        return f
