"""One pass of kernel SGD, against a plain implementation and through a study."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from svmrates import StudyError
from svmrates.analysis.tables import read_table
from svmrates.distributions.fixed import Wave
from svmrates.execution.replay import replay_fit
from svmrates.samples import PointSample, SampleRequest
from svmrates.study.configuration import list_configurations
from svmrates.study.loader import parse_study
from svmrates.study.plugins import Plugins
from svmrates.svm.losses import LOSSES
from svmrates.svm.sgd import dense

M, SIGMA = 400, 0.15
SLOPES = {
    "quadratic": lambda u: 2 * (1 - u),
    "truncated_quadratic": lambda u: 2 * max(1 - u, 0),
    "hinge": lambda u: float(u < 1),
    "power_hinge": lambda u: 1.5 * max(1 - u, 0) ** 0.5,
    "exponential_hinge": lambda u: np.exp(1 - u) * (u < 1),
    "logistic": lambda u: 1 / (1 + np.exp(u)),
    "cosh": lambda u: np.sinh(1 - u),
    f"{Path(__file__).parents[1] / 'data' / 'mine.py'}:Exponential": lambda u: np.exp(-u),
}
"""Minus the derivative of each loss."""
SGD = {"learner": "sgd", "schedule": {"sigma": SIGMA, "step": 0.1}}


@pytest.fixture(autouse=True)
def use_small_batches(monkeypatch):
    monkeypatch.setattr(dense, "BATCH_ENTRIES", 2000)


def compute_gaussian_kernel(a, b):
    return rbf_kernel(a, b, gamma=SIGMA**-2)


def run_plain_sgd(gram, y, loss, is_averaged, step=lambda i: 0.1, lam=lambda i: 0):
    """Return the output's coefficient on each point's kernel section."""
    coefficients, mean = np.zeros((2, len(y)))
    for k, label in enumerate(y):
        slope = SLOPES[loss](label * (gram[k] @ coefficients))
        coefficients *= 1 - 2 * step(k + 1) * lam(k + 1)
        coefficients[k] += step(k + 1) * label * slope
        mean += coefficients / len(y)
    return mean if is_averaged else coefficients


def fit_sgd(sample, d, settings, **keys):
    experiment = {"name": "e", "distribution": "wave", "r": 2, "d": d, "m": sample.m} | SGD
    experiment |= {"loss": "quadratic", "learner": {"kind": "sgd"} | settings} | keys
    study = parse_study({"name": "s", "experiments": [experiment]})
    (config,) = list_configurations(study, Plugins())
    learner, rng = config.get_learner(sample.m), np.random.default_rng(0)
    return learner.fit(sample, config.loss, config.embedding, rng).model, config.embedding


def test_the_quadratic_loss_takes_real_labels():
    rng = np.random.default_rng(0)
    x, y, coefficients = rng.random((M, 1)), rng.normal(5, 20, M), np.zeros(M)
    for k, row in enumerate(gram := compute_gaussian_kernel(x, x)):
        coefficients[k] = 0.1 * 2 * (y[k] - row @ coefficients)
    model, _ = fit_sgd(PointSample([(x, y)], M, None, True), 1, {}, label_noise=20)
    np.testing.assert_allclose(model.create_function()(x), gram @ coefficients, atol=1e-4)


def assert_equals_plain_sgd(
    settings, d=1, kernel=compute_gaussian_kernel, loss="quadratic", plain=None, x=None, **keys
):
    rng = np.random.default_rng(1)
    points, y = Wave(d=d).sample(M, rng)
    x = points if x is None else x
    blocks = [(x[rows], y[rows]) for rows in np.split(np.arange(M), [1, 3, 150])]
    model, embedding = fit_sgd(PointSample(blocks, M, None), d, settings, loss=loss, **keys)
    queries = rng.uniform(x.min(), x.max(), (300, d))
    embed = embedding.map_to_ambient if embedding else np.asarray
    is_averaged = settings.get("average", False)
    coefficients = run_plain_sgd(kernel(embed(x), embed(x)), y, loss, is_averaged, **plain or {})
    expected = kernel(embed(queries), embed(x)) @ coefficients
    assert np.abs(expected).max() > 0.05
    assert model.create_function()(queries) == pytest.approx(expected, abs=1e-6)
    return model


@pytest.mark.parametrize("is_averaged", [False, True])
@pytest.mark.parametrize("loss", SLOPES, ids=lambda name: name.rpartition(":")[2])
def test_every_loss_equals_the_plain_implementation(loss, is_averaged):
    assert LOSSES.keys() <= SLOPES.keys()
    assert_equals_plain_sgd({"average": is_averaged}, loss=loss)


@pytest.mark.parametrize("is_averaged", [False, True])
@pytest.mark.parametrize(
    ("d", "settings", "kernel"),
    [
        *[(d, {}, compute_gaussian_kernel) for d in (1, 2, 3, 4)],
        (1, {"kernel": "laplace"}, Matern(SIGMA, nu=0.5)),
        (2, {"kernel": "Matern"}, Matern(SIGMA, nu=1.5)),
        (1, {"kernel": "matern", "nu": 2.5}, Matern(SIGMA, nu=2.5)),
        (2, {"kernel": "polynomial"}, lambda a, b: polynomial_kernel(a, b, 3, gamma=1)),
    ],
)
def test_every_kernel_equals_the_plain_implementation(d, settings, kernel, is_averaged):
    is_polynomial = settings.get("kernel") == "polynomial"
    schedule = {"degree": 3} if is_polynomial else {"sigma": SIGMA}
    size = 0.03 if is_polynomial else 0.6
    assert_equals_plain_sgd(
        settings | {"average": is_averaged},
        d,
        kernel,
        plain={"step": lambda i: size * i**-0.2, "lam": lambda i: 1 / (M + i)},
        schedule=schedule | {"step": "c*i^(-1/5)", "lambda": "1/(m+i)"},
        parameters={"c": size},
    )


@pytest.mark.parametrize("is_averaged", [False, True])
@pytest.mark.parametrize(
    ("text", "step"),
    [("5/i", lambda i: 5 / i), ("10/i", lambda i: 10 / i), ("1", lambda i: 1)],
    ids=["the first decay is 0", "it is negative", "the decays' product is 1e-39"],
)
def test_a_strong_penalty_loses_no_accuracy(text, step, is_averaged):
    plain = {"step": step, "lam": lambda i: 0.1}
    schedule = {"sigma": SIGMA, "step": text, "lambda": 0.1}
    settings = {"average": is_averaged}
    assert_equals_plain_sgd(settings, loss="logistic", plain=plain, schedule=schedule)


def test_an_embedding_gives_the_kernel_its_distances():
    assert_equals_plain_sgd({"average": True}, embedding={"kind": "helix", "ambient": 5})


@pytest.mark.parametrize("d", [1, 2])
def test_the_grid_follows_points_outside_the_cube_and_is_zero_far_from_them(d):
    x = np.random.default_rng(0).normal(size=(M, d)) * np.linspace(0.01, 1, M)[:, None] - 20
    model = assert_equals_plain_sgd({"average": True}, d, x=x)
    assert not model.create_function()(np.outer([-1e30, -30, 0, 1e30], np.ones(d))).any()


def test_points_that_span_too_many_widths_are_rejected():
    sample = PointSample([(np.array([[0.0], [1e9]]), np.ones(2))] * 4, 8, None)
    with pytest.raises(ValueError, match="sigma"):
        fit_sgd(sample, 1, {})


@pytest.mark.parametrize("loss", ["quadratic", "exponential_hinge"])
def test_divergence_is_an_error(loss):
    sample = PointSample.draw(SampleRequest(Wave(), M, "1"))
    with pytest.raises(ArithmeticError, match="`step`"):
        fit_sgd(sample, 1, {}, loss=loss, schedule={"sigma": SIGMA, "step": 50})


def test_memory_does_not_grow_with_the_sample(monkeypatch):
    monkeypatch.undo()
    block, peaks = Wave().sample(2**14, np.random.default_rng(0)), []
    for block_count in (1, 140, 200):  # The first compiles the loops; the others fill the cache.
        blocks = (tuple(map(np.copy, block)) for _ in range(block_count))
        sample = PointSample(blocks, 2**14 * block_count, None)
        tracemalloc.start()
        fit_sgd(sample, 1, {"average": True}, schedule={"sigma": SIGMA, "step": "i^(-1/2)/4"})
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 60 * 2**14  # One byte for each further point.


def test_an_averaged_pass_has_about_the_worst_risk_of_the_svm(pipeline, capsys, plateau_only):
    learners = ["svm", {"kind": "sgd", "average": True}, "sgd"]
    schedule = {"sigma": "m^(-1/5)", "step": 0.25}
    experiment = {"distribution": "worst_case", "learner": learners, "schedule": schedule}
    run = pipeline(experiment | {"m": [2**12], "replicates": 40})
    directory = run.simulate().analyse().directory
    risks = read_table(directory / "risks.csv")
    means = (
        risks.query("ladder == 'plateau' and m == 4096").groupby("learner")["excess_risk"].mean()
    )
    assert means["sgd(average=True)"] == pytest.approx(means["svm"], rel=0.5)
    assert means["sgd"] > 3 * means["svm"]
    index = risks["excess_risk"].idxmax()
    assert [*risks.loc[index, ["lambda", "settings"]]] == [0, "step=0.25"]
    replay_fit(directory / "risks.csv", index + 2)
    assert capsys.readouterr().out.count(f"{risks['excess_risk'][index]:.5g}") == 2


@pytest.mark.parametrize(("d", "m"), [(1, 2**26), (2, 2**22)])
def test_a_large_worst_case_is_planned_in_little_memory(pipeline, d, m):
    schedule = {"sigma": "m^(-1/(4+d))", "step": 0.25}
    run = pipeline(SGD | {"distribution": "worst_case", "d": d, "m": m, "schedule": schedule})
    assert {curve.family.name for curve in run.plan.curves} >= {"plateau", "hypercube"}
    assert max(job.megabytes for job in run.plan.jobs) < 1000


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        ({"schedule": {"sigma": 0.1}}, "schedule: step: .*required"),
        ({"schedule": {"sigma": 0.1, "step": "1/(i-1)"}}, "schedule: step .* inf at i = 1 "),
        ({"schedule": {"sigma": 0.1, "step": 1, "lambda": "9-i"}}, "lambda .* -1 at i = 10 "),
        ({"schedule": {"sigma": 0.1, "step": 0}}, "schedule: step = 0"),
        ({"schedule": {"sigma": 0.1, "step": "1/t"}}, r"'t'.*\bm\b.*\bi\b"),
        ({"schedule": {"sigma": "1/i", "step": 1}}, "'i'"),
        ({"schedule": {"sigma": 0.1, "step": 1, "average": 1}}, "schedule: average .*`learner`"),
        ({"parameters": {"i": 2}}, "parameters: i "),
        ({"learner": {"kind": "sgd", "step": 1}}, "learner: step .*`schedule`"),
        ({"learner": {"kind": "sgd", "averaged": True}}, "learner: .*'averaged'.*average"),
        ({"learner": {"kind": "sgd", "average": 2}}, "learner: average .*not 2"),
        ({"learner": {"kind": "sgd", "kernel": "rbf"}}, "learner: kernel .*gaussian.*'rbf'"),
        ({"learner": {"kind": "sgd", "nu": 1.5}}, "learner: nu .*gaussian"),
        ({"learner": {"kind": "sgd", "kernel": "matern", "nu": 2}}, "learner: nu .*not 2"),
        ({"sampling": "counts"}, "sampling: .*points"),
    ],
)
def test_an_invalid_setting_is_rejected(pipeline, changes, pattern):
    with pytest.raises(StudyError, match=pattern):
        pipeline(SGD | changes)
