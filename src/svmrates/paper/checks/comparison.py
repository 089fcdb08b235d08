"""The comparison inequalities (13) to (15), on every fit of the study."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...analysis.tables import read_table
from ...execution.planner import Plan
from ...families.search import parse_member
from ...theory.rates import TABLE_LOSSES

ROUNDING_TOLERANCE = 1e-4
"""risks.csv keeps five digits."""
COLUMNS = ["inequality", "loss", "fits", "violations", "bound", "excess_risk", "ratio"]


def compute_bounds(fits: pd.DataFrame) -> dict[str, pd.Series]:
    """Return each right side, where it applies. Both quadratic losses have C_phi = C_phi,1 = 1."""
    phi_risk, is_hinge = fits["excess_phi_risk"].clip(lower=0), fits["loss"] == "hinge"
    noisy = fits[~is_hinge & (fits["noise_q"] > 0) & np.isfinite(fits["noise_q"])]
    q = noisy["noise_q"]
    unscaled = noisy["noise_c"] ** (-q / (q + 2)) * phi_risk[noisy.index] ** ((q + 1) / (q + 2))
    return {
        "(13)": np.sqrt(phi_risk[~is_hinge]),
        "(14)": phi_risk[is_hinge],
        "(15)": 2 ** ((3 * q + 4) / (q + 2)) * unscaled,
        "(15) with constant 2": 2 * unscaled,
    }


def compare_with_bounds(fits: pd.DataFrame) -> pd.DataFrame:
    """Return the fit with the largest ratio in each inequality, loss and quarter-decade."""
    rows = []
    for inequality, bound in compute_bounds(fits).items():
        covered = fits.loc[bound.index].assign(bound=bound.clip(lower=1e-300))
        covered["ratio"] = covered["excess_risk"] / covered["bound"]
        for (loss, _), group in covered.groupby(["loss", np.floor(4 * np.log10(covered["bound"]))]):
            worst = group.loc[group["ratio"].idxmax(), COLUMNS[-3:]]
            violation_count = int((group["ratio"] > 1 + ROUNDING_TOLERANCE).sum())
            rows.append([inequality, loss, len(group), violation_count, *worst])
    return pd.DataFrame(rows, columns=COLUMNS)


def compute_table(plan: Plan, results_directory: Path) -> pd.DataFrame:
    risks = read_table(results_directory / "risks.csv")
    families = {(curve.config.id, curve.family.name): curve.family for curve in plan.curves}
    noise, kinds = np.full((len(risks), 2), np.nan), np.empty(len(risks), object)
    for (cell, name, member), rows in risks.groupby(["cell", "ladder", "member"]).indices.items():
        family = families[cell, name]
        kinds[rows] = family.kind
        if family.is_optimised:
            noise[rows] = family.q, family.constraints.noise_constant
            continue
        source = plan.plugins.create_source(family.kind, family.parameters | parse_member(member))
        noise[rows] = getattr(source, "noise_condition", None) or np.nan
    risks = risks.assign(noise_q=noise[:, 0], noise_c=noise[:, 1], kind=kinds)
    # A fit that several configurations share counts once.
    fit_key = ["kind", "seed_key", "loss", "sigma", "degree", "lambda", "sampling", "refinement"]
    fit_key += risks.columns.intersection(["learner", "embedding"]).tolist()
    return compare_with_bounds(risks[risks["loss"].isin(TABLE_LOSSES)].drop_duplicates(fit_key))
