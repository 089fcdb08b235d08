"""The study that `make` runs, against that of commit c7d1a28. It takes up to an hour.

The two run at the same time, so that a change of the machine's load affects both.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

from common import Usage, measure_command
from small_studies import COMMIT, build_baseline
from timing import print_header, print_row


def measure_study(python: str) -> Usage:
    with TemporaryDirectory() as directory:
        return measure_command(directory, "run", python=python)


if __name__ == "__main__":
    pythons = sys.executable, str(build_baseline() / ".venv/bin/python")
    with ThreadPoolExecutor(len(pythons)) as executor:
        new, old = executor.map(measure_study, pythons)
    print_header("Version", "Wall s", "CPU s", "MB")
    print_row("this", *new)
    print_row(COMMIT, *old)
    print(f"\nCPU / {COMMIT}: {new.cpu_seconds / old.cpu_seconds:.2f}")
