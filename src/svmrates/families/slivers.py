"""Classes whose gap shrinks, under Steinwart and Scovel's geometric noise condition."""

from typing import Any

from ..distributions.anchored import FAINT_BOX_END
from ..metrics import Metric
from .base import Family, FitContext
from .plateau import SCAN_STEP
from .search import ParameterRange, Ranges

MIN_SIDE, MAX_SIDE = 1 / 16, 4
"""The range of h in units of the learner's width, which brackets the scale that it resolves."""


class SliverFamily(Family):
    name = kind = "slivers"
    report_text = (
        r"are cubes of side $h$ with $f_\rho=\pm1$ and the mass $(8h/\pi)^{\alpha d}/2$. The gap "
        r"between the classes shrinks with $h$, as fast as the geometric noise exponent allows."
    )

    def is_applicable(self, context: FitContext) -> bool:
        return self.alpha is not None and not context.learner.is_adaptive

    @property
    def parameters(self) -> dict[str, Any]:
        return super().parameters | {"alpha": self.alpha}

    def get_ranges(self, context: FitContext) -> Ranges:
        """Return the range of h, from the large cubes, whose lattices are the cheaper."""
        width = min(context.learner.width, FAINT_BOX_END)
        largest = min(MAX_SIDE * width, FAINT_BOX_END)
        return (ParameterRange("h", largest, MIN_SIDE * width, SCAN_STEP / 4),)

    def estimate_variation(self, context: FitContext) -> float:
        return self.estimate_patch_variation(context)

    def get_log_power(self, metric: Metric) -> float:
        return 0.0
