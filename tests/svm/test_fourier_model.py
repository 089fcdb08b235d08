"""The sign of f where the error of the Fourier basis exceeds f."""

import numpy as np
import oracles
import pytest
from svm_helpers import fit_fourier

from svmrates import GaussianSVC


@pytest.mark.parametrize("loss", ["quadratic", "truncated_quadratic", "hinge"])
@pytest.mark.parametrize("d", [1, 2])
def test_far_from_the_sample_the_sign_is_that_of_the_dense_solution(loss, d):
    rng = np.random.default_rng(d)
    x = rng.normal(size=(500, d))
    x[::2, 0] += 8 * np.sign(x[::2, 0])  # A gap inside the sample's box.
    y, queries = np.sign(np.sin(x[:, 0])), rng.uniform(-16, 16, (400, d))
    weights = oracles.ORACLES[loss](oracles.compute_kernel(x, x, 0.6), y, 1 / 500)
    weights[np.abs(weights) < 1e-7] = 0
    terms = oracles.compute_kernel(queries, x, 0.6) * weights
    is_decisive = np.abs(terms.sum(1)) > 1e-3 * np.abs(terms).sum(1)
    assert np.count_nonzero(is_decisive & (np.abs(terms.sum(1)) < 1e-12)) > 20
    fourier = fit_fourier(x, y, loss, 0.6, 1 / 500)
    padded = GaussianSVC(loss, 0.6).fit(np.pad(x, [(0, 0), (0, 3)]), y)
    for f in fourier(queries), padded.decision_function(np.pad(queries, [(0, 0), (0, 3)])):
        np.testing.assert_array_equal(np.sign(f[is_decisive]), np.sign(terms.sum(1)[is_decisive]))


def test_an_empty_region_of_the_bounding_box_has_the_sign_of_the_dense_solution():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 14, (1000, 1)) + rng.normal(size=(1000, 2)) / 3
    y, queries = np.sign(np.sin(x[:, 0])), rng.uniform((0, 9), (5, 14), (200, 2))
    weights = oracles.solve_quadratic(oracles.compute_kernel(x, x, 0.5), y, 1e-3)
    terms = oracles.compute_kernel(queries, x, 0.5) * weights
    is_decisive = np.abs(terms.sum(1)) > 1e-2 * np.abs(terms).sum(1)
    model = fit_fourier(x, y, "quadratic", 0.5, 1e-3)
    assert is_decisive.mean() > 0.5
    np.testing.assert_array_equal(
        np.sign(model(queries[is_decisive])), np.sign(terms.sum(1)[is_decisive])
    )
