"""The CPU time of `svmrates run` against its plan, and against a study ten times as large."""

from common import create_study, is_selected, measure_run
from timing import print_header, print_row

from svmrates.execution.plan_summary import estimate_times
from svmrates.execution.planner import Plan
from svmrates.study.loader import parse_study

BASE = {"distribution": "worst_case", "r": 2, "loss": "quadratic", "schedule": "theorem1"}
BASE |= {"m": [256, 1024, 4096]}
WAVE = {"distribution": "wave"}
SEARCHED = {"kind": "formula", "eta": "0.5 + 2/w * sin(w*x1)", "search": {"w": [4, 400]}}
FOREST = {"learner": "sklearn.ensemble.RandomForestClassifier", "loss": [], "replicates": 10}
STUDIES = {
    "small m": {"loss": ["quadratic", "hinge"]},
    "large m, q = 2": {"q": 2, "schedule": "theorem2", "m": [2**24, 2**36, 2**48]},
    "ten features": WAVE | {"d": 10, "loss": "hinge", "m": [100, 400], "replicates": 200},
    "cosh, d = 10": WAVE | {"d": 10, "loss": "cosh", "m": [200, 800], "replicates": 100},
    "a user's search": {"distribution": SEARCHED, "r": 1, "m": [2**10, 2**20, 2**28]},
    "the wave, d = 3": WAVE | {"d": 3, "m": [2**12, 2**26], "precision": 0.15},
    "validated": {"schedule": "training_validation", "q": 1, "m": [2**8, 2**16]},
    "a forest": WAVE | FOREST | {"schedule": {"min_samples_leaf": "ceil(m^0.5)"}},
    "Laplace": {"learner": {"kernel": "laplace"}, "m": [2**10, 2**20]},
}
SCALED = BASE | WAVE | {"d": 2, "loss": "truncated_quadratic", "m": [2**10, 2**13, 2**16]}
REPLICATE_COUNTS = 200, 2000


def print_scaling() -> None:
    print_header("Replicates", "CPU s", "CPU / first", "Largest process MB", "MB / first")
    usages = [measure_run(create_study(SCALED | {"replicates": n})) for n in REPLICATE_COUNTS]
    for count, (_, seconds, megabytes) in zip(REPLICATE_COUNTS, usages, strict=True):
        time_ratio, memory_ratio = seconds / usages[0].cpu_seconds, megabytes / usages[0].megabytes
        print_row(count, seconds, time_ratio, round(megabytes), memory_ratio)


if __name__ == "__main__":
    print_header("Study", "CPU s", "CPU / planned")
    for name in filter(is_selected, STUDIES):
        study = create_study(BASE | STUDIES[name])
        planned = estimate_times(Plan(parse_study(study))).total_seconds
        seconds = measure_run(study).cpu_seconds
        print_row(name, seconds, seconds / planned)
    if is_selected("scaling"):
        print_scaling()
