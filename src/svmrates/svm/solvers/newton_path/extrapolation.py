"""The start of the steps for the next factor of a path, compiled by Numba."""

import math
from typing import Any

from ...compilation import compile_leaf
from ...design import Array
from .linearization import COEFFICIENT, PREVIOUS, VALUE
from .products import TINY

EXTRAPOLATION, MAX_GROWTH = 0.9, 4  # Of the last change along the path, times its growth.


@compile_leaf
def extrapolate(y: Array, factors: Array, progress: Any, b: int, iterates: Array) -> None:
    """Continue the last change of subset `b`, whose `progress` is at a new position in `factors`.

    Only points with slack move f. So the change grows no faster than their weighted slack, which
    falls to 0 at a hard margin. At first, f is proportional to the factor as far as it is small.
    """
    change = slack = size = total = TINY
    for i in range(len(y)):
        coefficient, value = iterates[COEFFICIENT, b, i], iterates[VALUE, b, i]
        change += (coefficient - iterates[PREVIOUS + COEFFICIENT, b, i]) ** 2
        slack += abs(coefficient * (y[i] - value))
        size, total = size + abs(coefficient * value), total + abs(coefficient)
    if progress.position > 1:
        growth = min(math.sqrt(change / progress.change), slack / progress.slack)
    else:
        growth = (factors[progress.position] / factors[0] - 1) * max(1 - size / total, 0)
    progress.change, progress.slack = change, slack
    length = EXTRAPOLATION * min(growth, MAX_GROWTH)
    for part in range(PREVIOUS):
        for i in range(len(y)):
            previous, current = iterates[PREVIOUS + part, b, i], iterates[part, b, i]
            iterates[PREVIOUS + part, b, i] = current
            iterates[part, b, i] += length * (current - previous)
