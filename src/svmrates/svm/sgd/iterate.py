"""The state of one pass: f_i = (1 - 2 step lambda) f_(i-1) - step y phi'(y f_(i-1)(x)) K(x, .)."""

from abc import ABC, abstractmethod

import numpy as np

from ..design import Array
from ..losses import Loss
from ..models import FittedModel
from .gradient_table import CELL_SHIFT, FIRST_CELL, MAX_SLACK, MIN_SLACK, get_gradient_table
lazy from .compiled import Gradient, Schedule, State


class Iterate(ABC):
    """The function after `step_count` steps from 0, as `size` weights on a subclass's features."""

    def __init__(self, size: int, loss: Loss, is_averaged: bool) -> None:
        self.weights, self.lags = np.zeros(size), np.zeros(size if is_averaged else 0)
        self.scales, self.step_count, self.is_averaged = np.array([1.0, 0.0]), 0, is_averaged
        self._gradient = get_gradient_table(loss), MIN_SLACK, MAX_SLACK, CELL_SHIFT, FIRST_CELL

    @abstractmethod
    def run_steps(self, x: Array, schedule: Schedule, gradient: Gradient, state: State) -> int:
        """Update `state` for each row of `x`, and return the step count before any divergence."""

    @abstractmethod
    def create_model(self) -> FittedModel:
        """Return the model whose weights are `compute_output_weights()`."""

    def take_steps(self, x: Array, y: Array, step_sizes: Array, lambdas: Array) -> None:
        """Take one step for each row of `x`. Raise an ArithmeticError if the iterates diverge."""
        schedule = np.ascontiguousarray(y, float), step_sizes, lambdas
        state = self.weights, self.lags, self.scales
        self.step_count += (count := self.run_steps(x, schedule, self._gradient, state))
        if count < len(y):
            raise self._create_divergence_error()

    def _create_divergence_error(self) -> ArithmeticError:
        return ArithmeticError(f"SGD diverges by step {self.step_count}; use a smaller `step`")

    def compute_output_weights(self) -> Array:
        """Return the weights of the mean of f_1 to f_i if it is averaged, and else those of f_i."""
        if not np.isfinite(self.weights).all():
            raise self._create_divergence_error()
        scale, scale_sum = self.scales
        if self.is_averaged:
            return (scale_sum * self.weights - self.lags) / self.step_count
        return scale * self.weights
