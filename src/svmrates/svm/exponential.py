"""Powers of 2, compiled by Numba. Its own are not vectorised, nor are NumPy's without AVX-512."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .compilation import compile_helper, compile_loop
from .design import Array
from .kernels import MIN_EXPONENT

# Taylor coefficients of 2^x, from the highest degree that matters for |x| <= 1/2.
SERIES_FLOAT64 = tuple(math.log(2) ** k / math.factorial(k) for k in range(12, -1, -1))
SERIES_FLOAT32 = tuple(map(np.float32, SERIES_FLOAT64[-7:]))
MIN_LOG2_FLOAT32 = np.float32(-60)  # The squares of smaller entries would be subnormal.


@compile_helper
def _compute_power_float64(exponent: float) -> np.float64:
    """Return 2^`exponent` for an integer. The sum has the biased exponent in its low bits."""
    return np.int64(np.float64(exponent + (2.0**52 + 1023)).view(np.int64) << 52).view(np.float64)


@compile_helper
def _compute_power_float32(exponent: float) -> np.float32:
    return np.int32(np.int32(exponent) + 127 << 23).view(np.float32)


@compile_helper
def _write_exp2(values: Array, min_log2: Any, series: Any, compute_power: Callable) -> None:
    for k in range(len(values)):
        x = max(values[k], min_log2)
        exponent, total = np.rint(x), series[0]
        for position in range(1, len(series)):
            total = total * (x - exponent) + series[position]
        values[k] = total * compute_power(exponent)


@compile_helper
def write_exp2_float64(values: Array, min_exponent: float) -> None:
    """Replace each x in the vector `values` with max(2^x, e^`min_exponent`), for x below 1000."""
    _write_exp2(values, min_exponent / math.log(2), SERIES_FLOAT64, _compute_power_float64)


def _write_exp2_float32(values: Array, _: float) -> None:
    _write_exp2(values, MIN_LOG2_FLOAT32, SERIES_FLOAT32, _compute_power_float32)


_LOOPS_BY_ITEM_SIZE = {8: compile_loop(write_exp2_float64), 4: compile_loop(_write_exp2_float32)}


def write_exp2(values: Array, min_exponent: float = MIN_EXPONENT) -> None:
    """Do as `write_exp2_float64` from Python, for a C-contiguous array of either precision."""
    _LOOPS_BY_ITEM_SIZE[values.itemsize](values.reshape(-1, copy=False), float(min_exponent))
