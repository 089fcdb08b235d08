"""The predicted excess risk of the quadratic loss."""

import numpy as np
import pytest
from scipy.stats import norm

from svmrates.distributions.anchored import Plateau
from svmrates.distributions.fixed import Wave
from svmrates.paper.checks import asymptotics


def test_the_prediction_matches_a_dense_calculation():
    m, sigma, lam, distribution = 5000, 0.2, 1e-3, Wave()
    x = ((np.arange(600) + 0.5) / 600)[:, None]
    gram, f_rho = np.exp(-(((x - x.T) / sigma) ** 2)), distribution.f_rho(x)
    smoother = np.linalg.solve(gram / 600 + lam * np.eye(600), gram)
    mean = smoother @ f_rho / 600
    second_moment = smoother**2 @ (1 - 2 * f_rho * mean + mean**2) / 600
    variance = second_moment - (smoother @ (f_rho - mean) / 600) ** 2
    expected = np.mean(np.abs(f_rho) * norm.cdf(-np.sign(f_rho) * mean / np.sqrt(variance / m)))
    assert asymptotics.predict_risk(distribution, m, sigma, lam) == pytest.approx(
        expected, rel=0.02
    )


def test_the_extrapolation_to_a_narrow_kernel_matches_the_direct_prediction(monkeypatch):
    arguments = Plateau(t=0.005, r=1), 8e6, 1 / 200, 1 / 8e6
    extrapolated = asymptotics.predict_risk(*arguments)
    monkeypatch.setattr(asymptotics, "MIN_SIGMA", 1e-3)
    assert extrapolated == pytest.approx(asymptotics.predict_risk(*arguments), rel=0.003)
