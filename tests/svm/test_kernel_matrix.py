"""The tiled kernel matrix against a dense one."""

from itertools import pairwise

import numpy as np
import oracles
from hypothesis import given, settings
from hypothesis import strategies as st

from svmrates.svm.kernel_matrix import create_kernel_matrix
from svmrates.svm.kernels import GaussianKernel


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 700), st.integers(1, 9), st.floats(-3, 1), st.sampled_from([0, 1e6, 1e9]))
def test_tiled_operations_match_the_dense_matrix(m, d, power, max_bytes):
    rng, sigma = np.random.default_rng(m), 10.0**power
    x, weights = 1000 + rng.normal(size=(m, d)), rng.normal(size=m)
    matrix, gram = (
        create_kernel_matrix(GaussianKernel(sigma), x),
        oracles.compute_kernel(x, x, sigma),
    )
    np.testing.assert_allclose(matrix.to_dense(), gram, atol=1e-9)
    np.testing.assert_allclose(matrix.multiply(matrix, weights), gram @ weights, atol=1e-8)
    np.testing.assert_allclose(
        matrix.create_operator(max_bytes)(weights), gram @ weights, atol=1e-8
    )
    np.testing.assert_allclose(matrix.to_float32().to_dense(), gram, atol=2e-3)


def test_group_sums_match_a_dense_product_and_are_zero_for_an_empty_group():
    rng, bounds = np.random.default_rng(0), [0, 0, 100, 100, 130, 300, 300]
    x, weights = rng.normal(size=(300, 4)), rng.normal(size=(3, 300))
    centres = create_kernel_matrix(GaussianKernel(2), x)
    queries = rng.normal(size=(512, 4))  # A tile then has 128 centres.
    sums = centres.with_points(queries).multiply_groups(centres, weights, bounds)
    gram = oracles.compute_kernel(x, queries, 2)
    expected = [weights[:, a:b] @ gram[a:b] for a, b in pairwise(bounds)]
    np.testing.assert_allclose(sums, expected, atol=1e-12)
