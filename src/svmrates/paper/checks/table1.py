"""Table 1, equation (2) and Definition 1, by brute force on a grid."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

from ...execution.planner import Plan
from ...svm.losses import LOSSES, Loss
from ...theory.schedules import TWICE_SMOOTH_LOSSES

ETA = np.arange(0.01, 1, 0.02)
TOLERANCE = 1e-5


def compute_regression_error(loss: Loss) -> float:
    """Return the distance of the stated regression function from the minimiser of (1)."""
    options = {"bounds": (-6, 6), "options": {"xatol": 1e-9}}
    minima = [minimize_scalar(loss.compute_conditional_risk, args=(e,), **options).x for e in ETA]
    return float(np.abs(minima - loss.regression(ETA)).max())


def compute_equation_2_error(loss: Loss) -> float:
    f = loss.regression(ETA)
    return float(np.abs(loss.pull(f) / loss.pull(-f) + 1 - 1 / ETA).max())


def compute_definition_1_constants(loss: Loss, radius: float) -> tuple[float, float]:
    """Return the smallest L* of (3) and the largest mu of (4), for u and v within `radius` of 0."""
    grid = np.linspace(-radius, radius, 201)
    u, v = (grid[index] for index in np.triu_indices(len(grid), 1))
    lipschitz = np.abs(loss.pull(u) - loss.pull(v)) / (v - u)
    convexity = ((loss.value(u) + loss.value(v)) / 2 - loss.value((u + v) / 2)) / (v - u) ** 2
    return float(lipschitz.max()), float(convexity.min())


def check_loss(name: str, loss: Loss) -> dict[str, object]:
    errors = {"regression_error": compute_regression_error(loss)}
    if not loss.kink:
        errors["equation_2_error"] = compute_equation_2_error(loss)
    row = {"loss": name, "holds": max(errors.values()) < TOLERANCE, **errors}
    if name in TWICE_SMOOTH_LOSSES:
        row["lipschitz"], row["mu_on_line"] = compute_definition_1_constants(loss, 4)
        row["mu_on_interval"] = compute_definition_1_constants(loss, 1)[1]
    return row


def compute_table(plan: Plan, results_directory: Path) -> pd.DataFrame:
    return pd.DataFrame(check_loss(name, loss) for name, loss in LOSSES.items())
