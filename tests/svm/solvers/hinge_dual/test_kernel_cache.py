"""The row cache of a kernel matrix."""

import numpy as np
import pytest

from svmrates.svm.kernel_matrix import create_kernel_matrix
from svmrates.svm.kernels import GaussianKernel
from svmrates.svm.solvers.hinge_dual.kernel_cache import CachedMatrix, add_row_cache


@pytest.mark.parametrize("seed", range(3))
def test_cached_rows_match_the_kernel_in_any_order_of_use(seed):
    rng = np.random.default_rng(seed)
    x, kernel = rng.normal(size=(400, 40)), GaussianKernel(7)
    matrix, dense = add_row_cache(create_kernel_matrix(kernel, x), 1e9), kernel(x, x)
    assert isinstance(matrix, CachedMatrix)
    assert not isinstance(add_row_cache(create_kernel_matrix(kernel, x), 1e6), CachedMatrix)
    for count in (5, 300, 200):
        rows, columns = (rng.permutation(400)[:n] for n in (count, 90))
        subset, weights = matrix.take(rows), rng.normal(size=count)
        expected = dense[np.ix_(rows, columns)]
        assert matrix.take(columns).multiply(subset, weights) == pytest.approx(weights @ expected)
        assert subset.to_dense(matrix.take(columns)) == pytest.approx(expected)
        assert subset.multiply_leading(weights[:4]) == pytest.approx(
            dense[rows][:, rows[:4]] @ weights[:4]
        )
