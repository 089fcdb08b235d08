"""The excess risk in the surrogate loss."""

import numpy as np

from ..distributions.base import Array
from ..svm.losses import Loss
from ..theory.rates import SQUARED_ERROR_LOG_POWER
from .base import Metric

ETA_MARGIN = 2.0**-53
"""Where the minimiser at eta = 0 or 1 is infinite, the minimal risk is taken this far inside."""


class ExcessPhiRisk(Metric):
    """The phi-risk of the clipped function, less the minimal phi-risk."""

    name, title = "excess_phi_risk", "excess phi-risk"
    log_power = SQUARED_ERROR_LOG_POWER

    def compute_errors(self, predictions: Array, f_rho: Array, loss: Loss) -> Array:
        eta = np.clip((1 + f_rho) / 2, 0, 1)
        with np.errstate(divide="ignore"):
            minimiser = loss.regression(eta)
        if not np.isfinite(minimiser).all():
            minimiser = loss.regression(eta.clip(ETA_MARGIN, 1 - ETA_MARGIN))
        risk = loss.compute_conditional_risk(loss.clip(predictions), eta)
        return risk - loss.compute_conditional_risk(minimiser, eta)
