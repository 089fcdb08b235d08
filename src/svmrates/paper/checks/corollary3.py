"""The fits that decide Corollary 3, solved again in high precision.

At sigma = 1 the kernel is sum_k e^(-x^2) e^(-y^2) (2xy)^k / k!, so the quadratic loss needs only
the sample's moments. This shares no basis and no solver with `svm`.
"""

import math
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd

from ...analysis.tables import read_table
from ...certificates.certificate import EXACT_DIGITS
from ...execution.planner import Plan
from ...execution.replicate import iterate_replicates
from ...execution.task import SamplingMethod
from ...families.search import parse_member
from ...samples import CountSample
from ...svm.data import Counts
from ...svm.models import Function, FunctionModel

TERM_COUNT = 36
"""The kernel's next term is below 1e-30 on [0, 1]."""
SIZE_COUNT, RISK_TOLERANCE = 2, 0.02
"""How many of each curve's largest m are solved again, and the relative difference that passes."""
COLUMNS = ["experiment", "m", "double", "exact", "holds", "cell"]


def solve_from_moments(counts: Counts, lam: float) -> Function:
    """Return the fit with the quadratic loss and sigma = 1, interpolated in double precision."""
    mpf = mpmath.mpf
    with mpmath.workdps(EXACT_DIGITS):
        moments, label_moments = [mpf(0)] * (2 * TERM_COUNT - 1), [mpf(0)] * TERM_COUNT
        atoms = map(mpf, counts.axes[0].tolist())
        for x, positive, negative in zip(atoms, counts.positive, counts.negative, strict=True):
            envelope = mpmath.exp(-x * x)
            term = (mpf(positive) + negative) * envelope**2
            label_term = (mpf(positive) - negative) * envelope
            for k in range(len(moments)):
                moments[k], term = moments[k] + term, term * x
                if k < TERM_COUNT:
                    label_moments[k], label_term = label_moments[k] + label_term, label_term * x
        system = mpmath.matrix([moments[j : j + TERM_COUNT] for j in range(TERM_COUNT)])
        for k in range(TERM_COUNT):
            system[k, k] += mpf(lam) * counts.total * math.factorial(k) / 2**k
        coefficients = [*mpmath.lu_solve(system, label_moments)]

        def evaluate(x: float) -> float:
            polynomial = mpmath.fsum(c * mpf(x) ** k for k, c in enumerate(coefficients))
            return float(mpmath.exp(-(mpf(x) ** 2)) * polynomial)

        series = np.polynomial.Chebyshev.interpolate(np.vectorize(evaluate), 2 * TERM_COUNT, [0, 1])
    return lambda x: series(x[:, 0])


def compute_table(plan: Plan, results_directory: Path) -> pd.DataFrame:
    """Check the first replicate at the largest m, for the quadratic loss on counts with d = 1."""
    risks = read_table(results_directory / "risks.csv")
    risks, rows = risks.query("replicate == 0 and sampling == 'counts'"), []
    for config, family, workloads in plan.curves:
        if (config.tested_result, config.loss_name, config.d) != ("corollary3", "quadratic", 1):
            continue
        fits = risks[(risks["cell"] == config.id) & (risks["ladder"] == family.name)]
        for row in fits.drop_duplicates("m").tail(SIZE_COUNT).itertuples():
            (task,) = (workload.task for workload in workloads if workload.task.m == row.m)
            method = SamplingMethod(row.sampling, int(row.refinement))
            (replicate,) = iterate_replicates(task, parse_member(row.member), method, [0])
            sample = replicate.draw_sample()
            assert isinstance(sample, CountSample)
            fit = replicate.fit_model(sample)
            model = FunctionModel(
                solve_from_moments(Counts(sample.axes, *sample.counts), 1 / row.m)
            )
            both = fit, fit._replace(model=model)
            double, exact = (replicate.estimate_errors(f)["excess_risk"] for f in both)
            holds = math.isclose(double, exact, rel_tol=RISK_TOLERANCE)
            rows.append((row.experiment, row.m, double, exact, holds, config.id))
    return pd.DataFrame(rows, columns=COLUMNS)
