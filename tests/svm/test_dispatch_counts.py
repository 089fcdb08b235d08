"""Fits to counts, against high-precision solves and against fits to the same points."""

import numpy as np
import oracles
import pytest
from svm_helpers import draw_counts, expand_counts, fit_gaussian, solve_exactly

from svmrates.distributions.anchored import Plateau
from svmrates.distributions.fixed import Bands, Wave
from svmrates.svm import dispatch, segments
from svmrates.svm.data import Counts, EmbeddingPart
from svmrates.svm.dispatch import fit_counts
from svmrates.svm.kernels import GaussianKernel, MaternKernel
from svmrates.svm.losses import LOSSES, Loss
from svmrates.svm.solvers import interior_point


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("d", "sigma"), [(1, 0.04), (1, 0.3), (2, 0.3), (3, 0.6)])
def test_counts_give_the_fit_of_their_points(loss, d, sigma):
    """The plateau has an isolated class, atoms with one label, and empty ones."""
    counts = draw_counts(Plateau(t=0.3, d=d), 220, sigma / 5)
    x, y = expand_counts(counts)
    expected = oracles.compute_decision(loss, x, y, sigma, 1 / 220, counts.x)
    model = fit_counts(counts, GaussianKernel(sigma), LOSSES[loss], 1 / 220, tolerance=1e-10)
    assert model.gap <= 1e-10
    np.testing.assert_allclose(model.create_function()(counts.x), expected, atol=2e-4)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("d", "sigma", "atoms"), [(1, 0.2, 32), (2, 1.0, 6)])
def test_a_billion_points_per_atom_match_a_solve_in_high_precision(loss, d, sigma, atoms):
    axes, rng = [(np.arange(atoms) + 0.5) / atoms] * d, np.random.default_rng(0)
    positive = rng.binomial(10**9, 0.5 + 1e-5, [atoms] * d).astype(float)
    counts, between = Counts(axes, positive, 1e9 - positive), rng.uniform(0.1, 0.9, (10, d))
    f = fit_counts(
        counts, GaussianKernel(sigma), LOSSES[loss], 1 / counts.total, tolerance=1e-10
    ).create_function()
    exact = solve_exactly(counts, loss, sigma, between)
    assert np.abs(f(between) - exact).max() < 1e-4 * np.abs(exact).max()


@pytest.mark.parametrize(
    ("distribution", "m", "sigma", "loss", "error"),
    [
        (Plateau(t=1e-5, q=0), 2**40, 0.06, "quadratic", 1e-8),
        (Plateau(t=1e-5, q=0), 2**40, 0.2, "quadratic", 1e-8),
        (Bands(n=8), 2**50, 1.0, "quadratic", 1e-6),
        (Wave(), 2**50, 0.5, "logistic", 1e-6),
    ],
)
def test_separate_segments_and_huge_counts_preserve_the_label_noise(
    distribution, m, sigma, loss, error
):
    """On the plateau the noise is 1e-5. In the other two the fit is off by 0.1 or more anyway."""
    counts = draw_counts(distribution, m, sigma / 4, min_cells=4 if sigma > 0.5 else 12)
    f = fit_counts(
        counts, GaussianKernel(sigma), LOSSES[loss], 1 / m, tolerance=1e-4
    ).create_function()(counts.x)
    assert np.abs(f - solve_exactly(counts, loss, sigma, counts.x)).max() < error


@pytest.mark.parametrize("loss", ["hinge", "truncated_quadratic"])
@pytest.mark.parametrize("d", [1, 2])
def test_the_product_solution_of_a_pure_segment_matches_the_general_solver(loss, d, monkeypatch):
    counts = draw_counts(Plateau(t=0.01, d=d), 2**30, 0.008)
    anchor = counts.x[counts.x[:, 0] > 0.9]
    results = []
    shortcut = segments.solve_pure_segment
    monkeypatch.setattr(
        segments, "solve_pure_segment", lambda *a: results.append(shortcut(*a)) or results[-1]
    )
    product = fit_counts(
        counts, GaussianKernel(0.05), LOSSES[loss], 2**-30, tolerance=1e-4
    ).create_function()(anchor)
    assert results[0] is None and results[1] is not None
    monkeypatch.setattr(segments, "solve_pure_segment", lambda *arguments: None)
    segment = counts.slice_first_axis(int(np.sum(counts.axes[0] < 0.9)), 10**6)
    general = fit_counts(
        segment, GaussianKernel(0.05), LOSSES[loss], 2**-30, tolerance=1e-8
    ).create_function()(anchor)
    np.testing.assert_allclose(product, general, atol=2e-3)


def test_interior_point_steps_do_not_grow_with_m(monkeypatch):
    monkeypatch.setattr(interior_point, "MAX_STEPS", 20)
    for m in 2 ** np.arange(20, 51, 10):
        counts = draw_counts(Plateau(t=(m / 50) ** -0.5), m, 0.002)
        model = fit_counts(counts, GaussianKernel(0.02), LOSSES["hinge"], 1 / m, tolerance=1e-4)
        assert 0 < model.gap <= 1e-4


def test_a_user_defined_loss_that_is_nonzero_beyond_its_kink():
    class Absolute(Loss):
        kink = 2.0
        value = staticmethod(lambda margin: np.abs(1 - margin))
        pull = staticmethod(lambda margin: -np.ones_like(margin))
        curvature = staticmethod(np.zeros_like)
        regression = staticmethod(lambda eta: np.sign(eta - 0.5))

    counts = draw_counts(Wave(), 300, 0.02)
    x, y = expand_counts(counts)
    expected = fit_gaussian(x, y, Absolute(), 0.2, 1 / 300)(counts.x)
    actual = fit_counts(
        counts, GaussianKernel(0.2), Absolute(), 1 / 300, tolerance=1e-10
    ).create_function()(counts.x)
    np.testing.assert_allclose(actual, expected, atol=2e-4)


@pytest.mark.parametrize(
    ("kernel", "d", "is_embedded", "is_supported"),
    [
        (GaussianKernel(1e-4), 3, False, True),
        (GaussianKernel(1e-4), 1, True, True),
        (GaussianKernel(1e-2), 2, True, False),
        (MaternKernel(0.1, 1.5), 1, False, True),
        (MaternKernel(0.1, 1.5), 1, True, False),
        (MaternKernel(0.1, 1.5), 2, False, False),
    ],
)
def test_unsupported_counts_have_a_reason(kernel, d, is_embedded, is_supported):
    parts = (EmbeddingPart(tuple(range(d)), np.sin),) * is_embedded
    assert bool(dispatch.get_unsupported_counts_reason(kernel, d, parts)) != is_supported


@pytest.mark.parametrize(("length_scale", "cause"), [(None, "length_scale"), (0.1, "d = 1")])
def test_an_invalid_matern_fit_raises_an_error_that_names_the_cause(length_scale, cause):
    counts, kernel = draw_counts(Wave(d=2), 100, 0.2), MaternKernel(0.1, 1.5)
    with pytest.raises(ValueError, match=cause):
        fit_counts(counts, kernel, LOSSES["hinge"], 0.01, tolerance=1e-4, length_scale=length_scale)
