"""One family at one m, as a task with its number of replicates and its estimated cost."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

from ..families import Family, FitContext
from ..families.search import estimate_evaluation_counts
from ..metrics.dispatch import estimate_risk_seconds
from ..samples.points import needs_streaming
from ..study.configuration import Configuration
from ..study.limits import MAX_FIT_BYTES, MAX_FIT_DAYS
from ..study.plugins import get_plugin_path
from ..study.schema import Study
from ..svm.cost_model import Cost
from .pilot_search import count_coarse_pilots
from .sampling_choice import SamplingChooser
from .task import SamplingMethod, SearchSettings, Task, compute_lattice_width

MIN_REPLICATES, MIN_IMPRECISE_REPLICATES, MIN_SKEWED_REPLICATES = 8, 4, 20
"""By default, for a family that is seldom the slowest, and where most fits have no error."""
MAX_PILOT_COUNT = 40
"""Bounds the cost of each member that a search evaluates."""
RESIDUAL_VARIANCE_FRACTION = 0.5
"""What the control variate leaves of the variance. It was measured as 0.33 to 0.49."""
SECONDS_PER_DAY = 86400

# The times below were measured with those of the cost model.
REPLICATE_SECONDS = 0.0007
"""The seed key, the lattice, and the fixed cost of a risk estimate."""
OPTIMISER_SECONDS, REAL_FIT_COUNT = 0.55, 60
"""The optimiser's ascent and its verification, and the fits that scale its shapes."""
LATTICE_CHECK_FITS, SLOW_CHECK_FITS, SLOW_FIT_SECONDS = 60, 10, 0.1
"""The typical cost of one member's lattice check. A slow fit has a large lattice, and so little
noise that one batch of 8 decides. A fit on the coarser lattice takes about a quarter as long."""


@dataclass(frozen=True)
class Workload:
    """A task with all its replicates, or with one block of them."""

    task: Task
    replicate_count: int
    """The number of replicates in all blocks together."""
    cost: Cost
    sample_bytes: float
    fit_seconds: float
    """The time of one measured replicate, with its sample and its risk."""
    pilot_fit_seconds: float
    coefficient_of_variation: float

    @property
    def key(self) -> tuple[str, int]:
        """A key that is equal wherever configurations ask for the same fits."""
        return self.task.key, self.replicate_count

    @property
    def seconds(self) -> float:
        return self.task.fit_count * self.fit_seconds

    @property
    def pilot_seconds(self) -> float:
        """The time of its lattice checks and its search."""
        task = self.task
        check_count = task.member_count if task.needs_lattice_check else 0
        check_fits = SLOW_CHECK_FITS if self.fit_seconds > SLOW_FIT_SECONDS else LATTICE_CHECK_FITS
        seconds = check_fits * check_count * self.fit_seconds
        if task.optimisation:
            seconds += OPTIMISER_SECONDS + REAL_FIT_COUNT * self.fit_seconds
        if search := task.search:
            coarse, full = estimate_evaluation_counts(search.ranges, search.is_unimodal)
            fit_count = coarse * count_coarse_pilots(search.pilot_count) + full * search.pilot_count
            seconds += fit_count * self.pilot_fit_seconds
        return seconds


def _round_up_to_even(count: float) -> int:
    """Return an even count, as the plateau's sign alternates between replicates."""
    return 2 * math.ceil(count / 2)


def _validate_cost(cost: Cost, m: int) -> None:
    remedy = "use a smaller m or d, or a wider sigma"
    if cost.memory > MAX_FIT_BYTES:
        raise ValueError(
            f"m: one fit at m = {m} would need {cost.memory / 1e9:.3g} GB, and the limit is "
            f"{MAX_FIT_BYTES / 1e9:g}; {remedy}"
        )
    if (days := cost.seconds / SECONDS_PER_DAY) > MAX_FIT_DAYS:
        raise ValueError(
            f"m: one fit at m = {m} would take {days:.2g} days, and the limit is {MAX_FIT_DAYS}; "
            f"{remedy}"
        )


def create_task(
    config: Configuration, seed: int, kind: str, parameters: dict[str, Any], m: int
) -> Task:
    """Return a task of no replicates, with all that one fit of `config` at `m` depends on."""
    learner, keys, embedding = config.get_learner(m), config.embedding_keys, config.embedding
    if keys and embedding and learner.is_builtin and not get_plugin_path(keys["kind"]):
        keys = keys | {"ambient": embedding.column_count}  # A kernel does not see the rotation.
    task = Task(seed, kind, parameters, config.loss_name, m, learner, config.plugins)
    task = replace(task, pass_sizes=(*config.sizes,) if config.shares_pass else ())
    source_class = config.plugins.load_source_class(kind)
    width = compute_lattice_width(config.get_context(m), config.d, source_class)
    return replace(task, metric_name=config.metric.name, embedding_keys=keys, lattice_width=width)


def _count_replicates(required_count: float, variation: float, precision_factor: float) -> int:
    """Return `required_count` rounded up, but at least the minimum for such a family."""
    minimum = MIN_IMPRECISE_REPLICATES if precision_factor > 1 else MIN_REPLICATES
    minimum = MIN_SKEWED_REPLICATES if variation > 1 else minimum
    return max(_round_up_to_even(required_count), minimum)


def _add_search(task: Task, family: Family, context: FitContext, size_discount: float) -> Task:
    """Return `task` with the members of `family`, or with the settings to find its hardest."""
    task = replace(task, members=family.members)
    if ranges := family.get_ranges(context):
        required_count = (family.estimate_variation(context) / family.get_pilot_error(context)) ** 2
        count = size_discount * min(required_count, MAX_PILOT_COUNT)
        pilot_count = _round_up_to_even(count) if count > 1 else 1
        task = replace(task, search=SearchSettings(ranges, pilot_count, family.is_unimodal))
    if family.is_optimised:
        settings = {"constraints": asdict(family.constraints), "is_separated": context.is_separated}
        task = replace(task, optimisation=settings)
    return task


def plan_workload(study: Study, config: Configuration, family: Family, m: int) -> Workload | None:
    """Return the workload of `family` at `m`, or None if the family does not apply there."""
    context, experiment = config.get_context(m), config.experiment
    if not family.is_applicable(context):
        return None
    task = create_task(config, study.seed, family.kind, family.parameters, m)
    chooser = SamplingChooser(config, family, m)
    sampling = chooser.choose()
    _validate_cost(sampling.cost, m)
    task = replace(task, methods=sampling.methods, needs_lattice_check=sampling.needs_lattice_check)
    variation = measured_variation = family.estimate_variation(context)
    if study.control_variate:
        # A streamed sample can be read only once.
        is_streamed = SamplingMethod() in sampling.methods and needs_streaming(m)
        elasticity = 0.0 if is_streamed else family.get_signal_elasticity(context)
        task = replace(task, control_factor=elasticity)
        measured_variation *= math.sqrt(RESIDUAL_VARIANCE_FRACTION) if elasticity else 1
    size = max(task.pass_sizes, default=sampling.size)
    size_discount = min(1, context.learner.full_precision_size / size) ** 0.5
    factor = family.get_precision_factor(context)
    precision = (experiment.precision or study.precision) * factor
    required_count = size_discount * (measured_variation / precision) ** 2
    count = experiment.replicates or _count_replicates(required_count, variation, factor)
    task = _add_search(replace(task, stop=count), family, context, size_discount)
    if task.pass_sizes:  # The pass continues from the size before.
        fraction = 1 - max((n for n in task.pass_sizes if n < m), default=0) / m
        cost = replace(sampling.cost, seconds=fraction * sampling.cost.seconds)
        sampling = sampling._replace(cost=cost)
    if not task.learner.stores_sample:
        sampling = sampling._replace(sample_bytes=0)
    width, cost = task.get_smooth_width(task.learner), sampling.cost
    risk_seconds = estimate_risk_seconds(
        chooser.sources[0], width, sampling.stratum_lengths, cost.query_seconds
    )
    measured, pilot = (REPLICATE_SECONDS + cost.seconds + seconds for seconds in risk_seconds)
    return Workload(task, count, cost, sampling.sample_bytes, measured, pilot, measured_variation)
