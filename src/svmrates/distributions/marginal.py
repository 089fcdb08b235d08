"""The marginal law of x, which the sample, the lattice and the risk estimate all take from here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

CUBE_TOLERANCE = 1e-6
"""A coordinate within this distance of [0, 1] counts as inside, to allow for rounding."""
BOX_PADDING = 1e-9
"""Keeps rounded points inside the bounding box."""
UNIFORM_RESOLUTION = 2.0**-53
"""The spacing of NumPy's uniform draws, so no draw but 0 itself lies nearer to 0 or 1."""
PROBE_COUNT = 4096
"""Points on which a user's `place` is classified. It resolves features of mass 1e-3."""


@cache
def _get_probe_ranks(d: int) -> Array:
    """Return an independent permutation of range(PROBE_COUNT) in each of `d` columns."""
    return np.random.default_rng(0).random((PROBE_COUNT, d)).argsort(0)


@dataclass(frozen=True)
class Marginal:
    """The law of `place(u)` for u uniform on the unit cube of dimension `d`."""

    place: Callable[[Array], Array]
    d: int
    is_known_product: bool
    """Whether `place` is known to apply an increasing function to each coordinate."""

    def _map_diagonal(self, u: Array) -> Array:
        return self.transform(u[:, None].repeat(self.d, 1))

    @cached_property
    def _extreme_points(self) -> Array:
        """Corners of the unit cube and, unless those suffice, points throughout it."""
        diagonal = np.array([[0.0], [1.0]]).repeat(self.d, 1)
        if self.is_known_product:
            return diagonal
        interior = (_get_probe_ranks(self.d) + 0.5) / PROBE_COUNT
        return np.vstack([diagonal, interior, interior.round()])

    @cached_property
    def _is_singular(self) -> bool:
        """Whether `place` is infinite at u = 0 or 1, as the normal quantile function is."""
        with np.errstate(all="ignore"):
            return not np.isfinite(self.place(self._extreme_points.copy())).all()

    def transform(self, u: Array) -> Array:
        """Return the point x for each row of `u`, which may be overwritten."""
        if self._is_singular:
            u = u.clip(UNIFORM_RESOLUTION, 1 - UNIFORM_RESOLUTION)
        return self.place(u)

    @cached_property
    def _extreme_images(self) -> Array:
        return self.transform(self._extreme_points.copy())

    @cached_property
    def is_in_cube(self) -> bool:
        """Whether the support lies in the unit cube, as lattices and embeddings require."""
        x = self._extreme_images
        return bool(x.min() >= -CUBE_TOLERANCE and x.max() <= 1 + CUBE_TOLERANCE)

    @cached_property
    def is_product(self) -> bool:
        """Whether each coordinate of x is an increasing function of that coordinate of u alone."""
        if self.is_known_product:
            return True
        grid, ranks = np.linspace(0, 1, PROBE_COUNT), _get_probe_ranks(self.d)
        diagonal = self._map_diagonal(grid)
        is_separable = np.allclose(
            self.transform(grid[ranks]), np.take_along_axis(diagonal, ranks, 0), 0, 1e-12
        )
        return is_separable and bool((np.diff(diagonal, axis=0) >= -1e-12).all())

    def compute_quantile(self, u: Array, axis: int) -> Array:
        """Return the quantiles `u` of coordinate `axis`. The law must be a product."""
        return self._map_diagonal(u)[:, axis]

    @property
    def box(self) -> Array:
        """The lower and the upper corner of a box that contains a support inside the unit cube."""
        corners = np.array([np.zeros(self.d), np.ones(self.d)])
        if self.is_product:
            corners[:, 0] = self._extreme_images[:2, 0]
        return corners + np.array([[-BOX_PADDING], [BOX_PADDING]])
