"""The largest risk that some atoms can cause on a few others, for the quadratic loss without noise.

Let psi_j minimise sum_i w_i psi(x_i)^2 + lambda |psi|^2 among the functions that are 1 at target j
and 0 at the other targets. By the normal equations, the fit is 0 at every target exactly if each
one's mass times its f_rho is -sum_i w_i psi_j(x_i) f_rho(x_i). A lighter target is misclassified,
so those products are the risks.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...svm.design import Array
from ...svm.linalg import factor_by_qr, get_lapack
from ...theory.distribution_class import DistributionClass

MIN_MASS_BOUND = 1e-150
"""Keeps a ratio to the mass bound finite where f_rho is 0."""


def compute_mass_bounds(constraints: DistributionClass, f_rho: Array) -> Array:
    """Return the class's mass bounds at the levels `f_rho`, but at least `MIN_MASS_BOUND`."""
    return np.maximum(constraints.compute_mass_bounds(f_rho), MIN_MASS_BOUND)


def compute_mass_ratios(constraints: DistributionClass, f_rho: Array, masses: Array) -> Array:
    """Return the mass at or below each atom's level, relative to its mass bound."""
    order, cumulative = np.argsort(np.abs(f_rho), kind="stable"), np.empty(len(masses))
    cumulative[order] = np.cumsum(masses[order])
    return cumulative / compute_mass_bounds(constraints, f_rho)


class Response(NamedTuple):
    """The effect of the other atoms on the targets."""

    risks: Array
    """The risk on each target. A target with a negative risk cannot be misclassified."""
    influences: Array
    """The derivative of each target's risk in f_rho at each atom, with a row for each target."""
    residuals: Array
    """f_rho less the fit. Times `influences`, they give the derivatives in the log masses."""


@dataclass(frozen=True)
class Layout:
    """Atoms on the cube's diagonal, of which the `targets` are to be misclassified."""

    positions: Array
    targets: Array
    lam: float
    cardinal: Array
    """For each target, the values of the least-norm function that is 1 there and 0 at the rest."""
    free: Array
    """The values of orthonormal functions that vanish at the targets."""

    @classmethod
    def create(cls, positions: Array, targets: Array, features: Array, lam: float) -> Layout:
        rotation, triangle = np.linalg.qr(features[targets].T, "complete")
        rotated, count = features @ rotation, len(targets)
        cardinal = np.linalg.solve(triangle[:count], rotated[:, :count].T).T
        return cls(positions, targets, lam, cardinal, rotated[:, count:])

    def compute_response(self, weights: Array, f_rho: Array) -> Response:
        """Return the response to the masses `weights`, which must be 0 at the targets."""
        size, values = self.free.shape[1], np.column_stack([f_rho, self.cardinal])
        rows = np.sqrt(weights)[:, None] * np.hstack([self.free, values])
        penalty = np.zeros((rows.shape[1],) * 2, order="F")
        penalty[range(size), range(size)] = math.sqrt(self.lam)
        # A QR factor keeps the digits that the normal equations lose at a tiny lambda.
        factor = factor_by_qr(penalty, rows)
        if size:
            solve = get_lapack("trtrs")
            values = values - self.free @ solve(factor[:size, :size], factor[:size, size:])[0]
        risks = -factor[size, size] * factor[size, size + 1 :]
        return Response(risks, -weights * values[:, 1:].T, values[:, 0])


class State(NamedTuple):
    """A distribution in the class, but for the mass that it leaves unassigned."""

    f_rho: Array
    fractions: Array
    """Each atom's mass over its bound, so that it vanishes with f_rho. It is 0 at the targets."""
    masses: Array
    response: Response
    risk: float


def create_state(
    layout: Layout, constraints: DistributionClass, f_rho: Array, fractions: Array
) -> State:
    """Return the state in which `fractions` are scaled until the noise condition is tight.

    The last atom takes the mass that is left, and so acts on the fit as it will in the end.
    """
    mass_bounds, targets = compute_mass_bounds(constraints, f_rho), layout.targets
    fractions = fractions / compute_mass_ratios(constraints, f_rho, fractions * mass_bounds).max()
    target_mass = 0.0
    for is_last in (False, True):
        masses = fractions * mass_bounds
        remainder = np.zeros(len(masses))
        remainder[-1] = max(1 - masses.sum() - target_mass, 0) * is_last
        response = layout.compute_response(masses + remainder, f_rho)
        masses[targets] = np.abs(response.risks / f_rho[targets])
        # But for lambda, all masses scale together. So the second factor is close to 1.
        factor = 1 / compute_mass_ratios(constraints, f_rho, masses).max()
        if not is_last:
            fractions, target_mass = fractions * factor, factor * masses[targets].sum()
    risk = min(factor, 1) * float(response.risks.sum())
    return State(f_rho, fractions, masses, response, risk)
