"""The worst case that the optimiser finds in the whole class, with its certificate."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from ..certificates.certificate import Certificate
from ..theory.formula import Formula
from ..theory.power_law import compute_slope
from .base import Family, FitContext
from .correction import Correction
from .search import Member

PLACEHOLDER_ATOM_COUNT = 64
"""The size of a typical winner, for estimates of cost."""
MIN_COUPLED_GAPS = 2
"""A kernel must reach across this many gaps for an enclave of more than a few points to be lost."""
RIPPLE_POWERS = {
    "row": Formula("q+1"),
    "crossing": Formula("2*(q+1)/(q+2)"),
    "spill": Formula("2"),
    "enclave": Formula("0"),
}
"""The power of the ripple's amplitude in the risk of each shape. The finest ripple that a fit
follows has a period of sigma over the root of the logarithm."""
RIPPLE_LOG_OFFSET, RIPPLE_OFFSET_ERROR = 2.4, 0.5
"""That logarithm is log(mass / lambda) plus a constant, which `benchmarks/doubt.py` fits to rows at
a fixed sigma."""
CROSSING_EXCESS = 0.5
"""In that benchmark a crossing's risk follows the logarithm less, by up to this fraction."""
SATURATED_WIDTH = 1 / 4
"""The width times the largest slope of f_rho from which f_rho reaches 1 within a crossing. That
flattens the curve by up to about as much as the correction."""
SATURATED_RIPPLE_WIDTH = math.pi
"""The same product from which the bound |f_rho| <= 1 limits the ripple, and c0 does not. The risk
has then yet to gain its factor of up to sigma^(r min(q+1, 2))."""
MAX_POLYNOMIAL_EXPONENT_BIAS = 0.3
"""From degree 8 to 64 a row's risk falls with a power of the degree that is up to this fraction
below its limit, as the row contracts slowly to where a polynomial resolves least."""
MIN_SEARCH_DEVIATION = 0.01
"""The least allowance for how far the optimiser's shortfall varies between sample sizes."""


class Winner(NamedTuple):
    certificate: Certificate
    shape: str
    """A key of `RIPPLE_POWERS`."""
    target_mass: float
    noise_free_risk: float
    """The largest risk on the targets of its shape, before their mass is reduced for noise."""
    noise_factor: float
    """The predicted risk on samples, over `noise_free_risk`."""

    def serialize(self) -> list[Any]:
        return [asdict(self.certificate), *self[1:]]

    @classmethod
    def deserialize(cls, values: list[Any]) -> Winner:
        return cls(Certificate(**values[0]), *values[1:])


def create_trivial_parameters(d: int, atom_count: int = 1) -> dict[str, Any]:
    """Return the parameters of a discrete distribution with one label, which has no risk."""
    atoms = np.linspace(1, 0, atom_count)[:, None].repeat(d, 1).tolist()
    return {"atoms": atoms, "masses": [1 / atom_count] * atom_count, "values": [1.0] * atom_count}


class OptimisedFamily(Family):
    name, kind = "optimised", "discrete"
    report_text = (
        "distribution is no family: an optimiser searches the class itself, for a few atoms on "
        "which the fit without noise has the wrong sign. It exposes bias."
    )
    is_optimised = True

    def is_applicable(self, context: FitContext) -> bool:
        if not (context.is_optimisable and self.alpha is None):
            return False
        needs_gap = context.is_separated or self.r == math.inf
        gap = MIN_COUPLED_GAPS * self.constraints.gap
        return not needs_gap or bool(context.embedding) or context.learner.couples_across(gap)

    @property
    def members(self) -> tuple[Member, ...]:
        return ({},)

    def list_examples(self, context: FitContext) -> tuple[Member, ...]:
        return (create_trivial_parameters(self.d, PLACEHOLDER_ATOM_COUNT),)

    def estimate_variation(self, context: FitContext) -> float:
        return 0.5  # A fit errs on a target or does not, and mostly does.

    def get_precision_factor(self, context: FitContext) -> float:
        return 2.0

    def can_reach_unit_margin(self, context: FitContext) -> bool:
        return True

    def estimate_correction(
        self, contexts: Sequence[FitContext], winners: Sequence[Winner | None]
    ) -> Correction:
        """Return the slope of the noise's bounded factor and of the ripple's logarithm."""
        contexts = [context for context, winner in zip(contexts, winners, strict=True) if winner]
        if len(found := [*filter(None, winners)]) < 2:
            return Correction()
        sizes = [context.m for context in contexts]
        powers = self._list_log_powers(contexts[0], found)
        noise = compute_slope(sizes, [winner.noise_factor for winner in found])
        ratios = np.array([winner.target_mass / winner.certificate.lam for winner in found])
        logarithms, power = np.log(math.e + ratios) + RIPPLE_LOG_OFFSET, float(np.mean(powers))
        unit = compute_slope(sizes, logarithms)
        spread = abs(power * (unit - compute_slope(sizes, logarithms + RIPPLE_OFFSET_ERROR)))
        low, high = sorted(noise + unit * bound for bound in (min(powers), max(powers)))
        high += self._estimate_slope_increase(contexts, found[0], abs(power * unit))
        risks = np.array([winner.noise_free_risk for winner in found]) / logarithms**power
        error = spread + _estimate_search_error(sizes, risks)
        return Correction(noise + power * unit, low, high).widen(error)

    def _list_log_powers(self, context: FitContext, winners: list[Winner]) -> list[float]:
        """Return the power of the ripple's logarithm in the risk of each of `winners`."""
        if context.learner.polynomial_parameters or self.r == math.inf:
            return [0.0]
        return [-self.r / 2 * RIPPLE_POWERS[winner.shape](q=self.q) for winner in winners]

    def _estimate_slope_increase(
        self, contexts: Sequence[FitContext], winner: Winner, log_correction: float
    ) -> float:
        """Return how much steeper than its corrected slope a curve that starts at `winner` gets."""
        shape, widths = winner.shape, [context.learner.width for context in contexts]
        narrowing = max(-compute_slope([context.m for context in contexts], widths), 0)
        if shape == "enclave":  # It has yet to gain the factor sigma^r: the kernel spans the gap.
            return min(self.r * narrowing, 1) if narrowing else 0.0
        rise = widths[0] * self.constraints.estimate_max_slope(self.d)
        ripple_exponent = min(min(self.q + 1, 2) * self.r * narrowing, 1)
        if rise > SATURATED_RIPPLE_WIDTH:
            return ripple_exponent
        if contexts[0].learner.polynomial_parameters:
            return MAX_POLYNOMIAL_EXPONENT_BIAS * ripple_exponent
        if shape == "crossing" and self.r > 1 and self.q:
            return max(min(rise / SATURATED_WIDTH, 1) ** 2, CROSSING_EXCESS) * log_correction
        return 0.0


def _estimate_search_error(sizes: list[int], risks: np.ndarray) -> float:
    """Return two standard errors of the slope of `risks`, from their residuals about a line."""
    x, y = np.log(np.array(sizes, float)), np.log(risks)
    residuals = y - np.polynomial.Polynomial.fit(x, y, 1)(x)
    deviation = math.sqrt(residuals @ residuals / max(len(x) - 2, 1))
    return 2 * max(deviation, MIN_SEARCH_DEVIATION) / float(np.linalg.norm(x - x.mean()))
