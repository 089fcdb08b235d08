"""The accuracy of the tables that SGD uses in place of the kernel and the loss."""

import numpy as np
import pytest

from svmrates.svm.losses import LOSSES
from svmrates.svm.sgd.bump_grid import GridIterate

SIGMA = 0.07


@pytest.mark.parametrize("d", [1, 2])
def test_one_step_gives_the_gaussian_kernel_to_seven_digits(d):
    rng = np.random.default_rng(0)
    for centre in rng.random((40, 1, d)):
        iterate = GridIterate(SIGMA, d, LOSSES["hinge"], False)
        iterate.take_steps(centre, np.ones(1), np.ones(1), np.zeros(1))
        offsets = rng.normal(0, 2, (1000, d))
        values = iterate.create_model().create_function()(centre + SIGMA * offsets)
        assert np.abs(values - np.exp(-(offsets**2).sum(1))).max() < 4e-8 * d


@pytest.mark.parametrize("name", LOSSES)
def test_a_step_follows_the_derivative_of_the_loss_at_any_margin(name):
    loss, x, step = LOSSES[name], np.zeros((1, 1)), 1e-6
    distances = np.geomspace(1e-3, 8, 30)

    def take_step(iterate, label, size):
        iterate.take_steps(x, np.array([label]), np.array([size]), np.zeros(1))
        return iterate.create_model().create_function()(x)

    first_value = take_step(GridIterate(SIGMA, 1, loss, False), 1, 1.0)[0]
    for target in [*(1 - distances), *(1 + distances)]:
        iterate = GridIterate(SIGMA, 1, loss, False)
        margin = take_step(iterate, np.sign(target), abs(target) / first_value)
        expected = (loss.value(margin - step) - loss.value(margin + step)) / (2 * step)
        assert take_step(iterate, 1, 1.0) - margin == pytest.approx(expected, rel=1e-6, abs=1e-8)
