"""The Gaussian kernel as bumps on a regular grid, so that a step's cost does not depend on m.

The bumps are those of `bases.bumps`, on a coarser grid. Each point has `WINDOW` of them on each
axis, whose products reproduce the kernel to 4e-8 for each axis.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..design import Array, Function
from ..losses import Loss
from .interpolation import interpolate_quadratics
from .iterate import Iterate
from .window import NODE_SPACING, NODES_BELOW, WINDOW, get_window_table
lazy from . import compiled
lazy from .compiled import Axes, Gradient, Schedule, State

COUPLING_RADIUS, COUPLING_CELLS = 5, 1024
"""The kernel is below 2e-11 beyond this many sigma, and quadratics on so many cells give it to
1e-8 up to there."""
MAX_GRID_DIMENSION = 3
"""In d = 4 a window has 65536 weights, more than an expansion on as many points has on average."""
MAX_NODES = 1 << 25
"""Limits the weights to 270 MB."""


def count_unit_cube_nodes(sigma: float, d: int) -> int:
    """Return the size of the grid for points in the unit cube of dimension `d`."""
    return (math.ceil(1 / (NODE_SPACING * sigma)) + WINDOW) ** d


@cache
def _get_coupling_table() -> Array:
    """Return the quadratics of the kernel in the distance, with a last cell that is 0."""

    def compute_kernel(cells: Array) -> Array:
        return np.exp(-((cells * (COUPLING_RADIUS / COUPLING_CELLS)) ** 2))

    coefficients = interpolate_quadratics(compute_kernel, np.arange(COUPLING_CELLS), 1.0)
    return np.vstack([np.column_stack(coefficients), np.zeros(3)])


@dataclass(frozen=True)
class Grid:
    """The nodes from `origin`, in units of `spacing`, with this `shape` in row-major order."""

    spacing: float
    origin: tuple[int, ...]
    shape: tuple[int, ...]

    @property
    def axes(self) -> Axes:
        """The form in which the compiled loops take it."""
        shape, factor = self.shape, 1 / self.spacing
        return tuple(
            (factor, float(first + NODES_BELOW), float(size - WINDOW), math.prod(shape[k + 1 :]))
            for k, (first, size) in enumerate(zip(self.origin, shape, strict=True))
        )


@dataclass(frozen=True)
class GridModel:
    """The sum of the bumps of `grid` with these `weights`, whose outermost windows are 0."""

    grid: Grid
    weights: Array
    gap = None

    def create_function(self) -> Function:
        arguments = self.grid.axes, get_window_table(), self.weights

        def evaluate(x: Array) -> Array:
            values = np.empty(len(x))
            compiled.evaluate_grid(np.ascontiguousarray(x.T, float), *arguments, values)
            return values

        return evaluate


class GridIterate(Iterate):
    """Weights on a grid in `d` coordinates, which grows to cover the points as they arrive."""

    def __init__(self, sigma: float, d: int, loss: Loss, is_averaged: bool) -> None:
        super().__init__(0, loss, is_averaged)
        self.grid = Grid(NODE_SPACING * sigma, (0,) * d, (0,) * d)

    def _extend_grid(self, x: Array) -> None:
        """Add the nodes that the rows of `x` need, and one more on each side for rounding."""
        old, origin = self.grid, np.array(self.grid.origin)
        low = np.floor(x.min(0) / old.spacing) - NODES_BELOW - 1
        high = np.floor(x.max(0) / old.spacing) - NODES_BELOW + WINDOW + 1
        if not self.step_count:
            origin = low
        low, high = np.minimum(low, origin), np.maximum(high, origin + old.shape)
        if not (node_count := np.prod(high - low)) <= MAX_NODES:
            raise ValueError(
                f"the points need a grid of {node_count:.2g} nodes, and SGD allows "
                f"{MAX_NODES:.2g}; use a wider sigma"
            )
        if node_count > len(self.weights):
            padding = np.column_stack([origin - low, high - origin - old.shape]).astype(int)
            self.grid = Grid(old.spacing, (*map(int, low),), (*map(int, high - low),))
            self.weights = np.pad(self.weights.reshape(old.shape), padding).ravel()
            if self.is_averaged:
                self.lags = np.pad(self.lags.reshape(old.shape), padding).ravel()

    def take_steps(self, x: Array, y: Array, step_sizes: Array, lambdas: Array) -> None:
        self._extend_grid(x)
        super().take_steps(x, y, step_sizes, lambdas)

    def run_steps(self, x: Array, schedule: Schedule, gradient: Gradient, state: State) -> int:
        factor = COUPLING_CELLS / COUPLING_RADIUS * NODE_SPACING / self.grid.spacing
        grid = self.grid.axes, get_window_table(), factor, _get_coupling_table()
        coordinates = np.ascontiguousarray(x.T, float)
        return compiled.run_grid_steps(coordinates, grid, schedule, gradient, state)

    def create_model(self) -> GridModel:
        weights = np.pad(self.compute_output_weights().reshape(self.grid.shape), WINDOW)
        origin = tuple(node - WINDOW for node in self.grid.origin)
        return GridModel(Grid(self.grid.spacing, origin, weights.shape), weights.ravel())
