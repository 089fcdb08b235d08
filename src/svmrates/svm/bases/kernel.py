"""The design of the kernel sections at the sample: for any radial kernel, in any dimension.

Large Hessian systems use CG, preconditioned by a randomly pivoted Cholesky factor of the kernel
matrix (Diaz, Epperly, Frangella, Tropp and Webber, arXiv:2304.12465).
"""

import math
from functools import cached_property

import numpy as np

from ..design import Array, HessianSolver, RepresenterDesign
from ..kernel_matrix import KernelMatrix
from ..linalg import Operator, invert_by_cholesky, solve_cg
from ..partial_cholesky import compute_partial_factor

MIN_RELATIVE_CURVATURE = 1e-14  # A point with a smaller fraction of the largest counts as flat.
MAX_FACTORED_POINTS = 1200  # Up to here, a factorisation is faster than CG.
MAX_CG_STEPS, POINTS_PER_CG_STEP = 300, 40  # Factoring n points takes as long as n / 40 CG steps.
RANK_FACTOR, PIVOT_BATCH = 8, 128  # A rank of 8 sqrt(n) costs a few products with the matrix.
PRECONDITIONER_CACHE_FRACTION = 0.9  # The remainder caches kernel values, which gains less.
MIN_RESIDUAL_TRACE = 1.0  # Pivoting ends once the weighted residual has a smaller trace.
MAX_FLOAT32_WEIGHT, FLOAT32_ACCURACY = 3e3, 1e-6  # The limits of CG in float32.
MAX_RELATIVE_RESIDUAL = 0.1  # CG reduces the residual this far, however little is requested.


class RidgeSystem:
    """The system I + diag(root) K diag(root), solved within `cache_bytes`."""

    def __init__(self, matrix: KernelMatrix, root: Array, cache_bytes: float) -> None:
        n, self.matrix, self.root, self.cache_bytes = len(root), matrix, root, cache_bytes
        self.uses_float32 = root.max() ** 2 <= MAX_FLOAT32_WEIGHT
        self.can_factor = 8 * n**2 <= cache_bytes
        max_rank = PRECONDITIONER_CACHE_FRACTION * cache_bytes / (8 * n)
        self.rank = int(min(RANK_FACTOR * math.sqrt(n), max_rank, n - 1))
        self.uses_cg = n > MAX_FACTORED_POINTS or not self.can_factor

    @cached_property
    def _preconditioner(self) -> Operator:
        factor = compute_partial_factor(
            self.matrix,
            weights=self.root**2,
            max_rank=self.rank,
            batch_size=PIVOT_BATCH,
            is_finished=lambda _, trace: trace < MIN_RESIDUAL_TRACE,
        )
        if not len(factor):
            return lambda v: v
        factor *= self.root
        inverse = invert_by_cholesky(factor @ factor.T, 1.0)
        return lambda v: v - inverse(factor @ v) @ factor

    @cached_property
    def _kernel_operator(self) -> Operator:
        matrix = self.matrix.to_float32() if self.uses_float32 else self.matrix
        return matrix.create_operator(self.cache_bytes - 8 * self.rank * len(matrix))

    @cached_property
    def _direct_inverse(self) -> Operator:
        return invert_by_cholesky(self.matrix.to_dense(), self.root**-2, self.matrix.to_dense)

    def solve(self, b: Array, max_residual: float) -> Array:
        """Return the solution for `b`, to about `max_residual` or as far as one call of CG gets."""
        if self.uses_cg:
            accuracy = min(max_residual / max(math.sqrt(b @ b), 1e-300), MAX_RELATIVE_RESIDUAL)
            u, has_converged = solve_cg(
                lambda v: v + self.root * self._kernel_operator(self.root * v),
                self._preconditioner,
                b,
                max(accuracy, FLOAT32_ACCURACY * self.uses_float32),
                len(b) // POINTS_PER_CG_STEP if self.can_factor else MAX_CG_STEPS,
            )
            if has_converged or not self.can_factor:
                return u
            self.uses_cg = False
            self.__dict__.pop("_kernel_operator", None)  # The factor needs its memory.
        return self._direct_inverse(b / self.root) / self.root


class KernelDesign(RepresenterDesign):
    """The kernel sections at the points of `matrix`. A solve takes at most `cache_bytes`."""

    has_iterative_solves = True

    def __init__(self, matrix: KernelMatrix, cache_bytes: float) -> None:
        self.matrix, self.cache_bytes, self.point_count = matrix, cache_bytes, len(matrix)
        self._cached_system: tuple[Array, RidgeSystem] | None = None

    def apply_adjoint(self, v: Array) -> Array:
        support = np.flatnonzero(v)
        if 2 * len(support) > len(v):
            return np.stack([v, self.matrix.create_operator()(v)])
        return np.stack([v, self.matrix.multiply(self.matrix.take(support), v[support])])

    def invert_hessian(self, weights: Array) -> HessianSolver:
        is_active = weights > MIN_RELATIVE_CURVATURE * weights.max()
        if not is_active.any():
            return lambda g, accuracy: g
        active, root = self.matrix.take(is_active), np.sqrt(weights[is_active])
        if not (self._cached_system and np.array_equal(weights, self._cached_system[0])):
            self._cached_system = weights, RidgeSystem(active, root, self.cache_bytes)
        system = self._cached_system[1]

        def solve(g: Array, accuracy: float) -> Array:
            # Where there is no curvature, the step has the same weights as g.
            flat = np.flatnonzero(~is_active & (g[0] != 0))
            b = g[0, is_active] / root - root * active.multiply(self.matrix.take(flat), g[0, flat])
            max_residual = accuracy * math.sqrt(abs(self.dot(g, g))) / root.max()
            step = g[0].copy()
            step[is_active] = root * system.solve(b, max_residual)
            return self.apply_adjoint(step)

        return solve
