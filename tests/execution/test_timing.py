"""Time estimates set timeouts, shards and bases, and change no result beyond its duality gap."""

from functools import partial
from itertools import count
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from svmrates.execution import plan_summary, timing, workload
from svmrates.learners import classifier
from svmrates.metrics import dispatch
from svmrates.svm import cost_model

TREE = {"learner": "sklearn.tree.DecisionTreeClassifier", "loss": [], "schedule": []}
SEARCHED = {"kind": "formula", "eta": "0.5+t*sin(7*x)", "search": {"t": [0.1, 0.4]}}
EXPERIMENTS = [
    {"m": [2**8, 2**13, 2**20]},
    {"loss": "hinge", "m": [2**8, 2**11]},
    {"d": 2, "loss": "logistic", "m": [256]},
    {"distribution": SEARCHED, "m": [64]},
    TREE | {"m": [64], "replicates": 16},
]


def test_timeouts_follow_the_measured_time_of_a_learner(pipeline, monkeypatch):
    monkeypatch.setattr(timing, "measure_fit_seconds", lambda config, m: 1e-4 * m**2)
    snapshot = pipeline(TREE | {"m": [16, 64, 1024]}).snapshot
    ((shard, seconds),) = snapshot.estimated_seconds.items()
    assert seconds == pytest.approx(4 * 1e-4 * (16**2 + 64**2 + 1024**2), rel=0.5)
    assert snapshot.timeout_minutes[shard] > 2 * seconds / 60


def test_the_slowdown_is_the_clock_over_the_cost_model(monkeypatch):
    def measure_with_tick(seconds):
        monkeypatch.setattr(timing, "time", Mock(process_time=partial(next, count(0, seconds))))
        return timing.measure_slowdown()

    assert 0.1 < (slowdown := measure_with_tick(0.004)) < 10
    assert measure_with_tick(0.012) == pytest.approx(3 * slowdown)


def test_a_slow_machine_scales_the_plan_except_for_timed_learners(pipeline, monkeypatch):
    monkeypatch.setattr(timing, "measure_fit_seconds", lambda config, m: 0.25)
    plan = pipeline({"m": [256]}, TREE | {"m": [64]}).plan

    def estimate_seconds(slowdown):
        monkeypatch.setattr(plan_summary, "measure_slowdown", lambda: slowdown)
        return plan_summary.estimate_times(plan).total_seconds

    tree_seconds = 4 * 0.25
    assert estimate_seconds(3) - tree_seconds == pytest.approx(
        3 * (estimate_seconds(1) - tree_seconds)
    )
    minutes = estimate_seconds(30) / 60
    assert f"about {minutes:.1f} minutes" in plan_summary.format_plan_summary(plan)


def test_a_learner_is_timed_on_one_thread(pipeline, monkeypatch):
    config, thread_counts = pipeline(TREE | {"m": [64]}).plan.configurations[0], []

    def record_thread_counts(replicate, fit):
        thread_counts.extend(pool["num_threads"] for pool in threadpool_info())

    monkeypatch.setattr(timing.Replicate, "format_row", record_thread_counts)
    with threadpool_limits(2):
        timing.measure_fit_seconds(config, 64)
    assert set(thread_counts) == {1}


def test_no_timing_decides_a_result(pipeline, short_searches):
    def simulate(name, modules=(), factor=1, **study):
        """Return the shard count and the tables, with each `*_SECONDS` of `modules` scaled."""
        with pytest.MonkeyPatch.context() as monkeypatch:
            for module in modules:
                timings = {k: v for k, v in vars(module).items() if k.endswith("_SECONDS")}
                assert timings, module
                for key, value in timings.items():
                    monkeypatch.setattr(module, key, np.multiply(value, factor).tolist())
            run = pipeline(*EXPERIMENTS, name=name, **study).simulate().run_stages("collect_risks")
        tables = (pd.read_csv(run.directory / f"{n}.csv", dtype=str) for n in ("risks", "search"))
        return len(run.plan.shards), *tables

    shard_count, expected_risks, expected_search = simulate("default")
    new_count, risks, search = simulate(
        "resharded", [workload, dispatch, classifier], 1e3, job_seconds=5
    )
    assert new_count > shard_count
    assert risks.equals(expected_risks) and search.equals(expected_search)
    # The solvers' cost model also selects a basis. Each gives the same fit, up to its gap of 1e-6.
    # That bounds the error of f by about its root, and a rare sign changes with it.
    tolerances = {"excess_phi_risk": 1e-3, "squared_l2": 1e-3}
    tolerances |= {"excess_risk": 1e-2, "excess_risk_se": 1e-2}
    inexact = ["duality_gap", *tolerances]
    for factor in (1e-3, 1e3):
        _, risks, search = simulate(f"scaled {factor}", [cost_model], factor)
        assert risks.drop(columns=inexact).equals(expected_risks.drop(columns=inexact))
        for name, tolerance in tolerances.items():
            values = (table[name].astype(float) for table in (risks, expected_risks))
            np.testing.assert_allclose(*values, rtol=tolerance)
        assert search.equals(expected_search)
