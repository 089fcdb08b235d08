"""The path solvers, against dense solves and the general solvers."""

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import draw_noisy_wave

from svmrates.svm import dispatch, paths
from svmrates.svm.kernel_matrix import DEFAULT_CACHE_BYTES, create_kernel_matrix
from svmrates.svm.kernels import GaussianKernel
from svmrates.svm.losses import LOSSES, Logistic
from svmrates.svm.path_problem import PathProblem
from svmrates.svm.simd import LANES
from svmrates.svm.solvers.lanczos_path import solver as lanczos_path
from svmrates.svm.solvers.newton_path import path, pattern, refinement
from svmrates.svm.solvers.newton_path import solver as newton_path
from svmrates.svm.solvers.newton_path.graph import compute_duals, get_graph
from svmrates.svm.solvers.newton_path.splitting import split_kernel

TOLERANCE = 1e-8


class ScaledKinkedLogistic(Logistic):
    """A user's loss with a kink, no zero and a small scale."""

    kink = 1e-3

    def value(self, margin):
        return self.kink * (super().value(margin) + np.maximum(1 - margin, 0))

    def pull(self, margin):
        return self.kink * super().pull(margin)

    def curvature(self, margin):
        return self.kink * super().curvature(margin)


def create_problem(loss, x, y, sigma, factors, subset_count=3):
    """Return a problem on weighted subsets, of which the second is empty."""
    weights = np.random.default_rng(len(y)).integers(3, size=(subset_count, len(y))) / 2
    weights[1] = 0
    arrays = y, weights, np.tile(factors, (subset_count, 1))
    matrix = create_kernel_matrix(GaussianKernel(sigma), x)
    return PathProblem(matrix, *arrays, loss, TOLERANCE, 1e9, accepts_residual=True)


def solve_without_fallback(problem):
    return dispatch.select_path_solver(problem).solve(problem)


def get_coefficients(problem, solutions):
    return solutions[..., :-2] * (problem.weights[:, None] > 0)


def assert_functions_match(problem, x, solutions):
    """Compare f at all points, relative to its size, with solvers that the oracles test."""
    expected = problem.allocate_solutions()
    paths.solve_remaining(dispatch.solve_problem, problem._replace(tolerance=1e-10), expected)
    gram = oracles.compute_kernel(x, x, problem.matrix.kernel.sigma)
    f, expected_f = get_coefficients(problem, solutions) @ gram, expected[..., :-2] @ gram
    assert solutions[..., -1].max() <= problem.tolerance
    assert (np.abs(f - expected_f).mean(-1) <= 1e-3 * np.abs(expected_f).mean(-1)).all()
    reported = solutions[..., :-2] - get_coefficients(problem, solutions)
    assert dispatch.select_path_solver(problem) is newton_path or not reported.any()
    assert reported[reported != 0] == pytest.approx(f[reported != 0], rel=0.01)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("m", "sigma"), [(3, 1), (60, 0.01), (60, 30), (150, 0.5)])
def test_a_small_residual_gives_the_exact_function(loss, m, sigma):
    x, y = draw_noisy_wave(m, 4, m, height=2)
    problem = create_problem(LOSSES[loss], x, y, sigma, [0.1, 1, 1, 10])
    assert_functions_match(problem, x, solve_without_fallback(problem))


@pytest.mark.parametrize("solver", [lanczos_path, newton_path])
@pytest.mark.parametrize(("m", "sigma"), [(1, 1), (60, 0.01), (60, 30), (330, 0.3)])
def test_the_quadratic_loss_matches_a_dense_solve(solver, m, sigma):
    x, y = draw_noisy_wave(m, 4, m, height=2)
    problem = create_problem(LOSSES["quadratic"], x, y, sigma, [1e-3, 1, 30, 1000])
    coefficients = get_coefficients(problem, solver.solve(problem))
    gram = oracles.compute_kernel(x, x, sigma)
    for subset, position in np.ndindex(problem.factors.shape):
        weights = 2 * problem.weights[subset] * problem.factors[subset, position]
        expected = gram @ np.linalg.solve(np.eye(m) + weights[:, None] * gram, weights * y)
        error = gram @ coefficients[subset, position] - expected
        assert np.abs(error).mean() <= 1e-3 * np.abs(expected).mean()


@pytest.mark.parametrize(("m", "sigma"), [(5, 1), (300, 0.1), (300, 1), (300, 30)])
def test_the_split_kernel_sums_to_the_dense_matrix(m, sigma):
    x, _ = draw_noisy_wave(m, 4, m)
    kernel = split_kernel(create_kernel_matrix(GaussianKernel(sigma), x))
    gram = oracles.compute_kernel(x, x, sigma)
    leading, features = kernel.factor[:LANES, :m], kernel.features[:m]
    error = kernel.remainder[:, :m] + leading.T @ leading - gram
    assert np.abs(error).max() <= 1e-7 * np.abs(kernel.remainder).max() + 1e-13
    assert np.linalg.eigvalsh(gram - features @ features.T)[0] > -1e-5
    assert not kernel.remainder[:, m:].any() and not kernel.factor[:, m:].any()


def test_f_is_reported_at_omitted_points_unless_rounding_could_decide_it():
    x, y = draw_noisy_wave(60, 4, 0, height=2)
    x[:10] += 100 * np.arange(1, 11)[:, None]
    problem = create_problem(LOSSES["logistic"], x, y, 1, [1, 10])
    is_omitted, is_reported = problem.weights[0] == 0, newton_path.solve(problem)[0, -1, :-2] != 0
    assert is_omitted[:10].any() and not (is_reported & is_omitted)[:10].any()
    assert is_omitted[10:].any() and is_reported[10:].all()


def test_a_users_loss_is_solved_on_more_subsets_than_one_batch():
    x, y = draw_noisy_wave(60, 4, 0, height=2)
    problem = create_problem(ScaledKinkedLogistic(), x, y, 1, [100, 1000], subset_count=7)
    assert_functions_match(problem, x, newton_path.solve(problem))


@pytest.mark.parametrize("loss", ["truncated_quadratic", "logistic", "cosh"])
def test_large_steps_and_huge_weights_are_solved_or_left_to_the_general_solvers(loss):
    x, y = draw_noisy_wave(50, 4, 0, height=2)
    problem = create_problem(LOSSES[loss], x, y, 1, [1e-9, 1e-8, 1e-2, 1e3, 1e4, 1e7])
    assert newton_path.solve(problem)[0, -1, -1] == np.inf
    assert_functions_match(problem, x, dispatch.solve_paths(problem))


def assert_outliers_converge(loss, sigma, decimals, seed=0, m=200):
    x = np.random.default_rng(seed).standard_t(1.5, size=(m, 3))
    y = np.sign(x[:, 0] * (10 - np.abs(x).max(1)))  # Outliers have the opposite label.
    points = (x / 2).round(decimals), y, sigma
    problem = create_problem(loss, *points, np.logspace(-2, 3, 10))._replace(tolerance=1e-5)
    assert solve_without_fallback(problem)[..., -1].max() <= problem.tolerance


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.sampled_from([*LOSSES.values()]), st.floats(-1, 1.5), st.integers(0, 2))
def test_steps_do_not_cycle_on_outliers_and_duplicates(loss, log_sigma, decimals):
    assert_outliers_converge(loss, 10**log_sigma, decimals)


@pytest.mark.parametrize("loss", ["power_hinge", "exponential_hinge"])
def test_short_steps_end_a_cycle_of_full_steps(loss):
    assert_outliers_converge(LOSSES[loss], sigma=3, decimals=2, seed=15, m=400)


@pytest.mark.parametrize("sigma", [10, 30])
def test_steps_converge_when_a_rare_class_leaves_most_points_at_the_kink(sigma):
    x, y = np.random.default_rng(0).normal(size=(600, 4)), np.repeat([1.0, -1.0], [10, 590])
    problem = create_problem(LOSSES["exponential_hinge"], x, y, sigma, np.logspace(-2, 3, 10))
    assert newton_path.solve(problem._replace(tolerance=1e-5))[..., -1].max() <= 1e-5


@pytest.mark.parametrize("loss", [*LOSSES.values(), ScaledKinkedLogistic()])
def test_the_table_interpolates_the_negative_gradient(loss):
    graph, _, unit, *_ = get_graph(loss)
    slacks = np.random.default_rng(0).uniform(-3, 3, 100)
    s, p, ds, dp = graph[graph[:, 0].searchsorted(slacks) - 1].T
    expected = loss.pull(1 - slacks) + loss.kink * (slacks > 0)
    assert unit * (p + (slacks - s) * dp / ds) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("loss", [*LOSSES.values(), ScaledKinkedLogistic()])
def test_the_search_tree_leads_to_the_segment_of_a_target(loss):
    graph, rng = get_graph(loss), np.random.default_rng(0)
    keys = graph.segments[:, 0] + 3 * graph.segments[:, 1]
    for target in rng.choice([-1, 1], 50) * 10 ** rng.uniform(-9, 4, 50):
        node = 0
        while node < len(graph.tree):
            node = 16 * node + np.count_nonzero([1, 3] @ graph.tree[node].reshape(2, 16) <= target)
        assert node - len(graph.tree) == max(keys.searchsorted(target, "right") - 1, 0)


@pytest.mark.parametrize("loss", ["quadratic", "logistic", "exponential_hinge"])
def test_an_ill_conditioned_path_meets_the_optimality_conditions(loss):
    x, y = draw_noisy_wave(700, 4, 0, height=2)
    problem = create_problem(LOSSES[loss], x, y, 0.5, np.logspace(-1, 3.5, 8), subset_count=5)
    solutions, gram = newton_path.solve(problem), oracles.compute_kernel(x, x, 0.5)
    weights = problem.weights[0] * problem.factors[0, -1]
    assert solutions[..., -1].max() <= problem.tolerance
    coefficients = get_coefficients(problem, solutions)[0, -1]
    duals = (y * coefficients)[weights > 0] / weights[weights > 0]
    slacks = (1 - y * (gram @ coefficients))[weights > 0]
    low, high = (compute_duals(LOSSES[loss], slacks + error) for error in (-0.01, 0.01))
    assert (low - 1e-3 <= duals).all() and (duals <= high + 1e-3).all()


def test_a_pattern_shortens_cg_for_a_narrow_kernel(monkeypatch):
    x, y = draw_noisy_wave(700, 4, 0, height=2)
    follow_paths, cg_counts = path.follow_paths, []
    monkeypatch.setattr(path, "follow_paths", lambda *a: cg_counts.append(follow_paths(*a)))
    newton_path.solve(create_problem(LOSSES["quadratic"], x, y, 0.25, np.logspace(-1, 3.5, 8), 5))
    assert max(cg_counts) < 40  # With no pattern, it is 68.


def test_a_pattern_has_each_points_nearest_predecessors():
    x, _ = draw_noisy_wave(200, 4, 0)
    remainder = split_kernel(create_kernel_matrix(GaussianKernel(0.5), x)).remainder[:, :200]
    columns = pattern._find_neighbours(remainder, np.arange(200))
    distances = remainder.diagonal() - 2 * remainder
    assert (columns[:, -1] == np.arange(200)).all()
    assert all(len(set(row)) == len(row) for row in columns.tolist())
    for row in range(15, 200):
        assert set(columns[row, :-1]) == set(distances[row, :row].argsort()[:15])


def create_single_problem(loss, x, y, sigma, weight, tolerance=1e-10):
    matrix = create_kernel_matrix(GaussianKernel(sigma), x)
    arrays = y, np.linspace(0.5, 1, len(y))[None], np.full((1, 1), weight)
    return PathProblem(matrix, *arrays, loss, tolerance, 1e9)


def compute_objective(problem, gram, coefficients):
    f, weights = gram @ coefficients, problem.weights[0] * problem.factors.item()
    return coefficients @ f / 2 + weights @ problem.loss.value(problem.y * f)


REFINED_LOSSES = [loss for loss in LOSSES.values() if not (loss.is_hinge or loss.is_quadratic)]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.sampled_from([*REFINED_LOSSES, ScaledKinkedLogistic()]),
    st.floats(-1, 1),
    st.floats(0, 3),
    st.sampled_from([1e-2, 1e-10]),
)
def test_a_refined_gap_bounds_the_excess_objective(loss, log_sigma, log_weight, tolerance):
    x, y = draw_noisy_wave(40, 4, 0, height=2)
    problem = create_single_problem(loss, x, y, 10**log_sigma, 10**log_weight, tolerance)
    solution, expected = refinement.solve(problem)[0, 0], problem.allocate_solutions()
    paths.solve_remaining(dispatch.solve_problem, problem._replace(tolerance=1e-12), expected)
    gram = oracles.compute_kernel(x, x, 10**log_sigma)
    objective = compute_objective(problem, gram, solution[:-2])
    assert solution[-1] <= tolerance and solution[-2] == pytest.approx(objective, rel=1e-11)
    assert objective - expected[0, 0, -2] <= (solution[-1] + 1e-12) * objective


@pytest.mark.parametrize("loss", ["truncated_quadratic", "power_hinge", "exponential_hinge"])
def test_a_refined_fit_has_no_support_beyond_the_margin(loss):
    x, y = draw_noisy_wave(150, 4, 0, height=2)
    solution = refinement.solve(create_single_problem(LOSSES[loss], x, y, 0.7, 300))[0, 0]
    is_beyond = y * (oracles.compute_kernel(x, x, 0.7) @ solution[:-2]) > 1.001
    assert is_beyond.sum() > 20 and not solution[:-2][is_beyond].any()


@pytest.mark.parametrize("loss", ["truncated_quadratic", "power_hinge", "exponential_hinge"])
@pytest.mark.parametrize(("sigma", "weight"), [(0.1, 1), (0.3, 1000), (2, 1000)])
def test_refinement_converges_at_extreme_widths_and_weights(loss, sigma, weight):
    x, y = draw_noisy_wave(400, 4, 0, height=2)
    problem = create_single_problem(LOSSES[loss], x, y, sigma, weight)
    assert refinement.solve(problem)[0, 0, -1] <= problem.tolerance


@pytest.mark.parametrize("weight", [1.3e4, 3e4])
def test_an_unconverged_line_search_keeps_the_gap_valid(weight):
    problem = create_single_problem(
        LOSSES["power_hinge"], np.ones((1, 2)), np.ones(1), 1, 2 * weight
    )
    solutions = problem.allocate_solutions()
    paths.solve_remaining(dispatch.solve_problem, problem, solutions)
    slack = (1 / (1.5 * weight)) ** 2  # Of the optimum, up to its own square.
    assert solutions[0, 0, 0] == pytest.approx(1 - slack, abs=1e-9)


def test_rounding_does_not_grow_on_points_that_are_sorted_by_class():
    x, y = np.random.default_rng(0).normal(size=(1000, 10)), np.repeat([-1.0, 1.0], 500)
    problem = create_single_problem(LOSSES["quadratic"], x, y, 10, 5e4)._replace(tolerance=1e-12)
    gram, weights = oracles.compute_kernel(x, x, 10), 1e5 * problem.weights[0]
    error = gram @ (
        newton_path.solve(problem)[0, 0, :-2] - np.linalg.solve(gram + np.diag(1 / weights), y)
    )
    assert np.abs(error).mean() < 3e-3  # In the order of the classes, it is 5.5e-3.


def test_the_default_cache_holds_the_documented_sizes():
    assert newton_path.can_store(10_000, DEFAULT_CACHE_BYTES / 2)  # A single fit's share.
    assert newton_path.can_store(14_200, 0.95 * DEFAULT_CACHE_BYTES)
    assert not newton_path.can_store(14_400, 0.95 * DEFAULT_CACHE_BYTES)
