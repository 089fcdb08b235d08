"""One Newton step within bounds, by an active-set method."""

import math

import numpy as np

from ...design import Array
from ...linalg import get_blas, get_lapack, solve_cg

type Bounds = tuple[Array, Array]
type Method = type[CholeskySystem | CgSystem]

MAX_RELEASE_PASSES = 4  # In so many passes a coefficient may leave its bound. More could cycle.
MAX_FIXED_FRACTION = 0.15  # A factor is reused until more of its coefficients have met a bound.
PIVOT_FRACTION = 0.1  # CG's preconditioner is exact on these, and diagonal on the others.
MIN_DIAGONAL = 1e-5  # Of that preconditioner. In float32, less cannot be told from 0.
MAX_CG_STEPS = 60  # More would cost more than a factorisation.


class LinearSolveError(ArithmeticError):
    """The matrix is indefinite after rounding, or CG did not converge."""


def _factor_in_place(system: Array, ridge: float) -> Array:
    system.flat[:: len(system) + 1] += ridge
    factor = get_lapack("potrf", system.dtype)
    lower, status = factor(system.T, lower=True, overwrite_a=True, clean=False)
    if status:
        raise LinearSolveError(f"The kernel matrix plus ridge={ridge:g} is not positive definite.")
    return lower


def _multiply(kernel: Array, ridge: float, v: Array) -> Array:
    return get_blas("symv", kernel.dtype)(1, kernel.T, v, ridge, v)


class CholeskySystem:
    """`kernel` plus `ridge`, factored on the coefficients that were free at its creation."""

    def __init__(self, kernel: Array, ridge: float, is_free: Array) -> None:
        self.is_factored, self.index = is_free, is_free.nonzero()[0]
        is_complete = len(self.index) == len(kernel)
        system = kernel.copy() if is_complete else kernel[self.index].take(self.index, 1)
        self.lower = _factor_in_place(system, ridge)

    def is_reusable(self, is_free: Array) -> bool:
        size, is_subset = len(self.index), self.is_factored[is_free].all()
        return bool(is_subset and size - np.count_nonzero(is_free) <= MAX_FIXED_FRACTION * size)

    def solve(self, b: Array, is_free: Array, max_residual: float) -> Array:
        """Return the free part of the solution for `b`, with the other coefficients fixed at 0."""
        is_free, solve_triangular = is_free[self.index], get_lapack("trtrs", b.dtype)
        u = solve_triangular(self.lower, b[self.index] * is_free, lower=True)[0]
        fixed = (~is_free).nonzero()[0]
        if len(fixed):
            units = np.zeros((len(fixed), len(u)), u.dtype)
            units[np.arange(len(fixed)), fixed] = 1
            normals = solve_triangular(self.lower, units.T, lower=True, overwrite_b=True)[0]
            u -= normals @ get_lapack("posv", b.dtype)(normals.T @ normals, u @ normals)[1]
        return solve_triangular(self.lower, u, lower=True, trans=1)[0][is_free]


class CgSystem:
    """The same system for CG, preconditioned by a partial factor on the most coupled points."""

    def __init__(self, kernel: Array, ridge: float, is_free: Array) -> None:
        self.kernel, self.ridge = kernel, ridge
        coupling = np.einsum("ij,ij->i", kernel, kernel) * is_free
        count = math.ceil(PIVOT_FRACTION * np.count_nonzero(is_free))
        self.pivots = np.argpartition(-coupling, count)[:count]
        rows = kernel[self.pivots]
        lower = _factor_in_place(rows.take(self.pivots, 1), ridge)
        self.inverse = np.tril(get_lapack("trtri", kernel.dtype)(lower, lower=True)[0])
        self.rows = self.inverse @ rows
        explained = np.einsum("ij,ij->j", self.rows, self.rows)
        self.diagonal = np.maximum(kernel.diagonal() - explained, MIN_DIAGONAL) + ridge
        self.diagonal[self.pivots] = np.inf

    def is_reusable(self, is_free: Array) -> bool:
        fixed_count = np.count_nonzero(~is_free[self.pivots])
        return bool(fixed_count <= MAX_FIXED_FRACTION * len(self.pivots))

    def solve(self, b: Array, is_free: Array, max_residual: float) -> Array:
        """Return the free part of the solution for `b`, to a residual norm of `max_residual`."""
        b, inverse_diagonal = b * is_free, is_free / self.diagonal

        def precondition(v: Array) -> Array:
            u = self.inverse @ v[self.pivots]
            z = (v - u @ self.rows) * inverse_diagonal
            z[self.pivots] = (u - self.rows @ z) @ self.inverse
            return z * is_free

        def multiply(v: Array) -> Array:
            return _multiply(self.kernel, self.ridge, v) * is_free

        norm = math.sqrt(b @ b)
        if norm <= max_residual:
            return 0 * b[is_free]
        u, has_converged = solve_cg(multiply, precondition, b, max_residual / norm, MAX_CG_STEPS)
        if not has_converged:
            raise LinearSolveError(f"CG did not converge in {MAX_CG_STEPS} steps.")
        return u[is_free]


def compute_bounded_step(
    method: Method, kernel: Array, gradient: Array, bounds: Bounds, ridge: float, accuracy: float
) -> Array:
    """Return an s within `bounds` that nearly minimises gradient.s + s.(kernel + ridge) s / 2."""
    (low, high), max_residual = bounds, accuracy * math.sqrt(gradient @ gradient)
    step, is_free, slope = np.zeros_like(gradient), np.ones(len(gradient), bool), gradient
    system = method(kernel, ridge, is_free)
    for pass_index in range(len(step) + MAX_RELEASE_PASSES + 1):
        if is_free.any():
            if not system.is_reusable(is_free):
                system = method(kernel, ridge, is_free)
            step[is_free] -= system.solve(slope, is_free, max_residual)
        is_switching = (step < low) | (step > high)
        if 0 < pass_index < MAX_RELEASE_PASSES:
            slope = gradient + _multiply(kernel, ridge, step)
            is_switching |= ~is_free & np.where(step == low, slope < 0, slope > 0)
        if not is_switching.any():
            break
        step = np.minimum(np.maximum(step, low), high)
        is_free, slope = is_free ^ is_switching, gradient + _multiply(kernel, ridge, step)
    return step
