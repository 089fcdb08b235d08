"""The grids and the initial distributions of the ascent, chosen by a quick estimate of the risk."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from ...svm.design import Array
from ...theory.distribution_class import DistributionClass
from .ascent import LEVEL_MARGIN, Ascent
from .objective import Layout, compute_mass_bounds, compute_mass_ratios, create_state
from .program import StepProgram
from .spline import SplineSpace

NODES_PER_HALF_WAVE = 3
"""The masses settle on the peaks of a wave. Two nodes between them let its period vary."""
MIN_NODES_PER_UNIT = 40
"""A wide kernel still resolves about a dozen functions on the cube."""
OUTER_GROWTH, MAX_OUTER_SPACING = 1.5, 0.04
"""Beyond the window, nodes only carry f_rho to the ends of the cube, and grow further apart."""
OFF_PEAK_FRACTION, OUTER_FRACTION = 0.2, 1e-2
"""The initial mass of a node between peaks, and of one beyond the window, relative to a peak's."""
GAP_GROWTH, LEVEL_STEP = 1.25, 2.0
"""The ratios between the gaps, and between the values of f_rho at the target, that are tried."""
HIGH_LEVEL = 0.2
"""Targets above and below this f_rho, relative to c_q, lie in different basins."""
PERIOD_FACTORS = np.geomspace(0.3, 2.5, 25)
"""The half-waves that are tried for a row of targets, relative to the estimated one."""
MAX_HALF_WAVE = 0.2


@dataclass(frozen=True)
class SearchContext:
    """All that the optimiser knows: the class, and the learner as seen from the cube's diagonal."""

    constraints: DistributionClass
    d: int
    compute_features: Callable[[Array], Array]
    lam: float
    half_wave: float
    """About half the period of the finest wave that the learner follows."""
    window: float
    """The distance beyond which an atom hardly affects the fit at the target."""

    def estimate_ripple(self, half_wave: float) -> float:
        """Return the amplitude of a sine wave in the class."""
        c0 = self.constraints.compute_ridge_constant(self.d)
        return min(1.0, c0 * (half_wave / math.pi) ** self.constraints.r)


class Grid(NamedTuple):
    """Nodes that are symmetric about 1/2, and equispaced within the window."""

    positions: Array
    half_wave: float
    offsets: Array
    """Each node's signed distance from 1/2, in half-waves."""
    weights: Array


def create_grid(context: SearchContext, half_wave: float) -> Grid:
    half_wave = min(half_wave, MAX_HALF_WAVE)
    count = max(NODES_PER_HALF_WAVE, math.ceil(half_wave * MIN_NODES_PER_UNIT) | 1)
    step = half_wave / count
    inner_count = int(min(context.window, 0.5 - step / 2) / step)
    offsets = [*step * np.arange(inner_count + 1)]
    while (
        offsets[-1] + 1.5 * (step := max(min(step * OUTER_GROWTH, MAX_OUTER_SPACING), step)) < 0.5
    ):
        offsets.append(offsets[-1] + step)
    half = np.array([*offsets, 0.5])
    weights = np.where(np.arange(len(half)) % count, OFF_PEAK_FRACTION, 1.0)
    weights[inner_count + 1 :] = OUTER_FRACTION
    signed = np.concatenate([-half[:0:-1], half])
    return Grid(0.5 + signed, half_wave, signed / half_wave, np.append(weights[:0:-1], weights))


def _create_ascent(
    context: SearchContext, grid: Grid, layout: Layout, fractions: Array, level: float, shape: Array
) -> Ascent:
    """Return the ascent from the f_rho with `level` at the targets that is most like `shape`."""
    constraints = context.constraints
    is_anchored, c0 = constraints.q > 0, constraints.compute_ridge_constant(context.d)
    program = StepProgram(space := SplineSpace(grid.positions, constraints, context.d, is_anchored))
    slope = min(2 * (1 - level), c0 / 2 if constraints.r <= 1 else 2) if is_anchored else 0
    line = space.clip(space.create_line(1 - slope if is_anchored else level, slope))
    steps, empty = np.outer([-np.inf, np.inf], np.ones(len(shape))), np.zeros(0)
    steps[:, layout.targets] = level - (space.values @ line)[layout.targets]
    solution = program.solve(line, shape[None], empty, empty, steps)
    ripple = context.estimate_ripple(grid.half_wave)
    return Ascent(
        layout, program, constraints, solution[1] if solution else line, fractions, ripple
    )


class SingleTargetEstimator:
    """The risk of the best ripple on a line with this `slope`, through a level at the target."""

    def __init__(self, context: SearchContext, grid: Grid, layout: Layout, slope: float) -> None:
        self.constraints, self.grid, self.layout = context.constraints, grid, layout
        self.slope, self.ripple = slope, context.estimate_ripple(grid.half_wave)
        self._influences: dict[tuple[float, float], Array] = {}

    def get_fractions(self, gap: float) -> Array:
        """Return the grid's weights, with 0 at the nodes within `gap` half-waves of the target."""
        return self.grid.weights * (np.abs(self.grid.offsets) > gap - 1e-6)

    def _estimate_risk(self, gap: float, level: float) -> float:
        constraints = self.constraints
        if (key := (gap, level if constraints.q else 0)) not in self._influences:
            # For q = 0 the masses, and so the influences, are the same at every level.
            f_rho = np.clip(level + self.slope * (self.grid.positions - 0.5), -1, 1)
            masses = self.get_fractions(gap) * compute_mass_bounds(constraints, f_rho)
            masses /= compute_mass_ratios(constraints, f_rho, masses).max()
            self._influences[key] = self.layout.compute_response(masses, f_rho).influences
        influences = self._influences[key]
        # The fit follows a smooth trend, so only its level at the target counts.
        return float(level * influences.sum() + self.ripple * np.abs(influences).sum())

    def find_best(self, gaps: Array, levels: Array) -> tuple[int, float]:
        """Return the index in `gaps` and the one of `levels` that first give the largest risk."""
        max_risks = levels * compute_mass_bounds(self.constraints, levels) / 2
        best, best_risk = (0, levels[0]), -math.inf
        for (index, gap), (level, max_risk) in product(
            enumerate(gaps), zip(levels, max_risks, strict=True)
        ):
            if max_risk <= best_risk:
                continue
            if (risk := min(self._estimate_risk(gap, level), max_risk)) > best_risk:
                best, best_risk = (index, level), risk
        return best


def iterate_single_starts(context: SearchContext, half_wave: float) -> Iterator[Ascent]:
    """Yield starts with one target in gaps of two widths, at a low level and at a high one."""
    grid, constraints = create_grid(context, half_wave), context.constraints
    features, centre = context.compute_features(grid.positions), len(grid.positions) // 2
    layout = Layout.create(grid.positions, np.array([centre]), features, context.lam)
    ripple, c_q = context.estimate_ripple(grid.half_wave), constraints.noise_constant
    top = max(1 - ripple, 0.5) * (c_q + 1) / 2 if constraints.q < math.inf else (c_q + 1) / 2
    level_count = (
        math.ceil(math.log(4 * top / ripple, LEVEL_STEP)) if constraints.q < math.inf else 1
    )
    levels = top / LEVEL_STEP ** np.arange(level_count)
    max_gap = min(context.window, 0.45) / grid.half_wave
    gaps = 0.6 * GAP_GROWTH ** np.arange(max(math.ceil(math.log(max_gap / 0.6, GAP_GROWTH)), 1))
    gaps = np.unique(
        np.abs(grid.offsets)[np.searchsorted(grid.offsets, gaps).clip(max=-2 % len(features))]
    )
    for is_high in (False, True):
        if not len(subset := levels[(levels > HIGH_LEVEL * c_q) == is_high]):
            continue
        # A low target needs heavy atoms nearby, and so a steep f_rho.
        slope = 0 if is_high else constraints.estimate_max_slope(context.d)
        estimator = SingleTargetEstimator(context, grid, layout, slope)
        best, _ = estimator.find_best(gaps, subset)
        # The estimate is too narrow for a high target's gap, and too wide for a low one's.
        start = best if is_high else max(best - 1, 0)
        for gap in gaps[start : start + 2]:
            _, level = estimator.find_best(np.array([gap]), subset)
            fractions = estimator.get_fractions(gap)
            shape = grid.weights * slope * grid.offsets * (np.abs(grid.offsets) < 3)
            yield _create_ascent(context, grid, layout, fractions, level, shape)


def _select_targets(context: SearchContext, offsets: Array, half_wave: float) -> Array:
    """Return the indices of every second peak, but for the outermost ones."""
    reach = max(0.75 * min(context.window, 0.5) / half_wave, 1)
    is_peak = np.abs(offsets / 2 - np.rint(offsets / 2)) < 1e-6
    return np.flatnonzero(is_peak & (np.abs(offsets) < reach))


def find_row_half_wave(context: SearchContext) -> float:
    """Return the half-wave at which a row of targets has about the largest risk."""
    risks = {}
    for half_wave in np.unique(np.minimum(context.half_wave * PERIOD_FACTORS, MAX_HALF_WAVE)):
        count = int(min(context.window, 0.5) / half_wave)
        offsets = np.arange(-count, count + 1.0)
        positions, targets = 0.5 + half_wave * offsets, _select_targets(context, offsets, half_wave)
        if len(targets) >= (features := context.compute_features(positions)).shape[1]:
            continue
        layout, fractions = (
            Layout.create(positions, targets, features, context.lam),
            1 + 0 * offsets,
        )
        fractions[targets] = 0
        f_rho = context.estimate_ripple(half_wave) * np.cos(np.pi * offsets)
        risks[half_wave] = create_state(layout, context.constraints, f_rho, fractions).risk
    return max(risks, key=risks.__getitem__, default=MAX_HALF_WAVE)


def create_row_start(context: SearchContext, half_wave: float) -> Ascent:
    """Return the start with a target on every second peak of a wave."""
    grid = create_grid(context, half_wave)
    targets = _select_targets(context, grid.offsets, grid.half_wave)
    features = context.compute_features(grid.positions)
    layout = Layout.create(grid.positions, targets, features, context.lam)
    fractions = grid.weights**2
    fractions[targets] = 0
    level = context.estimate_ripple(grid.half_wave)
    if context.constraints.q == math.inf:
        level = max(level, min(LEVEL_MARGIN * context.constraints.noise_constant, 1))
    return _create_ascent(context, grid, layout, fractions, level, -fractions * (fractions == 1))
