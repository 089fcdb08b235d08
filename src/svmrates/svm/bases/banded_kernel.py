"""A narrow Gaussian kernel at the atoms of a curve, where the kernel matrix is banded."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
lazy from scipy.spatial import KDTree

from ..data import EmbeddingPart
from ..design import Array, Basis, Function, HessianSolver, RepresenterDesign, evaluate_in_batches
from ..linalg import get_blas, invert_banded

MIN_CURVE_LENGTH = 64  # In sigma. On a shorter curve, a dense basis is cheaper.
CUTOFF_RADIUS = 6.0  # In sigma. The kernel is below rounding there.
MIN_WEIGHT = 1e-30  # Replaces a weight of 0, so that its inverse is finite.
BATCH_SIZE = 512  # Queries at once, so that their windows stay in the CPU cache.


def is_long_curve(parts: tuple[EmbeddingPart, ...], sigma: float) -> bool:
    """Return whether `parts` describe one curve of more than `MIN_CURVE_LENGTH` times `sigma`."""
    is_curve = parts[0].axes == parts[-1].axes == (0,)
    return is_curve and parts[0].lipschitz > MIN_CURVE_LENGTH * sigma


def _compute_kernel(columns: Array, windows: Array) -> Array:
    """Return the kernel between each point, given by coordinate in `columns`, and its window."""
    squares = sum((w - column[:, None]) ** 2 for column, w in zip(columns, windows, strict=True))
    return np.exp(-np.minimum(squares, 2 * CUTOFF_RADIUS**2))


@dataclass(frozen=True)
class BandedKernelBasis(Basis):
    """The kernel sections at `embed` of the sorted `atoms`, which are also its design's points."""

    atoms: Array
    embed: Function
    sigma: float
    bandwidth: int

    @classmethod
    def create(cls, atoms: Array, embed: Function, sigma: float) -> BandedKernelBasis:
        """Return the basis, with the bandwidth that covers all pairs within the cutoff radius."""
        tree = KDTree(embed(atoms[:, None]))
        pairs = tree.query_pairs(CUTOFF_RADIUS * sigma, output_type="ndarray")
        return cls(atoms, embed, sigma, int(np.diff(pairs).max(initial=0)))

    def _create_windows(self, before: int, after: int) -> Array:
        """Return each atom's neighbours by coordinate, in sigma, padded with distant points."""
        centres = self.embed(self.atoms[:, None]).T / self.sigma
        distant = np.abs(centres).max() + 2 * CUTOFF_RADIUS
        padded = np.pad(centres, ((0, 0), (before, after)), constant_values=distant)
        return sliding_window_view(padded, before + after + 1, 1)

    def create_design(self, x: Array) -> BandedKernelDesign:
        assert np.array_equal(x[:, 0], self.atoms)
        windows = self._create_windows(0, self.bandwidth)
        return BandedKernelDesign(_compute_kernel(windows[:, :, 0], windows))

    def create_function(self, w: Array) -> Function:
        radius = self.bandwidth + 1
        windows = self._create_windows(radius, radius)
        weights = sliding_window_view(np.pad(w[0], radius), 2 * radius + 1)

        def evaluate(x: Array) -> Array:
            nearest = np.searchsorted((self.atoms[1:] + self.atoms[:-1]) / 2, x[:, 0])
            kernel = _compute_kernel(self.embed(x).T / self.sigma, windows[:, nearest])
            return np.einsum("ij,ij->i", kernel, weights[nearest])

        return evaluate_in_batches(evaluate, BATCH_SIZE)


class BandedKernelDesign(RepresenterDesign):
    """Row j of `band` holds the kernel matrix from its entry (j, j) on."""

    def __init__(self, band: Array) -> None:
        self.band, self.point_count = band, len(band)

    def apply_adjoint(self, v: Array) -> Array:
        f = get_blas("sbmv")(self.band.shape[1] - 1, 1.0, self.band.T, v, lower=True)
        return np.stack([v, f])

    def invert_hessian(self, weights: Array) -> HessianSolver:
        # Solve (K + 1 / weights) z = g / weights, in which no large terms cancel.
        ridge = 1 / np.maximum(weights, MIN_WEIGHT)

        def create_band(damping: float) -> Array:
            band = self.band.copy()
            band[:, 0] += np.maximum(ridge, damping)
            return band

        inverse = invert_banded(create_band)
        return lambda g, accuracy: self.apply_adjoint(inverse(g[0] * ridge))
