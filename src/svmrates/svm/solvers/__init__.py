"""The solvers of a `Problem` or a `PathProblem`. Each is a module that follows a protocol."""

from typing import Protocol

from ..design import Array
from ..path_problem import PathProblem
from ..problem import Problem, Solution
from . import counts_newton, interior_point, lagrangian, newton, normal_equations
from .hinge_dual import coordinate_descent
from .hinge_dual import solver as hinge_dual_solver
from .lanczos_path import solver as lanczos_path
from .newton_path import refinement
from .newton_path import solver as newton_path


class Solver(Protocol):
    def is_applicable(self, problem: Problem) -> bool:
        """Return whether `solve` takes `problem`."""

    def solve(self, problem: Problem) -> Solution:
        """Return the solution of `problem`, or raise `NotApplicableError`."""


class PathSolver(Protocol):
    def is_applicable(self, problem: PathProblem) -> bool:
        """Return whether `solve` takes `problem`."""

    def solve(self, problem: PathProblem) -> Array:
        """Return the solutions of `problem`, some of which may miss its tolerance."""


PATH_SOLVERS: list[PathSolver] = [coordinate_descent, lanczos_path, newton_path, refinement]
SOLVERS: dict[str, Solver] = {  # In order of preference.
    "hinge_dual": hinge_dual_solver,
    "counts_newton": counts_newton,
    "normal_equations": normal_equations,
    "newton": newton,
    "augmented_lagrangian": lagrangian,
    "interior_point": interior_point,
}
