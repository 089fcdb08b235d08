"""The contract of every registered metric."""

import math

import numpy as np
import pytest

from svmrates.distributions.fixed import Wave
from svmrates.metrics import METRICS
from svmrates.metrics.holdout_risk import estimate_holdout_errors
from svmrates.metrics.nonsmooth_risk import estimate_nonsmooth_errors
from svmrates.metrics.smooth_risk import estimate_smooth_errors
from svmrates.svm.losses import LOSSES

F_RHO = np.linspace(-0.9, 0.9, 50)
PREDICTIONS = np.random.default_rng(0).normal(size=len(F_RHO))
QUADRATIC = LOSSES["quadratic"]


@pytest.fixture(params=METRICS)
def metric(request):
    assert METRICS[request.param].name == request.param
    return METRICS[request.param]


def predict_shifted_wave(x):
    return Wave().f_rho(x + 0.05)


def test_it_has_a_column_name_a_title_and_a_log_power(metric):
    assert metric.name.isidentifier() and metric.title
    assert math.isfinite(metric.log_power(q=1, d=2))


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_errors_are_pointwise_and_nonnegative_and_leave_the_arguments_unchanged(metric, loss):
    predictions, f_rho = PREDICTIONS.copy(), F_RHO.copy()
    metric.validate(f_rho, loss)
    errors = metric.compute_errors(predictions, f_rho, loss)
    assert errors.shape == F_RHO.shape and np.isfinite(errors).all()
    assert errors.min() > -1e-12 and errors.max() > 0
    np.testing.assert_equal((predictions, f_rho), (PREDICTIONS, F_RHO))
    assert metric.compute_errors(predictions[::3], f_rho[::3], loss) == pytest.approx(errors[::3])


def test_the_minimiser_of_the_loss_has_no_error(metric):
    assert metric.compute_errors(F_RHO, F_RHO, QUADRATIC) == pytest.approx(0, abs=1e-12)


def test_it_is_scale_invariant_exactly_if_it_depends_on_the_sign_only(metric):
    errors, scaled = (metric.compute_errors(c * PREDICTIONS, F_RHO, QUADRATIC) for c in (1, 0.5))
    assert np.array_equal(errors, scaled) == metric.depends_on_sign_only


def test_each_estimator_agrees_with_quadrature(metric):
    x, rng = ((np.arange(20_000) + 0.5) / 20_000)[:, None], np.random.default_rng(0)
    predictions, f_rho = predict_shifted_wave(x), Wave().f_rho(x)
    expected = metric.compute_errors(predictions, f_rho, QUADRATIC).mean()
    arguments = predict_shifted_wave, Wave(), QUADRATIC, [metric], rng
    smooth = estimate_smooth_errors(*arguments, width=0.2)
    nonsmooth = estimate_nonsmooth_errors(*arguments, target_metric=metric)
    assert [smooth[metric.name], nonsmooth[metric.name]] == pytest.approx([expected] * 2, rel=0.04)
    expected_on_labels = sum(
        np.mean((1 + y * f_rho) / 2 * metric.compute_errors(predictions, y + 0 * f_rho, QUADRATIC))
        for y in (-1, 1)
    )
    holdout = estimate_holdout_errors(*arguments)
    assert holdout[metric.name] == pytest.approx(expected_on_labels, rel=0.05)
