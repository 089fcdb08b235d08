"""The support vectors, and what a pickle holds."""

import pickle

import numpy as np
import oracles
import pytest
from oracles import draw_noisy_wave
from sklearn.datasets import make_moons

from svmrates import GaussianSVC
from svmrates.svm.losses import LOSSES


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("m", "d"), [(300, 5), (3000, 1)])
def test_the_dual_coefficients_give_the_decision_function(loss, m, d):
    x, y = draw_noisy_wave(m, d, 0, height=3)
    model = GaussianSVC(loss).fit(x, y, np.arange(m) % 3)
    assert (model.support_ % 3).all() and (model.support_vectors_ == x[model.support_]).all()
    assert [*model.n_support_] == [(y[model.support_] == c).sum() for c in (-1, 1)]
    if LOSSES[loss].is_zero_beyond_margin:
        assert (y * model.decision_function(x))[model.support_].max() < 1.001
    f = oracles.compute_kernel(x[:200], model.support_vectors_, model.sigma_) @ model.dual_coef_[0]
    np.testing.assert_allclose(f, model.decision_function(x[:200]), atol=1e-4 if d == 5 else 2e-3)


@pytest.mark.parametrize("loss", ["quadratic", "logistic", "hinge"])
def test_a_pickle_holds_few_rows_and_the_same_function(loss):
    x, y = make_moons(200_000, noise=0.1, random_state=0)
    model = GaussianSVC(loss).fit(x, y)
    stored = pickle.dumps(model)
    restored = pickle.loads(stored)
    assert len(stored) < x.nbytes / 20
    assert not any(row.tobytes() in stored for row in np.delete(x, model.support_, 0)[:200])
    np.testing.assert_array_equal(restored.support_vectors_, x[restored.support_])
    noise = np.random.default_rng(0).normal(size=(300, 2))
    queries = x[:300] + noise * np.geomspace(0.01, 50, 300)[:, None]
    f = model.decision_function(queries)
    np.testing.assert_array_equal(restored.decision_function(queries), f)
    kernel = oracles.compute_kernel(queries, restored.support_vectors_, restored.sigma_)
    np.testing.assert_allclose(kernel @ restored.dual_coef_[0], f, atol=2e-5)


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("decimals", [1, 9])
def test_compressed_support_vectors_keep_the_far_sign_of_all_residuals(d, decimals):
    """The exact coefficients of kernel ridge regression are its residuals over lam m."""
    x, y = draw_noisy_wave(20_000, d, 0)
    x = x.round(decimals)
    model = GaussianSVC("quadratic").fit(x, y)
    assert len(model.support_) < len(x) / 2
    directions = np.random.default_rng(0).normal(size=(100, d))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    queries = 0.5 + directions * np.geomspace(2, 200, 100)[:, None]
    centres, inverse = np.unique(x, axis=0, return_inverse=True)
    residuals = np.bincount(inverse, y - model.decision_function(x))
    exponents = -((queries[:, None] - centres) ** 2).sum(-1) / model.sigma_**2
    terms = np.exp(exponents - exponents.max(1, keepdims=True)) * residuals
    is_decisive = np.abs(terms.sum(1)) > 1e-3 * np.abs(terms).sum(1)
    assert is_decisive.mean() > 0.7
    np.testing.assert_array_equal(
        model.predict(queries)[is_decisive], np.sign(terms.sum(1))[is_decisive]
    )
