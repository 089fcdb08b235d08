"""The optimiser's exponents under sigma = m^-a, against the width law."""

from pathlib import Path

import pandas as pd

from ...analysis.manifest import Manifest
from ...execution.planner import Plan
from ...report.results import StudyResults
from ..widths import compare_with_width_law


def compute_table(plan: Plan, results_directory: Path) -> pd.DataFrame:
    return compare_with_width_law(StudyResults(results_directory, Manifest.read(results_directory)))
