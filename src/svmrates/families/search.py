"""The hardest member of a family: a scan of a coarse grid, then a local search from its best point.

It needs no formula for the maximum, and handles a smooth peak, a discontinuity and zeros beyond.
Members share their pilots' random numbers, and the result depends on no other m or claim.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from .line_search import FLAT_RATIO, INITIAL_STEP, MIN_STEP, maximize_on_line

Member = dict[str, float]
"""The values of the parameters in which a family's members differ."""
Position = tuple[float, ...]
"""A member, as its distance from the start of each range in steps of the scan."""
Objective = Callable[[Member, bool], float]
"""Returns a member's mean error. If the flag is set, a coarse estimate suffices."""

MAX_COMPASS_MOVES = 40
"""Bounds the compass search where parameters are strongly correlated."""
SCAN_STOP_RATIO = 0.5
"""The scan of a unimodal family stops where the error has fallen to this fraction of the best."""
PREDICTED_STEP = 0.3
"""The first step to either side of a predicted peak, which leaves both neighbours high enough to
fit a parabola."""
TOP_CANDIDATE_COUNT = 4
"""With several peaks, this many of the scan's best points get all pilots. One rare large error can
put a point first."""
MIN_STEP_COUNT = 2
SIGNIFICANT_DIGITS = 4
"""A member's parameters are rounded, so that the tables hold them exactly."""


def format_member(member: Member) -> str:
    """Return `member` as it stands in the column `member`."""
    return " ".join(f"{name}={value!r}" for name, value in member.items())


def parse_member(text: str) -> Member:
    """Return the member for which `format_member` gave `text`."""
    return {name: float(value) for name, value in (pair.split("=") for pair in text.split())}


@dataclass(frozen=True)
class ParameterRange:
    """A parameter that is scanned from `start` to `stop` in steps of at most `step`.

    Between positive ends the scale is logarithmic, and `step` is a step in the logarithm.
    """

    name: str
    start: float
    stop: float
    step: float
    is_integer: bool = False
    is_truncated: bool = True
    """Whether a harder member may lie beyond its ends, as none can for an angle."""
    scan_start: float | None = None
    """The value at which a quick scan of a logarithmic range begins. The peak can lie before it."""
    predicted_peak: float | None = None
    """The value at which the local search starts with no scan, if this is the only range and it is
    logarithmic."""

    @property
    def is_logarithmic(self) -> bool:
        return min(self.start, self.stop) > 0

    @property
    def length(self) -> float:
        return abs(
            math.log(self.stop / self.start) if self.is_logarithmic else self.stop - self.start
        )

    @property
    def step_count(self) -> int:
        return max(math.ceil(self.length / self.step - 1e-9), MIN_STEP_COUNT)

    @property
    def first_step(self) -> int:
        """The index of the last step that is not beyond `scan_start`."""
        if not self.scan_start:
            return 0
        return min(int(self.get_position(self.scan_start)), self.step_count - 1)

    def get_position(self, value: float) -> float:
        """Return the steps from the start to the point of a logarithmic range nearest `value`."""
        fraction = math.log(value / self.start) / math.log(self.stop / self.start)
        return min(max(fraction, 0), 1) * self.step_count

    def get_value(self, position: float) -> float:
        """Return the rounded value at `position` steps from the start."""
        fraction = position / self.step_count
        if self.is_logarithmic:
            value = self.start * (self.stop / self.start) ** fraction
        else:
            value = self.start + (self.stop - self.start) * fraction
        # A narrow range needs more digits than a wide one.
        narrowness = max(abs(self.start), abs(self.stop)) / abs(self.stop - self.start)
        digits = SIGNIFICANT_DIGITS + max(0, round(math.log10(narrowness)))
        value = float(round(value) if self.is_integer else f"{value:.{digits}g}")
        return min(max(value, min(self.start, self.stop)), max(self.start, self.stop))


Ranges = tuple[ParameterRange, ...]


class SearchResult(NamedTuple):
    member: Member
    parameters_at_end: list[str]
    """The parameters for which `member` lies at an end of a truncated range."""


def get_member_at(ranges: Ranges, position: Position) -> Member:
    return {r.name: r.get_value(steps) for r, steps in zip(ranges, position, strict=True)}


def _scan_grid(
    objective: Callable[[Position], float], ranges: Ranges, is_unimodal: bool, is_quick: bool
) -> dict[Position, float]:
    """Return the value at each point of the coarse grid, up to where a unimodal one has fallen."""
    values: dict[Position, float] = {}
    for position in itertools.product(
        *(range(r.first_step * is_quick, r.step_count + 1) for r in ranges)
    ):
        values[position] = objective(position)
        if is_unimodal and values[position] < SCAN_STOP_RATIO * max(values.values()):
            break
    return values


def _run_compass_search(
    objective: Callable[[Position], float], best: Position, ranges: Ranges
) -> Position:
    """Step along each parameter in turn from `best`, and halve the step when none improves."""
    step, move_count = INITIAL_STEP, 0
    while step >= MIN_STEP:
        previous = best
        values: list[float] = []
        for axis, end in enumerate(r.step_count for r in ranges):
            coordinates = (min(max(best[axis] + offset, 0), end) for offset in (0, -step, step))
            trials = [(*best[:axis], coordinate, *best[axis + 1 :]) for coordinate in coordinates]
            best = max(trials, key=objective)
            values += map(objective, trials)
        move_count += 1
        if best != previous and move_count < MAX_COMPASS_MOVES:
            continue
        if min(values) >= FLAT_RATIO * max(values):
            break
        step /= 2
    return best


def find_hardest_member(objective: Objective, ranges: Ranges, is_unimodal: bool) -> SearchResult:
    """Return the member within `ranges` with the largest `objective` that the search finds."""

    def evaluate(position: Position, is_coarse: bool = False) -> float:
        return objective(get_member_at(ranges, position), is_coarse)

    values: dict[Position, float]
    step, (first, *_) = INITIAL_STEP, ranges
    if first.predicted_peak and evaluate(peak := (first.get_position(first.predicted_peak),)):
        values, step = {peak: evaluate(peak)}, PREDICTED_STEP
    else:
        values = _scan_grid(partial(evaluate, is_coarse=True), ranges, is_unimodal, True)
    if not any(values.values()):
        values = _scan_grid(evaluate, ranges, is_unimodal, is_quick=False)
    best, *others = sorted(values, key=lambda position: -values[position])
    if not values[best]:
        return SearchResult(get_member_at(ranges, best), [])
    if not is_unimodal:
        best = max([best, *others][:TOP_CANDIDATE_COUNT], key=evaluate)
    if len(ranges) == 1:
        best = (maximize_on_line(lambda x: evaluate((x,)), best[0], first.step_count, step),)
    else:
        best = _run_compass_search(evaluate, best, ranges)
    pairs = zip(ranges, best, strict=True)
    at_end = [r.name for r, steps in pairs if r.is_truncated and steps in (0, r.step_count)]
    return SearchResult(get_member_at(ranges, best), at_end)


def estimate_evaluation_counts(ranges: Ranges, is_unimodal: bool) -> tuple[float, float]:
    """Return about how many members a search evaluates coarsely, and how many in full."""
    if ranges[0].predicted_peak:
        return 0, 4
    grid_size = math.prod(r.step_count + 1 for r in ranges)
    full_count = 9 * len(ranges) ** 2 if len(ranges) > 1 else 6
    if is_unimodal:
        return min(grid_size, 5), full_count
    return grid_size, full_count + TOP_CANDIDATE_COUNT - 1
