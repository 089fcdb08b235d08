"""The kernel with no remainder, against the dense matrix and the solver that stores it."""

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import draw_noisy_wave

from svmrates.svm.kernel_matrix import create_kernel_matrix
from svmrates.svm.kernels import GaussianKernel
from svmrates.svm.losses import LOSSES
from svmrates.svm.path_problem import PathProblem
from svmrates.svm.solvers.newton_path import low_rank
from svmrates.svm.solvers.newton_path import solver as newton_path

TOLERANCE = 1e-5


def create_problem(x, y, sigma, factors, loss="quadratic"):
    """Return five folds on the points `x`."""
    weights = 1.0 * (np.arange(len(y)) % 5 != np.arange(5)[:, None])
    matrix, factors = create_kernel_matrix(GaussianKernel(sigma), x), np.tile(factors, (5, 1))
    return PathProblem(matrix, y, weights, factors, LOSSES[loss], TOLERANCE, 1e9, True)


def solve_first_fold(problem, x):
    """Return the exact f of the quadratic loss at all points, for the last factor."""
    gram = oracles.compute_kernel(x, x, problem.matrix.kernel.sigma)
    weights = 2 * problem.weights[0] * problem.factors[0, -1]
    return gram @ np.linalg.solve(np.eye(len(x)) + weights[:, None] * gram, weights * problem.y)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(1, 3), st.floats(0.5, 2), st.floats(-3, 3), st.integers(0, 100))
def test_omitting_the_remainder_keeps_f_within_the_tolerance(d, log_sigma, log_factor, seed):
    x, y = draw_noisy_wave(771, d, seed, height=2)
    problem = create_problem(x, y, 10**log_sigma, [10**log_factor])
    kernel = low_rank.factor_kernel(problem, dual_unit=1)
    assert not len(kernel.remainder) and not kernel.factor[:, 771:].any()
    assert (np.diff(kernel.eigenvalues) <= 0).all()
    features, weights = kernel.features[:771], 2 * problem.weights[0] * problem.factors[0, -1]
    hessian = np.eye(features.shape[1]) + (features.T * weights) @ features
    f = features @ np.linalg.solve(hessian, (weights * y) @ features)
    expected = solve_first_fold(problem, x)
    assert np.mean((f - expected) ** 2) <= TOLERANCE * np.mean(expected**2)


def test_a_narrow_kernel_is_refused_after_one_batch(monkeypatch):
    x, y = draw_noisy_wave(1024, 4, 0)
    compute_factor, factors = low_rank.compute_partial_factor, []

    def record_factor(*arguments):
        factors.append(compute_factor(*arguments))
        return factors[-1]

    monkeypatch.setattr(low_rank, "compute_partial_factor", record_factor)
    assert low_rank.factor_kernel(create_problem(x, y, 0.3, [1.0]), dual_unit=1) is None
    assert len(factors[0]) == low_rank.PIVOT_BATCH


@pytest.mark.parametrize("sigma", [1e3, 1e5])
def test_an_almost_constant_kernel_keeps_the_order_of_f_in_many_dimensions(sigma):
    x = np.random.default_rng(0).normal(size=(600, 100))
    problem = create_problem(x, np.sign(x[:, 0] + 0.5), sigma, [1.0])
    f, expected = newton_path.solve(problem)[0, 0, :-2:5], solve_first_fold(problem, x)[::5]
    assert np.corrcoef(f, expected)[0, 1] > 0.999


@pytest.mark.parametrize("loss", [name for name in LOSSES if name != "hinge"])
def test_each_loss_has_the_same_validation_values_with_a_remainder(loss, monkeypatch):
    x, y = draw_noisy_wave(800, 2, 0, height=2)
    problem = create_problem(x, y, 1, np.logspace(-2, 3, 10), loss)
    assert low_rank.factor_kernel(problem, dual_unit=1)
    solutions = newton_path.solve(problem)
    monkeypatch.setattr(low_rank, "factor_kernel", lambda *_: None)
    f, expected = solutions[0, :, :-2:5], newton_path.solve(problem)[0, :, :-2:5]
    assert solutions[..., -1].max() <= TOLERANCE
    assert (np.abs(f - expected).mean(1) <= 0.01 * np.abs(expected).mean(1)).all()
