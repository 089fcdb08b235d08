"""Random lines through the unit cube of u, along which the risk estimators integrate."""

import math

import numpy as np

from ..distributions.base import Array, Distribution
from ..distributions.discretization import BELOW_ONE

GOLDEN_FRACTION = (math.sqrt(5) - 1) / 2
"""Its multiples give irrational slopes, so that lines cross a boundary of any direction."""


class RandomLines:
    """`line_count` lines through each interval between `edges` of u_1, for each repetition.

    Within a repetition, the lines' offsets in u_2 to u_d form a randomly shifted lattice.
    """

    def __init__(
        self,
        distribution: Distribution,
        edges: Array,
        line_count: int,
        repetition_count: int,
        rng: np.random.Generator,
    ) -> None:
        self.distribution, d = distribution, distribution.d
        shape = repetition_count, len(edges) - 1, line_count
        self.repetition, interval, index = np.indices(shape).reshape(3, -1)
        self.start, self.length = edges[interval], np.diff(edges)[interval] * BELOW_ONE
        self.mass = self.length / line_count
        self.slopes = (GOLDEN_FRACTION * np.arange(1, d)) % 1
        increments = np.append(1 / line_count, np.sqrt(np.arange(2, d) ** 2 - 2))[: d - 1]
        shifts = rng.random((repetition_count, d - 1))
        self.offsets = shifts[self.repetition] + np.outer(index, increments)

    def compute_points(self, line: Array, position: Array) -> Array:
        """Return the points x at each `position` in [0, 1] along the lines with indices `line`."""
        u = np.empty((self.distribution.d, len(line))).T
        u[:, 0] = self.start[line] + self.length[line] * position
        if self.distribution.d > 1:
            transverse = self.offsets[line] + np.outer(position, self.slopes)
            u[:, 1:] = transverse - np.floor(transverse)
        return self.distribution.marginal.transform(u)
