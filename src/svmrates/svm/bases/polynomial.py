"""The RKHS of (1 + x.x')^n on the unit cube, in a basis that stays accurate at high degree.

The kernel is sum_jk P_j(x) M_jk P_k(x') in Legendre products P. With M = L L^T factored in high
precision, the functions P L are orthonormal in the RKHS, so the penalty is exact. Each has its own
leading Legendre polynomial, so they are far from linearly dependent.
"""

import itertools
import math
from dataclasses import dataclass
from decimal import Decimal, localcontext
from functools import cache, reduce
from typing import Any

import numpy as np

from ..design import Array, Basis, Function
from .tensor import FactorDesign

EXTRA_DIGITS, DIGITS_PER_DEGREE = 30, 3  # M's condition number gains under 3 digits per degree.
MAX_FLOAT_DEGREE = 2  # Up to here M is well conditioned, and float64 keeps a large d fast.


def _compute_legendre_coefficient(power: int, order: int) -> Decimal:
    """Return the coefficient of P_`order`(2x - 1) in x^`power`."""
    if order > power:
        return Decimal(0)
    numerator = (2 * order + 1) * math.factorial(power) ** 2
    return Decimal(numerator) / (math.factorial(power - order) * math.factorial(power + order + 1))


@cache
def get_polynomial_basis(degree: int, d: int) -> PolynomialBasis:
    """Return the basis of the kernel of this `degree` in `d` coordinates."""
    # An index counts how often each coordinate is among `degree` choices; d stands for none.
    choices = itertools.combinations_with_replacement(range(d + 1), degree)
    indices = sorted((tuple(map(c.count, range(d))) for c in choices), key=lambda i: (sum(i), i))
    with localcontext(prec=EXTRA_DIGITS + DIGITS_PER_DEGREE * degree):
        orders = range(degree + 1)
        table = np.array([[_compute_legendre_coefficient(p, k) for k in orders] for p in orders])
        if degree <= MAX_FLOAT_DEGREE:
            table = table.astype(float)
        expansion: Any = math.prod(table[np.ix_(axis, axis)] for axis in zip(*indices, strict=True))
        multinomials = [
            math.perm(degree, sum(index)) // math.prod(map(math.factorial, index))
            for index in indices
        ]
        schur = (expansion.T * np.array(multinomials, table.dtype)) @ expansion
        factor = np.zeros(schur.shape)
        for k in range(len(indices)):
            column = schur[:, 0] / np.sqrt(schur[0, 0])
            factor[k:, k] = column
            schur = schur[1:, 1:] - np.outer(column[1:], column[1:])
    return PolynomialBasis(np.array(indices), factor)


def compute_legendre_products(t: Array, indices: Array) -> Array:
    """Return the Legendre product of each multi-index in `indices` at each row of `t`."""
    legendre = np.polynomial.legendre.legvander(t.T, indices.max())
    return reduce(np.multiply, (p[:, k] for p, k in zip(legendre, indices.T, strict=True)))


class PolynomialDesign(FactorDesign):
    is_ill_conditioned = True


@dataclass(frozen=True)
class PolynomialBasis(Basis):
    """The Legendre products with these multi-`indices`, times the `factor` L."""

    indices: Array
    factor: Array

    def create_design(self, x: Array) -> PolynomialDesign:
        features = compute_legendre_products(2 * x - 1, self.indices) @ self.factor
        return PolynomialDesign([features], [np.diag(self.factor) ** 2])

    def create_function(self, w: Array) -> Function:
        coefficients = self.factor @ w
        return lambda x: compute_legendre_products(2 * x - 1, self.indices) @ coefficients
