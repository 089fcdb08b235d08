"""The edge, which exposes too large a lambda."""

import math

from ..metrics import Metric
from .base import Family, FitContext
from .plateau import MIN_DETECTABLE_SIGNAL, SCAN_STEP
from .search import ParameterRange, Ranges

RANGE_EXTENSION = 4
"""The range starts this many times below the plateau's, as a narrow kernel errs on a small h."""
VARIATION_IN_1D = 1.8
"""The measured coefficient of variation in d = 1, where a fit errs on a whole side or nowhere."""


class EdgeFamily(Family):
    name = kind = "edge"
    report_text = (
        r"has $f_\rho=x_1-1/2$, with masses 0.1 and 0.9 at distances from $h$ to $2h$ on either "
        r"side of the boundary. It exposes too large a $\lambda$."
    )

    def is_applicable(self, context: FitContext) -> bool:
        return self.q == 0 and context.needs_families and not context.is_separated

    def get_ranges(self, context: FitContext) -> Ranges:
        smallest = math.sqrt(MIN_DETECTABLE_SIGNAL / context.m) / RANGE_EXTENSION
        is_truncated = context.metric.depends_on_sign_only
        return (ParameterRange("h", smallest, 0.25, SCAN_STEP, is_truncated=is_truncated),)

    def estimate_variation(self, context: FitContext) -> float:
        return VARIATION_IN_1D * min(context.learner.width, 1) ** ((self.d - 1) / 2)

    def get_precision_factor(self, context: FitContext) -> float:
        return 4.0

    def get_log_power(self, metric: Metric) -> float:
        return 0.0
