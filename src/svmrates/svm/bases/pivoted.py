"""The Gaussian kernel on a curve or a surface, in a basis sized by the intrinsic dimension.

The kernel is a product over orthogonal parts of the space. On each part, a pivoted Cholesky
factorisation selects the few kernel sections that span all the others.
"""

import math
from functools import lru_cache

import numpy as np

from ..data import EmbeddingPart
from ..design import Array, Basis, Function, create_grid, evaluate_in_batches
from ..kernels import GaussianKernel
from ..linalg import get_lapack
from .lattice import LatticeDesign
from .tensor import FactorDesign

NODES_PER_SIGMA = {1: 8, 2: 3.5, 3: 3.0}  # The candidate pivots on each axis, by dimension.
MIN_NODES = {1: 256, 2: 40, 3: 14}
PIVOT_TOLERANCE = 1e-14  # The kernel's error at the nodes: as small as rounding allows.
BATCH_SIZE = 4096  # Queries at once.
CACHE_SIZE = 32  # More than the widths that one validated fit tries.


def count_nodes(part: EmbeddingPart, sigma: float) -> int:
    """Return the number of candidate pivots on each axis of `part`."""
    d = len(part.axes)
    return max(math.ceil(NODES_PER_SIGMA[d] * part.lipschitz / sigma), MIN_NODES[d])


class PartBasis:
    """Functions on one part that are orthonormal in the RKHS, and orthogonal on its nodes."""

    def __init__(self, part: EmbeddingPart, sigma: float) -> None:
        self.part, self.kernel = part, GaussianKernel(sigma)
        # The nodes are densest at the ends, where a fit varies fastest.
        angles = np.linspace(0, math.pi, count_nodes(part, sigma))
        axis_nodes = angles / math.pi - np.sin(2 * angles) / (4 * math.pi)
        nodes = part.embed(create_grid([axis_nodes] * len(part.axes)))
        factor, order, rank, _ = get_lapack("pstrf")(
            self.kernel(nodes, nodes).T, tol=PIVOT_TOLERANCE, lower=True, overwrite_a=True
        )
        features = np.tril(factor[:, :rank])
        eigenvalues, vectors = np.linalg.eigh(features.T @ features / len(nodes))
        self.centres = nodes[order[:rank] - 1]
        self.eigenvalues = eigenvalues[::-1].clip(PIVOT_TOLERANCE**2)
        solve_triangular = get_lapack("trtrs")
        self.mixing = solve_triangular(features[:rank], vectors[:, ::-1], lower=True, trans=True)[0]

    def compute_kernel(self, x: Array) -> Array:
        """Return the kernel between the centres and `x`, given in this part's own coordinates."""
        return self.kernel(self.part.embed(x), self.centres)


get_part_basis = lru_cache(CACHE_SIZE)(PartBasis)


class PivotedBasis(Basis):
    """The tensor product of each part's basis, as functions on the unit cube."""

    def __init__(self, parts: tuple[EmbeddingPart, ...], sigma: float) -> None:
        self.bases = [get_part_basis(part, sigma) for part in parts]
        self.eigenvalues = [basis.eigenvalues for basis in self.bases]

    def _compute_factors(self, x: Array, start: int = 0) -> list[Array]:
        return [b.compute_kernel(x[:, b.part.axes]) @ b.mixing for b in self.bases[start:]]

    def create_design(self, x: Array) -> FactorDesign:
        return FactorDesign(self._compute_factors(x), self.eigenvalues)

    def create_lattice_design(self, axes: list[Array]) -> LatticeDesign:
        grids = (create_grid([axes[k] for k in basis.part.axes]) for basis in self.bases)
        factors = [b.compute_kernel(x) @ b.mixing for b, x in zip(self.bases, grids, strict=True)]
        return LatticeDesign(factors, self.eigenvalues)

    def create_function(self, w: Array) -> Function:
        # Only the first mixing matrix is applied to w: more would multiply their rounding errors.
        first = self.bases[0]
        mixed = np.tensordot(first.mixing, w, 1)

        def evaluate(x: Array) -> Array:
            factors = [first.compute_kernel(x[:, first.part.axes]), *self._compute_factors(x, 1)]
            return FactorDesign(factors, self.eigenvalues).evaluate(mixed)

        return evaluate_in_batches(evaluate, BATCH_SIZE)
