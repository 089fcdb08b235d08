"""A plateau whose anchor misleads a learner that chooses its own scale."""

import math
from dataclasses import replace

from .base import FitContext
from .plateau import PlateauFamily
from .search import Ranges

DETECTABLE_SIGNAL = math.sqrt(2)
"""In units of m^(-r/(2r+d)), the signal t^(1+q/2) from which validation detects the wave."""


class DecoyFamily(PlateauFamily):
    name = kind = "decoy"
    report_text = (
        r"is a plateau whose anchor carries a faint wave, as fine as the smoothness allows. To "
        r"follow it, a learner that chooses its own width takes a narrow one, and errs."
    )

    def is_applicable(self, context: FitContext) -> bool:
        is_finite = math.inf not in (self.r, self.q)
        return is_finite and context.learner.is_adaptive and not context.is_separated

    def get_ranges(self, context: FitContext) -> Ranges:
        """Return the plateau's range, with finer steps and a later start of the scan.

        The risk has the plateau's peak, a dip, and a narrow peak where the wave is detected. A scan
        from the first peak would stop in the dip.
        """
        (heights,) = super().get_ranges(context)
        signal = DETECTABLE_SIGNAL * context.m ** (-self.r / (2 * self.r + self.d))
        return (replace(heights, step=heights.step / 2, scan_start=signal ** (2 / (self.q + 2))),)
