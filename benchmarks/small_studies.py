"""Small studies from the command, report included, against commit c7d1a28.

That commit is built in `.venv-c7d1a28`, unless SVMRATES_BASELINE names a built checkout of it.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import yaml
from common import Usage, create_study, is_selected, measure_run
from timing import print_header, print_row

from svmrates.files import RESOURCE_DIRECTORY

COMMIT = "c7d1a28"
BASELINE_PYTHON = "python3.11"
"""A release for which each of that commit's pinned libraries has a wheel."""
RUN_COUNT = 3
"""Of each version, alternating, so that a change of the machine's load affects both."""
WAVE = {"distribution": "wave", "r": 2, "m": [256, 1024, 4096], "replicates": 8}
NEIGHBOURS = {"learner": "sklearn.neighbors.KNeighborsClassifier"}
NEIGHBOURS |= {"schedule": {"n_neighbors": "ceil(m^(2/3))"}}
STUDIES = {
    "example": yaml.safe_load((RESOURCE_DIRECTORY / "config" / "example.yaml").read_text()),
    "two losses, d = 2": create_study(
        WAVE | {"d": 2, "loss": ["quadratic", "hinge"], "schedule": {"sigma": "m^(-1/6)"}}
    ),
    "k-NN": create_study(WAVE | NEIGHBOURS),
}


def build_baseline() -> Path:
    """Return a checkout of `COMMIT` that has its `.venv`."""
    if directory := os.environ.get("SVMRATES_BASELINE"):
        return Path(directory).absolute()
    if not (checkout := RESOURCE_DIRECTORY / f".venv-{COMMIT}").exists():
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=RESOURCE_DIRECTORY)
        checkout.mkdir()
        subprocess.run(["tar", "-x"], input=archive, cwd=checkout, check=True)
    command = ["make", "--silent", "setup", f"PYTHON={BASELINE_PYTHON}"]
    subprocess.run(command, cwd=checkout, check=True)
    return checkout


if __name__ == "__main__":
    baseline_python = str(build_baseline() / ".venv" / "bin" / "python")
    print_header("Study", "Wall s", f"Wall / {COMMIT}", f"CPU / {COMMIT}")
    for name in filter(is_selected, STUDIES):
        pythons = baseline_python, sys.executable
        runs = [[measure_run(STUDIES[name], p) for p in pythons] for _ in range(RUN_COUNT)]
        old, new = (Usage(*means) for means in np.mean(runs, 0))
        ratios = new.wall_seconds / old.wall_seconds, new.cpu_seconds / old.cpu_seconds
        print_row(name, new.wall_seconds, *ratios)
