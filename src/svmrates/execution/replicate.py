"""One replicate of a task: its sample, its fit, its errors, and its row of risks.csv."""

import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..distributions import DataSource, Plateau
from ..families.search import Member, format_member
from ..hashing import compute_digest, to_canonical_json
from ..learners import Fit
from ..metrics import EXCESS_RISK, METRICS, Metric, dispatch, get_metrics
from ..metrics.base import STANDARD_ERROR_COLUMN, Errors
from ..samples import Sample, SampleRequest, select_sample_class
from ..samples.base import RandomStream, create_generator
from ..study.plugins import get_class_name, get_plugin_path
from .task import SamplingMethod, Task, create_spacing

KERNEL_COLUMNS = ("sigma", "degree", "lambda")
"""The settings with their own columns. Those of any other learner share the column `settings`."""
MAX_NOTE_LENGTH = 300
"""The characters of a distribution's parameters in an error's note. A discrete one has
thousands."""


@dataclass(frozen=True)
class Replicate:
    """One sample and one fit. The `seed_key` depends on no loss, schedule, file name or code."""

    task: Task
    member: Member
    method: SamplingMethod
    index: int
    seed_key: str
    source: DataSource
    is_pilot: bool

    @cached_property
    def request(self) -> SampleRequest:
        task, spacing = self.task, None
        if self.method.level is not None:
            width = task.lattice_width or task.learner.get_finest_width(task.loss)
            spacing = create_spacing(width, task.loss, self.source.d, self.method.level)
        flags = self.is_pilot, task.learner.needs_split, bool(task.pass_sizes)
        return SampleRequest(self.source, task.m, self.seed_key, spacing, *flags)

    @property
    def metrics(self) -> dict[str, Metric]:
        """The metrics that are defined for its labels, by name."""
        return get_metrics(self.source.has_real_labels)

    @contextmanager
    def annotate_errors(self) -> Iterator[None]:
        """Add a note that identifies this replicate to any exception."""
        try:
            yield
        except Exception as error:
            task = self.task
            parameters = textwrap.shorten(str(task.parameters | self.member), MAX_NOTE_LENGTH)
            error.add_note(
                f"Cell: {task.kind} {parameters}, loss {task.loss_name}, "
                f"m = {task.m}, {task.learner}, {self.method.sample}, replicate {self.index}. "
                f"Seed key: {self.seed_key}."
            )
            raise

    @property
    def sample_class(self) -> type[Sample]:
        return select_sample_class(self.method.sample, self.source)

    def draw_sample(self) -> Sample:
        with self.annotate_errors():
            return self.sample_class.draw(self.request)

    def fit_model(self, sample: Sample | None = None) -> Fit:
        """Return the learner's fit to `sample`, which by default is this replicate's own."""
        task, sample = self.task, sample or self.draw_sample()
        with self.annotate_errors():
            rng = create_generator(self.seed_key, RandomStream.LEARNER)
            fit = task.learner.fit(sample, task.loss, task.embedding, rng)
        if not task.control_factor or self.is_pilot:
            return fit
        assert isinstance(self.source, Plateau)
        error = self.source.compute_signal_error(task.m, sample.compute_total_loss)
        return fit._replace(control=task.control_factor * error)

    def estimate_errors(self, fit: Fit, metrics: Iterable[Metric] = ()) -> Errors:
        """Return the excess risk and `metrics` of `fit`, by the estimator that suits it."""
        task, target_metric = self.task, self.metrics[self.task.metric_name]
        with self.annotate_errors():
            predict, width = fit.model.create_function(), task.get_smooth_width(fit.learner)
            arguments = predict, self.request, task.loss, metrics, target_metric, width
            return dispatch.estimate_errors(*arguments)

    def compute_error(self, sample: Sample | None = None) -> float:
        """Return the error, in the task's metric, of the fit to `sample` or to its own."""
        metric = self.metrics[self.task.metric_name]
        return self.estimate_errors(self.fit_model(sample), [metric])[metric.name]

    def format_row(self, fit: Fit) -> dict[str, str]:
        """Return the row of risks.csv for `fit`, without the configuration's labels."""
        columns, gap = fit.learner.result_columns, fit.model.gap
        errors = self.estimate_errors(fit, self.metrics.values())
        row: dict[str, object] = {"rung": next(iter(self.member.values()), None), "m": self.task.m}
        row |= {"replicate": self.index, "seed_key": self.seed_key}
        row |= {name: columns.get(name) for name in KERNEL_COLUMNS}
        row["duality_gap"] = None if gap is None else f"{gap:.1e}"
        row |= dict.fromkeys([EXCESS_RISK.name, STANDARD_ERROR_COLUMN, *METRICS])
        row |= {"sampling": self.method.sample, "refinement": self.method.level}
        row |= {"member": format_member(self.member), "settings": columns.get("settings")}
        if self.task.control_factor is not None:
            row["control"] = f"{fit.control:.5g}"
        for name, values in errors.items():
            row[name] = " ".join(f"{value:.5g}" for value in np.atleast_1d(values))
        for name, metric in METRICS.items():
            is_predicted = fit.learner.predicts_values or metric.depends_on_sign_only
            if not (is_predicted and name in self.metrics):
                row[name] = None
        if row[EXCESS_RISK.name] is None:
            row[STANDARD_ERROR_COLUMN] = None
        return {name: "" if value is None else str(value) for name, value in row.items()}


def iterate_replicates(
    task: Task,
    member: Member,
    method: SamplingMethod,
    indices: Iterable[int] | None = None,
    is_pilot: bool = False,
) -> Iterator[Replicate]:
    """Yield the replicates of `member` with these `indices`, by default those of `task`.

    Pilots have the same seed keys for every member, and none that a measured replicate has.
    """
    parameters = task.parameters | member
    source = task.plugins.create_source(task.kind, parameters)
    is_plugin = bool(get_plugin_path(task.kind))
    size = "nested" if task.pass_sizes else task.m
    identity = select_sample_class(method.sample, source).list_seed_parts(parameters, size)
    if is_pilot:
        identity = [task.parameters, size, "pilot"]
    prefix = to_canonical_json([task.seed, get_class_name(task.kind), *identity])
    for index in range(task.start, task.stop) if indices is None else indices:
        seed_key = compute_digest(f"{prefix}{index}")
        if is_plugin:  # It may draw from the global generator.
            np.random.seed(int(seed_key[:8], 16))
        variant = source
        if type(source).variant is not DataSource.variant:  # A generator is slow to create.
            variant = source.variant(index, create_generator(seed_key, RandomStream.VARIANT))
        yield Replicate(task, member, method, index, seed_key, variant, is_pilot)
