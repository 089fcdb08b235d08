"""Shorthands for the tests of `svmrates.svm`."""

import numpy as np

from svmrates.certificates.precise import solve_precisely
from svmrates.distributions.discretization import Spacing
from svmrates.distributions.lattice import create_lattice
from svmrates.svm.bases.fourier import FourierBasis
from svmrates.svm.data import Counts, WeightedPoints
from svmrates.svm.dispatch import fit_in_fourier_basis, fit_in_kernel_basis, fit_points
from svmrates.svm.kernels import GaussianKernel
from svmrates.svm.losses import LOSSES


def fit_gaussian(x, y, loss, sigma, lam, **options):
    return fit_points(x, y, GaussianKernel(sigma), loss, lam, **options)


def fit_fourier(x, y, loss, sigma, lam, tolerance=1e-10):
    basis = FourierBasis.for_points(x, len(y), LOSSES[loss], sigma, lam, tolerance)
    return fit_in_fourier_basis(basis, WeightedPoints.create(x, y, lam), LOSSES[loss], tolerance)


def fit_expansion(x, y, loss, sigma, lam, tolerance=1e-10):
    points = WeightedPoints.create(x, y, lam)
    return fit_in_kernel_basis(GaussianKernel(sigma), points, LOSSES[loss], tolerance, 1e9)


def draw_counts(distribution, m, max_spacing, seed=0, min_cells=4):
    lattice = create_lattice(distribution, Spacing(max_spacing, min_cells))
    return Counts(lattice.axes, *lattice.draw_counts(m, np.random.default_rng(seed)))


def expand_counts(counts):
    repeats = np.append(counts.positive, counts.negative).astype(int)
    labels = np.repeat([1.0, -1.0], counts.positive.size)
    return np.tile(counts.x, (2, 1)).repeat(repeats, 0), labels.repeat(repeats)


def solve_exactly(counts, loss, sigma, x):
    """Return the fit to `counts` with lambda = 1/m at the rows of `x`, in high precision."""
    positive, negative = counts.positive.ravel(), counts.negative.ravel()
    masses = np.append(positive + negative, np.zeros(len(x))) / counts.total
    means = np.append((positive - negative) / np.maximum(positive + negative, 1), np.zeros(len(x)))
    table = np.vstack([counts.x, x]).tolist(), masses.tolist(), means.tolist()
    return solve_precisely(*table, loss, {"sigma": sigma}, 1 / counts.total)[-len(x) :]
