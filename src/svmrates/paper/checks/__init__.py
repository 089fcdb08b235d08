"""Tests of the paper's other claims. Each module's `compute_table` gives one file in checks/."""

import importlib
from pathlib import Path

from ...analysis.tables import write_table
from ...execution.planner import Plan


def run_check(name: str, plan: Plan, results_directory: Path) -> None:
    """Write the table of the check `name`."""
    table = importlib.import_module(f"{__name__}.{name}").compute_table(plan, results_directory)
    write_table(table, results_directory / "checks" / f"{name}.csv")
