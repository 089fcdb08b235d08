"""The loops over the entries of sparse rows, compiled by Numba.

A matrix is passed as the (indptr, indices, data) of its CSR format, with sorted indices.
"""

import numpy as np
from scipy.sparse import csr_array

from .compilation import compile_loop
from .design import Array

type CsrArrays = tuple[Array, Array, Array]


def get_arrays(x: csr_array) -> CsrArrays:
    """Return the arrays of `x`, in the form that the loops take."""
    return x.indptr, x.indices, x.data


def compute_transpose(x: CsrArrays, column_count: int) -> CsrArrays:
    """Return the transpose of `x`. For one row, SciPy takes longer than the whole prediction."""
    cursors, size = np.zeros(column_count + 2, np.int64), len(x[2])
    rows, values = np.empty(size, np.uint32), np.empty(size)
    _scatter_columns(x, cursors, rows, values)
    return cursors[:-1], rows, values


@compile_loop
def _scatter_columns(x: CsrArrays, cursors: Array, rows: Array, sorted_values: Array) -> None:
    """Fill `rows` and `sorted_values` by a counting sort, which leaves the starts in `cursors`."""
    starts, columns, values = x
    for column in columns:
        cursors[column + 2] += 1
    for column in range(2, len(cursors)):
        cursors[column] += cursors[column - 1]
    for row in range(len(starts) - 1):
        for p in range(starts[row], starts[row + 1]):
            position = cursors[columns[p] + 1]
            rows[position], sorted_values[position] = row, values[p]
            cursors[columns[p] + 1] += 1


@compile_loop
def add_product(a: CsrArrays, first_row: int, b: CsrArrays, out: Array) -> None:
    """Add to `out` the rows of `a` @ `b` from `first_row` on."""
    (a_starts, a_columns, a_values), (b_starts, b_columns, b_values) = a, b
    for i in range(len(out)):
        for p in range(a_starts[first_row + i], a_starts[first_row + i + 1]):
            k, value = a_columns[p], a_values[p]
            for q in range(b_starts[k], b_starts[k + 1]):
                out[i, b_columns[q]] += value * b_values[q]


@compile_loop
def write_squared_distances(a: CsrArrays, b: CsrArrays, out: Array) -> None:
    """Set `out`[i, j] to |a_i - b_j|^2, summed from the differences so that nothing cancels."""
    (a_starts, a_columns, a_values), (b_starts, b_columns, b_values) = a, b
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            p, p_stop, q, q_stop = a_starts[i], a_starts[i + 1], b_starts[j], b_starts[j + 1]
            total = 0.0
            while p < p_stop or q < q_stop:
                is_in_a = q == q_stop or (p < p_stop and a_columns[p] <= b_columns[q])
                is_in_b = p == p_stop or (q < q_stop and b_columns[q] <= a_columns[p])
                total += ((a_values[p] if is_in_a else 0) - (b_values[q] if is_in_b else 0)) ** 2
                p, q = p + is_in_a, q + is_in_b
            out[i, j] = total
