"""The risk of the quadratic loss on the hardest plateau, from the kernel's eigenpairs on its box.

With gains g = mu / (mu + lambda / mass), the fit at x is nearly normal, with the mean
t sum g phi(x) <phi, 1> and the variance sum g^2 phi(x)^2 / (m mass). No constant is fitted.
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache, reduce
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ..distributions.anchored import ANCHOR_START, FAINT_BOX_END
from ..svm.bases.fourier_axis import FourierAxis
from ..svm.bases.gram import contract
from ..svm.design import Array
from ..svm.dispatch import compute_atom_features
from ..svm.kernels import PolynomialKernel

KERNEL_DIGITS = 16
MAX_SPANS = {1: 48, 2: 24, 3: 12}
"""Maps d to the longest side, in sigma, whose spectrum is computed. A longer side has the same two
ends, and more of the same interior."""
NODES_PER_FUNCTION = 0.6
"""The quadrature nodes on half of a side for each eigenfunction. The variance has a ripple as fine
as the last function's square."""
NODES_PER_DEGREE = 2
"""One integrates the products of two polynomials exactly, and the second the normal tail."""
SIGNALS = np.geomspace(0.05, 8, 80)
"""The plateau's heights that are tried, in standard deviations of the fit."""
MASS_ITERATIONS = 4
"""The gains depend on the hardest plateau's mass, but only through a logarithm."""

Moments = Callable[[float], tuple[Array, Array]]
"""Returns, for the box's mass, the fit's mean over t and its variance times m mass at each node."""


class AxisSpectrum(NamedTuple):
    """The kernel's eigenpairs on one side of the box, at quadrature nodes on half of it."""

    eigenvalues: Array
    means: Array
    """phi(x) <phi, 1>, with a row for each function."""
    squares: Array
    weights: Array


@lru_cache(64)
def _compute_spectrum(span: float, max_span: float) -> AxisSpectrum:
    length = min(span, max_span)
    axis = FourierAxis(length, KERNEL_DIGITS)
    count = 2 * math.ceil(NODES_PER_FUNCTION * len(axis.eigenvalues) + 4)
    nodes, weights = np.polynomial.legendre.leggauss(count)
    features, weights = axis.compute_features((nodes + 1) * length / 2), weights / 2
    left, singular_values, _ = np.linalg.svd(np.sqrt(weights)[:, None] * features, False)
    functions = (left / np.sqrt(weights)[:, None]).T
    means = functions * (functions @ weights)[:, None]
    fraction, half = length / span, slice(count // 2)
    half_weights = 2 * fraction * weights[half]
    is_interior = nodes[half] > -1 / 3
    half_weights += (1 - fraction) * is_interior * weights[half] / (weights[half] @ is_interior)
    squares = functions[:, half] ** 2 / fraction
    return AxisSpectrum(singular_values**2 * fraction, means[:, half], squares, half_weights)


def _find_peak_risk(
    compute_moments: Moments, weights: Array, m: int, patch_volume: float, q: float, is_hinge: bool
) -> float:
    """Return the largest risk over the plateau's heights t, at nodes with these `weights`.

    The hinge fit rises to its margin, so that a point acts on it as with a curvature of t.
    """
    t = min((m * patch_volume) ** (-1 / (q + 2)), 1)
    for _ in range(MASS_ITERATIONS):
        mean, variance = compute_moments(t ** (q + is_hinge) / 2)
        ratios = mean * np.sqrt(m / 2 / variance)
        # The signal t^(1 + q/2) times the ratio is the fit's distance from 0 in deviations.
        heights = np.minimum((SIGNALS / (weights @ ratios)) ** (2 / (q + 2)), 1)
        coarse = np.histogram(ratios, 256, weights=weights)[0]
        means = np.histogram(ratios, 256, weights=weights * ratios)[0] / np.maximum(coarse, 1e-300)
        risks = heights ** (q + 1) / 2 * (ndtr(-np.outer(heights ** (1 + q / 2), means)) @ coarse)
        t = float(heights[risks.argmax()])
    return float(risks.max())


@cache
def compute_reference_risk(
    m: int, sigma: float, lam: float, q: float, d: int, is_hinge: bool
) -> float:
    """Return the risk of the Gaussian kernel on the hardest plateau, for d up to 3."""
    axes = [
        _compute_spectrum(side / sigma, MAX_SPANS[d]) for side in [FAINT_BOX_END] + [1] * (d - 1)
    ]
    eigenvalues = reduce(np.multiply.outer, [axis.eigenvalues for axis in axes])
    weights = reduce(np.multiply.outer, [axis.weights for axis in axes]).ravel()

    def compute_moments(mass: float) -> tuple[Array, Array]:
        gains = eigenvalues / (eigenvalues + lam / mass)
        mean = contract(gains / gains.max(), [axis.means for axis in axes]).ravel()
        return mean, contract((gains / gains.max()) ** 2, [axis.squares for axis in axes]).ravel()

    return _find_peak_risk(compute_moments, weights, m, min(sigma, 1) ** d, q, is_hinge)


@cache
def compute_polynomial_reference_risk(
    m: int, degree: int, lam: float, q: float, is_hinge: bool
) -> float:
    """Return the risk of the polynomial kernel on the hardest plateau, for d = 1.

    This kernel couples the box to the anchor, so the fit is a regression on both.
    """
    nodes, weights = np.polynomial.legendre.leggauss(NODES_PER_DEGREE * (degree + 1))
    u, roots = (nodes + 1) / 2, np.sqrt(weights / 2)
    x = np.append(FAINT_BOX_END * u, ANCHOR_START + (1 - ANCHOR_START) * u)
    features = compute_atom_features(x[:, None], PolynomialKernel(degree))
    box, anchor = np.split(np.tile(roots, 2)[:, None] * features, 2)

    def compute_moments(mass: float) -> tuple[Array, Array]:
        rows = np.vstack([math.sqrt(mass) * box, anchor, math.sqrt(lam) * np.eye(degree + 1)])
        orthonormal = np.linalg.qr(rows)[0][: len(box)]
        smoother = orthonormal @ orthonormal.T / roots[:, None]
        return smoother @ roots, np.sum(smoother**2, 1)

    return _find_peak_risk(compute_moments, roots**2, m, 1 / degree, q, is_hinge)
