"""The factor log(4/delta): quantiles over replicates. An illustration, as C is unknown."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...analysis.tables import read_table
from ...execution.planner import Plan

DELTAS = (0.5, 0.35, 0.2, 0.1, 0.05, 0.02, 0.01)
COLUMNS = ["experiment", "loss", "m", "replicates", "delta", "quantile"]


def compute_table(plan: Plan, results_directory: Path) -> pd.DataFrame:
    """Use each loss's first curve at its smallest m, which has the most replicates."""
    risks, rows = read_table(results_directory / "risks.csv").query("loss != ''"), []
    for loss, fits in risks.groupby("loss", sort=False):
        _, first = next(iter(fits.groupby(["cell", "ladder", "m"], sort=False)))
        by_member = [group["excess_risk"] for _, group in first.groupby("rung", dropna=False)]
        hardest = max(by_member, key=np.mean)
        labels = first["experiment"].iloc[0], loss, first["m"].iloc[0], len(hardest)
        rows += [(*labels, p, hardest.quantile(1 - p)) for p in DELTAS if p * len(hardest) >= 2]
    return pd.DataFrame(rows, columns=COLUMNS)
