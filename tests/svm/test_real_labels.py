"""The quadratic loss with real labels, against kernel ridge regression."""

import numpy as np
import oracles
import pytest
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from svm_helpers import fit_gaussian

from svmrates.svm.data import Counts
from svmrates.svm.dispatch import fit_counts, fit_points, fit_stream
from svmrates.svm.kernels import GaussianKernel, MaternKernel, PolynomialKernel
from svmrates.svm.losses import LOSSES

QUADRATIC = LOSSES["quadratic"]


def draw_regression(m, d, amplitude=3.0):
    rng = np.random.default_rng(d)
    x = rng.random((m, d))
    return x, amplitude * (np.sin(6 * x[:, 0]) + rng.normal(size=m)), rng.uniform(0.1, 5, m)


def compute_gram(kernel, a, b):
    if isinstance(kernel, PolynomialKernel):
        return (1 + a @ b.T) ** kernel.degree
    if isinstance(kernel, MaternKernel):
        return Matern(kernel.sigma, nu=kernel.nu)(a, b)
    return oracles.compute_kernel(a, b, kernel.sigma)


def solve_ridge(kernel, x, y, weights, lam):
    """Return the fitted values at `x`, and the objective."""
    gram = compute_gram(kernel, x, x)
    ridge = KernelRidge(lam * weights.sum(), kernel="precomputed").fit(gram, y, weights)
    f = ridge.predict(gram)
    return f, np.average((y - f) ** 2, weights=weights) + lam * ridge.dual_coef_ @ f


@pytest.mark.parametrize(
    "kernel", [GaussianKernel(0.4), MaternKernel(0.4, 1.5), PolynomialKernel(2)]
)
@pytest.mark.parametrize(("d", "repeats"), [(1, 1), (1, 200), (2, 6), (5, 2)])
@pytest.mark.parametrize("amplitude", [1e-9, 3, 1e9])
def test_weighted_points_match_kernel_ridge(kernel, d, repeats, amplitude):
    x, y, weights = draw_regression(200, d, amplitude)
    expected, objective = solve_ridge(kernel, x, y, weights, 1e-3)
    repeated_x, repeated_y, weights = (a.repeat(repeats, 0) for a in (x, y, weights))
    model = fit_points(repeated_x, repeated_y, kernel, QUADRATIC, 1e-3, weights=weights)
    assert model.gap <= 1e-10
    assert model.objective == pytest.approx(objective, rel=1e-5, abs=0)
    np.testing.assert_allclose(model(x), expected, atol=1e-4 * amplitude)


def test_a_stream_matches_kernel_ridge():
    x, y, _ = draw_regression(200, 1)
    kernel, blocks = GaussianKernel(0.4), [(x.repeat(100, 0), y.repeat(100))] * 2
    model = fit_stream(blocks, 40_000, kernel, 1e-3, tolerance=1e-10, box=x)
    expected, objective = solve_ridge(kernel, x, y, np.ones(200), 1e-3)
    assert model.objective == pytest.approx(objective, rel=1e-5)
    np.testing.assert_allclose(model(x), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("kernel", "shape"),
    [
        (GaussianKernel(0.1), (60,)),
        (GaussianKernel(0.005), (20,)),
        (GaussianKernel(0.3), (12, 14)),
        (MaternKernel(0.4, 2.5), (60,)),
        (PolynomialKernel(4), (12, 14)),
    ],
)
def test_counts_with_mean_labels_match_kernel_ridge(kernel, shape):
    rng, axes = np.random.default_rng(0), [np.linspace(0.1, 0.9, size) for size in shape]
    totals, means = rng.integers(1, 1000, shape).astype(float), rng.normal(2, 5, shape)
    counts = Counts.from_mean_labels(axes, totals, means)
    model = fit_counts(counts, kernel, QUADRATIC, 1e-4, tolerance=1e-8, length_scale=0.3)
    expected, _ = solve_ridge(kernel, counts.x, means.ravel(), totals.ravel(), 1e-4)
    assert model.gap <= 1e-8
    np.testing.assert_allclose(model.create_function()(counts.x), expected, atol=1e-4)


@pytest.mark.parametrize("d", [1, 5])
def test_zero_labels_give_the_zero_function(d):
    x, y, _ = draw_regression(50, d, 0)
    model = fit_gaussian(x, y, QUADRATIC, 0.4, 1e-3)
    assert model.gap == 0 and not model(x).any()


def test_a_margin_loss_rejects_real_labels():
    x, y, weights = draw_regression(50, 1)
    with pytest.raises(ValueError, match="Hinge"):
        fit_gaussian(x, y, LOSSES["hinge"], 0.4, 1e-3)
    counts = Counts.from_mean_labels([np.sort(x[:, 0])], weights, y)
    with pytest.raises(ValueError, match="Hinge"):
        fit_counts(counts, GaussianKernel(0.4), LOSSES["hinge"], 1e-3, tolerance=1e-4)
