"""One replicate on counts, as a job runs it: the lattice, the draw, the fit and its risk."""

from collections.abc import Callable
from dataclasses import replace

from timing import measure_peak_megabytes, measure_seconds, print_header, print_row

from svmrates.execution.pilot_search import run_pilots
from svmrates.execution.planner import Plan
from svmrates.execution.replicate import iterate_replicates
from svmrates.execution.task import SamplingMethod
from svmrates.execution.timing import measure_slowdown
from svmrates.study.loader import parse_study

CASES = [
    ("quadratic", 1, 0, 1, 42),
    ("quadratic", 2, 1, 2, 44),
    ("quadratic", 2, 0, 3, 30),
    ("truncated_quadratic", 2, 1, 2, 40),
    ("hinge", 1, 0, 1, 35),
    ("hinge", 2, 0, 2, 28),
    ("logistic", 2, 0, 1, 50),
]
"""The loss, r, q, d and log2 m."""
BUDGET_SECONDS = 1.0


def prepare_replicates(
    loss: str, r: float, q: float, d: int, log2_m: int, sampling: str
) -> tuple[Callable[[], float], float]:
    """Return a function that runs the plateau's next replicate, and its planned seconds."""
    schedule = {"hinge": "theorem3", "logistic": {"sigma": "m^(-1/(2*r+d))"}}.get(loss, "theorem2")
    experiment = {"name": "e", "distribution": "worst_case", "r": r, "q": q, "d": d, "loss": loss}
    experiment |= {"schedule": schedule, "m": 2**log2_m, "sampling": sampling}
    (workload,) = Plan(parse_study({"name": "s", "experiments": [experiment]})).curves[0].workloads
    task = workload.task
    (hardest,) = run_pilots(replace(task, methods=(SamplingMethod("counts", 0),))).members
    replicates = iterate_replicates(task, hardest, task.methods[0], range(10**6))
    return lambda: next(replicates).compute_error(), measure_slowdown() * workload.fit_seconds


if __name__ == "__main__":
    print_header("Loss", "r, q, d", "m", "s", "s / planned", "MB")
    for loss, r, q, d, log2_m in CASES:
        run_replicate, planned = prepare_replicates(loss, r, q, d, log2_m, "counts")
        megabytes = measure_peak_megabytes(run_replicate)
        seconds = measure_seconds(run_replicate, BUDGET_SECONDS)[0]
        print_row(loss, f"{r}, {q}, {d}", f"2^{log2_m}", seconds, seconds / planned, megabytes)

    print_header("Quadratic, r = 2, d = 1", "m", "s", "Speed / first")
    times = []
    for sampling, log2_m in [("points", 20), ("counts", 20), ("counts", 40)]:
        run_replicate = prepare_replicates("quadratic", 2, 0, 1, log2_m, sampling)[0]
        times.append(measure_seconds(run_replicate, BUDGET_SECONDS)[0])
        print_row(sampling, f"2^{log2_m}", times[-1], times[0] / times[-1])
