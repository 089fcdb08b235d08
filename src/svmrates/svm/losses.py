"""The losses phi of Table 1 and Section 4, as functions of the margin u = y f(x)."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from .design import Array

MIN_SLACK = 1e-16  # Bounds a curvature that is infinite at margin 1.
MAX_SLACK = 200  # Keeps an exponential, and its square, finite.


class Loss(ABC):
    """A convex loss of the margin: `kink` times the hinge loss, plus a differentiable part.

    Subclasses implement `value`, `pull`, `curvature` and `regression`, elementwise on arrays.

    Attributes
    ----------
    kink : float
        The jump of the derivative at margin 1, which is 0 for a differentiable loss.
    label, formula, regression_formula : str
        The name of the loss, and LaTeX for `value` and `regression`, for reports.
    """

    kink = 0.0
    label: str
    formula: str
    regression_formula = r"2\eta(x)-1"

    @abstractmethod
    def value(self, margin: Array) -> Array:
        """Return phi(`margin`), the whole loss."""

    @abstractmethod
    def pull(self, margin: Array) -> Array:
        """Return the negative derivative of the differentiable part at `margin`."""

    @abstractmethod
    def curvature(self, margin: Array) -> Array:
        """Return the second derivative of the differentiable part at `margin`."""

    @abstractmethod
    def regression(self, eta: Array) -> Array:
        """Return the t that minimises `eta` phi(t) + (1 - `eta`) phi(-t), equation (1)."""

    def clip(self, f: Array) -> Array:
        """Return `f` clipped to [-1, 1], which never raises a loss whose smallest zero is 1."""
        return np.clip(f, -1, 1)

    def compute_conditional_risk(self, f: Array, eta: Array) -> Array:
        """Return the expected loss of predicting `f` where P(y = 1) is `eta`."""
        return eta * self.value(f) + (1 - eta) * self.value(-f)

    def estimate_eta(self, f: Array) -> Array:
        """Return the eta for which `f` is the best prediction, by inverting `regression`."""
        f = self.clip(f)
        negative_slope, positive_slope = self.kink + self.pull(-f), self.kink + self.pull(f)
        return negative_slope / (negative_slope + positive_slope)

    def bind_labels(self, y: Array) -> tuple[Array | float, Loss | SquaredError]:
        """Return `signs` and `term` such that the losses on labels `y` are term(signs * f).

        The labels may be real for the quadratic loss, and must be -1 or 1 for any other.
        """
        return (1.0, SquaredError(y)) if self.is_quadratic else (y, self)

    @cached_property
    def value_at_zero(self) -> float:
        """The loss at margin 0."""
        return float(self.value(np.zeros(1))[0])

    @cached_property
    def is_zero_beyond_margin(self) -> bool:
        """Whether the loss is 0 from margin 1 on, so that a fit has few support vectors."""
        return not self.value(np.array([1.0, 1.5, 4.0])).any()

    @cached_property
    def has_curvature(self) -> bool:
        """Whether the second derivative is positive at margin 0."""
        return bool(self.curvature(np.zeros(1))[0] > 0)

    @cached_property
    def needs_separation(self) -> bool:
        """Whether `regression` jumps at eta = 1/2, and so is smooth only for separated classes."""
        below, above = self.regression(np.array([0.5 - 1e-9, 0.5 + 1e-9]))
        return bool(above - below > 0.1)

    @property
    def is_nonsmooth(self) -> bool:
        """Whether the first or the second derivative is discontinuous at margin 1."""
        return bool(self.kink) or self.is_zero_beyond_margin

    @property
    def is_quadratic(self) -> bool:
        """Whether the loss is exactly (1 - u)^2. A subclass may override any method."""
        return type(self) is Quadratic

    @property
    def is_hinge(self) -> bool:
        """Whether the loss is exactly max(1 - u, 0)."""
        return type(self) is Hinge


class SquaredError:
    """The quadratic loss as (y - f)^2, a function of f, which also holds for real labels `y`."""

    def __init__(self, y: Array) -> None:
        self.y = y

    def value(self, f: Array) -> Array:
        return (self.y - f) ** 2

    def pull(self, f: Array) -> Array:
        return 2 * (self.y - f)

    def curvature(self, f: Array) -> Array:
        return np.full(len(f), 2.0)


class Quadratic(Loss):
    label = "Quadratic"
    formula = r"\phi_q(u)=(1-u)^2"

    def value(self, margin: Array) -> Array:
        return (1 - margin) ** 2

    def pull(self, margin: Array) -> Array:
        return 2 * (1 - margin)

    def curvature(self, margin: Array) -> Array:
        return np.full_like(margin, 2)

    def regression(self, eta: Array) -> Array:
        return 2 * eta - 1


class TruncatedQuadratic(Quadratic):
    label = "Truncated quadratic"
    formula = r"\phi_{tq}(u)=(\max\{1-u,0\})^2"

    def value(self, margin: Array) -> Array:
        return np.maximum(1 - margin, 0) ** 2

    def pull(self, margin: Array) -> Array:
        return 2 * np.maximum(1 - margin, 0)

    def curvature(self, margin: Array) -> Array:
        return 2.0 * (margin < 1)


class Cosh(Loss):
    """It meets Definition 1 on bounded margins, and is not quadratic anywhere."""

    label = "Cosh"
    formula = r"\phi_c(u)=\cosh(1-u)-1"
    regression_formula = r"\operatorname{artanh}((2\eta(x)-1)\tanh 1)"

    def value(self, margin: Array) -> Array:
        return 2 * np.sinh(np.clip(1 - margin, -MAX_SLACK, MAX_SLACK) / 2) ** 2

    def pull(self, margin: Array) -> Array:
        return np.sinh(np.clip(1 - margin, -MAX_SLACK, MAX_SLACK))

    def curvature(self, margin: Array) -> Array:
        return self.value(margin) + 1

    def regression(self, eta: Array) -> Array:
        return np.arctanh((2 * eta - 1) * np.tanh(1))


class Hinge(Loss):
    kink = 1.0
    label = "Hinge"
    formula = r"\phi_h(u)=\max\{1-u,0\}"
    regression_formula = r"\operatorname{sign}(2\eta(x)-1)"

    def value(self, margin: Array) -> Array:
        return np.maximum(1 - margin, 0)

    def pull(self, margin: Array) -> Array:
        return np.zeros_like(margin)

    curvature = pull

    def regression(self, eta: Array) -> Array:
        return np.where(eta >= 0.5, 1.0, -1.0)


class PowerHinge(Loss):
    """The s-norm hinge loss. At s = 2 it is the truncated quadratic loss."""

    s = 1.5
    label = "3/2-norm hinge"
    formula = r"\phi_{sh}(u)=(\max\{1-u,0\})^{3/2}"
    regression_formula = r"\frac{\eta^2-(1-\eta)^2}{\eta^2+(1-\eta)^2}"

    def value(self, margin: Array) -> Array:
        return np.maximum(1 - margin, 0) ** self.s

    def pull(self, margin: Array) -> Array:
        return self.s * np.maximum(1 - margin, 0) ** (self.s - 1)

    def curvature(self, margin: Array) -> Array:
        slack = np.maximum(1 - margin, MIN_SLACK)
        return self.s * (self.s - 1) * slack ** (self.s - 2) * (margin < 1)

    def regression(self, eta: Array) -> Array:
        a, b = eta ** (1 / (self.s - 1)), (1 - eta) ** (1 / (self.s - 1))
        return (a - b) / (a + b)


def _compute_logit(eta: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(eta) - np.log1p(-eta)


class ExponentialHinge(Loss):
    kink = 1.0
    label = "Exponential hinge"
    formula = r"\phi_{eh}(u)=\max\{e^{1-u}-1,0\}"
    regression_formula = r"\pi\left(\frac12\log\frac{\eta}{1-\eta}\right)"

    def value(self, margin: Array) -> Array:
        return np.expm1(np.clip(1 - margin, 0, MAX_SLACK))

    pull = value

    def curvature(self, margin: Array) -> Array:
        return (self.value(margin) + 1) * (margin < 1)

    def regression(self, eta: Array) -> Array:
        return self.clip(_compute_logit(eta) / 2)


class Logistic(Loss):
    label = "Logistic"
    formula = r"\phi_l(u)=\log(1+e^{-u})"
    regression_formula = r"\log\frac{\eta}{1-\eta}"

    def value(self, margin: Array) -> Array:
        return np.logaddexp(0, -margin)

    def pull(self, margin: Array) -> Array:
        return 1 / (1 + np.exp(np.minimum(margin, MAX_SLACK)))

    def curvature(self, margin: Array) -> Array:
        return (1 - np.tanh(margin / 2) ** 2) / 4

    def regression(self, eta: Array) -> Array:
        return _compute_logit(eta)

    def clip(self, f: Array) -> Array:
        """Return `f` unchanged: this loss has no zero, so clipping could raise it."""
        return f


LOSSES: dict[str, Loss] = {
    "quadratic": Quadratic(),
    "truncated_quadratic": TruncatedQuadratic(),
    "hinge": Hinge(),
    "power_hinge": PowerHinge(),
    "exponential_hinge": ExponentialHinge(),
    "logistic": Logistic(),
    "cosh": Cosh(),
}
