"""Gaussian fits to points, against independent solvers."""

import itertools

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import PAPER_LOSSES, draw_noisy_wave
from svm_helpers import fit_expansion, fit_fourier, fit_gaussian

from svmrates.svm.bases.fourier import FourierBasis
from svmrates.svm.cost_model import is_fourier_faster
from svmrates.svm.data import WeightedPoints
from svmrates.svm.dispatch import estimate_support_fraction, fit_stream
from svmrates.svm.fourier_model import FourierModel
from svmrates.svm.kernels import GaussianKernel
from svmrates.svm.losses import LOSSES
from svmrates.svm.models import ExpansionModel


def draw_queries(x, sigma, seed=0):
    rng = np.random.default_rng(seed)
    return np.vstack([x[:100], x[:200] + rng.normal(size=x[:200].shape) * 2 * sigma])


@pytest.mark.parametrize("loss", PAPER_LOSSES)
@pytest.mark.parametrize("d", [1, 2, 3])
def test_fourier_and_kernel_bases_match_the_oracle(loss, d):
    widths = [0.01, 0.1, 1.5] if d == 1 else [0.05 * d, 1.5]
    for seed, (sigma, lam_m) in enumerate(itertools.product(widths, [1e-3, 0.1, 1, 100])):
        x, y = draw_noisy_wave(240, d, seed, height=[0.8, 0.1, 3][seed % 3])
        x, sigma, lam = 7 * x - 100, 7 * sigma, lam_m / 240
        queries = draw_queries(x, sigma)
        expected = oracles.compute_decision(loss, x, y, sigma, lam, queries)
        dense = fit_expansion(x, y, loss, sigma, lam)
        for model in (fit_fourier(x, y, loss, sigma, lam), dense):
            assert model.gap <= 1e-10
            np.testing.assert_allclose(model(queries), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("loss", ["power_hinge", "exponential_hinge", "logistic"])
@pytest.mark.parametrize(("d", "lam_m"), [(1, 1), (2, 0.1), (5, 10)])
def test_section_4_losses_match_the_oracle(loss, d, lam_m):
    x, y = draw_noisy_wave(250, d, d)
    model = fit_gaussian(x, y, LOSSES[loss], 0.3, lam_m / 250)
    assert model.gap <= 1e-10
    expected = oracles.compute_decision(loss, x, y, 0.3, lam_m / 250, x)
    np.testing.assert_allclose(model(x), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("loss", PAPER_LOSSES)
@pytest.mark.parametrize(("d", "sigma"), [(1, 0.03), (2, 0.2), (3, 0.5)])
def test_large_samples_match_the_oracle(loss, d, sigma):
    """Repeating each point leaves (5) unchanged, so a small oracle checks the large-m paths."""
    x, y = draw_noisy_wave(400, d, 3)
    model = fit_fourier(np.tile(x, (100, 1)), np.tile(y, 100), loss, sigma, 1e-3)
    queries = np.tile(draw_queries(x, sigma), (50, 1))
    expected = np.tile(oracles.compute_decision(loss, x, y, sigma, 1e-3, queries[:300]), 50)
    np.testing.assert_allclose(model(queries), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("d", [1, 2])
def test_working_sets_reach_the_optimum_of_all_points(d):
    """The kernel basis uses neither the transform nor the coarse warm start."""
    x, y = draw_noisy_wave(4500, d, 5)
    fourier = fit_fourier(x, y, "hinge", 0.3, 1 / 4500)
    dense = fit_expansion(x, y, "hinge", 0.3, 1 / 4500)
    np.testing.assert_allclose(fourier(x), dense(x), atol=1e-4, rtol=0)
    alpha, f = np.bincount(dense.expansion.index, dense.expansion.weights, 4500) * y, dense(x)
    primal = np.maximum(1 - y * f, 0).sum() / 2 + alpha @ (y * f) / 2
    assert alpha.min() > -1e-5 and alpha.max() < 0.5 + 1e-5
    assert alpha.sum() - alpha @ (y * f) / 2 == pytest.approx(primal, rel=1e-8)


def test_a_stream_of_blocks_matches_the_oracle():
    x, y = draw_noisy_wave(500, 1, 0)
    blocks = [(np.tile(x[k::2], (300, 1)), np.tile(y[k::2], 300)) for k in (0, 1)]
    model = fit_stream(blocks, 500 * 300, GaussianKernel(0.2), 1e-4, tolerance=1e-10, box=x)
    expected = oracles.compute_decision("quadratic", x, y, 0.2, 1e-4, x)
    np.testing.assert_allclose(model(x), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("loss", PAPER_LOSSES)
def test_objective_and_gap_are_those_of_equation_5(loss):
    x, y = draw_noisy_wave(300, 2, 1)
    gram = oracles.compute_kernel(x, x, 0.2)
    alpha = oracles.ORACLES[loss](gram, y, 1e-3)
    optimum = LOSSES[loss].value(y * (gram @ alpha)).mean() + 1e-3 * alpha @ gram @ alpha
    assert fit_fourier(x, y, loss, 0.2, 1e-3).objective == pytest.approx(optimum, rel=1e-7)
    inexact = fit_fourier(x, y, loss, 0.2, 1e-3, tolerance=0.03)
    assert -1e-7 <= 1 - optimum / inexact.objective <= inexact.gap + 1e-7


def test_far_queries_get_zero_and_an_outlier_is_learned():
    x, y = draw_noisy_wave(300, 2, 2)
    x[0] = [1e7, -3e5]
    queries = np.vstack([x, x + 0.2, np.linspace([-30, 0.5], [30, 0.5], 500)])
    model = fit_fourier(x, y, "quadratic", 0.2, 1e-3)
    expected = oracles.compute_decision("quadratic", x, y, 0.2, 1e-3, queries)
    np.testing.assert_allclose(model(queries), expected, atol=1e-4, rtol=0)
    assert abs(model(x[:1])[0]) > 0.5


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 999), st.sampled_from(PAPER_LOSSES), st.integers(1, 4), st.floats(-3, 3))
def test_the_fit_is_equivariant_under_shifts_scalings_permutations_and_label_swaps(
    seed, loss, d, log_scale
):
    x, y = draw_noisy_wave(300, d, seed)
    scale, order = 10**log_scale, np.random.default_rng(seed).permutation(300)
    first = fit_gaussian(x, y, LOSSES[loss], 0.3, 1e-3)
    transformed = (x[:, ::-1] + 5) * scale
    second = fit_gaussian(transformed[order], -y[order], LOSSES[loss], 0.3 * scale, 1e-3)
    np.testing.assert_allclose(second(transformed), -first(x), atol=1e-4, rtol=0)


def test_conjugate_gradients_give_the_dense_solution():
    x, y = draw_noisy_wave(1500, 6, 0)
    for lam in (1e-3, 1e-8):
        expected = oracles.compute_decision("quadratic", x, y, 0.7, lam, x[:200])
        actual = fit_gaussian(x, y, LOSSES["quadratic"], 0.7, lam)(x[:200])
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_the_choice_of_basis_depends_on_the_support_fraction():
    for height, kind in [(1e9, ExpansionModel), (0.5, FourierModel)]:
        x, y = draw_noisy_wave(20_000, 3, 0, height)
        assert type(fit_gaussian(x, y, LOSSES["hinge"], 0.4, 1 / len(y), tolerance=0.01)) is kind


@pytest.mark.parametrize(("noise", "expected"), [(1, True), (0.2, False)])
def test_correlated_features_select_the_kernel_basis_for_a_narrow_kernel(noise, expected):
    rng, loss = np.random.default_rng(0), LOSSES["quadratic"]
    x = noise * rng.random((10_000, 3)) + (1 - noise) * rng.random((10_000, 1))
    basis = FourierBasis.for_points(x, len(x), loss, 0.05, 1e-4, 1e-10)
    points = WeightedPoints.create(x, np.ones(len(x)), 1e-4)
    assert is_fourier_faster(basis, points, loss, 1e9, estimate_support_fraction) == expected


def test_distant_clusters_keep_the_kernels_accuracy():
    x, y = draw_noisy_wave(200, 4, 0)
    x[100:] += 1e7
    expected = oracles.compute_decision("quadratic", x, y, 0.5, 1 / 200, x)
    np.testing.assert_allclose(
        fit_gaussian(x, y, LOSSES["quadratic"], 0.5, 1 / 200)(x), expected, atol=1e-6
    )


def test_overlapping_classes_near_a_hard_margin_select_the_fourier_basis():
    (x, y), lam = draw_noisy_wave(200_000, 2, 0), 1e-4 / 200_000
    basis = FourierBasis.for_points(x, len(y), LOSSES["hinge"], 0.13, lam, 1e-10)
    points = WeightedPoints.create(x, y, lam)
    assert is_fourier_faster(basis, points, LOSSES["hinge"], 1e9, estimate_support_fraction)


@pytest.mark.parametrize("loss", ["truncated_quadratic", "hinge"])
def test_nearly_separable_classes_with_a_tiny_lambda_converge(loss):
    x, y = draw_noisy_wave(6000, 2, 0, height=100)
    model = fit_gaussian(x, y, LOSSES[loss], 0.2, 1e-4 / 6000, tolerance=1e-6)
    assert model.gap <= 1e-6
    assert np.mean(y * model(x) > 0) > 0.99


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("m", "d", "lam"), [(5, 1, 200), (5, 1, 0.2), (200, 5, 0.005)])
def test_a_fit_converges_to_zero_if_each_point_has_both_labels(loss, m, d, lam):
    for seed in range(4):
        x, y = draw_noisy_wave(m, d, seed)
        model = fit_gaussian(np.vstack([x, x]), np.append(y, -y), LOSSES[loss], 0.5, lam)
        assert model.gap <= 1e-10 and np.abs(model(x)).max() < 1e-8


def test_mirrored_points_and_conflicting_labels_are_not_merged_as_duplicates():
    x, y = draw_noisy_wave(20, 4, 0)
    same_projection = [[np.cos(1), 0, 0, 0], [0, 1, 0, 0]]
    x, y = (
        np.vstack([x, -x, np.zeros((3, 4)), same_projection]),
        np.array([*y, *-y, 1, -1, -1, 1, 1]),
    )
    expected = oracles.compute_decision("hinge", x, y, 0.7, 0.01, x)
    assert fit_gaussian(x, y, LOSSES["hinge"], 0.7, 0.01)(x) == pytest.approx(expected, abs=1e-4)
