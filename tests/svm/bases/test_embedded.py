"""The Gaussian kernel on counts that lie on a curve or a surface."""

import numpy as np
import oracles
import pytest
from sklearn.gaussian_process.kernels import RBF
from svm_helpers import draw_counts

from svmrates.distributions import EMBEDDINGS, Embedding
from svmrates.distributions.anchored import Plateau
from svmrates.distributions.fixed import Wave
from svmrates.svm import dispatch
from svmrates.svm.bases import banded_kernel
from svmrates.svm.bases.banded_kernel import BandedKernelBasis
from svmrates.svm.bases.pivoted import PivotedBasis
from svmrates.svm.dispatch import fit_counts
from svmrates.svm.kernels import GaussianKernel
from svmrates.svm.losses import LOSSES


class Saddle(Embedding):
    def embed(self, x):
        return np.column_stack([2 * x, x[:, 0] ** 2 - x[:, -1] ** 2 / 2])


@pytest.mark.parametrize(
    "kind, d, sigma, m",
    [
        ("circle", 1, 0.3, 2**20),
        ("helix", 1, 0.03, 2**30),
        ("helix", 1, 0.01, 2**30),
        ("swiss_roll", 1, 0.015, 2**24),
        ("swiss_roll", 2, 0.15, 2**20),
        (Saddle, 1, 0.02, 2**24),
        (Saddle, 2, 0.5, 2**20),
    ],
)
def test_a_fit_to_embedded_counts_matches_a_dense_solve_in_the_ambient_space(kind, d, sigma, m):
    embedding, rng = EMBEDDINGS.get(kind, kind)(d=d, ambient=7), np.random.default_rng(0)
    counts = draw_counts(Wave(d=d), m, 1 / 900 if d == 1 else 1 / 32, min_cells=8)
    positive, negative = counts.positive.ravel(), counts.negative.ravel()
    queries, totals = rng.random((200, d)), positive + negative
    atoms, embedded_queries = map(embedding.map_to_ambient, (counts.x, queries))
    means = (positive - negative) / totals
    expected = oracles.solve_ridge(RBF(sigma / 2**0.5), atoms, means, 1 / totals, embedded_queries)
    kernel, loss = GaussianKernel(sigma), LOSSES["quadratic"]
    model = fit_counts(
        counts, kernel, loss, 1 / m, tolerance=1e-4, parts=embedding.orthogonal_parts
    )
    noise = (m * sigma**d) ** -0.5
    assert model.create_function()(queries) == pytest.approx(expected, abs=0.02 * noise)


@pytest.mark.parametrize("loss", ["hinge", "truncated_quadratic", "logistic"])
def test_the_banded_and_the_pivoted_basis_of_a_curve_agree(loss, monkeypatch):
    parts, x = EMBEDDINGS["circle"]().orthogonal_parts, np.linspace(0, 0.6, 500)[:, None]
    counts, values = draw_counts(Plateau(t=3e-4), 2**32, 1 / 1000, min_cells=8), {}
    for min_length in (1000, 1):
        monkeypatch.setattr(banded_kernel, "MIN_CURVE_LENGTH", min_length)
        dispatch._create_embedded_design.cache_clear()
        model = fit_counts(
            counts, GaussianKernel(0.012), LOSSES[loss], 2**-32, tolerance=1e-4, parts=parts
        )
        assert model.gap <= 1e-4
        values[type(model.pieces[0][0])] = model.create_function()(x)
    banded, pivoted = values[BandedKernelBasis], values[PivotedBasis]
    assert np.std(banded - pivoted) < 0.03 * np.std(banded)
