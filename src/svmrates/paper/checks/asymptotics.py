"""The large-sample prediction of the excess risk, for the quadratic loss and d = 1.

With features phi, S = E[phi phi^T] and M = (S + lambda)^-1, the fit is nearly Gaussian, with mean
f_lambda = phi^T M E[y phi] and variance phi^T M Cov[(y - f_lambda) phi] M phi / m.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtr

from ...distributions import DataSource, Distribution, Plateau, Ripple
from ...distributions.base import Array
from ...svm.bases.fourier_axis import get_axis

MIN_SIGMA = 1 / 80
"""A narrower kernel needs too many features, so the plateau's risk is extrapolated to it."""


def create_quadrature(distribution: Distribution, panels_per_unit: int) -> tuple[Array, Array]:
    """Return the nodes and weights of a composite Gauss-Legendre rule for the marginal."""
    nodes, weights = np.polynomial.legendre.leggauss(8)
    marginal, edges = distribution.marginal, []
    for low, high in pairwise(distribution.strata):
        length = np.ptp(marginal.compute_quantile(np.array([low, high - 1e-15 * high]), 0))
        edges.append(np.linspace(low, high, math.ceil(panels_per_unit * length) + 4)[:-1])
    starts = np.concatenate(edges)
    widths = np.diff(starts, append=1)[:, None]
    u = starts[:, None] + widths * (nodes + 1) / 2
    return marginal.transform(u.reshape(-1, 1)), (widths * weights / 2).ravel()


def _predict_mean(variants: Sequence[Distribution], m: float, sigma: float, lam: float) -> float:
    """Return the mean predicted risk of `variants`, which must share a marginal."""
    first, panels_per_unit = variants[0], math.ceil(1.5 / sigma) + 16
    if isinstance(first, Ripple):
        panels_per_unit += math.ceil(first.w / 2)
    elif not isinstance(first, Plateau):
        panels_per_unit += 1000  # All errors lie very near the decision boundary.
    x, mass = create_quadrature(first, panels_per_unit)
    axis = get_axis(math.ceil(1 / sigma), min(max(math.ceil(3 - math.log10(lam)), 8), 16))
    features = axis.compute_features(x[:, 0] / sigma)
    # R^T R = S + lambda. The QR keeps the digits that forming S would lose at a tiny lambda.
    rows = np.vstack([np.sqrt(mass)[:, None] * features, math.sqrt(lam) * np.eye(len(features.T))])
    whitened = solve_triangular(np.linalg.qr(rows, "r"), features.T, "T").T
    risks = []
    for variant in variants:
        f_rho = variant.f_rho(x)
        mean = whitened @ (whitened.T @ (mass * f_rho))
        first_moment = whitened.T @ (mass * (f_rho - mean))
        second_moment = (whitened.T * (mass * (1 - 2 * f_rho * mean + mean**2))) @ whitened
        covariance = second_moment - np.outer(first_moment, first_moment)
        variance = np.einsum("ij,ij->i", whitened @ covariance, whitened) / m
        z = np.sign(f_rho) * mean / np.sqrt(np.maximum(variance, 1e-300))
        risks.append(mass @ (np.abs(f_rho) * ndtr(-z)))
    return float(np.mean(risks))


def predict_risk(source: DataSource, m: float, sigma: float, lam: float) -> float:
    """Return the predicted excess risk, averaged over the replicates' signs or phases."""
    assert isinstance(source, Distribution)
    if isinstance(source, Plateau):
        signed = [replace(source, sign=sign) for sign in (1, -1)]
        if sigma >= MIN_SIGMA:
            return _predict_mean(signed, m, sigma, lam)
        # At fixed m sigma and m lambda, the risk is linear in sigma through the box's two ends.
        wide, narrow = (
            _predict_mean(signed, m * sigma / s, s, lam * s / sigma)
            for s in (2 * MIN_SIGMA, MIN_SIGMA)
        )
        return narrow + (wide - narrow) * (sigma / MIN_SIGMA - 1)
    if isinstance(source, Ripple):
        shifted = [replace(source, phase=phase) for phase in np.arange(8) * np.pi / 4]
        groups = [shifted] if source.q <= 1 else [[variant] for variant in shifted]
        return float(np.mean([_predict_mean(group, m, sigma, lam) for group in groups]))
    return _predict_mean([source], m, sigma, lam)
