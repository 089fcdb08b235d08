"""The errors of a function under a distribution on finitely many atoms, which are exact sums."""

from collections.abc import Iterable

from ..distributions.discrete import AtomicDistribution
from ..samples.base import Function
from ..svm.losses import Loss
from .base import STANDARD_ERROR_COLUMN, Errors, Metric
from .excess_risk import EXCESS_RISK


def compute_atomic_errors(
    predict: Function, distribution: AtomicDistribution, loss: Loss, metrics: Iterable[Metric]
) -> Errors:
    """Return the excess risk and `metrics` of `predict`."""
    atoms, masses, f_rho = distribution.table
    arguments = predict(atoms), f_rho, loss
    errors = {EXCESS_RISK.name: 0.0, STANDARD_ERROR_COLUMN: 0.0}
    return errors | {
        metric.name: float(masses @ metric.compute_errors(*arguments))
        for metric in {EXCESS_RISK: None} | dict.fromkeys(metrics)
    }
