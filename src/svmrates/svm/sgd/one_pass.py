"""One pass over a sample, in the representation that suits the kernel, and the cost of that."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from ..cost_model import Cost
from ..design import Array
from ..kernels import GaussianKernel, Kernel, PolynomialKernel
from ..losses import Loss
from ..models import FittedModel
from .bump_grid import MAX_GRID_DIMENSION, MAX_NODES, GridIterate, count_unit_cube_nodes
from .dense import ExpansionIterate, PolynomialIterate
from .iterate import Iterate
from .window import WINDOW

StepSchedule = Callable[[int, int], tuple[Array, Array]]
"""Maps the start and the stop of a range of steps, counted from 1, to their sizes and lambdas."""

# `benchmarks/online.py` measures these times.
PASS_SECONDS, POINT_SECONDS = 3e-4, 3.5e-8
"""The fixed time of a pass, and that of drawing one point and finding its gradient."""
WINDOW_SECONDS, MONOMIAL_SECONDS, PAIR_SECONDS = 6e-10, 6e-9, 9e-9
"""The time for each weight of a grid's window, of a polynomial, and of an expansion."""
BLOCK_BYTES = 1.5e8
"""Numba, one block of points, and the table of the loss."""
WEIGHT_COPIES = 5
"""The weights, their lags, the output, and the copies that padding makes."""


def needs_expansion(kernel: Kernel, d: int) -> bool:
    """Return whether a pass over points in the unit cube must keep a weight for each point."""
    if isinstance(kernel, GaussianKernel):  # Half of the limit leaves room for a larger support.
        return d > MAX_GRID_DIMENSION or count_unit_cube_nodes(kernel.sigma, d) > MAX_NODES / 2
    return not isinstance(kernel, PolynomialKernel)


def _create_iterate(kernel: Kernel, m: int, d: int, loss: Loss, is_averaged: bool) -> Iterate:
    """Return the zero function, for a pass over `m` points with `d` coordinates."""
    if isinstance(kernel, PolynomialKernel):
        return PolynomialIterate(kernel, d, loss, is_averaged)
    if needs_expansion(kernel, d):
        return ExpansionIterate(kernel, m, d, loss, is_averaged)
    return GridIterate(kernel.sigma, d, loss, is_averaged)


def fit_prefixes(
    blocks: Iterable[tuple[Array, Array]],
    sizes: Sequence[int],
    kernel: Kernel,
    loss: Loss,
    schedule: StepSchedule,
    is_averaged: bool,
) -> Iterator[FittedModel]:
    """Take a step for each point of `blocks`, and yield the result after each of `sizes` steps."""
    first_block = next(remaining_blocks := iter(blocks))
    iterate = _create_iterate(kernel, sizes[-1], first_block[0].shape[1], loss, is_averaged)
    for block in itertools.chain([first_block], remaining_blocks):
        cuts = [n for m in sizes if 0 < (n := m - iterate.step_count) < len(block[1])]
        for x, y in zip(*(np.split(array, cuts) for array in block), strict=True):
            start = iterate.step_count + 1
            iterate.take_steps(x, y, *schedule(start, start + len(y)))
            if iterate.step_count in sizes:
                yield iterate.create_model()


def estimate_pass_cost(kernel: Kernel, m: int, d: int) -> Cost:
    """Return the cost of a pass over `m` points in the unit cube of dimension `d`."""
    if isinstance(kernel, PolynomialKernel):
        size = math.comb(kernel.degree + d, d)
        step_seconds = query_seconds = MONOMIAL_SECONDS * size
    elif needs_expansion(kernel, d):
        size, query_seconds = m * (d + 1), PAIR_SECONDS * m
        step_seconds = query_seconds / 2
    else:
        size = count_unit_cube_nodes(kernel.sigma, d)
        step_seconds = query_seconds = WINDOW_SECONDS * WINDOW**d
    seconds = PASS_SECONDS + m * (POINT_SECONDS + step_seconds)
    return Cost(seconds, BLOCK_BYTES + 8 * WEIGHT_COPIES * size, 8 * size, query_seconds)
