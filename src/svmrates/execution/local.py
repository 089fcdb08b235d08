"""The scheduling of a plan's jobs on this machine's cores, for `svmrates.measure`."""

import copyreg
import operator
import sys
import types
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import joblib
import scipy.linalg  # noqa: F401  Its BLAS must be loaded for a limit on threads to reach it.
from threadpoolctl import threadpool_limits

from . import memory
from .planner import Plan
from .probes import preserve_global_random_state
from .progress import ProgressBar
from .runner import STEPS, get_search_path, get_shard_path, run_stage
from .sharding import Job
from .steps import JobInput
from .timing import estimate_job_seconds, time_workloads

MIN_PARALLEL_SECONDS = 2.0
"""A shorter study would spend more on starting workers than they save."""


def _reduce_lazy_import(proxy: Any) -> tuple[Any, ...]:
    """Pickle an imported object in place of its unresolved proxy.

    Workers get a class of `__main__` by value, with the globals that its methods name.
    """
    return operator.getitem, ([proxy.resolve()], 0)


copyreg.pickle(types.LazyImportType, _reduce_lazy_import)


@contextmanager
def isolate_numerics() -> Iterator[None]:
    """Use one thread, as the workflow does, and restore the caller's global random generators."""
    with threadpool_limits(1), preserve_global_random_state():
        yield


def _run_job(job: Job, is_search: bool, directory: Path, submodules: tuple[str, ...]) -> str:
    """Run `job` and return its name. A shard stores no sample or model, so it needs one step."""
    # `lazy import a.b` is pickled as `a` alone. `__lazy_import__` works only at module level.
    exec("for name in names: __lazy_import__(name)", {"names": submodules})
    search_path = get_search_path(directory, job.search.name) if job.search else None
    step, get_path = ("search", get_search_path) if is_search else ("estimate_risk", get_shard_path)
    with isolate_numerics():
        STEPS[step](JobInput(job.tasks, search_path, 0), get_path(directory, job.name))
    return job.name


def run_plan(plan: Plan, directory: Path, max_cores: int, shows_progress: bool) -> None:
    """Write the result tables of `plan` into `directory`, on up to `max_cores` processes."""
    with isolate_numerics():
        seconds = estimate_job_seconds(plan, time_workloads(plan))
    memory.require_megabytes(megabytes := max(job.megabytes for job in plan.jobs))
    total_seconds, cores = sum(seconds.values()), 1
    if total_seconds > MIN_PARALLEL_SECONDS:
        cores = min(max_cores, memory.get_total_megabytes() // megabytes)
    modules = {*sys.lazy_modules, *sys.modules} if cores > 1 and plan.plugins.objects else ()
    submodules = tuple(name for name in modules if "." in name)
    with (
        joblib.parallel_config("loky", inner_max_num_threads=1),
        closing(ProgressBar(total_seconds, cores, is_hidden=not shows_progress)) as bar,
        warnings.catch_warnings(),
    ):
        # joblib replaces a worker whose memory has grown, as cached bases make it. No job is lost.
        warnings.filterwarnings("ignore", "A worker stopped")
        for jobs in (plan.searches, plan.shards):
            calls = (
                joblib.delayed(_run_job)(jobs[name], jobs is plan.searches, directory, submodules)
                for name in sorted(jobs, key=seconds.__getitem__, reverse=True)
            )
            pool = joblib.Parallel(cores, return_as="generator_unordered", batch_size=1)
            for name in pool(calls):
                bar.completed_seconds += seconds[name]
    with isolate_numerics():
        for stage in ("collect_risks", "fit_slopes", *plan.study.checks):
            run_stage(stage, directory, lambda: plan)
