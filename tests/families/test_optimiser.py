"""The optimiser over a class, against closed forms and against the named distributions."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import compute_kernel

from svmrates.certificates.certificate import CertificateError
from svmrates.execution.replicate import iterate_replicates
from svmrates.execution.task import SamplingMethod, Task
from svmrates.families.optimiser import winner
from svmrates.families.optimiser.objective import Layout
from svmrates.families.optimiser.winner import SearchProblem, find_winner
from svmrates.learners import GaussianSVM
from svmrates.study.plugins import Plugins
from svmrates.svm.dispatch import compute_atom_features
from svmrates.svm.kernels import GaussianKernel, PolynomialKernel
from svmrates.theory.distribution_class import DistributionClass


def create_problem(constraints, m, sigma, d=1, loss="quadratic", lam=None):
    kernel = GaussianKernel(sigma)
    return SearchProblem(constraints, loss == "hinge", d, m, kernel, lam or 1 / m, loss, None)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.floats(0.05, 2), st.floats(-8, 0))
def test_at_the_returned_masses_a_dense_fit_is_zero_on_the_targets(seed, sigma, log_lambda):
    rng, lam, targets = np.random.default_rng(seed), 10**log_lambda, np.array([3, 8])
    x, f_rho, masses = np.linspace(0, 1, 12)[:, None], rng.uniform(0.1, 1, 12), rng.random(12)
    masses[targets] = 0
    layout = Layout.create(x[:, 0], targets, compute_atom_features(x, GaussianKernel(sigma)), lam)
    masses[targets] = layout.compute_response(masses, f_rho).risks / f_rho[targets]
    kernel = compute_kernel(x, x, sigma)
    fit = kernel @ np.linalg.solve(masses[:, None] * kernel + lam * np.eye(12), masses * f_rho)
    np.testing.assert_allclose(fit[targets], 0, atol=1e-5)


@pytest.mark.parametrize(
    ("constraints", "d", "sigma", "kind", "member"),
    [
        # A cube's core is h/2 from the next, so its steps need this c0.
        (DistributionClass(1, 0, 32 / math.pi), 1, 0.0068, "hypercube", {"h": 0.0017}),
        (DistributionClass(2, 1, 2048 / math.pi**2), 1, 0.028, "hypercube", {"h": 0.007}),
        (DistributionClass(1, 1, 32 / math.pi), 2, 0.08, "hypercube", {"h": 0.02}),
        (
            DistributionClass(2, math.inf, c_q=0.49),
            1,
            0.1,
            "spill",
            {"w": 100, "g": 0.1},
        ),
    ],
)
def test_it_finds_more_than_a_named_distribution_of_its_class(constraints, d, sigma, kind, member):
    m, parameters = 2**36, {"d": d, "r": constraints.r, "q": constraints.q}
    task = Task(1, kind, parameters, "quadratic", m, GaussianSVM(sigma, 1 / m), Plugins())
    spills = [{"phase": phase, "c": 10.0**-k} for phase in range(6) for k in range(4, 10)]
    variants = spills if kind == "spill" else [{}]
    method = SamplingMethod("counts", 0)
    named = max(
        next(iterate_replicates(task, member | p, method, [0])).compute_error() for p in variants
    )
    assert find_winner(create_problem(constraints, m, sigma, d)).certificate.risk > named > 0


def test_a_row_has_half_the_mass_and_the_height_of_the_steepest_wave():
    """A wave of half-period h whose slope is at most c0 has the height c0 h / 2."""
    found = find_winner(create_problem(DistributionClass(1, 0), 2**40, 0.01))
    wrong = np.array(found.certificate.atoms)[found.certificate.misclassified, 0]
    height = 8 * np.median(np.diff(wrong)) / 4
    assert found.shape == "row" and found.certificate.risk == pytest.approx(height / 2, rel=0.15)


def test_a_polynomials_row_approaches_the_bound_of_jackson_and_favard():
    """Degree n is within c0 pi / (4 (n + 1)) of f_rho, and a row has half of the mass."""
    kernel = PolynomialKernel(12)
    problem = replace(
        create_problem(DistributionClass(1, 0, 2), 2**40, 1, lam=1e-22), kernel=kernel
    )
    assert 0.65 < find_winner(problem).noise_free_risk / (2 * math.pi / (4 * 13) / 2) < 1


@pytest.mark.parametrize("degree", [8, 10, 11])
def test_a_polynomials_enclave_has_the_mass_that_chebyshevs_extrapolation_gives(degree):
    """An even polynomial that is bounded by 1 for 0.3 <= |x - 1/2| <= 1/2 is at most T at 1/2."""
    problem = create_problem(DistributionClass(2, 0), 2**40, 1, loss="hinge", lam=1e-22)
    found = find_winner(replace(problem, kernel=PolynomialKernel(degree)))
    growth = math.cosh(degree // 2 * math.acosh((0.5**2 + 0.3**2) / (0.5**2 - 0.3**2)))
    assert 0.55 < found.noise_free_risk * growth < 1


def test_a_crossings_risk_has_the_power_of_sigma_that_the_width_law_gives():
    wide, narrow = (
        find_winner(create_problem(DistributionClass(2, 1), 2**50, sigma))
        for sigma in (2**-7, 2**-11)
    )
    power = math.log2(wide.certificate.risk / narrow.certificate.risk) / 4
    assert (wide.shape, narrow.shape) == ("crossing", "crossing")
    assert power == pytest.approx(10 / 3, abs=0.15)


@pytest.mark.parametrize(
    "problem",
    [
        create_problem(DistributionClass(0.5, 1), 2**30, 0.002),
        create_problem(DistributionClass(1.5, 2, c_q=0.3), 2**30, 0.02, d=2),
        create_problem(DistributionClass(1, 1, c0=0.5), 2**30, 0.02),
        create_problem(DistributionClass(2, 0), 2**20, 0.05, lam=1),
        create_problem(DistributionClass(3, 0.5), 256, 100),
        create_problem(DistributionClass(2, 1), 2**20, 0.2, loss="exponential_hinge"),
        create_problem(DistributionClass(math.inf, math.inf), 2**50, 1, loss="truncated_quadratic"),
    ],
)
def test_an_unusual_class_or_schedule_gets_a_certified_winner(problem, short_ascent):
    assert find_winner(problem).certificate.risk > problem.lam / 100


def test_a_candidate_that_fails_is_never_returned(monkeypatch):
    problem, rejected = create_problem(DistributionClass(2, 1), 2**20, 1, loss="hinge"), []

    def reject_first(certificate):
        if not rejected or certificate == rejected[0]:
            rejected.append(certificate)
            raise CertificateError

    monkeypatch.setattr(winner, "verify_certificate", reject_first)
    certificate = find_winner(problem).certificate
    assert certificate.risk <= rejected[0].risk and certificate != rejected[0]
    original = winner._create_certificate
    monkeypatch.undo()
    monkeypatch.setattr(winner, "_create_certificate", lambda *a: replace(original(*a), risk=1.0))
    assert find_winner(problem) is None


def test_the_pruned_bisections_rank_the_shapes_as_complete_ones_do():
    problem = create_problem(DistributionClass(math.inf, 0), 2**20, 0.5)
    shapes = [*winner.iterate_separated_shapes(problem.create_context(), False)]
    searches = [winner.ScaleSearch(problem, shape) for shape in shapes]
    for search in searches:
        bounds = []
        while search.remaining_steps:
            search.advance()
            bounds.append(search.max_risk)
        assert 0 < search.risk <= min(bounds)
    expected = sorted(((search.risk, search.scale) for search in searches), reverse=True)
    assert len(set(expected)) > 1
    assert [result[:2] for result in winner._iterate_scaled_shapes(problem, shapes)] == expected
