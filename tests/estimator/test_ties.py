"""Queries that are equally near two classes."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

from svmrates import GaussianSVC, GaussianSVCCV


def draw_lattice(class_count):
    rng = np.random.default_rng(0)
    return rng.integers(4, size=(90, 4)).astype(float), rng.integers(class_count, size=90)


@pytest.mark.parametrize("loss", ["hinge", "quadratic", "logistic"])
@pytest.mark.parametrize("class_count", [2, 3])
def test_cross_validation_matches_a_grid_search_on_a_lattice(loss, class_count):
    (x, y), grid = draw_lattice(class_count), {"sigma": [0.05, 0.2, 0.3], "lam": [1, 1e-3]}
    model = GaussianSVCCV(grid["sigma"], grid["lam"], cv=2, loss=loss).fit(x, y)
    search = GridSearchCV(GaussianSVC(loss), grid, cv=2, refit=False).fit(x, y)
    actual, expected = (fit.cv_results_["mean_test_score"] for fit in (model, search))
    np.testing.assert_allclose(actual, expected)


@pytest.mark.parametrize("loss", ["truncated_quadratic", "cosh", "exponential_hinge"])
def test_cross_validation_matches_a_grid_search_on_duplicates_of_opposite_classes(loss):
    x, y = draw_lattice(2)
    x, grid = x // 2, {"sigma": [0.1, 0.3, 1.1], "lam": [1e-4, 1e-5]}
    model = GaussianSVCCV(grid["sigma"], grid["lam"], cv=2, loss=loss).fit(x, y)
    search = GridSearchCV(GaussianSVC(loss), grid, cv=2, refit=False).fit(x, y)
    actual, expected = (fit.cv_results_["mean_test_score"] for fit in (model, search))
    np.testing.assert_allclose(actual, expected)


@pytest.mark.parametrize("sigma", [0.02, 0.2, 1])
def test_a_plane_of_symmetry_predicts_the_second_class(sigma):
    half = np.random.default_rng(0).random((20, 4)) + 0.1
    x, y = np.vstack([half, half * [-1, 1, 1, 1]]), np.repeat([0, 1], 20)
    model = GaussianSVC("quadratic", sigma).fit(x, y)
    assert model.predict(half * [0, 1, 1, 1]).all()
    assert not model.predict(half * [1e-3, 1, 1, 1]).any()


def test_the_small_values_of_a_very_wide_kernel_are_not_ties():
    y = np.arange(40) % 2
    x = np.random.default_rng(0).normal(size=(40, 4)) + 5 * y[:, None]
    assert GaussianSVC(sigma=1e5).fit(x, y).score(x, y) == 1
