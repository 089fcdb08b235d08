"""Tensor product designs, and their Hessian system (I + Phi^T diag(weights) Phi) z = g."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from ..design import Array, Design, HessianSolver
from ..linalg import Operator, invert_by_cholesky, solve_cg

MIN_FACTORED_DIAGONAL = 0.01  # A function with a smaller entry needs only a diagonal inverse.
MAX_BLOCK_SIZE = 5000  # Functions to factor exactly: 200 MB, and about a second.
CG_OVERHEAD_FLOPS = 2e6  # Python's time for one CG step.
MIN_KRONECKER_STEPS = 8  # A smaller budget does not repay the eigendecompositions.
MAX_BLOCK_STEPS = 100  # The block preconditioner needs a few, unless its size was capped.


def contract(tensor: Array, matrices: Sequence[Array]) -> Array:
    """Return `tensor` with one of `matrices` on each axis: sum_uv tensor[u, v] A[u, a] B[v, b]."""
    for matrix in matrices:
        tensor = tensor.reshape(len(matrix), -1).T @ matrix
    return tensor.reshape([matrix.shape[1] for matrix in matrices])


def index_pairs(size: int) -> tuple[Array, Array, Array]:
    """Return the members of each unordered pair in range(`size`), and a matrix of pair indices."""
    left, right = np.tril_indices(size)
    pair_index = np.empty((size, size), np.intp)
    pair_index[left, right] = pair_index[right, left] = np.arange(len(left))
    return left, right, pair_index


def estimate_diagonal(eigenvalues: list[Array], total_weight: float) -> tuple[Array, int]:
    """Return the Gram matrix's diagonal for uniform weights, and the number of large entries."""
    diagonal = total_weight * reduce(np.multiply.outer, eigenvalues)
    large_count = int(np.count_nonzero(diagonal > MIN_FACTORED_DIAGONAL))
    return diagonal, min(max(large_count, 1), MAX_BLOCK_SIZE)


class TensorDesign(Design):
    """Coefficients have one axis per coordinate, whose functions have these `eigenvalues`."""

    has_gram = True
    eigenvalues: list[Array]

    def create_zero(self) -> Array:
        return np.zeros([len(values) for values in self.eigenvalues])

    def invert_hessian(self, weights: Array) -> HessianSolver:
        active = np.flatnonzero(weights)
        if len(active) == len(weights):
            return self.create_gram(weights).solve
        return self.take(active).create_gram(weights[active]).solve


class TensorGram(ABC):
    """The `GramMatrix` of `design` for `weights` at its points."""

    def __init__(self, design: TensorDesign, weights: Array) -> None:
        self.design, self.weights, self.total_weight = design, weights, float(weights.sum())

    def multiply(self, w: Array) -> Array:
        """Return the product of the Gram matrix and `w`."""
        values = self.design.evaluate(w)
        values *= self.weights
        return self.design.apply_adjoint(values)

    @abstractmethod
    def compute_marginals(self) -> list[Array]:
        """Return the Gram matrix of each axis's functions."""

    @abstractmethod
    def compute_block(self, index: tuple[Array, ...]) -> Array:
        """Return the submatrix of the functions with the multi-indices `index`."""

    @abstractmethod
    def estimate_flops(self, g: Array, size: int) -> tuple[float, float]:
        """Return the cost of one product with `g`, and of computing a block of this `size`."""

    @cached_property
    def diagonal_estimate(self) -> tuple[Array, int]:
        return estimate_diagonal(self.design.eigenvalues, self.total_weight)

    @cached_property
    def direct_inverse(self) -> Operator | None:
        """The exact inverse, if that is cheaper than iterating."""
        is_line = len(self.design.eigenvalues) == 1
        return invert_by_cholesky(self.compute_marginals()[0], 1.0) if is_line else None

    @cached_property
    def kronecker_inverse(self) -> Operator:
        """The inverse that the system would have if the weights were a product of marginals."""
        spectra = [np.linalg.eigh(gram / self.total_weight) for gram in self.compute_marginals()]
        product = reduce(np.multiply.outer, [np.maximum(values, 0) for values, _ in spectra])
        scale, rotations = 1 + self.total_weight * product, [vectors for _, vectors in spectra]
        return lambda r: contract(contract(r, rotations) / scale, [v.T for v in rotations])

    @cached_property
    def block_inverse(self) -> Operator:
        """The exact inverse on the functions with a large diagonal, and a diagonal elsewhere."""
        diagonal, size = self.diagonal_estimate
        leading = np.argpartition(-diagonal.ravel(), size - 1)[:size]
        block = self.compute_block(np.unravel_index(leading, diagonal.shape))
        inverse = invert_by_cholesky(block, 1.0)

        def apply_inverse(r: Array) -> Array:
            z = r / (1 + diagonal)
            z.flat[leading] = inverse(r.take(leading))
            return z

        return apply_inverse

    def solve(self, g: Array, accuracy: float) -> Array:
        """Return (I + G)^-1 `g` to this relative `accuracy`."""
        if self.total_weight <= 0:
            return g
        if self.direct_inverse:
            return self.direct_inverse(g)

        def multiply(w: Array) -> Array:
            return w + self.multiply(w)

        # The Kronecker inverse needs few steps on a box and hundreds on other supports,
        # so its budget is the time that the block inverse would take.
        size = self.diagonal_estimate[1]
        product_flops, block_flops = self.estimate_flops(g, size)
        budget = math.ceil((block_flops + size**3 / 2) / (product_flops + CG_OVERHEAD_FLOPS))
        if budget > MIN_KRONECKER_STEPS:
            z, has_converged = solve_cg(multiply, self.kronecker_inverse, g, accuracy, budget)
            if has_converged:
                return z
        return solve_cg(multiply, self.block_inverse, g, accuracy, MAX_BLOCK_STEPS)[0]
