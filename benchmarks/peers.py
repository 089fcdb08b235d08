"""Other methods that fit the same classifier. Each returns its decision function."""

import math
from collections.abc import Callable

import finufft
import numpy as np
from scipy import fft
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

DecisionFunction = Callable[[np.ndarray], np.ndarray]


def fit_svc(x: np.ndarray, y: np.ndarray, sigma: float) -> DecisionFunction:
    """With lambda = 1/m, C = 1/2. SVC has an intercept, so it solves another problem."""
    return SVC(C=0.5, gamma=sigma**-2).fit(x, y).decision_function


def fit_kernel_ridge(x: np.ndarray, y: np.ndarray, sigma: float) -> DecisionFunction:
    return KernelRidge(alpha=1, kernel="rbf", gamma=sigma**-2).fit(x, y).predict


def fit_nystroem(
    x: np.ndarray, y: np.ndarray, sigma: float, loss: str, rank: int
) -> DecisionFunction:
    linear = LinearSVC(
        C=0.5, loss=loss, fit_intercept=False, tol=1e-3, max_iter=10**6, random_state=0
    )
    features = Nystroem(gamma=sigma**-2, n_components=rank, random_state=0)
    return make_pipeline(features, linear).fit(x, y).decision_function


def fit_efgp(x: np.ndarray, y: np.ndarray, sigma: float, eps: float) -> DecisionFunction:
    """Greengard, Rachh and Barnett (arXiv:2210.10210): two transforms, then plain CG."""
    d, cutoff = x.shape[1], math.sqrt(-math.log(eps))
    period = 1 + cutoff * sigma
    max_mode = math.ceil(cutoff * period / (math.pi * sigma))
    frequency = 2 * math.pi / period * np.arange(-max_mode, max_mode + 1)
    axis_amplitude = np.sqrt(math.sqrt(math.pi) * sigma / period) * np.exp(
        -((frequency * sigma) ** 2) / 8
    )
    amplitude = math.prod(np.ix_(*[axis_amplitude] * d))

    def compute_angles(points: np.ndarray) -> list[np.ndarray]:
        return [(column - 0.5) * (2 * math.pi / period) for column in points.T]

    def transform_to_modes(values: np.ndarray, mode_count: int) -> np.ndarray:
        plan = finufft.Plan(1, (mode_count,) * d, eps=eps**0.5 / 10, isign=-1, nthreads=1)
        plan.setpts(*sample_angles)
        return plan.execute(values.astype(complex))

    sample_angles, shape = compute_angles(x), (fft.next_fast_len(4 * max_mode + 1),) * d
    right_side = amplitude * transform_to_modes(y, 2 * max_mode + 1)
    toeplitz = fft.fftn(transform_to_modes(np.ones(len(y)), 4 * max_mode + 1), shape)

    def multiply(flat: np.ndarray) -> np.ndarray:
        w = flat.reshape(right_side.shape)
        product = fft.ifftn(toeplitz * fft.fftn(amplitude * w, shape))
        return (w + amplitude * product[(slice(2 * max_mode, 4 * max_mode + 1),) * d]).ravel()

    system = LinearOperator((right_side.size,) * 2, multiply, dtype=complex)
    modes = amplitude * cg(system, right_side.ravel(), rtol=eps)[0].reshape(right_side.shape)

    def evaluate(points: np.ndarray) -> np.ndarray:
        plan = finufft.Plan(2, right_side.shape, eps=1e-9, isign=1, nthreads=1)
        plan.setpts(*compute_angles(points))
        return plan.execute(modes).real

    return evaluate
