"""The interface of a learner, and what a study passes to its constructor."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..distributions import Embedding
from ..samples import Sample
from ..svm.kernels import GaussianKernel, PolynomialKernel
from ..svm.losses import Loss
from ..svm.models import FittedModel
from ..theory.formula import Formula
lazy from ..svm.cost_model import Cost, LatticeSummary

ADAPTIVE_WIDTH = 0.2
"""The scale assumed of an adaptive learner's fit: it is smooth wherever f_rho is flat."""

ClassifierLoader = Callable[[str], Any]
"""Returns the class or the object for an import path or a `file.py:Class`."""


@dataclass(frozen=True)
class LearnerOptions:
    """A study's `learner` key: its kind and its fixed settings."""

    kind: str
    settings: dict[str, Any]
    load_classifier: ClassifierLoader


@dataclass(frozen=True)
class ScheduleContext:
    """A schedule's formulas, with the values of their variables at one m."""

    formulas: dict[str, Formula]
    variables: dict[str, float]
    variable_grid: dict[str, list[float]]
    """All values that m and each swept parameter take in the experiment."""
    integer_variables: set[str]
    needs_values: bool
    """Whether the metric needs real-valued predictions, and not only their signs."""
    is_regression: bool = False

    @property
    def m(self) -> int:
        return int(self.variables["m"])

    @property
    def d(self) -> int:
        return int(self.variables["d"])

    def evaluate(self, name: str, low: float = -np.inf, high: float = np.inf) -> float:
        """Return the setting `name`, or raise a ValueError if it is outside [`low`, `high`]."""
        formula = self.formulas[name]
        if not low <= (value := formula(**self.variables)) <= high:
            raise ValueError(
                f"schedule: {name} = {formula.text} is {value:g} at m = {self.m}; "
                f"it must lie between {low:g} and {high:g}"
            )
        return value

    def evaluate_on_grid(self, name: str) -> np.ndarray:
        """Return the setting `name` at every point of `variable_grid`."""
        axes = np.meshgrid(*self.variable_grid.values(), sparse=True)
        grid = dict(zip(self.variable_grid, axes, strict=True))
        return self.formulas[name].evaluate(self.variables | grid)


class Fit(NamedTuple):
    """A fitted model, and the learner with the settings that it was fitted with."""

    model: FittedModel
    learner: Learner
    control: float = 0.0
    """The control variate of its sample, which the runner adds."""


class Learner(ABC):
    """An algorithm with its settings. A subclass is a frozen dataclass of JSON values."""

    name: ClassVar[str]
    """Its key in the registry."""
    kind: ClassVar[str | None] = None
    """The value of a study's `learner` key that selects it, if a named schedule does not."""
    schedule_keys: ClassVar[dict[str, Formula | None]] = {}
    """The formulas that it takes, each with its default, or None if it is required."""
    uses_loss: ClassVar[bool] = True
    is_adaptive: ClassVar[bool] = False
    """Whether it chooses its scale from the data, so that it has no fixed bias."""
    ignores_schedule: ClassVar[bool] = False
    needs_split: ClassVar[bool] = False
    """Whether it divides its sample into two halves."""
    is_smooth: ClassVar[bool] = True
    """Whether its fits have no detail finer than `width`."""
    full_precision_size: ClassVar[int] = 1 << 16
    """A fit to more points or atoms than this gets fewer replicates than `precision` asks for."""
    needs_cube: ClassVar[bool] = False
    stores_sample: ClassVar[bool] = True
    """Whether `generate_data` writes its samples to a file, if they are small enough."""
    is_builtin: ClassVar[bool] = True
    """Whether its cost model is calibrated and its fits are known to be reproducible."""

    @classmethod
    def is_selected(cls, options: LearnerOptions) -> bool:
        """Return whether `options` ask for this learner."""
        return options.kind == cls.kind

    @classmethod
    def list_keys(cls, options: LearnerOptions) -> list[str]:
        """Return the names of the settings that it declares."""
        return [*cls.schedule_keys]

    @classmethod
    def accepts_any_key(cls, options: LearnerOptions) -> bool:
        """Return whether it also takes settings that it does not declare."""
        return False

    @classmethod
    @abstractmethod
    def create(cls, options: LearnerOptions, schedule: ScheduleContext) -> Self:
        """Return the learner at `schedule.m`, or raise a ValueError for an invalid setting."""

    def serialize(self) -> dict[str, Any]:
        """Return the fields from which `deserialize` rebuilds it."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.compare}  # type: ignore[arg-type]

    @classmethod
    def deserialize(cls, values: dict[str, Any], load_classifier: ClassifierLoader) -> Self:
        """Return the learner whose `serialize` gave `values`."""
        return cls(**values)

    @abstractmethod
    def fit(
        self, sample: Sample, loss: Loss, embedding: Embedding | None, rng: np.random.Generator
    ) -> Fit:
        """Return a function of the source's own coordinates, fitted to the embedded `sample`."""

    @property
    @abstractmethod
    def width(self) -> float:
        """The length scale on which a typical fit varies."""

    def get_finest_width(self, loss: Loss) -> float:
        """Return the shortest scale of any of its fits, which a lattice must resolve."""
        return self.width

    @property
    def predicts_values(self) -> bool:
        """Whether its fits estimate the loss's minimiser, and not only the sign."""
        return True

    @property
    def reported_settings(self) -> dict[str, Any]:
        """The settings that the column `settings` of risks.csv shows."""
        return self.serialize()

    @property
    def result_columns(self) -> dict[str, Any]:
        """Its values in risks.csv, by column."""
        return {"settings": " ".join(f"{k}={v}" for k, v in self.reported_settings.items())}

    @property
    def title(self) -> str:
        """Its name in the report, or "" for the name that the study gives."""
        return ""

    @property
    def report_text(self) -> str:
        """Markdown that follows its name in the report."""
        return ""

    def validate(self) -> None:
        """Raise a ValueError for settings that cannot work."""
        return

    def explain_unsupported_counts(self, d: int, embedding: Embedding | None) -> str:
        """Return why it cannot be fitted to counts, or "" if it can."""
        return "this learner can be fitted only to points"

    def is_quadratic_in_m(self, d: int) -> bool:
        """Return whether a fit to points with `d` coordinates uses all their pairs."""
        return False

    def compute_log_argument(self, d: int) -> float | None:
        """Return the number whose logarithm scales its variance and its bias, if there is one."""
        return None

    @property
    def equation(self) -> tuple[GaussianKernel | PolynomialKernel, float] | None:
        """The kernel and lambda of equation (5), if its fit is exactly that one's minimiser."""
        return None

    @property
    def polynomial_parameters(self) -> tuple[int, float] | None:
        """The degree and lambda, if it is the SVM with a polynomial kernel."""
        return None

    @property
    def ridge_equivalent(self) -> tuple[float, float] | None:
        """The sigma and lambda of a Gaussian fit that follows the same eigenfunctions, if any."""
        return None

    def is_ill_conditioned(self, m: int) -> bool:
        """Return whether rounding may make a fit fail, so that one should be tried before a run."""
        return False

    def couples_across(self, gap: float) -> bool:
        """Return whether data on one side of this `gap` can move the fit on the other."""
        return True

    @abstractmethod
    def estimate_points_cost(self, m: int, d: int, loss: Loss) -> Cost:
        """Return the cost of a fit to `m` points, of which it sees `d` coordinates."""

    def estimate_counts_cost(self, lattice: LatticeSummary, loss: Loss) -> Cost:
        """Return the cost of a fit to counts. A learner that supports counts must define it."""
        raise NotImplementedError
