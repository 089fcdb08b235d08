"""Parts of the compiled Newton path, run as plain Python or in isolation."""

import numpy as np
import oracles
import pytest
from oracles import draw_noisy_wave

from svmrates.svm.kernel_matrix import create_kernel_matrix
from svmrates.svm.kernels import GaussianKernel
from svmrates.svm.losses import LOSSES
from svmrates.svm.path_problem import PathProblem
from svmrates.svm.solvers.newton_path import path, solver
from svmrates.svm.solvers.newton_path.compaction import _take_kernel
from svmrates.svm.solvers.newton_path.extrapolation import EXTRAPOLATION, extrapolate
from svmrates.svm.solvers.newton_path.splitting import split_kernel


def test_a_compact_kernel_is_the_kernel_of_its_points():
    x, _ = draw_noisy_wave(200, 4, 0)
    kernel, points = split_kernel(create_kernel_matrix(GaussianKernel(0.5), x)), np.r_[3:200:9]
    compact = _take_kernel(kernel, points, 32)
    leading, expected = compact.factor[compact.leading_rows], np.zeros((len(points), 32))
    expected[:, : len(points)] = oracles.compute_kernel(x[points], x[points], 0.5)
    dense = compact.remainder + (leading.T @ leading)[: len(points)]
    assert dense == pytest.approx(expected, abs=1e-7)
    assert (compact.features == compact.factor.T).all()


@pytest.mark.parametrize(("subset_count", "m"), [(1, 3500), (5, 900)])
def test_cg_on_a_copy_gives_the_same_function(subset_count, m, monkeypatch):
    x, y = draw_noisy_wave(m, 4, 0, height=2)
    weights = np.random.default_rng(0).integers(1, 3, size=(subset_count, len(y))) / 2
    arrays = y, weights, np.tile(np.logspace(0, 3, 4), (subset_count, 1))
    matrix = create_kernel_matrix(GaussianKernel(0.2), x)
    problem = PathProblem(matrix, *arrays, LOSSES["truncated_quadratic"], 1e-8, 1e9, True)
    copied = solver.solve(problem)
    monkeypatch.setattr(solver, "compute_max_copy_size", lambda *_: 0)
    whole = solver.solve(problem)
    errors = (copied - whole)[..., :-2] @ oracles.compute_kernel(x, x, 0.2)
    assert max(copied[..., -1].max(), whole[..., -1].max()) <= problem.tolerance
    assert 0 < np.abs(errors).mean() < 1e-4  # They differ, so the copy was used.


def test_a_copy_takes_only_the_spare_memory():
    x, _ = draw_noisy_wave(400, 4, 0)
    kernel = split_kernel(create_kernel_matrix(GaussianKernel(0.5), x))
    required_bytes = solver._estimate_bytes(400)
    size = solver.compute_max_copy_size(kernel, required_bytes + 5e5)
    compact = _take_kernel(kernel, np.arange(size), size)
    assert 2e5 < compact.remainder.nbytes + 2 * compact.factor.nbytes <= 5e5
    assert solver.compute_max_copy_size(kernel, required_bytes) == 0
    assert solver.compute_max_copy_size(kernel, np.inf) == 400


def extrapolate_path(y, *solutions):
    """Return the coefficients that follow `solutions`, for K = I and factors that triple."""
    iterates, progress = np.zeros((4, 1, len(y))), np.zeros(1, path.PROGRESS).view(np.recarray)[0]
    for position, solution in enumerate([0, *solutions]):
        iterates[:2], progress.position = solution, position
        extrapolate(y, 3.0 ** np.arange(5), progress, 0, iterates)
    return iterates[0, 0]


@pytest.mark.parametrize("count", [1, 3])
def test_a_small_function_is_extrapolated_in_proportion_to_the_factor(count):
    y = np.array([-1.0, 1.0])
    solutions = 1e-6 * np.outer(3.0 ** np.arange(count), y)
    expected = (1 + 2 * EXTRAPOLATION) * solutions[-1]
    assert extrapolate_path(y, *solutions) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("margins", [[1], [0.2, 0.6, 1]])
def test_a_hard_margin_is_not_extrapolated(margins):
    y = np.array([-1.0, 1.0])
    assert extrapolate_path(y, *np.outer(margins, y)) == pytest.approx(y)
