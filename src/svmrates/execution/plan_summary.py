"""The output of `svmrates plan`: what a study will cost, and the intervals to expect."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..analysis.labels import format_size, get_name_parts
from ..analysis.summary import format_named_table
from ..metrics import EXCESS_RISK
from ..paper.catalogue import CHECKS
from ..theory.power_law import compute_slope_weights
from .planner import CurvePlan, Plan
from .task import SamplingMethod
from .timing import JOB_START_SECONDS, estimate_job_seconds, measure_slowdown, time_workloads
from .workload import Workload

FIXED_SECONDS = 10
"""Snakemake's start with the analysis and the report."""
CONFIGURATION_SECONDS, ROW_SECONDS = 0.2, 5e-5
"""What each configuration, and each row of risks.csv, adds to the analysis and the report."""
IMPORT_SECONDS = 2
"""What loading scikit-learn adds to the planning and the job server."""
BYTES_PER_FIT = 300
"""The size of one row in its shard and in risks.csv together."""


class TimeEstimate(NamedTuple):
    """The timed workloads by task key, the seconds of each job's fits, and those of a whole run."""

    workloads: dict[str, Workload]
    job_seconds: dict[str, float]
    total_seconds: float


def predict_half_width(curve: CurvePlan) -> float:
    """Return the half-width of the 95% interval, from the family's typical variation."""
    if len(workloads := curve.workloads) < 2:
        return math.nan
    weights = compute_slope_weights(np.array([w.task.m for w in workloads], float))
    variances = [w.coefficient_of_variation**2 / w.replicate_count for w in workloads]
    return 1.96 * math.sqrt(weights**2 @ variances)


def estimate_times(plan: Plan) -> TimeEstimate:
    """Return the times of `plan` on one core of this machine."""
    slowdown = measure_slowdown()
    workloads = time_workloads(plan, slowdown)
    job_seconds = estimate_job_seconds(plan, workloads)
    seconds = FIXED_SECONDS + CONFIGURATION_SECONDS * len(plan.configurations)
    seconds += IMPORT_SECONDS * any(not job.tasks[0].learner.is_builtin for job in plan.jobs)
    seconds += JOB_START_SECONDS * (len(plan.searches) + 3 * len(plan.shards))
    seconds += ROW_SECONDS * plan.fit_count + sum(CHECKS[c].seconds for c in plan.study.checks)
    return TimeEstimate(workloads, job_seconds, slowdown * seconds + sum(job_seconds.values()))


def _format_duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{seconds / 60:.1f} minutes"


def _format_configurations(plan: Plan, timed: dict[str, Workload]) -> str:
    """Return a table of the configurations. Shared fits count in the time of the first."""
    names, rows, seen_keys = [], [], set[tuple[str, int]]()
    for config in plan.configurations:
        curve, workloads = plan.curves_by_id[config.id][0], plan.list_workloads(config)
        new = [replace(timed[w.task.key], task=w.task) for w in workloads if w.key not in seen_keys]
        seen_keys |= {w.key for w in workloads}
        counted = [w.task.m for w in curve.workloads if w.task.methods[0] != SamplingMethod()]
        metric = "" if config.metric is EXCESS_RISK else config.metric.name
        names.append(get_name_parts(config.labels | config.extra_labels, metric))
        rows.append(
            {
                "claim": config.evaluate(config.claim) if config.claim else math.nan,
                "margin": config.margin if config.has_exponent else math.nan,
                "counts from": format_size(min(counted)) if counted else "",
                "interval": f"+-{predict_half_width(curve):.3f}" if config.has_exponent else "",
                "fits": sum(w.task.fit_count for w in workloads),
                "shards": len(
                    {job.name for w in workloads for job in plan.shards_by_workload[w.key]}
                ),
                "seconds": round(sum(w.seconds + w.pilot_seconds for w in new)),
            }
        )
    return format_named_table(names, pd.DataFrame(rows))


def format_plan_summary(plan: Plan) -> str:
    """Return the configurations of `plan`, their caveats, and its time, memory and disk space."""
    times, shards = estimate_times(plan), plan.shards.values()
    caveats = (
        f"{c.experiment.name}: {text}" for c in plan.configurations for text in plan.caveats[c.id]
    )
    total = _format_duration(times.total_seconds)
    lines = [
        _format_configurations(plan, times.workloads),
        *dict.fromkeys(caveats),
        "",
        f"Cells:   {len(plan.configurations)}, with {plan.fit_count:,} fits",
        f"Jobs:    {len(plan.searches)} searches, and {len(shards)} shards of 3 steps; the longest "
        f"takes {_format_duration(max(times.job_seconds.values()))}",
        f"Time:    about {total} on one core of this machine; divide by the number of cores",
        f"Memory:  up to {max(job.memory for job in shards) / 1e9:.2f} GB for a job",
        f"Disk:    {5 + BYTES_PER_FIT * plan.fit_count / 1e6:.0f} MB of results, and up to "
        f"{max(job.scratch for job in shards) / 1e6:.0f} MB of scratch for each core",
    ]
    if any(config.has_exponent for config in plan.configurations):
        lines += [
            "",
            "Two exponents can be told apart if they differ by well over the interval.",
            "A worst case can match only if its interval is narrower than its margin.",
            "For a fixed distribution, or one of your own, the interval is a rough guess.",
        ]
    return "\n".join(lines)
