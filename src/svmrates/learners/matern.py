"""The SVM with a Matern kernel, of which Laplace's, exp(-|x - x'| / sigma), is the roughest."""

from dataclasses import dataclass
from typing import Self

from ..svm.kernels import MaternKernel
from .base import LearnerOptions, ScheduleContext
from .kernel_svm import SIGMA_AND_LAMBDA, KernelSVM, evaluate_sigma_and_lambda

LAPLACE_NU, DEFAULT_NU = 0.5, 1.5
RADIANS_PER_WIDTH = 2
"""A width spans this phase of the finest wave that a fit resolves, so that a lattice with the
default atoms to a width has the variance of the continuum to about 1%."""
KERNEL_FORMULAS = {
    0.5: r"$e^{-t}$ with $t=\|x-x'\|/\sigma$",
    1.5: r"$(1+t)e^{-t}$ with $t=\sqrt3\,\|x-x'\|/\sigma$",
    2.5: r"$(1+t+t^2/3)e^{-t}$ with $t=\sqrt5\,\|x-x'\|/\sigma$",
}


@dataclass(frozen=True)
class MaternSVM(KernelSVM):
    """The SVM with scikit-learn's kernel `Matern(sigma, nu)`, on data of dimension `d`."""

    sigma: float
    lam: float
    nu: float
    d: int

    name, kind = "matern", "svm"
    schedule_keys = SIGMA_AND_LAMBDA
    is_smooth = False

    @classmethod
    def is_selected(cls, options: LearnerOptions) -> bool:
        return super().is_selected(options) and "kernel" in options.settings

    @classmethod
    def create(cls, options: LearnerOptions, schedule: ScheduleContext) -> Self:
        nu = options.settings.get("nu", LAPLACE_NU)
        return cls(*evaluate_sigma_and_lambda(schedule), nu, schedule.d)

    @property
    def kernel(self) -> MaternKernel:
        return MaternKernel(self.sigma, self.nu)

    @property
    def width(self) -> float:
        """The scale at which the eigenvalues, which fall as frequency^-(2 nu + d), meet lambda."""
        length, power = self.kernel.length, 1 / (2 * self.nu + self.d)
        return RADIANS_PER_WIDTH * length * min(1, self.lam / length**self.d) ** power

    @property
    def title(self) -> str:
        return "Laplace SVM" if self.nu == LAPLACE_NU else f"Matérn {2 * self.nu:g}/2 SVM"

    @property
    def report_text(self) -> str:
        return f"has the kernel {KERNEL_FORMULAS[self.nu]}."
