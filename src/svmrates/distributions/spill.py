"""Distributions far from eta = 1/2, on which a fit overshoots in a region of small mass."""

import math
from functools import cache

import numpy as np

from .anchored import MIN_MASS
from .base import Array, CellCounter, Distribution, append_uniform, require_parameters

MAX_GAP = 0.45
"""Keeps the support inside the unit interval."""
CELL_COUNT_FACTOR, MAX_COUNTED_LENGTH = 8, 0.08
"""The heavy segment gets this many times the default cells, as an overshoot amplifies errors at
its end. Beyond this length it holds no more periods, and so gets no more cells."""
TAIL_START = 0.12
"""The lower end of the tail's support. The truncated mass is e^-205."""


class Spill(Distribution):
    """f_rho = 3/4 + A sin(w u + phase) on a heavy segment from u = 0 and a light one, g before.

    A = min(1/4, (8/w)^r), or min(1, e^(2 - sqrt(w)))/4 for r = inf. The heavy one has length
    min(1/2, 40/w), and the light one has mass min(1/4, c A^2). Exposes bias at any q.
    """

    w: float
    g: float
    c: float
    phase: float = 0.0

    noise_condition = (math.inf, 0.49)

    def __post_init__(self) -> None:
        require_parameters(
            self.w > 0 and 0 < self.g <= MAX_GAP,
            f"w > 0 and 0 < g <= {MAX_GAP}",
            w=self.w,
            g=self.g,
        )
        require_parameters(self.strata[1] > MIN_MASS, "c A^2 > 0", c=self.c, A=self.amplitude)

    @property
    def amplitude(self) -> float:
        if self.r == math.inf:
            return min(1.0, math.exp(2 - math.sqrt(self.w))) / 4
        return min(0.25, min(1.0, 8 / self.w) ** self.r)

    @property
    def strata(self) -> tuple[float, ...]:
        return 0.0, min(0.25, self.c * self.amplitude**2), 1.0

    @property
    def stratum_lengths(self) -> tuple[float, ...]:
        heavy_length = min(0.5, 40 / self.w)
        return heavy_length / 100, heavy_length

    def f_rho(self, x: Array) -> Array:
        start = self.stratum_lengths[0] + self.g
        return 0.75 + self.amplitude * np.sin(self.w * (x[:, 0] - start) + self.phase)

    def quantile(self, u: Array) -> Array:
        mass, (light_length, heavy_length) = self.strata[1], self.stratum_lengths
        start = light_length + self.g
        return append_uniform(
            u, mass, light_length * np.minimum(u / mass, 1), start, start + heavy_length
        )

    def create_lattice_axis(
        self, axis: int, count_cells: CellCounter
    ) -> tuple[Array, Array] | None:
        if axis:
            return None
        mass, (light_length, heavy_length) = self.strata[1], self.stratum_lengths
        cell_counts = [
            count_cells(light_length),
            CELL_COUNT_FACTOR * count_cells(min(heavy_length, MAX_COUNTED_LENGTH)),
        ]
        masses = np.repeat([mass / cell_counts[0], (1 - mass) / cell_counts[1]], cell_counts)
        return self.quantile(np.cumsum(masses) - masses / 2), masses

    @property
    def smoothness_condition(self) -> tuple[float, float]:
        """For r = inf, every derivative is bounded whatever w is, though not by one constant."""
        return self.r, 2 * 8**self.r if self.r < math.inf else 2.0


@cache
def _tabulate_tail() -> tuple[Array, Array]:
    """Return values of x_1, and the logarithm of the distribution function at each."""
    edges = np.linspace(TAIL_START, 1, 1 << 14)
    mass = np.cumsum(np.exp(-3 / (edges - (edges[1] - edges[0]) / 2) ** 2))
    return edges, np.log(mass / mass[-1])


class Tail(Distribution):
    """Density ~ exp(-3/x_1^2), and f_rho = 0.2 plus a smooth bump of 0.7 on [0.75, 0.95].

    Its tail holds light segments of every mass at once, so it is one distribution for all m.
    """

    report_text = (
        r"has a density proportional to $\exp(-3/x_1^2)$, and $f_\rho=0.2$ plus an infinitely "
        "smooth bump of height 0.7 on $[0.75,0.95]$."
    )
    strata = (0.0, *(10.0**k for k in range(-16, 0, 2)), 1.0)
    smoothness_condition = (math.inf, 15.2)
    noise_condition = (math.inf, 0.19)

    def f_rho(self, x: Array) -> Array:
        bump_argument = 1 - ((x[:, 0] - 0.85) / 0.1) ** 2
        return 0.2 + 0.7 * np.exp(1 - 1 / np.maximum(bump_argument, 1e-3))

    def quantile(self, u: Array) -> Array:
        edges, log_mass = _tabulate_tail()
        return np.interp(np.log(np.maximum(u, 1e-300)), log_mass, edges)

    def create_lattice_axis(
        self, axis: int, count_cells: CellCounter
    ) -> tuple[Array, Array] | None:
        if axis:
            return None
        edges = np.linspace(TAIL_START, 1, count_cells(1 - TAIL_START) + 1)
        return (edges[1:] + edges[:-1]) / 2, np.diff(np.exp(np.interp(edges, *_tabulate_tail())))
