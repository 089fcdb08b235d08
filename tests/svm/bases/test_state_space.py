"""Matern kernels against dense solves."""

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls
from sklearn.gaussian_process.kernels import Matern

from svmrates.distributions.fixed import Wave
from svmrates.svm.dispatch import fit_points
from svmrates.svm.kernels import MaternKernel
from svmrates.svm.losses import LOSSES


@settings(deadline=None, derandomize=True, max_examples=40)
@given(st.sampled_from([0.5, 1.5, 2.5]), st.integers(1, 3), st.floats(-2, 1), st.integers(0, 99))
def test_a_matern_fit_is_kernel_ridge_regression(nu, d, log_sigma, seed):
    rng, sigma = np.random.default_rng(seed), 10**log_sigma
    x, y = Wave(d=d).sample(200, rng)
    x[:20], x[20:40] = x[40:60], x[60:80] + 1e-12  # Ties, and points that nearly tie.
    queries = np.vstack([rng.uniform(-0.5, 1.5, (50, d)), x[:5]])
    model = fit_points(x, y, MaternKernel(sigma, nu), LOSSES["quadratic"], 1e-3, tolerance=1e-14)
    expected = oracles.solve_ridge(Matern(sigma, nu=nu), x, y, np.full(200, 0.2), queries)
    assert model(queries) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5])
def test_the_truncated_loss_on_a_line_is_a_non_negative_least_squares_solve(nu):
    x, y = Wave().sample(150, np.random.default_rng(0))
    kernel = Matern(0.2, nu=nu)(x)
    root = np.linalg.cholesky(np.outer(y, y) * kernel + 0.015 * np.eye(150))
    expected = kernel @ (y * nnls(root.T, np.linalg.solve(root, np.ones(150)))[0])
    model = fit_points(
        x, y, MaternKernel(0.2, nu), LOSSES["truncated_quadratic"], 1e-4, tolerance=1e-14
    )
    assert model(x) == pytest.approx(expected, abs=1e-5)
