"""GaussianSVCCV against a grid search over GaussianSVC."""

import tracemalloc

import numpy as np
import pytest
from oracles import draw_noisy_wave
from scipy.sparse import csr_array
from sklearn.datasets import load_wine, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmrates import GaussianSVC, GaussianSVCCV
from svmrates.svm.losses import LOSSES

SIGMAS, LAMS = [0.05, 4.0], [1e-2, 1e-4, 1.0]  # The kernel underflows at the first sigma.


def load_three_classes():
    x, y = load_wine(return_X_y=True)
    return scale(x[::2, :5]), np.array(["c", "a", "b"])[y[::2]]


def assert_matches_grid_search(x, y, cv=3, scoring=None, sample_weight=None, **options):
    model = GaussianSVCCV(SIGMAS, LAMS, cv, scoring=scoring, **options).fit(x, y, sample_weight)
    grid = {"sigma": SIGMAS, "lam": LAMS}
    search = GridSearchCV(GaussianSVC(**options), grid, cv=cv, scoring=scoring)
    search.fit(x, y, **({} if sample_weight is None else {"sample_weight": sample_weight}))
    assert model.cv_results_["params"] == search.cv_results_["params"]
    for key in model.cv_results_.keys() - {"params"}:
        np.testing.assert_allclose(model.cv_results_[key], search.cv_results_[key], atol=2e-3)
    assert {"sigma": model.sigma_, "lam": model.lam_} == search.best_params_
    assert model.best_score_ == pytest.approx(search.best_score_, abs=2e-3)
    np.testing.assert_allclose(model.decision_function(x), search.decision_function(x))


@parametrize_with_checks([GaussianSVCCV(2, 2, cv=3)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_matches_a_grid_search(loss):
    assert_matches_grid_search(*load_three_classes(), loss=loss)


@pytest.mark.parametrize("loss", ["hinge", "quadratic"])
@pytest.mark.parametrize("d", [2, 5])
def test_weights_match_a_grid_search(loss, d):
    x, y = draw_noisy_wave(150, d, 0, height=2)
    assert_matches_grid_search(
        x, y, sample_weight=np.arange(150) % 4, loss=loss, class_weight={1: 2}
    )


@pytest.mark.parametrize("loss", ["hinge", "quadratic", "logistic"])
def test_duplicate_rows_match_a_grid_search(loss):
    x, y = load_three_classes()
    rows = np.random.default_rng(0).integers(len(y), size=200)
    assert_matches_grid_search(x[rows], y[rows], sample_weight=1 + rows % 3, loss=loss)


@pytest.mark.parametrize(
    ("loss", "scoring", "class_count"),
    [("hinge", "f1_macro", 3), ("hinge", "roc_auc", 2), ("quadratic", "neg_brier_score", 3)],
)
def test_a_scorer_matches_a_grid_search(loss, scoring, class_count):
    x, y = load_three_classes()
    assert_matches_grid_search(x / 9, y == "a" if class_count == 2 else y, 3, scoring, loss=loss)


@pytest.mark.parametrize("loss", ["hinge", "quadratic"])
@pytest.mark.parametrize(
    "cv",
    [
        KFold(2),  # Each training set lacks a class.
        ShuffleSplit(2, train_size=0.5, test_size=0.3, random_state=0),
        [(np.arange(0, 120, 2) % 88, np.arange(1, 88, 2))],  # Training rows repeat.
    ],
)
def test_any_splits_of_sparse_input_match_a_grid_search(cv, loss):
    x, y = load_three_classes()
    assert_matches_grid_search(csr_array(x * (x > -1)), y, cv, loss=loss)


@pytest.mark.parametrize("loss", ["hinge", "quadratic", "logistic"])
@pytest.mark.parametrize("cache_size", [3, 14])
def test_the_cache_bounds_the_memory_and_keeps_the_scores(loss, cache_size):
    x, y = draw_noisy_wave(1200, 5, 0, height=2)
    model = GaussianSVCCV([0.5], [1e-2, 1e-3], cv=2, loss=loss)
    expected = model.fit(x, y).cv_results_["mean_test_score"]
    tracemalloc.start()
    model.set_params(cache_size=cache_size).fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6 * cache_size + 4000 * len(y)  # The matrix has 11.5 MB.
    np.testing.assert_allclose(model.cv_results_["mean_test_score"], expected, atol=0.002)


def test_the_default_grid_follows_the_scale_and_finds_fine_structure():
    x = np.random.default_rng(0).random((900, 2))
    y = (5 * x).astype(int).sum(1) % 2
    model, scaled = (GaussianSVCCV(cv=3).fit(unit * x[:600], y[:600]) for unit in (1, 1024))
    assert scaled.sigma_ == pytest.approx(1024 * model.sigma_) and scaled.lam_ == model.lam_
    assert model.score(x[600:], y[600:]) > GaussianSVC().fit(x, y).score(x, y) + 0.2


def test_screening_keeps_exact_scores_and_a_nearly_best_candidate():
    x, y = draw_noisy_wave(500, 4, 0, height=3)
    screened, complete = (GaussianSVCCV(count, cv=3).fit(x, y) for count in (None, 10))
    actual, expected = (model.cv_results_["mean_test_score"] for model in (screened, complete))
    is_kept = ~np.isnan(actual)
    assert 0 < is_kept.mean() < 0.5 and not np.isnan(expected).any()
    np.testing.assert_array_equal(actual[is_kept], expected[is_kept])
    assert screened.best_score_ > complete.best_score_ - expected.std() / 2


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"sigmas": []}, "sigmas"),
        ({"sigmas": [1, np.nan]}, "sigmas"),
        ({"lams": [0.1, 0]}, "lams"),
        ({"lams": [[0.1]]}, "lams"),
        ({"cv": iter([])}, "cv"),
        ({"cv": [(np.arange(9), np.arange(0))]}, "cv"),
        ({"scoring": lambda *_: np.nan}, "scoring"),
    ],
)
def test_a_bad_parameter_is_named_and_leaves_the_model_unfitted(settings, name):
    model = GaussianSVCCV(2, 2).set_params(**settings)
    with pytest.raises(ValueError, match=name):
        model.fit(*make_moons(30, random_state=0))
    assert not hasattr(model, "classes_")


def test_an_unconverged_candidate_gives_a_warning():
    with pytest.warns(ConvergenceWarning, match="cross-validation"):
        GaussianSVCCV([1e4], [1, 1e-30], cv=2, loss="cosh").fit(*draw_noisy_wave(40, 5, 0))
