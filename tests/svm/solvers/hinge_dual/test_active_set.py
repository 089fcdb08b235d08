"""A Newton step within bounds, against bounded least squares."""

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from svmrates.svm.kernels import GaussianKernel
from svmrates.svm.solvers.hinge_dual import active_set


@pytest.mark.parametrize("seed", range(5))
def test_cg_and_cholesky_give_the_optimal_bounded_step(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(120, 6))
    kernel, gradient = GaussianKernel(1.5)(x, x), rng.normal(size=120)
    bounds = np.full(120, -4.0), np.full(120, 4.0)
    factored, iterated = (
        active_set.compute_bounded_step(method, kernel, gradient, bounds, 0.1, 1e-9)
        for method in (active_set.CholeskySystem, active_set.CgSystem)
    )
    lower = np.linalg.cholesky(kernel + 0.1 * np.eye(120))
    optimum = lsq_linear(lower.T, -np.linalg.solve(lower, gradient), bounds, method="bvls").x
    assert 0 < np.count_nonzero(np.abs(optimum) > 4 - 1e-9) < 60
    assert iterated == pytest.approx(optimum, abs=1e-6)
    assert factored == pytest.approx(optimum, abs=1e-9)
