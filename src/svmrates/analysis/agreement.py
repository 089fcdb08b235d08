"""The test of whether two runs of a study agree within their Monte Carlo errors."""

from pathlib import Path

import numpy as np
import pandas as pd

from .labels import LABEL_COLUMNS
from .tables import ResultsError, read_provenance, read_validated_table

MAX_Z_SCORE = 4
"""With a hundred cells, equal runs exceed this many standard errors under 1% of the time."""


def _read_slopes(results_directory: Path) -> pd.DataFrame:
    if (results_directory / "provenance.json").exists():
        read_provenance(results_directory)  # This rejects a newer format.
    dtypes: dict[str, type] = dict.fromkeys(["exponent", "ci_low", "ci_high"], float)
    dtypes |= {"verdict": str, "borderline": bool}
    return read_validated_table(results_directory / "slopes.csv", "slopes.csv", dtypes)


def compare_runs(first_directory: Path, second_directory: Path) -> None:
    """Print how two runs differ, and raise a `ResultsError` if chance does not explain it."""
    first, second = _read_slopes(first_directory), _read_slopes(second_directory)
    merged = first.merge(second, "outer", ["cell", *LABEL_COLUMNS], suffixes=("_1", "_2"))
    errors = [(merged[f"ci_high_{run}"] - merged[f"ci_low_{run}"]) / (2 * 1.96) for run in (1, 2)]
    z_scores = (merged["exponent_1"] - merged["exponent_2"]).abs() / (np.hypot(*errors) + 1e-9)
    merged["borderline"] = merged["borderline_1"].eq(True) | merged["borderline_2"].eq(True)
    is_changed = merged["verdict_1"] != merged["verdict_2"]
    is_unmatched = merged["verdict_1"].isna() | merged["verdict_2"].isna()
    is_failed = (z_scores > MAX_Z_SCORE) | (is_changed & ~merged["borderline"]) | is_unmatched
    max_z_score = z_scores.fillna(0).max()
    print(f"{len(merged)} cells. The largest difference is {max_z_score:.1f} standard errors.")
    if len(differing := merged[is_failed | is_changed]):
        columns = ["cell", "exponent_1", "exponent_2", "verdict_1", "verdict_2", "borderline"]
        print(differing[[*LABEL_COLUMNS, *columns]].to_string(index=False))
    if is_failed.any():
        detail = f", or are in one run alone ({is_unmatched.sum()})" if is_unmatched.any() else ""
        raise ResultsError(f"some cells differ in exponent or verdict ({is_failed.sum()}){detail}")
    print("Every exponent agrees, and so does every verdict that is not borderline.")
