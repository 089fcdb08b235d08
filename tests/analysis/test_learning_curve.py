"""`fit_learning_curve`: forecasts, sample sizes and the plot."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from svmrates import fit_learning_curve
from svmrates.analysis.local_fits import LAW_EXPONENTS, fit_local_power_laws
from svmrates.analysis.trend_filter import TrendFilter

SIZES = 100 * 2.0 ** np.arange(8)
FUTURE = SIZES[-1] * np.array([4, 16])
COLUMNS = ["error", "low", "high"]


@pytest.mark.parametrize(("floor", "exponent"), [(0, 0.5), (0, 2), (0.1, 0.5), (0.3, 0.2)])
def test_an_exact_curve_is_extrapolated(floor, exponent):
    forecast = fit_learning_curve(SIZES, floor + SIZES**-exponent).predict(FUTURE)
    expected = floor + FUTURE**-exponent
    assert [*forecast] == ["m", *COLUMNS]
    assert forecast["error"].to_numpy() == pytest.approx(expected, rel=0.04)
    assert ((forecast["low"] < expected) & (expected < forecast["high"])).all()


def test_the_intervals_cover_noisy_curves():
    rng, is_covered = np.random.default_rng(0), []
    m = np.r_[SIZES, FUTURE[0]]
    for _ in range(200):
        errors = (rng.uniform(0, 0.3) + m ** -rng.uniform(0.2, 0.6)) * rng.lognormal(0, 0.02, 9)
        forecast = fit_learning_curve(SIZES, errors[:-1]).predict(m[-1]).iloc[0]
        is_covered.append(forecast["low"] <= errors[-1] <= forecast["high"])
    assert 0.85 <= np.mean(is_covered) <= 0.99


def test_the_intervals_cover_single_checkpoints_that_bins_average():
    rng, m, is_covered = np.random.default_rng(0), np.arange(1.0, 601), []
    for errors in (0.2 + m**-0.4) * rng.lognormal(0, 0.02, (10, len(m))):
        forecast = fit_learning_curve(m[:500], errors[:500]).predict(m[500::5])
        is_covered.append(
            (forecast["low"] <= errors[500::5]) & (errors[500::5] <= forecast["high"])
        )
    assert 0.85 <= np.mean(is_covered) <= 0.98


def test_the_forecast_from_a_prefix_ignores_later_points():
    x, y = np.log(SIZES), np.random.default_rng(0).normal(size=len(SIZES))
    ends, log_sizes = np.arange(1, len(x)), np.log(FUTURE)
    rows = TrendFilter(x, y).predict_baseline(np.tile(log_sizes, (len(ends), 1)), ends)
    prefixes = [TrendFilter(x[: n + 1], y[: n + 1]).predict_baseline(log_sizes[None]) for n in ends]
    for column, *expected in zip(rows, *prefixes, strict=True):
        assert column == pytest.approx(np.concatenate(expected), abs=1e-8)


@pytest.mark.parametrize("floor", [0, 0.1])
def test_a_local_power_law_extrapolates_an_exact_curve(floor):
    y = np.log(floor + np.r_[SIZES, FUTURE] ** -LAW_EXPONENTS[10])
    distances, horizons = (np.abs(np.log([sizes / SIZES[-1]])) for sizes in (SIZES, FUTURE))
    forecasts, _ = fit_local_power_laws(distances, y[None, :8] - y[7], np.ones((1, 1, 8)), horizons)
    assert forecasts.ravel() == pytest.approx(y[8:] - y[7], abs=1e-6)


@settings(deadline=None, derandomize=True, max_examples=60)
@given(
    st.lists(st.just(0.0) | st.floats(1e-6, 1e3), min_size=2, max_size=8),
    st.floats(-9, 9),
    st.floats(-9, 9),
)
def test_any_curve_gets_ordered_forecasts_that_depend_on_no_unit(errors, size_unit, error_unit):
    m, errors = SIZES[: len(errors)], np.array(errors)
    sizes, x, y = np.r_[m, FUTURE, 1e12], 10**size_unit, 10**error_unit
    forecast = fit_learning_curve(m, errors).predict(sizes)[COLUMNS].to_numpy()
    rescaled = fit_learning_curve(x * m[::-1], y * errors[::-1]).predict(x * sizes)[COLUMNS]
    assert np.isfinite(forecast).all()
    assert (np.diff(forecast[:, [1, 0, 2]], prepend=0) >= 0).all()
    assert rescaled.to_numpy() / y == pytest.approx(forecast, rel=1e-4, abs=1e-9)


def test_curves_that_plateau_rise_or_reach_zero():
    def predict_error(errors):
        return fit_learning_curve(SIZES, errors).predict(FUTURE[0])["error"][0]

    assert predict_error([0.2] * 8) == pytest.approx(0.2, rel=0.02)
    plateau = fit_learning_curve(SIZES, [0.3, 0.5] + [0.6] * 6).predict(FUTURE[0]).iloc[0]
    assert 0.5 < plateau["error"] <= 0.6 <= plateau["high"]
    assert 0.15 < predict_error(np.linspace(0.1, 0.17, 8)) < 0.2
    assert predict_error([0.2, 0.1, 0.03, 0.01, 0.002, 0, 0, 0]) < 1e-3
    assert predict_error([0] * 8) == 0


def test_rows_with_failed_fits_equal_flat_lists():
    rows = SIZES[:, None] ** -0.3 * np.random.default_rng(0).lognormal(0, 0.1, (8, 3))
    rows[0], rows[4, 1] = np.nan, np.nan
    is_valid = ~np.isnan(rows.ravel())
    flat = fit_learning_curve(SIZES.repeat(3)[is_valid], rows.ravel()[is_valid])
    assert fit_learning_curve(SIZES, rows).predict(FUTURE).equals(flat.predict(FUTURE))
    assert flat.error == pytest.approx(np.nanmean(rows[1:], 1))


def test_the_sample_size_inverts_the_forecast():
    curve = fit_learning_curve(SIZES, 0.1 + SIZES**-0.3)
    size = curve.estimate_sample_size(0.1 + 1e5**-0.3)
    assert SIZES[-1] < size.low < 1e5
    assert size.median == pytest.approx(1e5, rel=0.5)
    assert curve.predict(size.low)["low"][0] == pytest.approx(size.target, rel=0.02)
    assert size.probabilities["probability"].is_monotonic_increasing
    unreachable = curve.estimate_sample_size(0.02)
    assert (unreachable.median, unreachable.probability < 0.1) == (np.inf, True)
    assert curve.estimate_sample_size(0.1 + 1000**-0.3).median == pytest.approx(1000, rel=0.15)


def test_the_plot_shows_the_measurements_and_the_forecast():
    curve, ax = fit_learning_curve(SIZES, SIZES**-0.3), Figure().subplots()
    assert curve.plot(1e6, ax=ax) is ax.figure
    measured, forecast = ax.lines
    assert measured.get_ydata() == pytest.approx(SIZES**-0.3)
    assert forecast.get_xydata()[-1] == pytest.approx(curve.predict(1e6).iloc[0, :2].to_numpy())


def test_an_invalid_argument_is_named_with_its_value():
    curve = fit_learning_curve(SIZES, SIZES**-0.3)
    for call, expected in [
        (lambda: curve.predict(5), "m is 5"),
        (lambda: curve.predict(1e6, level=90), "level is 90"),
        (lambda: curve.estimate_sample_size(-1), "target is -1"),
        (lambda: fit_learning_curve([1, 2], [[-3, -4], [-1, -2]]), "error[0, 0] is -3"),
        (lambda: fit_learning_curve([1, 2], np.ones((3, 2))), "m has 2 entries and error 3"),
    ]:
        with pytest.raises(ValueError, match=re.escape(expected)):
            call()
