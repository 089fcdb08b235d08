"""The Fourier basis of the Gaussian kernel along one coordinate, in units of sigma."""

import math
from functools import cached_property, lru_cache

import finufft
import numpy as np

from ..design import Array

NODES_PER_HARMONIC, EXTRA_NODES = 1.6, 8  # Chebyshev nodes are pi/2 times sparser at the centre.
MIN_SINGULAR_VALUE = 1e-15  # A smaller one is rounding.
MESH_CELLS_PER_HARMONIC = 6  # Products of features need 4, which is oversampled by half.
CACHE_SIZE = 16  # More than the widths that one validated fit tries.


def compute_cutoff_radius(digits: int) -> float:
    """Return the distance at which the kernel equals 10^-`digits`."""
    return math.sqrt(digits * math.log(10))


def count_harmonics(span: float, digits: int) -> int:
    """Return how many positive frequencies reproduce the kernel to `digits` around [0, `span`]."""
    radius = compute_cutoff_radius(digits)
    return math.ceil(radius * (span + 2 * radius) / math.pi)


def plan_mesh(span: float, digits: int, spread_digits: int) -> tuple[float, int]:
    """Return the spacing and the size of the mesh that FINUFFT spreads onto, for this `span`."""
    period = span + 2 * compute_cutoff_radius(digits)
    step = period / (MESH_CELLS_PER_HARMONIC * count_harmonics(span, digits))
    # The spreading kernel is at most `spread_digits` + 3 cells wide, and must not wrap around.
    return step, 2 * max(math.ceil(span / step / 2 + spread_digits / 2 + 1.5), spread_digits + 3)


def create_spreading_plan(shape: tuple[int, ...], digits: int) -> finufft.Plan:
    """Return a plan for FINUFFT's spreading step alone, on a mesh whose nodes start at -pi."""
    sort = int(len(shape) == 3)  # Sorting pays only where the mesh far exceeds the CPU cache.
    return finufft.Plan(
        1, shape, eps=10.0**-digits, nthreads=1, spreadinterponly=1, upsampfac=2, spread_sort=sort
    )


class FourierAxis:
    """Orthonormal functions e_j with sum_j e_j(s) e_j(t) = exp(-(s - t)^2) for s in [0, span].

    They are the kernel's Fourier features (Greengard, Rachh and Barnett, arXiv:2210.10210),
    rotated to their principal axes on [0, span]. Those that vanish there are dropped, and
    `eigenvalues` holds the mean square of each of the others.
    """

    def __init__(self, span: float, digits: int) -> None:
        self.span, self.digits = span, digits
        self.period = span + 2 * compute_cutoff_radius(digits)
        self.harmonic_count = harmonic_count = count_harmonics(span, digits)
        frequency = 2 * math.pi / self.period * np.arange(harmonic_count + 1)
        amplitude = np.sqrt(2 * math.sqrt(math.pi) / self.period) * np.exp(-(frequency**2) / 8)
        amplitude[0] /= math.sqrt(2)
        # Cosines and sines about the centre are orthogonal, so each set has its own SVD, on half
        # the interval. Chebyshev nodes resolve the ends, which equispaced ones do not.
        node_count = math.ceil(harmonic_count * max(1, NODES_PER_HARMONIC * span / self.period))
        node_count += EXTRA_NODES
        angle = (np.arange(node_count) + 0.5) * (math.pi / 2 / node_count)
        modes = self.compute_modes(span / 2 * (1 + np.sin(angle)), harmonic_count)
        modes *= np.sqrt(np.cos(angle) / np.cos(angle).sum())[:, None]
        by_parity = np.stack([modes.real, modes.imag]) * amplitude
        _, singular, rotation = np.linalg.svd(by_parity, full_matrices=False)
        order = np.argsort(-singular.ravel(), kind="stable")
        # A dropped function has full size outside the interval, so the threshold has no root.
        order = order[singular.ravel()[order] > max(10.0 ** (2 - digits), MIN_SINGULAR_VALUE)]
        parity, row = np.divmod(order, harmonic_count + 1)
        coefficients = np.zeros((len(order), harmonic_count + 1, 2))
        coefficients[np.arange(len(order)), :, parity] = rotation[parity, row] * amplitude
        self.mode_coefficients = coefficients.reshape(len(order), -1).T
        self.eigenvalues = singular.ravel()[order] ** 2

    def compute_modes(self, t: Array, max_harmonic: int) -> Array:
        """Return the complex exponentials up to `max_harmonic`, with a row for each of `t`."""
        angle = (t - self.span / 2) * (2 * math.pi / self.period)
        return np.vander(np.exp(1j * angle), max_harmonic + 1, increasing=True)

    def compute_features(self, t: Array) -> Array:
        """Return the matrix of e_j(t_i)."""
        return self.compute_modes(t, self.harmonic_count).view(float) @ self.mode_coefficients

    @cached_property
    def node_features(self) -> Array:
        """The features at enough equispaced nodes to integrate each product e_j e_k exactly."""
        count = 4 * self.harmonic_count + 1
        return self.compute_features(self.span / 2 + self.period / count * np.arange(count))


class Mesh:
    """FINUFFT's mesh on one axis, with the matrices that map it to the nodes and to the basis.

    The mesh covers only the data, not the period, which avoids a large FFT of zeros.
    """

    def __init__(self, axis: FourierAxis, spread_digits: int) -> None:
        step, self.size = plan_mesh(axis.span, axis.digits, spread_digits)
        self.scale, self.centre = 2 * math.pi / (self.size * step), axis.span / 2
        positions = self.centre + step * (np.arange(self.size) - self.size // 2)
        modes = axis.compute_modes(positions, 2 * axis.harmonic_count).conj()
        plan = create_spreading_plan((self.size,), spread_digits)
        plan.setpts(np.zeros(1))
        frequency_response = (plan.execute(np.ones(1, complex)) @ modes).real
        self.to_nodes = np.fft.irfft(modes / frequency_response, len(axis.node_features))
        self.to_basis = self.to_nodes @ axis.node_features


get_axis = lru_cache(CACHE_SIZE)(FourierAxis)
get_mesh = lru_cache(CACHE_SIZE)(Mesh)
