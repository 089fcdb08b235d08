"""The large-sample prediction for the study's own curves, continued to m = 2^48 on the plateau."""

import math
from functools import cache
from pathlib import Path

import pandas as pd
from scipy.optimize import minimize_scalar

from ...analysis.labels import LABEL_COLUMNS
from ...distributions import Distribution
from ...distributions.discrete import AtomicDistribution
from ...execution.planner import CurvePlan, Plan
from ...families import FitContext
from ...families.plateau import PlateauFamily
from ...families.search import Member, find_hardest_member
from ...learners.gaussian import GaussianSVM
from ...metrics import EXCESS_RISK
from ...study.plugins import Plugins
from ...svm.losses import LOSSES
from ...theory.schedules import THEOREM_1_WIDTH
from .asymptotics import MIN_SIGMA, predict_risk

EXTRA_SIZES = [2**k for k in range(24, 49, 4)]
BUILT_INS = Plugins()


def create_context(m: int, learner: GaussianSVM, loss: str) -> FitContext:
    return FitContext(m, learner, LOSSES[loss], EXCESS_RISK, None, BUILT_INS.create_source)


@cache
def predict_plateau_peak(r: float, q: float, m: int, learner: GaussianSVM) -> float:
    """Return the largest prediction over the plateau's heights. It has no noise, so is exact."""
    family = PlateauFamily(1, r, q)
    (heights,) = family.get_ranges(create_context(m, learner, "quadratic"))

    def predict(member: Member, is_coarse: bool = False) -> float:
        source = BUILT_INS.create_source(family.kind, family.parameters | member)
        return predict_risk(source, m, learner.sigma, learner.lam)

    start = math.log(find_hardest_member(predict, (heights,), is_unimodal=True).member["t"])
    result = minimize_scalar(
        lambda log_t: -predict({"t": math.exp(log_t)}),
        bounds=(start - heights.step / 4, min(start + heights.step / 4, 0)),
        options={"xatol": heights.step / 200},
    )
    return -float(result.fun)


def _has_prediction(curve: CurvePlan) -> bool:
    config, family, _ = curve
    source = family.create_example_sources(config.get_context(config.sizes[0]))[0]
    return (
        (type(family) is PlateauFamily or not family.is_worst_case)
        and (config.loss_name, config.d, config.metric) == ("quadratic", 1, EXCESS_RISK)
        and config.learner_config.schedule_label in ("theorem1", "theorem2")
        and (config.learner_config.spec.is_default and not config.embedding)
        and (isinstance(source, Distribution) and source.marginal.is_in_cube)
        and not isinstance(source, AtomicDistribution)
    )


def compute_table(plan: Plan, results_directory: Path) -> pd.DataFrame:
    rows = []
    for config, family, _ in filter(_has_prediction, plan.curves):
        extra_sizes = [m for m in EXTRA_SIZES if m > config.sizes[-1] and family.is_worst_case]
        for m in config.sizes + extra_sizes:
            sigma = config.evaluate(THEOREM_1_WIDTH, m=m)
            if family.is_worst_case:
                risk = predict_plateau_peak(config.r, config.q, m, GaussianSVM(sigma, 1 / m))
            elif sigma >= MIN_SIGMA:
                source = plan.plugins.create_source(family.kind, family.parameters)
                risk = predict_risk(source, m, sigma, 1 / m)
            else:
                continue
            rows.append([*config.labels.values(), family.name, m, risk])
    return pd.DataFrame(rows, columns=[*LABEL_COLUMNS, "cell", "ladder", "m", "predicted"])
