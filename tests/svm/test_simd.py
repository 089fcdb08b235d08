"""The vector type of compiled loops, against NumPy."""

import numpy as np
import pytest
from numba import njit

from svmrates.svm.simd import (
    LANES,
    allocate_aligned,
    count_lanes,
    create_vector,
    load_vector,
    prefetch_entry,
    select_lanes,
    store_vector,
    sum_lanes,
    view_short_vectors,
    view_vectors,
)


@njit
def combine_rows(matrix, out):
    rows, total, count = view_vectors(matrix), create_vector(matrix[0, 0]), 0
    for j in range(rows.shape[1]):
        prefetch_entry(rows, 1, j + 1000)
        a, b = rows[0, j], rows[1, j]
        view_vectors(out)[j] = select_lanes(a > b, max(a, 0.5) / abs(b), 1 - min(a, b) * 3)
        total += a
        count += count_lanes(a > 0)
    return sum_lanes(total), count


@njit
def shift_entries(array):
    store_vector(array, 1, load_vector(array, 4))


@pytest.mark.parametrize(("dtype", "lane_count"), [(np.float64, 8), (np.float32, 16)])
def test_vector_operations_match_numpy(dtype, lane_count):
    a, b = matrix = np.random.default_rng(0).normal(size=(2, 48)).astype(dtype)
    out = np.empty(49, dtype)[1:]  # It is not aligned.
    total, count = combine_rows(matrix, out)
    expected = np.where(a > b, np.maximum(a, 0.5) / abs(b), 1 - np.minimum(a, b) * 3)
    np.testing.assert_allclose(out, expected, atol=1e-6)
    assert total == pytest.approx(a.sum() + lane_count * a[0], abs=1e-4)
    assert count == np.count_nonzero(a > 0)


@njit
def fold_short_vectors(array):
    rows = view_short_vectors(array)
    rows[0, 0] = select_lanes(rows[0, 1] > 0, 2 * rows[1, 0], rows[1, 1])


def test_a_short_vector_has_as_many_lanes_in_float32():
    array = np.random.default_rng(0).normal(size=(2, 2 * LANES)).astype(np.float32)
    expected = array.reshape(4, LANES).copy()
    expected[0] = np.where(expected[1] > 0, 2 * expected[2], expected[3])
    fold_short_vectors(array)
    np.testing.assert_array_equal(array.ravel(), expected.ravel())


def test_a_flat_index_moves_one_vector():
    array, expected = np.arange(15.0).reshape(3, 5), np.arange(15.0)
    shift_entries(array)
    expected[1 : 1 + LANES] += 3
    np.testing.assert_array_equal(array.ravel(), expected)


@pytest.mark.parametrize("shape", [(1, 16), (5, 48), (3000, 3008)])
def test_an_aligned_array_starts_on_a_cache_line(shape):
    for array in [allocate_aligned(shape, np.float32) for _ in range(8)]:
        assert array.ctypes.data % 64 == 0 and array.flags.carray
        assert array.shape == shape and array.dtype == np.float32
