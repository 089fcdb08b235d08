"""Each check of the paper passes on a correct input and fails on an incorrect one."""

import numpy as np
import pandas as pd
import pytest
from svm_helpers import solve_exactly

from svmrates.distributions import Cusp, PaperExample, Tail
from svmrates.distributions.discretization import Spacing
from svmrates.execution.replicate import iterate_replicates
from svmrates.execution.task import SamplingMethod, Task
from svmrates.learners.gaussian import GaussianSVM
from svmrates.paper.checks import comparison, lemmas, oracle, table1
from svmrates.paper.checks.corollary3 import solve_from_moments
from svmrates.samples import CountSample, SampleRequest
from svmrates.study.plugins import Plugins
from svmrates.svm.data import Counts
from svmrates.svm.dispatch import fit_points
from svmrates.svm.kernels import GaussianKernel
from svmrates.svm.losses import LOSSES, Quadratic


def test_table_1_holds_for_every_loss():
    assert all(table1.check_loss(name, loss)["holds"] for name, loss in LOSSES.items())


def test_table_1_fails_for_an_incorrect_regression_function():
    class IncorrectQuadratic(Quadratic):
        def regression(self, eta):
            return 1.9 * eta - 0.95

    assert not table1.check_loss("quadratic", IncorrectQuadratic())["holds"]
    assert table1.compute_equation_2_error(IncorrectQuadratic()) > 0.1


@pytest.mark.parametrize(("radius", "expected"), [(1, (2, 0.25)), (4, (2, 0))])
def test_the_truncated_loss_is_strongly_convex_only_up_to_the_margin(radius, expected):
    constants = table1.compute_definition_1_constants(LOSSES["truncated_quadratic"], radius)
    assert constants == pytest.approx(expected)


@pytest.mark.parametrize(
    ("loss", "excess_risk", "phi_risk", "expected_violations"),
    [
        ("quadratic", 0.005, 1e-3, set()),
        ("quadratic", 0.025, 1e-3, {"(15) with constant 2"}),
        ("quadratic", 0.04, 1e-3, {"(13)", "(15) with constant 2"}),
        ("quadratic", 6e-4, 1e-6, {"(15)", "(15) with constant 2"}),
        ("hinge", 0.009, 0.01, set()),
        ("hinge", 0.011, 0.01, {"(14)"}),
    ],
)
def test_violated_inequalities_are_reported(loss, excess_risk, phi_risk, expected_violations):
    fit = {"loss": loss, "excess_risk": excess_risk, "excess_phi_risk": phi_risk}
    table = comparison.compare_with_bounds(pd.DataFrame([fit | {"noise_q": 1.0, "noise_c": 1.0}]))
    assert set(table.query("violations > 0")["inequality"]) == expected_violations


@pytest.mark.parametrize(("fitted_lambda", "expected"), [(1e-3, True), (0.1, False)])
def test_proposition_1_holds_only_for_a_fit_with_the_stated_lambda(fitted_lambda, expected):
    distribution, loss, rng = Cusp(r=2, q=1), LOSSES["quadratic"], np.random.default_rng(0)
    sample, kernel = distribution.sample(1000, rng), GaussianKernel(0.25)
    f_0 = fit_points(*distribution.sample(16000, rng), kernel, loss, 1e-3)
    f = fit_points(*sample, kernel, loss, fitted_lambda)
    assert oracle.decompose_risk(distribution, loss, sample, f, f_0, 1e-3)["holds"] == expected


def compute_powers(extension, r):
    return pd.DataFrame(lemmas.compare_powers(extension, r)).set_index("quantity")


def test_the_smooth_extension_has_the_powers_of_its_own_smoothness_only():
    extension = lemmas.extend_smoothly(Cusp(r=1.5, q=1))
    table = compute_powers(extension, 1.5)
    assert [*table["power"][["sup_error", "norm"]]] == pytest.approx([1.5, -0.5], abs=0.02)
    assert table["holds"].all()
    assert not compute_powers(extension, 1.9)["holds"]["sup_error"]


def test_reflection_limits_the_sup_error_to_the_first_power():
    table = compute_powers(lemmas.extend_by_reflection(PaperExample()), 2.5)
    assert table["power"]["sup_error"] == pytest.approx(1, abs=0.02)


def test_the_approximation_of_a_gaussian_matches_its_closed_form():
    """With s = 1 the smoothing cancels the kernel's transform, leaving the L2 norm."""
    actual = lemmas.measure_approximation(np.exp(-(((lemmas.GRID - 0.5) / 0.2) ** 2)), 0.5, 0.1)
    assert actual["norm"] ** 2 == pytest.approx(0.2 * np.sqrt(np.pi / 2) / (np.sqrt(np.pi) * 0.1))
    assert actual["sup_error"] == pytest.approx(1 - 0.2 / np.hypot(0.2, 0.1 / np.sqrt(2)))


def test_the_solution_from_moments_matches_the_one_from_the_kernel_matrix():
    sample = CountSample.draw(SampleRequest(Tail(), 2**50, "a", Spacing(1 / 20, 8)))
    (positive, negative), x = sample.counts, np.linspace(0, 1, 9)[:, None]
    is_occupied = positive + negative > 0
    counts = Counts([sample.axes[0][is_occupied]], positive[is_occupied], negative[is_occupied])
    expected = solve_exactly(counts, "quadratic", 1.0, x)
    actual = solve_from_moments(counts, 2**-50)(x)
    assert actual == pytest.approx(expected, abs=1e-9 * abs(expected).max())


def test_the_truncated_loss_converges_on_the_tail_at_the_largest_m():
    task = Task(
        1, "tail", {"d": 1}, "truncated_quadratic", 2**50, GaussianSVM(1, 2**-50), Plugins()
    )
    (replicate,) = iterate_replicates(task, {}, SamplingMethod("counts", 2), [0])
    assert 1e-6 < replicate.compute_error() < 1e-3
