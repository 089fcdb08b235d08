"""The bumps around a point on one axis of the grid, as piecewise quadratics in its position."""

from functools import cache

import numpy as np

from ..bases.bumps import compute_bumps
from ..design import Array
from .interpolation import interpolate_quadratics

WINDOW = 16
"""The fewest bumps that give seven digits. They fill two vectors."""
NODE_SPACING = 0.365
"""The spacing, in sigma, that balances the grid's aliasing error with a window's truncation."""
NODES_BELOW = WINDOW // 2 - 1
"""The nodes of a point's window that precede the last node below the point."""
WINDOW_CELLS = 128
"""Quadratics on this many cells between two nodes give a bump to 3e-9."""


@cache
def get_window_table() -> Array:
    """Return the quadratics of a window's bumps, with the axes: cell, power and bump."""
    nodes = np.arange(WINDOW)[:, None] - NODES_BELOW

    def compute_window(cells: Array) -> Array:
        return compute_bumps(NODE_SPACING * (cells / WINDOW_CELLS - nodes), NODE_SPACING)

    coefficients = interpolate_quadratics(compute_window, np.arange(WINDOW_CELLS), 1.0)
    return np.transpose(coefficients, (2, 0, 1)).copy()
