"""The interfaces of a source of data, and of one whose conditional probability eta is known."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self, dataclass_transform

import numpy as np

from .marginal import Array, Marginal

F_RHO_TOLERANCE = 1e-12
"""Rounding may take |f_rho| this far above 1."""

CellCounter = Callable[[float], int]
"""Gives the number of lattice cells for an interval of some length."""
LatticeAxis = tuple[Array, Array]
"""The atoms on one axis, and their masses."""


@dataclass_transform(kw_only_default=True, frozen_default=True)
@dataclass(frozen=True, kw_only=True)
class DataSource(ABC):
    """A source of labelled points in `d` dimensions, whose eta need not be known.

    A subclass is a frozen dataclass, and its annotated fields are its parameters in a study.
    Without a known eta, errors are measured against the labels of a fresh test sample.
    """

    d: int = 1
    r: float = 1.0
    q: float = 0.0
    label_std: float | None = field(default=None, repr=False, metadata={"is_internal": True})
    """The experiment's `label_noise`: the standard deviation of a real label, given x."""

    report_text: ClassVar[str] = ""
    """Markdown that follows a built-in source's name in the report. By default, its docstring."""
    has_noise_everywhere: ClassVar[bool] = False
    """Whether both labels are known to occur throughout the support, which bounds every fit."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    def _require(self, is_valid: bool, requirement: str) -> None:
        """Raise a ValueError that states `requirement` and all parameters, unless `is_valid`."""
        if not is_valid:
            raise ValueError(f"needs {requirement}, not {self}")

    @abstractmethod
    def sample(self, m: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return `m` points as the rows of an array, and their labels, drawn with `rng`."""

    def variant(self, replicate: int, rng: np.random.Generator) -> Self:
        """Return the source for one `replicate`, drawing any random parameter from `rng`."""
        return self

    @property
    def has_real_labels(self) -> bool:
        """Whether it is a regression problem."""
        return self.label_std is not None

    @property
    def bounding_box(self) -> Array | None:
        """The corners of a box around the support, if that is known to lie in the unit cube."""
        return None


class Distribution(DataSource):
    """A distribution of x and of labels -1 and 1, with a known f_rho = 2 eta - 1.

    A subclass defines `f_rho`, and its annotated fields are its parameters in a study. x is
    uniform on the unit cube unless it overrides `quantile` or `place`. In an experiment with
    `label_noise`, a label is f_rho(x) plus normal noise, and f_rho may take any finite value.

    Parameters
    ----------
    d : int, default=1
        The dimension of x.
    r : float, default=1.0
        The smoothness that the experiment assumes.
    q : float, default=0.0
        The Tsybakov noise exponent that the experiment assumes.
    """

    has_separated_classes: ClassVar[bool] = False
    """Whether the classes lie a positive distance apart, as Assumption 1 needs for the hinge."""
    changes_sign_only_in_gaps: ClassVar[bool] = False
    """Whether f_rho changes sign only off the support, so that no error lies at its zeros."""

    @abstractmethod
    def f_rho(self, x: Array) -> Array:
        """Return 2 eta - 1, of shape (n,), at the points `x`, of shape (n, d)."""

    def quantile(self, u: Array) -> Array:
        """Return the quantiles of x_1 at the probabilities `u`, both of shape (n,)."""
        return u

    def compute_transverse_quantile(self, u: Array) -> Array:
        """Return the quantiles of each of x_2 to x_d at the probabilities `u`."""
        return u

    def place(self, u: Array) -> Array:
        """Return draws of x, given uniform points `u` of shape (n, d), which it may overwrite."""
        u[:, 0] = self.quantile(u[:, 0])
        for axis in range(1, self.d):
            u[:, axis] = self.compute_transverse_quantile(u[:, axis])
        return u

    def create_lattice_axis(self, axis: int, count_cells: CellCounter) -> LatticeAxis | None:
        """Return one `axis` of its lattice, or None for the default one."""
        return None

    @property
    def strata(self) -> tuple[float, ...]:
        """Values of u_1 between which the risk is estimated separately, however small the mass."""
        return 0.0, 1.0

    @property
    def stratum_lengths(self) -> tuple[float, ...]:
        """An upper bound on the extent of each stratum in x_1."""
        return (1.0,) * (len(self.strata) - 1)

    @property
    def smoothness_condition(self) -> tuple[float, float] | None:
        """r and c_0 of Definition 2 for f_rho. Where r is infinite, c_0 is that of r = 1."""
        return None

    @property
    def noise_condition(self) -> tuple[float, float] | None:
        """q and c_q of the Tsybakov condition (9): P(|f_rho| <= c_q t) <= t^q."""
        return None

    @cached_property
    def marginal(self) -> Marginal:
        """The law of x that the quantile functions and `place` define together."""
        return Marginal(self.place, self.d, type(self).place is Distribution.place)

    @property
    def bounding_box(self) -> Array | None:
        return self.marginal.box if self.marginal.is_in_cube else None

    def compute_valid_f_rho(self, x: Array) -> Array:
        """Return `f_rho(x)`, or raise a ValueError if it cannot be the mean of a label."""
        f_rho = self.f_rho(x)
        if self.has_real_labels:
            if not (is_finite := np.isfinite(f_rho)).all():
                index = np.argmin(is_finite)
                raise ValueError(f"f_rho is {f_rho[index]} at x = {x[index].round(4).tolist()}")
        elif not -1 - F_RHO_TOLERANCE <= f_rho.min() <= f_rho.max() <= 1 + F_RHO_TOLERANCE:
            index = np.argmax(np.abs(f_rho))
            eta, point = (1 + f_rho[index]) / 2, x[index].round(4).tolist()
            raise ValueError(f"eta is {eta:.4g} at x = {point}, outside [0, 1]")
        return f_rho

    def sample(self, m: int, rng: np.random.Generator) -> tuple[Array, Array]:
        x = self.marginal.transform(rng.random((self.d, m)).T)
        f_rho = self.compute_valid_f_rho(x)
        if self.label_std is not None:
            return x, f_rho + self.label_std * rng.standard_normal(m)
        thresholds = rng.random(m)  # The draws of `rng.uniform(-1, 1, m)`, in less time.
        thresholds *= 2
        thresholds -= 1
        return x, (2 * (thresholds < f_rho).view(np.int8) - 1).astype(float)


def signed_power(u: Array, power: float) -> Array:
    """Return sign(u) |u|^power."""
    return u if power == 1 else np.copysign(np.abs(u) ** power, u)


def compute_smooth_step(t: Array) -> Array:
    """Return an infinitely smooth step from 0 at t <= 0 to 1 at t >= 1, with slope at most 2."""
    is_inside = (t > 0) & (t < 1)
    step = (t >= 1).astype(float)
    if is_inside.any():
        s = t[is_inside]
        step[is_inside] = (1 + np.tanh((1 / (1 - s) - 1 / s) / 2)) / 2
    return step


def append_uniform(u: Array, mass: float, first: Array, low: float, high: float) -> Array:
    """Return the quantiles `first` where u < `mass`, and then those of a uniform [low, high]."""
    x = u - mass  # The operations are in place, so that the arrays stay in the CPU cache.
    x *= (high - low) / (1 - mass)
    x += low
    x -= first
    x *= u >= mass
    x += first
    return x
