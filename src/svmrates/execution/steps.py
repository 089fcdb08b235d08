"""The simulation's four steps, each of which is a rule of the workflow."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..files import write_atomically
from ..hashing import to_canonical_json
from ..parallel import map_on_cores
from ..samples import Sample
from .fingerprint import describe_environment
from .fitter import Fitter
from .pilot_search import read_pilot_results, run_pilots, write_pilot_results
from .replicate import Replicate, iterate_replicates
from .scratch import read_items, write_items
from .task import Task

MAX_MODEL_BYTES = 64e6
"""A larger fit to points is not stored, as `estimate_risk` would hold it twice to load it."""


class JobInput(NamedTuple):
    """The inputs of a step other than its files."""

    tasks: tuple[Task, ...]
    search_path: Path | None
    """The output of `search`, if any task needs pilots."""
    max_scratch_bytes: float

    def iterate_replicates(self) -> Iterator[Replicate]:
        """Yield all replicates, in the order of their rows."""
        pilot_results = read_pilot_results(self.search_path) if self.search_path else {}
        for task in self.tasks:
            result = pilot_results[task.key] if task.needs_pilots else run_pilots(task)
            for member, method in zip(result.members, result.methods, strict=True):
                yield from iterate_replicates(result.apply_winner(task), member, method)


def search(job: JobInput, target: Path) -> None:
    """Find each task's hardest member and its lattice by pilot fits."""
    results = zip(job.tasks, map_on_cores(run_pilots, job.tasks), strict=True)
    write_pilot_results({task.key: result for task, result in results}, target)


def _draw_storable_sample(replicate: Replicate) -> Sample | None:
    """Return None for a sample that is too large to hold, or that its learner does not store."""
    if not replicate.task.learner.stores_sample:
        return None
    sample = replicate.draw_sample()
    return None if sample.is_streamed else sample


def generate_data(job: JobInput, target: Path) -> None:
    """Draw each replicate's sample, but for those that are left to be streamed."""
    write_items(map(_draw_storable_sample, job.iterate_replicates()), target, job.max_scratch_bytes)


def _is_storable(replicate: Replicate) -> bool:
    task = replicate.task
    if replicate.sample_class.is_private:
        return False
    if task.learner.is_builtin:
        return True
    cost = task.learner.estimate_points_cost(task.m, replicate.source.d, task.loss)
    return cost.model_bytes <= MAX_MODEL_BYTES


def fit_models(job: JobInput, target: Path, samples_path: Path) -> None:
    """Fit a model to each sample."""
    pairs, fitter = zip(job.iterate_replicates(), read_items(samples_path), strict=False), Fitter()
    fits = (fitter.fit(r, sample) if _is_storable(r) else None for r, sample in pairs)
    write_items(fits, target, job.max_scratch_bytes)


def estimate_risk(job: JobInput, target: Path, models_path: Path | None = None) -> None:
    """Estimate each model's errors, and write them as CSV after a JSON line of library versions."""
    for task in job.tasks:
        task.learner.validate()  # This loads any plug-in, whose classes the models refer to.
    pairs = zip(job.iterate_replicates(), read_items(models_path), strict=False)
    fitter = Fitter()
    rows = [replicate.format_row(fit or fitter.fit(replicate)) for replicate, fit in pairs]
    with write_atomically(target) as path, path.open("w", encoding="utf-8", newline="") as file:
        print(to_canonical_json(describe_environment()), file=file)
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
