"""The Numba loops of the hinge dual."""

import numpy as np
import oracles
import pytest

from svmrates.svm.compilation import compile_loop
from svmrates.svm.solvers.hinge_dual import lazy_kernel, newton_step
from svmrates.svm.solvers.hinge_dual.lazy_kernel import LazyKernel

follow_newton_path = compile_loop(newton_step.follow_newton_path)  # Python cannot call LAPACK.
load_row = compile_loop(lazy_kernel.load_row)  # Nor can it use vectors.


@pytest.mark.parametrize("seed", range(5))
def test_the_newton_path_ends_at_the_minimum_of_its_face(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40, 6))
    kernel, gradient, a = oracles.compute_kernel(x, x, 2), rng.normal(size=40), np.zeros(40)
    stored = LazyKernel(kernel, np.arange(41), np.empty((2, 40)), np.empty(8, np.uint32))
    high, buffers = rng.uniform(1, 5, 40), (np.empty(1600), np.empty(40), np.empty(2, np.int32))
    box = np.array([-high, high])
    follow_newton_path(stored, np.arange(40), box, gradient, a, buffers)
    is_free = np.abs(a) < high
    assert 5 < is_free.sum() < 35 and (np.abs(a) <= high).all()
    assert (gradient + kernel @ a)[is_free] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("zero_count", range(8))
def test_a_computed_row_has_the_accuracy_of_the_librarys_exponential(zero_count):
    z = np.random.default_rng(0).normal(size=(7, 200)) * np.geomspace(3, 1e-3, 200)
    z[:zero_count, 9] = 0
    columns = np.vstack([z, -(z**2).sum(0) / 2, np.zeros(200)])
    values, slots = np.empty((1, 200)), np.array([-1] * 200 + [0])
    row = values[load_row(LazyKernel(values, slots, columns, np.empty(15, np.uint32)), 9)]
    np.testing.assert_allclose(row, np.exp2(-((z - z[:, [9]]) ** 2).sum(0) / 2), rtol=1e-13)
