"""The polynomial kernel against dense solves."""

import mpmath
import numpy as np
import oracles
import pytest
from oracles import draw_noisy_wave
from svm_helpers import draw_counts, expand_counts

from svmrates.distributions.fixed import Wave
from svmrates.svm.dispatch import fit_counts, fit_points
from svmrates.svm.kernels import PolynomialKernel
from svmrates.svm.losses import LOSSES


@pytest.mark.parametrize(("degree", "d", "lam"), [(30, 1, 1e-13), (8, 2, 1e-7), (2, 30, 1e-5)])
def test_high_degree_matches_a_dense_solve_in_60_digits(degree, d, lam):
    x, y = draw_noisy_wave(50, d, 0)
    with mpmath.workdps(60):
        points = mpmath.matrix(x.tolist())
        gram = (points * points.T).apply(lambda dot: (1 + dot) ** degree)
        alpha = mpmath.lu_solve(gram + mpmath.eye(50) * lam * 50, y.tolist())
        values, norm = np.array(list(gram * alpha), float), float((alpha.T * gram * alpha)[0])
    model = fit_points(x, y, PolynomialKernel(degree), LOSSES["quadratic"], lam)
    np.testing.assert_allclose(model(x), values, atol=1e-6)
    assert model.w @ model.w == pytest.approx(norm, rel=1e-5)


@pytest.mark.parametrize("loss", ["truncated_quadratic", "hinge"])
def test_nonsmooth_losses_match_their_oracles(loss):
    x, y = draw_noisy_wave(200, 2, 1)
    gram = (1 + x @ x.T) ** 6
    model = fit_points(x, y, PolynomialKernel(6), LOSSES[loss], 1e-4)
    np.testing.assert_allclose(model(x), gram @ oracles.ORACLES[loss](gram, y, 1e-4), atol=1e-4)


@pytest.mark.parametrize("loss", ["quadratic", "truncated_quadratic", "hinge"])
def test_counts_match_the_oracle(loss):
    counts = draw_counts(Wave(d=2), 200, 0.1)
    x, y = expand_counts(counts)
    gram = (1 + x @ x.T) ** 5
    model = fit_counts(
        counts, PolynomialKernel(5), LOSSES[loss], 1e-3, tolerance=1e-10, length_scale=0.6
    )
    expected = gram @ oracles.ORACLES[loss](gram, y, 1e-3)
    np.testing.assert_allclose(model.create_function()(x), expected, atol=2e-4)
