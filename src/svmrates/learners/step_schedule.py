"""The size and the penalty of each step of SGD, as formulas in the step's index."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from ..distributions.base import Array
from ..theory.formula import MAX_ARGUMENT, Formula
from .base import ScheduleContext

INDEX_NAME = "i"
PROBE_COUNT = 256
"""Indices on a geometric scale, at which the formulas are checked and summed before a run."""
SVM_LAMBDA_RANGE = 1e-14, 1.0
"""Every SVM accepts these values."""
CACHED_RANGES = 64
"""Ranges of steps whose values the replicates share: 32 MB, or two million steps."""


@dataclass(frozen=True)
class StepSchedule:
    """The text of two formulas for `step_count` steps, and the `variables` that they use."""

    step: str
    lam: str
    variables: dict[str, float] = field(hash=False)
    step_count: int

    @classmethod
    def create(cls, schedule: ScheduleContext) -> Self:
        """Return the formulas `step` and `lambda` of `schedule`."""
        if INDEX_NAME in schedule.variables:
            raise ValueError(f"parameters: {INDEX_NAME} is the index of SGD's step; rename it")
        step, lam = schedule.formulas["step"], schedule.formulas["lambda"]
        for formula in (step, lam):  # An unknown name is reported with all the valid ones.
            formula.evaluate(schedule.variables | {INDEX_NAME: 1})
        names = sorted((step.names | lam.names) - {INDEX_NAME})
        variables = {name: min(schedule.variables[name], MAX_ARGUMENT) for name in names}
        return cls(step.text, lam.text, variables, schedule.m)

    @cached_property
    def _formulas(self) -> dict[str, Formula]:
        return {"step": Formula(self.step), "lambda": Formula(self.lam)}

    def _evaluate_formula(self, name: str, indices: Array) -> Array:
        formula, variables = self._formulas[name], self.variables | {INDEX_NAME: indices}
        values = np.atleast_1d(formula.evaluate(variables))
        variables.clear()  # A reference cycle in `evaluate` would keep each block's indices.
        if not 0 <= values.min() <= values.max() < np.inf:
            position = np.argmin((values >= 0) & (values < np.inf))
            raise ValueError(
                f"schedule: {name} = {formula.text} is {values[position]:g} at i = "
                f"{indices[position]:.0f} and m = {self.step_count}; it must be finite and >= 0"
            )
        return np.full(len(indices), values)

    def evaluate(self, indices: Array) -> tuple[Array, Array]:
        """Return the size and the lambda of the steps with these `indices`, which start at 1."""
        return self._evaluate_formula("step", indices), self._evaluate_formula("lambda", indices)

    def estimate_svm_lambda(self) -> float:
        """Return the lambda of the SVM that fits about the same eigenfunctions of the kernel.

        Steps that sum to T fit those with eigenvalues above 1 / (2 T), unless lambda is larger.
        """
        indices = np.unique(np.geomspace(1, self.step_count, PROBE_COUNT).round())
        sizes, lambdas = self.evaluate(indices)
        if not (total := sizes @ np.diff(indices, prepend=0)):
            raise ValueError(f"schedule: step = {self.step} is 0 at m = {self.step_count}")
        return float(np.clip(lambdas[-1] + 1 / (2 * total), *SVM_LAMBDA_RANGE))


@lru_cache(CACHED_RANGES)
def evaluate_range(schedule: StepSchedule, start: int, stop: int) -> tuple[Array, Array]:
    """Return `schedule.evaluate` of the steps from `start` to `stop` - 1. Do not modify it."""
    return schedule.evaluate(np.arange(start, stop, dtype=float))
