"""The plateau, which exposes variance."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from ..distributions.anchored import FAINT_BOX_END, GAP_WIDTH, NOISY_ANCHOR_LEVEL
from ..distributions.embeddings import get_lipschitz_constant
from ..theory.power_law import compute_slope
from .base import Family, FitContext
from .correction import WIDE_KERNEL, Correction
from .search import ParameterRange, Ranges
lazy from .reference import MAX_SPANS, compute_polynomial_reference_risk, compute_reference_risk

MIN_DETECTABLE_SIGNAL = 1 / 8
"""With m t^(q+2) below this no method can tell the sign, so the risk still grows with t."""
SCAN_STEP = math.log(4)
"""The step in the logarithm of the signal-to-noise ratio t^(q/2+1) between scanned members."""
PEAK_SIGNAL = {True: 1.1, False: 0.6}
"""The measured signal-to-noise ratio of the hardest member as q grows, by `Loss.has_curvature`."""


class AnchoredFamily(Family):
    """Its members have a faint box, and an anchor with f_rho = 1."""

    def can_reach_unit_margin(self, context: FitContext) -> bool:
        return bool(context.embedding) or context.learner.couples_across(GAP_WIDTH)


class PlateauFamily(AnchoredFamily):
    name = kind = "plateau"
    report_text = (
        r"has $f_\rho=\pm t$ on the *faint box* $x_1\le0.6$, with mass $t^q/2$, and $f_\rho=1$ on "
        r"$x_1\ge0.9$. It exposes variance."
    )
    max_height: ClassVar[float] = 1.0

    def is_applicable(self, context: FitContext) -> bool:
        return self.q < math.inf and not context.needs_noise_everywhere

    def get_ranges(self, context: FitContext) -> Ranges:
        lowest = (MIN_DETECTABLE_SIGNAL / context.m) ** (1 / (self.q + 2))
        points_per_patch = context.m * min(context.learner.width, 1) ** self.d
        scan_start = (4 * MIN_DETECTABLE_SIGNAL / points_per_patch) ** (1 / (self.q + 2))
        step = 2 * SCAN_STEP / (self.q + 2)
        # A squared error hardly depends on t, so no harder member lies beyond either end.
        is_truncated = context.metric.depends_on_sign_only
        peak = self._predict_peak(context)
        bounds = lowest, self.max_height
        return (ParameterRange("t", *bounds, step, False, is_truncated, scan_start, peak),)

    def _predict_peak(self, context: FitContext) -> float | None:
        """Return about the hardest t for a narrow Gaussian kernel that lambda does not shrink.

        The fit follows the waves up to the frequency 2 sqrt(L) / sigma, and so has as many degrees
        of freedom as that ball holds. Pilots still locate the peak, so a wrong value costs time.
        """
        (sigma, lam), q, d = context.learner.ridge_equivalent or (math.inf, 1), self.q, self.d
        sigma /= get_lipschitz_constant(context.embedding)
        if sigma > WIDE_KERNEL or not context.metric.depends_on_sign_only:
            return None
        mass = (context.m * sigma**d) ** (-q / (q + 2))
        if (logarithm := math.log(mass * sigma**d / lam)) < 1:
            return None
        freedom = (
            FAINT_BOX_END * (logarithm / math.pi) ** (d / 2) / math.gamma(d / 2 + 1) / sigma**d
        )
        signal = PEAK_SIGNAL[context.loss.has_curvature] * math.sqrt((q + 1) / (q + 2))
        return (2 * freedom * signal**2 / context.m) ** (1 / (q + 2))

    @property
    def peak_elasticity(self) -> float:
        """The risk is t^(q+1) times a function of the signal t^(q/2+1), and is stationary in t."""
        return 2 * (self.q + 1) / (self.q + 2)

    def get_signal_elasticity(self, context: FitContext) -> float:
        return self.peak_elasticity if self._predict_peak(context) else 0.0

    def get_precision_factor(self, context: FitContext) -> float:
        # Validation fits the plateau with a wide kernel, so the decoy is far slower.
        return 2.0 if context.learner.ignores_schedule and self.kind == PlateauFamily.kind else 1.0

    def _has_reference(self, context: FitContext) -> bool:
        """Return whether a formula gives the large-sample risk in `context`."""
        learner, is_isometric = context.learner, get_lipschitz_constant(context.embedding) == 1
        is_gaussian = bool(learner.ridge_equivalent) and self.d in MAX_SPANS
        is_polynomial = bool(learner.polynomial_parameters) and self.d == 1
        is_sign_error = context.metric.depends_on_sign_only
        return is_isometric and is_sign_error and (is_gaussian or is_polynomial)

    def _compute_reference_risk(self, context: FitContext, is_hinge: bool) -> float:
        """Return the large-sample risk in a `context` for which `_has_reference` holds."""
        learner, m, q = context.learner, context.m, self.q
        if learner.polynomial_parameters:
            return compute_polynomial_reference_risk(m, *learner.polynomial_parameters, q, is_hinge)
        assert learner.ridge_equivalent
        return compute_reference_risk(m, *learner.ridge_equivalent, q, self.d, is_hinge)

    def _compute_reference_slope(self, contexts: Sequence[FitContext], is_hinge: bool) -> float:
        """Return the reference's asymptotic exponent, less its slope over `contexts`."""
        power = (self.q + 1) / (self.q + 2)
        factors = [
            self._compute_reference_risk(context, is_hinge)
            * (context.m * min(context.learner.width, 1) ** self.d) ** power
            for context in contexts
        ]
        return compute_slope([context.m for context in contexts], factors)

    def estimate_correction(
        self, contexts: Sequence[FitContext], winners: Sequence[Any]
    ) -> Correction:
        """Return the correction from the reference risk, if that describes the learner."""
        if not self._has_reference(last := contexts[-1]):
            return super().estimate_correction(contexts, winners)
        value = other = self._compute_reference_slope(contexts, False)
        if not last.loss.has_curvature:
            other = self._compute_reference_slope(contexts, True)
        width_error = value * min(last.learner.width / WIDE_KERNEL, 1) ** 2
        return Correction(value, min(value, other), max(value, other)).widen(width_error)


class NoisyPlateauFamily(PlateauFamily):
    """On a pure anchor a polynomial can grow exponentially, and no lattice resolves its fit."""

    name = kind = "noisy_plateau"
    report_text = (
        r"is a plateau whose anchor has $f_\rho=3/4$. Both labels then occur everywhere, which "
        "bounds a polynomial."
    )
    max_height = NOISY_ANCHOR_LEVEL

    def is_applicable(self, context: FitContext) -> bool:
        return self.q < math.inf and context.needs_noise_everywhere

    def get_signal_elasticity(self, context: FitContext) -> float:
        return self.peak_elasticity if context.metric.depends_on_sign_only else 0.0

    def can_reach_unit_margin(self, context: FitContext) -> bool:
        return False
