"""An example of a new metric."""

import numpy as np

from ..theory.formula import Formula
from .base import Metric


class AbsoluteError(Metric):
    """The mean distance between the eta that a fit implies and the true one."""

    name, title = "absolute_error", "absolute error"
    log_power = Formula("d/4")

    def compute_errors(self, predictions, f_rho, loss):
        return np.abs(loss.estimate_eta(loss.clip(predictions)) - (1 + f_rho) / 2)
