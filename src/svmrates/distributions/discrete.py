"""A distribution on finitely many atoms, whose samples are counts and whose risk is a sum."""

import math
from functools import cached_property

import numpy as np
lazy from scipy.spatial import KDTree

from .base import Array, Distribution


class AtomicDistribution(Distribution):
    """A subclass defines `table`. Off the atoms, f_rho is that of the nearest one."""

    @property
    def table(self) -> tuple[Array, Array, Array]:
        """The distinct atoms as rows in lexicographic order, their masses, and f_rho at each."""
        raise NotImplementedError

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.table[0])

    def f_rho(self, x: Array) -> Array:
        return self.table[2][self._tree.query(x)[1]]

    def place(self, u: Array) -> Array:
        atoms, masses, _ = self.table
        return atoms[np.searchsorted(np.cumsum(masses)[:-1], u[:, 0], "right")]

    @property
    def bounding_box(self) -> Array | None:
        box = np.array([self.table[0].min(0), self.table[0].max(0)])
        return box if box.min() >= 0 and box.max() <= 1 else None

    @property
    def noise_condition(self) -> tuple[float, float]:
        """Finitely many atoms meet every q, with some constant, unless f_rho is 0 at one."""
        _, masses, f_rho = self.table
        levels, cumulative = np.sort(np.abs(f_rho)), np.cumsum(masses[np.argsort(np.abs(f_rho))])
        if not (self.q and levels[0]):
            return 0.0, 1.0
        return self.q, float(min(levels / cumulative ** (1 / self.q)))


class Discrete(AtomicDistribution):
    """A mass and a value of f_rho on each atom of a file, such as a stored worst case."""

    atoms: list[list[float]]
    masses: list[float]
    values: list[float]

    report_text = "has a mass and a value of $f_\\rho$ on each of finitely many atoms."
    has_separated_classes = True

    @cached_property
    def table(self) -> tuple[Array, Array, Array]:
        atoms = np.array(self.atoms)
        order = np.lexsort(atoms.T[::-1])
        masses = np.array(self.masses) / math.fsum(self.masses)
        return atoms[order], masses[order], np.array(self.values)[order]
