"""Eberts and Steinwart's training-validation SVM: it fits on one half and selects on the other."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import batched, zip_longest
from typing import Self

import numpy as np

from ..distributions import Embedding
from ..samples import PointSample, Sample
from ..svm.data import WeightedPoints
from ..svm.losses import Loss
from ..svm.models import EmbeddedModel, ExpansionModel
from .base import ADAPTIVE_WIDTH, Fit, Learner, LearnerOptions, ScheduleContext
from .gaussian import GaussianSVM
from .kernel_svm import POINTS_TOLERANCE
lazy from ..svm import dispatch, paths
lazy from ..svm.cost_model import Cost, LatticeSummary

LAMBDA_RATIO = 16.0
"""The step of the grid in lambda, on which the risk depends only through a logarithm."""
CANDIDATE_SECONDS = 3e-4
"""The measured fixed time to set up one candidate's basis and its validation. On a discrete
distribution that time is negligible."""


def _sum_costs(costs: list[Cost], query_count: float, is_discrete: bool = False) -> Cost:
    """Return the time of all fits and their validation, with the memory of the largest fit."""
    setup_seconds = 0.0 if is_discrete else CANDIDATE_SECONDS
    seconds = sum(setup_seconds + c.seconds + query_count * c.query_seconds for c in costs)
    return replace(costs[-1], seconds=seconds)


def _fit_path(
    group: tuple[GaussianSVM, ...], sample: Sample, loss: Loss, embedding: Embedding | None
) -> list[ExpansionModel]:
    """Return the models of `group`, whose lambdas ascend, or none without a kernel matrix."""
    if not isinstance(sample, PointSample) or sample.is_streamed:
        return []
    (x, y), kernel = sample.arrays, group[0].kernel
    features = embedding.embed(x) if embedding else x
    if not dispatch.needs_kernel_matrix(kernel, features.shape[1]):
        return []
    lams = np.array([candidate.lam for candidate in reversed(group)])
    points = WeightedPoints.create(features, y, lams[0])
    problems = kernel, points, lams[0] / lams, loss, POINTS_TOLERANCE
    return paths.fit_kernel_path(dispatch.solve_paths, *problems)[::-1]


@dataclass(frozen=True)
class ValidatedSVM(Learner):
    """The fields after `training_size` are the parameters of the schedule `training_validation`."""

    training_size: int
    finest: float
    ratio: float = 2
    penalties: int = 3

    name = "validated"
    is_adaptive = ignores_schedule = needs_split = True
    width = ADAPTIVE_WIDTH
    title, report_text = GaussianSVM.title, GaussianSVM.report_text

    @classmethod
    def create(cls, options: LearnerOptions, schedule: ScheduleContext) -> Self:
        if not (penalties := schedule.evaluate("penalties", 1, 9)).is_integer():
            raise ValueError(f"parameters: penalties must be an integer, not {penalties:g}")
        finest, ratio = schedule.evaluate("finest", 0, 1), schedule.evaluate("ratio", 1.05, 16)
        return cls(schedule.m // 2, finest, ratio, int(penalties))

    @property
    def candidates(self) -> list[GaussianSVM]:
        """sigma = 1, 1/ratio, ... down to n^-finest, each with lambdas near 1/n, for n points."""
        n = self.training_size
        step_count = math.floor(self.finest * math.log(n, self.ratio) + 1e-9)
        factors = [LAMBDA_RATIO ** (k - (self.penalties - 1) / 2) for k in range(self.penalties)]
        return [GaussianSVM(self.ratio**-k, c / n) for k in range(step_count + 1) for c in factors]

    def fit(
        self, sample: Sample, loss: Loss, embedding: Embedding | None, rng: np.random.Generator
    ) -> Fit:
        training, validation = sample.split()

        def compute_validation_loss(fit: Fit) -> float:
            predict = fit.model.create_function()
            if sample.has_real_labels:
                return validation.compute_total_loss(predict, lambda f, y: (f - y) ** 2)
            return validation.compute_total_loss(
                lambda x: loss.clip(predict(x)), lambda f, y: loss.value(y * f)
            )

        fits = self._iterate_fits(training, loss, embedding, rng)
        return min(fits, key=compute_validation_loss)

    def _iterate_fits(
        self, sample: Sample, loss: Loss, embedding: Embedding | None, rng: np.random.Generator
    ) -> Iterator[Fit]:
        """Yield the fit of each candidate. Those of one sigma share a kernel matrix, if any."""
        for group in batched(self.candidates, self.penalties, strict=True):
            models = _fit_path(group, sample, loss, embedding)
            for candidate, model in zip_longest(group, models):
                if model and model.gap <= POINTS_TOLERANCE:
                    yield Fit(
                        EmbeddedModel(model, embedding.embed) if embedding else model, candidate
                    )
                else:
                    yield candidate.fit(sample, loss, embedding, rng)

    def get_finest_width(self, loss: Loss) -> float:
        return self.candidates[-1].sigma

    def explain_unsupported_counts(self, d: int, embedding: Embedding | None) -> str:
        return self.candidates[-1].explain_unsupported_counts(d, embedding)

    def is_quadratic_in_m(self, d: int) -> bool:
        return self.candidates[-1].is_quadratic_in_m(d)

    def estimate_points_cost(self, m: int, d: int, loss: Loss) -> Cost:
        costs = [c.estimate_points_cost(self.training_size, d, loss) for c in self.candidates]
        return _sum_costs(costs, self.training_size)

    def estimate_counts_cost(self, lattice: LatticeSummary, loss: Loss) -> Cost:
        costs = [candidate.estimate_counts_cost(lattice, loss) for candidate in self.candidates]
        return _sum_costs(costs, lattice.atom_count, lattice.is_discrete)
