"""The choice of the estimator of a fit's errors, and that estimator's time.

`width` is the scale in the cube on which the fit varies, or None if it may have finer detail.
"""

from collections.abc import Iterable, Sequence

from ..distributions import DataSource, Distribution
from ..distributions.dataset import Dataset
from ..distributions.discrete import AtomicDistribution
from ..samples import SampleRequest
from ..samples.base import Function, RandomStream, create_generator
from ..svm.losses import Loss
from .atomic_risk import compute_atomic_errors
from .base import Errors, Metric
from .holdout_risk import compute_test_errors, estimate_holdout_errors
from .nonsmooth_risk import MEASUREMENT_BUDGET, PILOT_BUDGET, estimate_nonsmooth_errors
from .smooth_risk import CELLS_PER_WIDTH, create_partition, estimate_smooth_errors

# The times below were measured with those of the cost model.
QUERIES_PER_CELL, QUERY_OVERHEAD_SECONDS = 2.25, 3e-8
"""A smooth estimate's evaluations for each initial cell, and the overhead of each."""
NONSMOOTH_1D_COST, NONSMOOTH_COST = (4000, 0.002), (80000, 0.015)
NONSMOOTH_PILOT_COST = (800, 0.001)
"""A nonsmooth estimate's number of evaluations of the fit, and its overhead in seconds."""


def estimate_errors(
    predict: Function,
    request: SampleRequest,
    loss: Loss,
    metrics: Iterable[Metric],
    target_metric: Metric,
    width: float | None,
) -> Errors:
    """Return `metrics` of `predict`, the fit to the sample of `request`, and its excess risk.

    An adaptive estimator allocates its points for `target_metric`.
    """
    if isinstance(source := request.source, Dataset):
        return compute_test_errors(predict, request.subset)
    if isinstance(source, AtomicDistribution):
        return compute_atomic_errors(predict, source, loss, metrics)
    rng = create_generator(request.seed_key, RandomStream.RISK)
    if not isinstance(source, Distribution):
        return estimate_holdout_errors(predict, source, loss, metrics, rng)
    arguments = predict, source, loss, metrics, rng
    if width is None or not source.marginal.is_in_cube:
        budget = PILOT_BUDGET if request.is_pilot else MEASUREMENT_BUDGET
        return estimate_nonsmooth_errors(*arguments, target_metric, budget)
    if not (spacing := request.spacing):
        return estimate_smooth_errors(*arguments, width)
    if spacing.level > 1:
        # The lattice check alone gives level 1. Beyond it, f_rho has detail to integrate.
        width = min(width, CELLS_PER_WIDTH * spacing.max_width / 2**spacing.level)
    # Beside a fit to counts the estimate is expensive, so short strata get fewer cells.
    return estimate_smooth_errors(*arguments, width, source.stratum_lengths)


def estimate_risk_seconds(
    source: DataSource, width: float | None, stratum_lengths: Sequence[float], query_seconds: float
) -> tuple[float, float]:
    """Return the time of a measured estimate and of a pilot's, given that of one prediction."""
    if isinstance(source, AtomicDistribution | Dataset):  # The cost of the fit includes it.
        return 0, 0
    query_seconds += QUERY_OVERHEAD_SECONDS
    if width is not None and source.bounding_box is not None:
        cell_count = create_partition(width, source.d, stratum_lengths).cell_count
        query_count = cell_count * (QUERIES_PER_CELL if source.d > 1 else QUERIES_PER_CELL / 1.5)
        return query_count * query_seconds, query_count * query_seconds
    costs = NONSMOOTH_COST if source.d > 1 else NONSMOOTH_1D_COST, NONSMOOTH_PILOT_COST
    measured, pilot = (overhead + query_count * query_seconds for query_count, overhead in costs)
    return measured, pilot
