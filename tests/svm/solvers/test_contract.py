"""What every registered solver must do, against the oracles."""

import itertools
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import oracles
import pytest
from oracles import draw_noisy_wave
from svm_helpers import expand_counts

from svmrates.svm import dispatch, segments
from svmrates.svm.bases.bumps import BumpBasis
from svmrates.svm.bases.fourier import FourierBasis
from svmrates.svm.bases.kernel import KernelDesign
from svmrates.svm.data import Counts, WeightedPoints
from svmrates.svm.kernel_matrix import create_kernel_matrix
from svmrates.svm.kernels import GaussianKernel
from svmrates.svm.losses import LOSSES
from svmrates.svm.problem import NotApplicableError, Problem, Solution
from svmrates.svm.solvers import SOLVERS

SIGMA, LAM = 0.3, 2e-3
ATOMS = np.linspace(0, 1, 25)


def create_problem(form, loss):
    """Return a problem, the points of its design, and the sample that it stands for."""
    if form == "counts":
        rng = np.random.default_rng(0)
        counts = Counts([ATOMS], 1.0 * rng.integers(1, 5, 25), 1.0 * rng.integers(1, 4, 25))
        design = BumpBasis.for_atoms(ATOMS, SIGMA).create_design(counts.x)
        unit = 1 / (2 * LAM * counts.total)
        problem = segments.create_counts_problem(design, counts, loss, 1e-10, unit, unit)
        return problem, counts.x, *expand_counts(counts)
    x, y = draw_noisy_wave(120, 2, 0)
    points = WeightedPoints.create(x, y, LAM)
    if form == "fourier":
        design = FourierBasis.for_points(x, len(y), loss, SIGMA, LAM, 1e-10).create_design(x)
        return Problem(design, y, points.weights, loss, 1e-10), x, x, y
    design = KernelDesign(create_kernel_matrix(GaussianKernel(SIGMA), x), 1e9)
    return Problem(design, y, points.weights, loss, 1e-10, kernel_matrix=design.matrix), x, x, y


CASES = [*itertools.product(["fourier", "kernel", "counts"], LOSSES)]


@pytest.mark.parametrize("name", SOLVERS)
def test_a_solver_matches_the_oracle_on_each_problem_that_it_takes(name):
    solved_count = 0
    for form, loss in CASES:
        problem, design_points, x, y = create_problem(form, LOSSES[loss])
        if not SOLVERS[name].is_applicable(problem):
            continue
        solution, gram = SOLVERS[name].solve(problem), oracles.compute_kernel(x, x, SIGMA)
        duals = oracles.ORACLES[loss](gram, y, LAM)
        objective = LOSSES[loss].value(y * (gram @ duals)).mean() + LAM * duals @ gram @ duals
        expected = oracles.compute_kernel(design_points, x, SIGMA) @ duals
        assert solution.gap <= problem.tolerance, (form, loss)
        assert 2 * LAM * solution.objective == pytest.approx(objective, rel=1e-6), (form, loss)
        assert problem.design.evaluate(solution.w) == pytest.approx(expected, abs=1e-4), (
            form,
            loss,
        )
        solved_count += 1
    assert solved_count


@pytest.mark.parametrize(("form", "loss"), CASES)
def test_each_problem_has_a_solver(form, loss):
    assert dispatch.solve_problem(create_problem(form, LOSSES[loss])[0]).gap <= 1e-10


def test_dispatch_uses_a_new_registry_entry_and_falls_back_if_it_declines(monkeypatch):
    solution = Solution(np.zeros(1), 1.0, 0.0)
    solve = Mock(side_effect=[solution, NotApplicableError])
    new_solver = SimpleNamespace(is_applicable=lambda problem: True, solve=solve)
    monkeypatch.setattr(dispatch, "SOLVERS", {"new": new_solver} | SOLVERS)
    problem = create_problem("fourier", LOSSES["logistic"])[0]
    assert dispatch.solve_problem(problem) is solution
    assert dispatch.solve_problem(problem).w.any() and solve.call_count == 2
