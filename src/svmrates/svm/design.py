"""The interface between bases and solvers. Neither package imports the other."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = Callable[[Array], Array]
HessianSolver = Callable[[Array, float], Array]  # Maps g and a relative accuracy to H^-1 g.


def is_dense(x: Array) -> bool:
    """Return whether the points `x` are an array, as opposed to a CSR matrix."""
    return isinstance(x, np.ndarray)


def create_grid(axes: list[Array]) -> Array:
    """Return a row for each point of the product of `axes`, with the last axis varying fastest."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(axes))


def iterate_slices(length: int, size: int) -> Iterator[slice]:
    """Yield the consecutive slices of at most `size` items that cover range(`length`)."""
    for start in range(0, length, size):
        yield slice(start, start + size)


def evaluate_in_batches(function: Function, batch_size: int) -> Function:
    """Return a function that applies `function` to at most `batch_size` rows at a time."""

    def evaluate(x: Array) -> Array:
        if len(x) < batch_size:
            return function(x)
        return np.concatenate([*map(function, np.array_split(x, 1 + len(x) // batch_size))])

    return evaluate


class GramMatrix(Protocol):
    """The matrix G = Phi^T diag(weights) Phi. `solve` inverts I + G, as a `HessianSolver`."""

    def multiply(self, w: Array) -> Array: ...
    def solve(self, g: Array, accuracy: float) -> Array: ...


class Design(ABC):
    """The linear map Phi from the coefficients of a function to its values at fixed points."""

    has_gram = False  # Whether `create_gram` is implemented.
    has_iterative_solves = False  # Whether a less accurate Hessian solve takes less time.
    is_ill_conditioned = False  # Whether the basis functions differ in scale by many decades.

    @abstractmethod
    def create_zero(self) -> Array:
        """Return the coefficients of the zero function."""

    @abstractmethod
    def evaluate(self, w: Array) -> Array:
        """Return Phi w, the values at the points of the function with coefficients `w`."""

    @abstractmethod
    def apply_adjoint(self, v: Array) -> Array:
        """Return Phi^T v, the coefficients of the function sum_i v_i K(x_i, .)."""

    @abstractmethod
    def invert_hessian(self, weights: Array) -> HessianSolver:
        """Return a solver for H = I + Phi^T diag(weights) Phi, given non-negative `weights`."""

    def create_gram(self, weights: Array) -> GramMatrix:
        """Return Phi^T diag(weights) Phi as an operator."""
        raise NotImplementedError(f"{type(self).__name__} has has_gram = False.")

    def take(self, index: Array) -> Design:
        """Return the design at the points that `index` selects, which may repeat."""
        return IndexedDesign(self, index)

    def dot(self, a: Array, b: Array) -> float:
        """Return the RKHS inner product of the functions with coefficients `a` and `b`."""
        return float(np.vdot(a, b))

    def linearize(self, v: Array, weights: Array) -> tuple[Array, HessianSolver]:
        """Return `apply_adjoint(v)` and `invert_hessian(weights)`, in one pass where possible."""
        return self.apply_adjoint(v), lambda g, accuracy: self.invert_hessian(weights)(g, accuracy)


class IndexedDesign(Design):
    """The points of `parent` that `index` selects. Each operation costs as much as the parent's."""

    def __init__(self, parent: Design, index: Array) -> None:
        self.parent, self.index = parent, index
        self.parent_size = len(parent.evaluate(parent.create_zero()))

    def create_zero(self) -> Array:
        return self.parent.create_zero()

    def evaluate(self, w: Array) -> Array:
        return self.parent.evaluate(w).take(self.index)

    def apply_adjoint(self, v: Array) -> Array:
        return self.parent.apply_adjoint(np.bincount(self.index, v, self.parent_size))

    def invert_hessian(self, weights: Array) -> HessianSolver:
        return self.parent.invert_hessian(np.bincount(self.index, weights, self.parent_size))

    def dot(self, a: Array, b: Array) -> float:
        return self.parent.dot(a, b)


class RepresenterDesign(Design):
    """A design whose coefficients are two rows: the weight of each K(x_i, .), and each f(x_i)."""

    point_count: int

    def create_zero(self) -> Array:
        return np.zeros((2, self.point_count))

    def evaluate(self, w: Array) -> Array:
        return w[1]

    def dot(self, a: Array, b: Array) -> float:
        return float(a[0] @ b[1])


class Basis(ABC):
    """Finitely many functions that reproduce a kernel at the points they were constructed for."""

    @abstractmethod
    def create_design(self, x: Array) -> Design:
        """Return the design at the rows of `x`."""

    def create_lattice_design(self, axes: list[Array]) -> Design:
        """Return the design at the rows of `create_grid(axes)`."""
        return self.create_design(create_grid(axes))

    @abstractmethod
    def create_function(self, w: Array) -> Function:
        """Return the function with coefficients `w`, which maps rows of points to values."""
