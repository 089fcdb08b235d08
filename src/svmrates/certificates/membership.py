"""Whether a certificate's distribution is in its class, with the spline in rational arithmetic."""

import bisect
import math
from itertools import pairwise

import numpy as np
from flint import fmpq

from ..theory.distribution_class import DistributionClass
from .certificate import Certificate, CertificateError

ROUNDING = 1e-14
"""The allowed difference between the spline and a stored f_rho, which is rounded to a double."""
RELATIVE_ROUNDING = 1e-12
"""That in a sum of masses or a distance."""


def _require(is_true: object, failure: str) -> None:
    if not is_true:
        raise CertificateError(failure)


def _convert_to_rationals(values: list[float]) -> list[fmpq]:
    return [fmpq(*float(value).as_integer_ratio()) for value in values]


def _evaluate_spline(knots: list[fmpq], coefficients: list[fmpq], z: fmpq) -> fmpq:
    """Return the value at `z` by de Boor's recurrence."""
    degree = len(knots) - len(coefficients) - 1
    last = min(bisect.bisect_right(knots, z), len(coefficients)) - 1
    values = coefficients[last - degree : last + 1]
    for level in range(degree, 0, -1):
        spans = ((knots[j], knots[j + level]) for j in range(last - level + 1, last + 1))
        weights = [(z - low) / (high - low) for low, high in spans]
        values = [a + w * (b - a) for w, (a, b) in zip(weights, pairwise(values), strict=True)]
    return values[0]


def _check_spline(certificate: Certificate, constraints: DistributionClass) -> None:
    """Check that the spline has the stored values, and is bounded and smooth on the whole cube."""
    spline, d = certificate.spline or {}, len(certificate.atoms[0])
    knots, coefficients = (_convert_to_rationals(spline[key]) for key in ("knots", "coefficients"))
    degree = constraints.derivative_order + 1
    breaks = knots[degree : len(knots) - degree]
    is_clamped = knots == [0] * degree + breaks + [1] * degree and (breaks[0], breaks[-1]) == (0, 1)
    is_simple = all(low < high for low, high in pairwise(breaks))
    has_degree = len(knots) == len(coefficients) + degree + 1
    _require(is_clamped and is_simple and has_degree, f"the spline is not one of degree {degree}")
    # A spline is a convex combination of its coefficients.
    _require(all(abs(c) <= 1 for c in coefficients), "the spline may leave [-1, 1]")
    for atom, value in zip(certificate.atoms, certificate.values, strict=True):
        exact = float(
            _evaluate_spline(knots, coefficients, sum(_convert_to_rationals(atom), fmpq()) / d)
        )
        _require(abs(exact - value) <= ROUNDING, f"f_rho at {atom} is {value!r}, not {exact!r}")
    for order in range(degree, 1, -1):
        spans = (knots[j + order + 1] - knots[j + 1] for j in range(len(coefficients) - 1))
        steps = zip(pairwise(coefficients), spans, strict=True)
        coefficients, knots = [order * (b - a) / span for (a, b), span in steps], knots[1:-1]
    # What is left is piecewise linear, so the largest Hoelder ratio is at a pair of knots.
    values, positions = (np.array([*map(float, exact)]) for exact in (coefficients, breaks))
    left, right = np.triu_indices(len(values), 1)
    changes = np.abs(values[right] - values[left]) + 2 * np.spacing(np.abs(values))[left]
    ratio = (changes / (positions[right] - positions[left]) ** constraints.holder_exponent).max()
    c0 = constraints.smoothness_constant
    required = ratio * c0 / constraints.compute_ridge_constant(d)
    _require(required <= c0, f"the spline needs c0 = {required:.6g}, above {c0:g}")


def _check_separation(certificate: Certificate, gap: float) -> None:
    """Check that the regression function is equal at any two atoms that are closer than `gap`."""
    atoms, values = np.array(certificate.atoms), np.array(certificate.values)
    values = np.sign(values) if certificate.loss == "hinge" else values
    distances = np.linalg.norm(atoms[:, None] - atoms, axis=2)[values[:, None] != values]
    nearest = distances.min(initial=math.inf)
    _require(nearest >= gap * (1 - RELATIVE_ROUNDING), f"the gap is {nearest:.6g}, below {gap:g}")


def _check_noise(certificate: Certificate, constraints: DistributionClass) -> None:
    """Check P(|f_rho| <= c_q t) <= t^q, which is tightest where c_q t is the level of an atom."""
    masses, levels = np.array(certificate.masses), np.abs(certificate.values)
    for level in levels:
        mass, t = masses[levels <= level].sum(), min(level / constraints.noise_constant, 1)
        bound = t**constraints.q * (1 + RELATIVE_ROUNDING)
        _require(mass <= bound, f"|f_rho| <= {level:.6g} has mass {mass:.6g}, above {bound:.6g}")


def check_membership(certificate: Certificate) -> None:
    """Raise a CertificateError unless the distribution is in the class of its `constants`."""
    constraints, atoms = DistributionClass(**certificate.constants), np.array(certificate.atoms)
    total = math.fsum(certificate.masses)
    _require(((atoms >= 0) & (atoms <= 1)).all(), "an atom lies outside the unit cube")
    _require(len(np.unique(atoms, axis=0)) == len(atoms), "an atom is listed twice")
    _require(all(mass > 0 for mass in certificate.masses), "a mass is not above 0")
    _require(abs(total - 1) <= RELATIVE_ROUNDING, f"the masses sum to {total!r}")
    _require(all(abs(value) <= 1 for value in certificate.values), "an f_rho leaves [-1, 1]")
    _check_noise(certificate, constraints)
    if certificate.spline:
        _check_spline(certificate, constraints)
    else:
        is_allowed = certificate.loss == "hinge" or constraints.r == math.inf
        _require(is_allowed, f"r = {constraints.r:g} needs a spline")
        _check_separation(certificate, constraints.gap)
