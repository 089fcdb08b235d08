"""A Newton step on the free coefficients of the dual, within their bounds, compiled by Numba."""

import math

import numpy as np

from ...compilation import compile_leaf, link_routine
from ...design import Array
from .lazy_kernel import LazyKernel, load_row

RIDGE = 1e-11  # Of a Newton step. A smaller one would be lost in rounding.
LOWER, dpotrf = np.frombuffer(b"L", np.uint8), link_routine("lapack", "dpotrf", 5)


@compile_leaf
def _add_multiple(target: Array, factor: float, source: Array) -> None:
    for k in range(len(target)):
        target[k] += factor * source[k]


@compile_leaf
def follow_newton_path(
    kernel: LazyKernel, free: Array, box: Array, gradient: Array, a: Array, buffers: tuple
) -> None:
    """Move `a`[`free`] towards its minimum, fixing each coefficient at the bound that it meets.

    The `buffers` receive an upper Cholesky factor, in which a fixed coefficient has an infinite
    pivot, a step, and LAPACK's order and status in int32.
    """
    n, (buffer, step, sizes), remaining = len(free), buffers, 1.0
    step = step[:n]
    for i in range(n):
        row, source = buffer[i * n + i : i * n + n], kernel.rows[load_row(kernel, free[i])]
        for j in range(n - i):
            row[j] = source[free[i + j]] + RIDGE * (j == 0)
    sizes[0] = n
    dpotrf(LOWER.ctypes, sizes.ctypes, buffer.ctypes, sizes.ctypes, sizes[1:].ctypes)
    for _ in range(0 if sizes[1] else n):
        for i in range(n):
            step[i] = -remaining * gradient[free[i]]
        for i in range(n):
            step[i] /= buffer[i * n + i]
            _add_multiple(step[i + 1 :], -step[i], buffer[i * n + i + 1 :])
        t, blocking, blocking_bound = 1.0, -1, 0.0
        for i in range(n - 1, -1, -1):
            row, solved, total = buffer[i * n + i + 1 :], step[i + 1 :], step[i]
            for j in range(len(solved)):
                total -= row[j] * solved[j]
            step[i] = total / buffer[i * n + i]
            bound = box[int(step[i] > 0), free[i]]
            if abs(bound - a[free[i]]) < t * abs(step[i]):
                t, blocking, blocking_bound = (bound - a[free[i]]) / step[i], i, bound
        for i in range(n):
            a[free[i]] = min(max(a[free[i]] + t * step[i], box[0, free[i]]), box[1, free[i]])
        if blocking < 0:
            return
        a[free[blocking]], remaining = blocking_bound, remaining * (1 - t)
        for i in range(blocking + 1, n):  # Givens rotations move its row into the later rows.
            row, removed = buffer[i * n + i : i * n + n], buffer[blocking * n + i :]
            if row[0] < math.inf:
                norm = math.sqrt(row[0] * row[0] + removed[0] * removed[0])
                cos, sin = row[0] / norm, removed[0] / norm
                for j in range(len(row)):
                    row[j], removed[j] = (
                        cos * row[j] + sin * removed[j],
                        cos * removed[j] - sin * row[j],
                    )
            removed[0] = 0
        buffer[blocking * n + blocking] = math.inf
