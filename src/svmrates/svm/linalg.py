"""Solvers for positive definite linear systems."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
lazy from scipy.linalg import get_blas_funcs, get_lapack_funcs

from .design import Array

Operator = Callable[[Array], Array]

DAMPINGS = (0, 1e-13, 1e-10, 1e-7, 1e-4, 1e-1)  # Diagonal shifts to try until a factor exists.
MAX_GRAM_ENTRY = 1e13  # A larger Gram matrix G leaves under three digits of I in I + G.
QR_BLOCK_SIZE = 8  # The fastest for 10 to 100 columns.


@cache
def get_lapack(name: str, dtype: Any = np.float64) -> Any:
    """Return the LAPACK routine `name` for `dtype`."""
    return get_lapack_funcs(name, dtype=dtype)


@cache
def get_blas(name: str, dtype: Any = np.float64) -> Any:
    """Return the BLAS routine `name` for `dtype`."""
    return get_blas_funcs(name, dtype=dtype)


def invert_by_cholesky(
    matrix: Array, ridge: Array | float, recompute: Callable[[], Array] | None = None
) -> Operator:
    """Return the inverse of a semi-definite `matrix` plus diag(`ridge`), overwriting `matrix`.

    With `recompute`, which returns `matrix` again after a failure, the factor takes no memory.
    """
    diagonal = np.einsum("ii->i", matrix)
    undamped, in_place = diagonal + ridge, recompute is not None
    for damping in DAMPINGS:  # A damped Newton step is still a descent direction.
        diagonal[:] = undamped + damping * undamped.max()
        factor, status = get_lapack("potrf")(
            matrix.T, lower=True, clean=False, overwrite_a=in_place
        )
        if not status:
            return lambda b: get_lapack("potrs")(factor, b, lower=True)[0]
        if recompute:
            matrix[:] = recompute()
    raise np.linalg.LinAlgError(f"The Hessian of size {len(matrix)} is not finite.")


def factor_by_qr(triangle: Array, rows: Array) -> Array:
    """Return the R of an upper `triangle` stacked on `rows`. Both may be overwritten."""
    return get_lapack("tpqrt")(0, min(QR_BLOCK_SIZE, len(triangle)), triangle, rows, 1, 1)[0]


def invert_by_qr(rows: Array) -> Operator:
    """Return the inverse of I + rows^T rows, without squaring the condition number.

    `rows` may be overwritten.
    """
    factor = factor_by_qr(np.eye(rows.shape[1], order="F"), rows)
    return lambda b: get_lapack("potrs")(factor, b)[0]


def factor_banded(band: Array) -> Array | None:
    """Return the Cholesky factor of `band`, or None. Row j of both starts at entry (j, j)."""
    factor, status = get_lapack("pbtrf", band.dtype)(band.T, lower=True, overwrite_ab=True)
    return None if status else factor.T


def invert_banded_factor(factor: Array) -> Operator:
    """Return the inverse of the matrix whose banded Cholesky factor is `factor`."""
    solve = get_lapack("pbtrs", factor.dtype)
    return lambda b: solve(factor.T, b, lower=True)[0].astype(b.dtype, copy=False)


def invert_banded(create_band: Callable[[float], Array]) -> Operator:
    """Return the inverse of `create_band(damping)`, for the least damping that can be factored."""
    for damping in DAMPINGS:
        if (factor := factor_banded(create_band(damping))) is not None:
            return invert_banded_factor(factor)
    raise np.linalg.LinAlgError("The banded Hessian is not finite.")


def solve_cg(
    multiply: Operator, precondition: Operator, b: Array, accuracy: float, max_steps: int
) -> tuple[Array, bool]:
    """Return the conjugate gradient solution for `b`, and whether it reached `accuracy`.

    The overhead of each step of SciPy's version exceeds the cost of these small products.
    """
    z, residual, direction, previous = np.zeros_like(b), b.copy(), np.zeros_like(b), 1.0
    max_squared_residual = accuracy**2 * np.vdot(b, b)
    for _ in range(max_steps):
        preconditioned = precondition(residual)
        product = float(np.vdot(residual, preconditioned))
        direction = preconditioned + product / previous * direction
        image = multiply(direction)
        curvature = np.vdot(direction, image)
        if not (product > 0 and curvature > 0):
            break
        z += product / curvature * direction
        residual -= product / curvature * image
        previous = product
        if np.vdot(residual, residual) <= max_squared_residual:
            return z, True
    return z, False
