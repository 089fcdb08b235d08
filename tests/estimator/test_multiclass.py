"""One-versus-one classification and class probabilities."""

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris, load_wine
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from svmrates import GaussianSVC
from svmrates.estimator import multiclass
from svmrates.estimator.multiclass import count_votes
from svmrates.svm.kernels import GaussianKernel
from svmrates.svm.losses import LOSSES
from svmrates.svm.models import Expansion

PROBABILISTIC_LOSSES = [name for name in LOSSES if name != "hinge"]


def test_many_classes_are_fitted_in_pairs_and_laid_out_as_by_svc():
    x, y = load_wine(return_X_y=True)
    x, names = scale(x), np.array(["c", "a", "b"])[y]
    model = GaussianSVC(sigma=3, lam=1 / (2 * len(y))).fit(x, names)
    assert (model.predict(x) == SVC(gamma=1 / 9).fit(x, names).predict(x)).mean() > 0.98
    support_labels = names[model.support_]
    assert [*support_labels] == sorted(support_labels) and model.dual_coef_.shape == (
        2,
        len(support_labels),
    )
    weights = model.dual_coef_[1] * (support_labels == "a") + model.dual_coef_[0] * (
        support_labels == "c"
    )
    pair = names != "b"
    signs = np.where(names[pair] == "a", 1.0, -1.0)
    expected = oracles.compute_decision("hinge", x[pair], signs, 3, 1 / (2 * pair.sum()), x)
    actual = oracles.compute_kernel(x, model.support_vectors_, 3) @ weights
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(2, 7), st.integers(2, 9), st.floats(-1.5, 1), st.sampled_from([0, 30, 1e8]))
def test_shared_support_vectors_give_each_pairs_own_f_near_and_far(classes, d, log_sigma, offset):
    rng = np.random.default_rng(classes + d)
    y = np.arange(90) % classes
    x = rng.normal(size=(90, d)) + offset * (y[:, None] == 0)
    queries = x + rng.normal(size=x.shape) * np.geomspace(0.01, 1e3, 90)[:, None]
    support, expected = GaussianSVC(sigma=10**log_sigma).fit(x, y)._pairwise.support, []
    for i, j in multiclass.list_pairs(classes).T:
        weights = support.coefficients[j - 1] * (support.class_index == i)
        weights += support.coefficients[i] * (support.class_index == j)
        pair = Expansion.create(GaussianKernel(10**log_sigma), support.vectors, weights, weights)
        expected.append(pair(queries))
    np.testing.assert_allclose(support(queries), expected, rtol=1e-6, atol=0)


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_one_row_gets_the_scores_that_it_has_in_a_large_batch(loss):
    x = np.random.default_rng(0).random((4000, 2))
    model = GaussianSVC(loss).fit(x, (4 * x[:, 0]).astype(int))
    assert hasattr(model._pairwise, "models")  # Large batches use the Fourier basis.
    rows = [model.decision_function(row[None])[0] for row in x[:20]]
    np.testing.assert_allclose(rows, model.decision_function(x)[:20], atol=1e-6)


def test_scores_do_not_depend_on_the_batch_size(monkeypatch):
    x, y = load_iris(return_X_y=True)
    model = GaussianSVC().fit(x, y)
    unbatched = model.decision_function(x)
    monkeypatch.setattr(multiclass, "BATCH_ENTRIES", 60)
    np.testing.assert_allclose(model.decision_function(x), unbatched)


@pytest.mark.parametrize("loss", PROBABILISTIC_LOSSES)
def test_probabilities_estimate_eta(loss):
    rng = np.random.default_rng(0)
    x = rng.random((60_000, 1))
    eta = np.column_stack([0.2 + 0.3 * x[:, 0], 0.5 - 0.3 * x[:, 0], 0.3 + 0 * x[:, 0]])
    y = (rng.random((len(x), 1)) > eta.cumsum(1)).sum(1)
    actual = GaussianSVC(loss).fit(x, y).predict_proba(x[:300])
    np.testing.assert_allclose(actual, eta[:300], atol=0.03)
    actual = GaussianSVC(loss).fit(x, y == 0).predict_proba(x[:300])
    np.testing.assert_allclose(actual[:, 1], eta[:300, 0], atol=0.03)


@pytest.mark.parametrize("loss", PROBABILISTIC_LOSSES)
@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_agree_with_predict_everywhere(loss, classes):
    x, y = load_iris(return_X_y=True)
    model = GaussianSVC(loss, sigma=1).fit(x, y.clip(0, classes - 1))
    queries = (
        x + np.random.default_rng(0).normal(size=x.shape) * np.geomspace(0.1, 99, 150)[:, None]
    )
    actual = model.predict_proba(queries)
    assert (actual.argmax(1) == model.predict(queries)).all()
    assert len(set(actual[-40:].argmax(1))) > 1 and actual.min() >= 0
    np.testing.assert_allclose(actual.sum(1), 1)
    assert not hasattr(GaussianSVC("hinge"), "predict_proba")


def test_votes_take_priority_over_margins_and_the_objective_sums_the_pairs():
    small, large = np.array([-0.01]), np.array([-50.0])
    assert count_votes(np.array([small, small, large]), 3).argmax() == 0
    x, y = load_iris(return_X_y=True)
    pairs = [GaussianSVC(sigma=1).fit(x[y != k], y[y != k]).objective_ for k in range(3)]
    assert GaussianSVC(sigma=1).fit(x, y).objective_ == pytest.approx(sum(pairs) * 100 / 150)


@pytest.mark.parametrize("loss", LOSSES.values())
def test_the_scores_of_several_fits_are_close_to_those_of_each(loss):
    rng = np.random.default_rng(0)
    scaled = rng.normal(size=(6, 2, 300)) * 10 ** rng.uniform(-6, 1, 300)
    near_margin = rng.choice([-1, 1], (6, 2, 500)) * (1 - 10 ** rng.uniform(-5, 0.5, (6, 2, 500)))
    f, x = np.concatenate([scaled, near_margin], -1), np.arange(800)[:, None]
    joint = multiclass.compute_scores(lambda x: f[..., x[:, 0]], x, 4, loss, fit_count=2)
    single = multiclass.compute_scores(lambda x: f[:, 1, x[:, 0]], x, 4, loss)
    assert np.abs(joint[1] - single).mean() < 1e-5 and np.abs(joint[1] - single).max() < 1e-3
    np.testing.assert_array_equal(joint[1].argmax(1), single.argmax(1))
