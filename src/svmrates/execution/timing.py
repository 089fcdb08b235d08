"""The one estimate of each job's time, for `svmrates plan`, Slurm's limits and the progress bar.

An external learner is timed on this machine, and so is the machine itself for `svmrates plan`.
Both vary between runs, so they change no job.
"""

import math
import time
from collections.abc import Iterable
from dataclasses import replace
from statistics import geometric_mean, median

from threadpoolctl import threadpool_limits

from ..study.configuration import Configuration
from ..study.errors import attribute_errors
from ..study.loader import parse_study
from .planner import CurvePlan, Plan
from .replicate import Replicate, iterate_replicates
from .trials import create_trial
from .workload import Workload

JOB_START_SECONDS = 0.1
"""The start of one step in the job server, which `estimate_job_seconds` leaves out."""
MIN_TIMED_SECONDS = 1e-4
"""A coarse clock can give 0 for a quick fit."""
MAX_TIMED_SECONDS = 0.5
"""A fit that is expected to take longer is extrapolated instead."""
MAX_TIME_POWER = 2.0
"""Limits the effect of one noisy timing. A kernel method takes about m^2."""
REFERENCE_EXPERIMENT = {
    "name": "reference",
    "distribution": "wave",
    "loss": ["quadratic", "hinge"],
    "r": 2,
    "schedule": "theorem1",
    "m": [2**10, 2**20],
    "replicates": 10,
}
"""Fits to points and to counts that need no compilation, and take under a second together."""


def _measure_median_seconds(replicates: Iterable[Replicate]) -> float:
    """Return the median CPU time of `replicates` with their rows, on one thread as in a job."""
    seconds = []
    with threadpool_limits(1):
        for replicate in replicates:
            start = time.process_time()
            replicate.format_row(replicate.fit_model())
            seconds.append(time.process_time() - start)
    return max(median(seconds), MIN_TIMED_SECONDS)


def measure_slowdown() -> float:
    """Return the time of `REFERENCE_EXPERIMENT` on this machine, over the cost model's."""
    plan = Plan(parse_study({"name": "reference", "experiments": [REFERENCE_EXPERIMENT]}))
    return geometric_mean(
        _measure_median_seconds(iterate_replicates(w.task, {}, w.task.methods[0])) / w.fit_seconds
        for curve in plan.curves
        for w in curve.workloads
    )


def measure_fit_seconds(config: Configuration, m: int) -> float:
    """Return the CPU time of one fit to `m` points, with its risk."""
    with attribute_errors(config.experiment.name), create_trial(config, m) as trial:
        return _measure_median_seconds([trial])


def _measure_time_ratios(curve: CurvePlan) -> dict[int, float]:
    """Return, for each m, the time of an external learner's fit over the cost model's.

    Beyond the last timing it grows as the cost model's, or as the power of m between the last two
    timings if that is faster.
    """
    ratios: dict[int, float] = {}
    ratio, power, last_m, last_seconds = 1.0, 0.0, 1, 0.0
    for workload in (w for w in curve.workloads if not w.task.learner.is_builtin):
        m = workload.task.m
        seconds = max(ratio * workload.fit_seconds, last_seconds * (m / last_m) ** power)
        if seconds <= MAX_TIMED_SECONDS:
            seconds = measure_fit_seconds(curve.config, m)
            if last_seconds:
                power = min(math.log(seconds / last_seconds, m / last_m), MAX_TIME_POWER)
            ratio, last_m, last_seconds = seconds / workload.fit_seconds, m, seconds
        ratios[m] = seconds / workload.fit_seconds
    return ratios


def time_workloads(plan: Plan, slowdown: float = 1.0) -> dict[str, Workload]:
    """Return a workload for each task's key, with the measured times of any external learner.

    A built-in learner's times are the cost model's, multiplied by `slowdown`.
    """
    ratios_by_sweep: dict[tuple[object, ...], dict[int, float]] = {}
    timed = {}
    for curve in plan.curves + plan.unselected_curves:
        if (key := curve.config.sweep_key) not in ratios_by_sweep:
            ratios_by_sweep[key] = _measure_time_ratios(curve)
        for w in curve.workloads:
            ratio = ratios_by_sweep[key].get(w.task.m, slowdown)
            timed[w.task.key] = replace(
                w, fit_seconds=ratio * w.fit_seconds, pilot_fit_seconds=ratio * w.pilot_fit_seconds
            )
    return timed


def estimate_job_seconds(plan: Plan, timed: dict[str, Workload]) -> dict[str, float]:
    """Return the time of each shard and search by name, given the result of `time_workloads`."""
    return {
        name: sum(task.fit_count * timed[task.key].fit_seconds for task in job.tasks)
        for name, job in plan.shards.items()
    } | {
        name: sum(timed[task.key].pilot_seconds for task in job.tasks)
        for name, job in plan.searches.items()
    }
