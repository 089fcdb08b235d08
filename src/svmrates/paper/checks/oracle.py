"""Proposition 1 on single fits, and the terms of the oracle inequalities, Theorems 4 and 5."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from ...distributions import Cusp, Distribution, Gap
from ...distributions.base import Array
from ...execution.planner import Plan
from ...svm.dispatch import PointsModel, fit_points
from ...svm.kernels import GaussianKernel
from ...svm.losses import LOSSES, Loss
from ...theory.rates import TABLE_LOSSES
from ...theory.schedules import PUBLISHED_RESULTS
from .asymptotics import create_quadrature

R, Q, REPLICATE_COUNT, SIZES = 2.0, 1.0, 20, [4**k for k in range(4, 8)]


def decompose_risk(
    distribution: Distribution,
    loss: Loss,
    sample: tuple[Array, Array],
    f: PointsModel,
    f_0: PointsModel,
    lam: float,
) -> dict[str, float]:
    """Return both sides of E(pi f) - E(f_rho) <= D + S_1 + S_2."""
    nodes, mass = create_quadrature(distribution, 400)
    (x, y), eta = sample, (1 + distribution.f_rho(nodes)) / 2
    bayes_risks = loss.compute_conditional_risk(loss.regression(eta), eta)
    bayes_losses = loss.value(y * loss.regression((1 + distribution.f_rho(x)) / 2))
    excess, excess_0 = (
        float(mass @ (loss.compute_conditional_risk(values, eta) - bayes_risks))
        for values in (loss.clip(f(nodes)), f_0(nodes))
    )
    empirical, empirical_0 = (
        float(np.mean(loss.value(y * values) - bayes_losses))
        for values in (loss.clip(f(x)), f_0(x))
    )
    terms = {"D": excess_0 + lam * f_0.squared_norm}
    terms |= {"S_1": empirical_0 - excess_0, "S_2": excess - empirical}
    return {"left": excess, **terms, "holds": excess <= sum(terms.values()) + 1e-9}


def compute_table(plan: Plan, results_directory: Path) -> pd.DataFrame:
    """Decompose each fit's risk. f_0 is a fit to 16 times as many points, so is nearly optimal."""
    rows = []
    for name, m in product(TABLE_LOSSES, SIZES):
        loss, is_hinge = LOSSES[name], name == "hinge"
        distribution = Gap(r=R, q=Q) if is_hinge else Cusp(r=R, q=Q)
        schedule = PUBLISHED_RESULTS["theorem3" if is_hinge else "theorem2"].get_schedules(Q)[name]
        kernel = GaussianKernel(schedule.formulas["sigma"](m=m, r=R, q=Q, d=1))
        rng = np.random.default_rng([abs(plan.study.seed), m])
        f_0 = fit_points(*distribution.sample(16 * m, rng), kernel, loss, 1 / m)
        capacity = (m * kernel.sigma) ** (-(Q + 1) / (Q + 2) if is_hinge else -1)
        for index in range(REPLICATE_COUNT):
            sample = distribution.sample(m, rng)
            f = fit_points(*sample, kernel, loss, 1 / m)
            terms = decompose_risk(distribution, loss, sample, f, f_0, 1 / m)
            rows.append({"loss": name, "m": m, "replicate": index, "capacity": capacity} | terms)
    return pd.DataFrame(rows)
