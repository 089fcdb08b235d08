"""Sample weights, class weights, and the sign of f at extreme scales."""

import numpy as np
import oracles
import pytest
from oracles import PAPER_LOSSES, draw_noisy_wave

from svmrates import GaussianSVC
from svmrates.svm.losses import LOSSES


@pytest.mark.parametrize("loss", PAPER_LOSSES)
def test_integer_weights_equal_repeated_points_for_any_n_jobs(loss):
    x, y = draw_noisy_wave(25000, 2, 1)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    weighted = GaussianSVC(loss).fit(x, y, counts)
    repeated = GaussianSVC(loss, n_jobs=2).fit(x.repeat(counts, 0), y.repeat(counts))
    np.testing.assert_allclose(
        weighted.decision_function(x), repeated.decision_function(x), atol=1e-4
    )


def test_a_class_weight_multiplies_its_losses():
    x, y = draw_noisy_wave(300, 4, 0)
    weights = np.where(y > 0, 5, 1)
    by_class = GaussianSVC(sigma=0.5, class_weight={1: 5}).fit(x, y)
    by_point = GaussianSVC(sigma=0.5).fit(x, y, weights)
    np.testing.assert_allclose(
        by_class.decision_function(x), by_point.decision_function(x), atol=1e-6
    )
    balanced = GaussianSVC("quadratic", 1e3, class_weight="balanced").fit(x, x[:, 0] > 0.9)
    assert abs(balanced.decision_function(x).mean()) < 1e-3
    with pytest.raises(ValueError, match="class_weight must be positive"):
        GaussianSVC(class_weight={1: -1}).fit(x, y)


def test_balanced_class_weights_include_sample_weights():
    x, y = draw_noisy_wave(200, 4, 0)
    counts = np.where(y > 0, 3, 1)
    weighted = GaussianSVC(class_weight="balanced").fit(x, y, counts)
    repeated = GaussianSVC(class_weight="balanced").fit(x.repeat(counts, 0), y.repeat(counts))
    assert weighted.objective_ == pytest.approx(repeated.objective_, rel=1e-8)


def test_duplicates_split_their_coefficient_in_proportion_to_their_weights():
    x, y = draw_noisy_wave(100, 4, 0)
    weights = np.repeat([1.0, 5.0], 100)
    model = GaussianSVC().fit(np.tile(x, (2, 1)), np.tile(y, 2), weights)
    fractions = np.abs(model.dual_coef_[0]) / (weights[model.support_] / 2)
    assert fractions.max() == pytest.approx(1)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("m", "d"), [(300, 5), (1300, 5), (5000, 1)])
@pytest.mark.parametrize(
    ("weight", "settings"),
    [(1e-12, {}), (1e-250, {}), (1, {"lam": 1e5, "tol": 1e-3}), (1e200, {"lam": 1e100})],
)
def test_a_heavily_penalised_fit_is_the_weighted_kernel_mean(loss, m, d, weight, settings):
    """As lam grows, 2 lam f tends to -phi'(0) times the mean of y K(x, .)."""
    x, y = draw_noisy_wave(m, d, 0)
    model = GaussianSVC(loss, **settings).fit(x, y, np.full(m, weight))
    slope = LOSSES[loss].kink + LOSSES[loss].pull(np.zeros(1))
    expected = slope * oracles.compute_kernel(x[:100], x, model.sigma_) @ y / m
    assert 2 * model.lam_ * model.decision_function(x[:100]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("m", "d"), [(200, 5), (1300, 5), (6000, 1)])
def test_a_class_of_tiny_weight_is_predicted_far_from_the_other_class(loss, m, d):
    x, y = draw_noisy_wave(m, d, 0)
    x[:, 0] += 4 * (y > 0)
    model = GaussianSVC(loss, sigma=0.3, tol=1e-4, class_weight={1: 1e-12}).fit(x, y)
    assert model.score(x[:200], y[:200]) == 1


@pytest.mark.parametrize("loss", PAPER_LOSSES)
def test_a_loose_tolerance_keeps_the_sign_of_a_weak_signal(loss):
    x, y = draw_noisy_wave(20_000, 2, 0, height=0)
    loose, tight = (GaussianSVC(loss, lam=1e-2, tol=tol).fit(x, y) for tol in (1e-2, 1e-10))
    assert np.mean(loose.predict(x) == tight.predict(x)) > 0.97
