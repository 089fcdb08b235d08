"""The SVM with the kernel (1 + x.x')^degree."""

import math
from dataclasses import dataclass
from typing import Self

from ..svm.kernels import PolynomialKernel
from ..svm.losses import Loss
from .base import LearnerOptions, ScheduleContext
from .kernel_svm import KernelSVM

MAX_DEGREES, MAX_DEGREE_ABOVE_3D = {1: 64, 2: 20, 3: 10}, 2
"""The largest degree for each d. Factoring the basis in high precision then takes seconds."""
SAFE_LAMBDA = 1e-24
"""Down to this lambda every fit has converged. Below it, one on a small support can fail."""
INTERIOR_WIDTH, BOUNDARY_WIDTH = 3, 24
"""Degree n varies like a Gaussian kernel of width 3/n, and of width 24/n^2 at the cube's faces."""


@dataclass(frozen=True)
class PolynomialSVM(KernelSVM):
    """The learner of the schedules `t2008` and `tong2016`, on the cube of dimension `d`."""

    degree: int
    lam: float
    d: int

    name = "polynomial"
    needs_cube = True
    title, report_text = "Polynomial SVM", r"has the kernel $(1+x\cdot x')^n$."

    @classmethod
    def create(cls, options: LearnerOptions, schedule: ScheduleContext) -> Self:
        degree = schedule.evaluate("degree", 1, MAX_DEGREES.get(schedule.d, MAX_DEGREE_ABOVE_3D))
        return cls(int(degree), schedule.evaluate("lambda", 0, 1), schedule.d)

    @property
    def kernel(self) -> PolynomialKernel:
        return PolynomialKernel(self.degree)

    @property
    def equation(self) -> tuple[PolynomialKernel, float]:
        return self.kernel, self.lam

    @property
    def polynomial_parameters(self) -> tuple[int, float]:
        return self.degree, self.lam

    @property
    def width(self) -> float:
        return INTERIOR_WIDTH / self.degree

    def get_finest_width(self, loss: Loss) -> float:
        # If margins above 1 are free, |f| can reach the root of K(1, 1). Between two atoms, f then
        # deviates by that amplitude times their squared distance.
        amplitude = 1.0 if loss.is_quadratic else (1 + self.d) ** (self.degree / 2)
        return min(self.width, BOUNDARY_WIDTH / self.degree**2) / math.sqrt(amplitude)

    def is_ill_conditioned(self, m: int) -> bool:
        return self.lam < SAFE_LAMBDA
