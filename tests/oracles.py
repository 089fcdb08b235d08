"""Slow reference solvers of equation (5) that share no code with the package."""

import clarabel
import numpy as np
from scipy import sparse
from scipy.optimize import minimize, nnls

PAPER_LOSSES = ["quadratic", "truncated_quadratic", "hinge"]


def compute_kernel(a, b, sigma):
    return np.exp(-((a[:, None, :] - b[None, :, :]) ** 2).sum(-1) / sigma**2)


def solve_quadratic(gram, y, lam):
    return np.linalg.solve(gram + lam * len(y) * np.eye(len(y)), y)


def solve_truncated_quadratic(gram, y, lam):
    m = len(y)
    factor = np.linalg.cholesky(np.outer(y, y) * gram + lam * m * np.eye(m))
    return y * nnls(factor.T, np.linalg.solve(factor, np.ones(m)), maxiter=100 * m)[0]


def solve_hinge(gram, y, lam):
    m = len(y)
    box = sparse.vstack([-sparse.eye_array(m), sparse.eye_array(m)], "csc")
    limits = np.append(np.zeros(m), np.full(m, 1 / (2 * lam * m)))
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
    hessian = sparse.csc_array(np.triu(np.outer(y, y) * gram))
    cones = [clarabel.NonnegativeConeT(2 * m)]
    solution = clarabel.DefaultSolver(hessian, -np.ones(m), box, limits, cones, settings).solve()
    return y * np.array(solution.x)


def _create_dual_solver(conjugate, slope, lower=1e-15, upper=None):
    """Return an L-BFGS solver of the dual, given `conjugate`, phi*(-a), and its `slope` in a."""

    def solve(gram, y, lam):
        q = np.outer(y, y) * gram / (2 * lam * len(y))
        result = minimize(
            lambda a: (a @ q @ a / 2 + conjugate(a).sum(), q @ a + slope(a)),
            np.full(len(y), 0.5),
            jac=True,
            method="L-BFGS-B",
            bounds=[(lower, upper)] * len(y),
            options={"ftol": 0, "gtol": 1e-10, "maxiter": 50000, "maxfun": 10**6, "maxcor": 40},
        )
        return y * result.x / (2 * lam * len(y))

    return solve


def _clamp_to_one(a):
    return np.maximum(a, 1)


ORACLES = {
    "quadratic": solve_quadratic,
    "truncated_quadratic": solve_truncated_quadratic,
    "hinge": solve_hinge,
    "power_hinge": _create_dual_solver(lambda a: 4 * a**3 / 27 - a, lambda a: 4 * a**2 / 9 - 1),
    "exponential_hinge": _create_dual_solver(
        lambda a: _clamp_to_one(a) * (np.log(_clamp_to_one(a)) - 1) + 1 - a,
        lambda a: np.log(_clamp_to_one(a)) - 1,
    ),
    "logistic": _create_dual_solver(
        lambda a: a * np.log(a) + (1 - a) * np.log(1 - a),
        lambda a: np.log(a / (1 - a)),
        upper=1 - 1e-15,
    ),
    "cosh": _create_dual_solver(
        lambda a: a * np.arcsinh(a) - np.hypot(1, a) + 1 - a,
        lambda a: np.arcsinh(a) - 1,
        lower=None,
    ),
}


def compute_decision(loss, x, y, sigma, lam, queries):
    return compute_kernel(queries, x, sigma) @ ORACLES[loss](compute_kernel(x, x, sigma), y, lam)


def solve_ridge(kernel, x, targets, ridges, queries):
    return kernel(queries, x) @ np.linalg.solve(kernel(x) + np.diag(ridges), targets)


def draw_noisy_wave(m, d, seed, height=0.8):
    rng = np.random.default_rng(seed)
    x = rng.random((m, d))
    eta = (1 + height * np.sin(6 * x[:, 0] + 2 * x[:, -1] ** 2)) / 2
    return x, np.where(rng.random(m) < eta, 1.0, -1.0)
