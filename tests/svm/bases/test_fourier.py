"""The accuracy of the Fourier basis."""

import numpy as np
import oracles
import pytest
from oracles import draw_noisy_wave

from svmrates.svm.bases.fourier import FourierBasis
from svmrates.svm.losses import LOSSES


@pytest.mark.parametrize(("d", "sigma"), [(1, 1 / 90), (1, 1 / 250), (2, 1 / 90), (3, 0.5)])
def test_the_most_accurate_transform_is_accepted_by_finufft_and_reproduces_the_kernel(d, sigma):
    x, y = draw_noisy_wave(2000, d, 0)
    basis = FourierBasis.for_points(x, 200_000, LOSSES["quadratic"], sigma, 1e-14, 1e-16)
    design = basis.create_nufft_design(x)
    expected = oracles.compute_kernel(x[:50], x, sigma) @ y
    np.testing.assert_allclose(design.evaluate(design.apply_adjoint(y))[:50], expected, atol=1e-8)
