"""One pass of kernel SGD on the SVM's objective, with the last iterate or the mean of all.

At a kink, phi' is the derivative from the right. With real labels the loss is (y - f)^2. On a bump
grid the fit is 0, which predicts the label 1, beyond about 6 sigma from every point.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from ..distributions import Embedding
from ..samples import PointSample, Sample
from ..svm.kernels import MATERN_POLYNOMIALS
from ..svm.losses import Loss
from ..svm.models import EmbeddedModel, FittedModel
from ..theory.formula import Formula
from .base import ClassifierLoader, LearnerOptions, ScheduleContext
from .gaussian import GaussianSVM
from .kernel_svm import KernelSVM
from .matern import DEFAULT_NU, MaternSVM
from .online import OnlineLearner
from .polynomial import PolynomialSVM
from .step_schedule import StepSchedule, evaluate_range
lazy from ..svm.cost_model import Cost
lazy from ..svm.sgd import one_pass

STEP_AND_LAMBDA = {"step": None, "lambda": Formula("0")}
KERNEL_NAMES = "gaussian", "laplace", "matern", "polynomial"


def _get_kernel_name(options: LearnerOptions) -> str:
    return str(options.settings.get("kernel", "gaussian")).lower()


def _get_kernel_settings(options: LearnerOptions) -> dict[str, float]:
    """Return the kernel's fixed settings, or raise a ValueError if they are invalid."""
    if (name := _get_kernel_name(options)) not in KERNEL_NAMES:
        raise ValueError(f"learner: kernel must be one of {', '.join(KERNEL_NAMES)}, not {name!r}")
    if name != "matern":
        if "nu" in options.settings:
            raise ValueError(f"learner: nu belongs to the kernel matern, not {name}")
        return {}
    if (nu := options.settings.get("nu", DEFAULT_NU)) not in (valid := [*MATERN_POLYNOMIALS]):
        raise ValueError(f"learner: nu must be one of {', '.join(map(str, valid))}, not {nu!r}")
    return {"nu": nu}


@dataclass(frozen=True)
class KernelSGD(OnlineLearner):
    """A subclass selects the kernel, by its `svm_class`."""

    svm: KernelSVM
    """The SVM with the same kernel and a lambda that smooths as much, which gives its scales."""
    schedule: StepSchedule
    is_averaged: bool

    kind = "sgd"
    full_precision_size = 1 << 20  # A step takes about a sixteenth of an SVM's time for a point.
    svm_class: ClassVar[type[KernelSVM]]

    @classmethod
    def list_keys(cls, options: LearnerOptions) -> list[str]:
        return [*cls.schedule_keys, "average", "kernel", "nu"]

    @classmethod
    def create(cls, options: LearnerOptions, schedule: ScheduleContext) -> Self:
        if fixed := schedule.formulas.keys() - cls.schedule_keys.keys():
            raise ValueError(f"schedule: {min(fixed)} is no formula; move it to `learner`")
        if not isinstance(is_averaged := options.settings.get("average", False), bool):
            raise ValueError(f"learner: average must be true or false, not {is_averaged!r}")
        steps = StepSchedule.create(schedule)
        formulas = schedule.formulas | {"lambda": Formula(f"{steps.estimate_svm_lambda():.6g}")}
        svm_options = replace(options, settings=_get_kernel_settings(options))
        svm = cls.svm_class.create(svm_options, replace(schedule, formulas=formulas))
        return cls(svm, steps, is_averaged)

    def serialize(self) -> dict[str, Any]:
        return super().serialize() | {
            "svm": self.svm.serialize(),
            "schedule": asdict(self.schedule),
        }

    @classmethod
    def deserialize(cls, values: dict[str, Any], load_classifier: ClassifierLoader) -> Self:
        svm = cls.svm_class.deserialize(values["svm"], load_classifier)
        return cls(svm, StepSchedule(**values["schedule"]), values["is_averaged"])

    def fit_prefixes(
        self,
        sample: Sample,
        sizes: Sequence[int],
        loss: Loss,
        embedding: Embedding | None,
        rng: np.random.Generator,
    ) -> Iterator[FittedModel]:
        assert isinstance(sample, PointSample)
        # A kernel depends on distances alone, so an embedding's rotation can be omitted.
        blocks = ((embedding.embed(x) if embedding else x, y) for x, y in sample.iterate_blocks())
        arguments = self.svm.kernel, loss, partial(evaluate_range, self.schedule), self.is_averaged
        for model in one_pass.fit_prefixes(blocks, sizes, *arguments):
            yield EmbeddedModel(model, embedding.embed) if embedding else model

    @property
    def width(self) -> float:
        return self.svm.width

    def compute_log_argument(self, d: int) -> float | None:
        """Return the SVM's if it is averaged. The last iterate's variance follows its step."""
        return self.svm.compute_log_argument(d) if self.is_averaged else None

    @property
    def ridge_equivalent(self) -> tuple[float, float] | None:
        return self.svm.ridge_equivalent if self.is_averaged else None

    def couples_across(self, gap: float) -> bool:
        return self.svm.couples_across(gap)

    @property
    def result_columns(self) -> dict[str, Any]:
        """The kernel's settings, and those of the last step."""
        (step,), (lam,) = self.schedule.evaluate(np.array([self.schedule.step_count]))
        return vars(self.svm.kernel) | {"lambda": f"{lam:.12g}", "settings": f"step={step:.12g}"}

    @property
    def title(self) -> str:
        return self.svm.title.replace("SVM", "averaged SGD" if self.is_averaged else "SGD")

    @property
    def report_text(self) -> str:
        output = "the mean of its iterates" if self.is_averaged else "its last iterate"
        return (
            rf"{self.svm.report_text} From $f=0$ it takes one step on "
            rf"$\phi(y_if(x_i))+\lambda\|f\|^2$ for each $i=1,\dots,m$, and returns {output}."
        )

    def is_quadratic_in_m(self, d: int) -> bool:
        return one_pass.needs_expansion(self.svm.kernel, d)

    def estimate_points_cost(self, m: int, d: int, loss: Loss) -> Cost:
        return one_pass.estimate_pass_cost(self.svm.kernel, m, d)


class GaussianSGD(KernelSGD):
    """It is also selected by an unknown kernel, which `create` then reports."""

    name, svm_class = "gaussian_sgd", GaussianSVM
    schedule_keys = {"sigma": None} | STEP_AND_LAMBDA

    @classmethod
    def is_selected(cls, options: LearnerOptions) -> bool:
        is_other = MaternSGD.is_selected(options) or PolynomialSGD.is_selected(options)
        return super().is_selected(options) and not is_other


class MaternSGD(KernelSGD):
    name, svm_class = "matern_sgd", MaternSVM
    schedule_keys = GaussianSGD.schedule_keys
    is_smooth = False

    @classmethod
    def is_selected(cls, options: LearnerOptions) -> bool:
        return super().is_selected(options) and _get_kernel_name(options) in ("laplace", "matern")


class PolynomialSGD(KernelSGD):
    name, svm_class = "polynomial_sgd", PolynomialSVM
    schedule_keys = {"degree": None} | STEP_AND_LAMBDA
    needs_cube = True

    @classmethod
    def is_selected(cls, options: LearnerOptions) -> bool:
        return super().is_selected(options) and _get_kernel_name(options) == "polynomial"
