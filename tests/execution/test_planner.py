"""The seeds, fits and shards of a plan, and its limits."""

import pytest

from svmrates import StudyError
from svmrates.analysis.tables import read_table
from svmrates.execution.planner import Plan
from svmrates.execution.replicate import iterate_replicates
from svmrates.study.limits import MAX_FIT_DAYS, MAX_SHARDS
from svmrates.study.loader import parse_study

EXPERIMENT = {"name": "e", "distribution": "wave", "r": 1, "loss": "quadratic"}
EXPERIMENT |= {"schedule": "theorem1", "m": [256, 1024, 4096]}


def create_plan(seed=1, **changes):
    return Plan(parse_study({"name": "s", "seed": seed, "experiments": [EXPERIMENT | changes]}))


def list_tasks(plan):
    return [task for shard in plan.shards.values() for task in shard.tasks]


def list_replicates(plan):
    return [r for task in list_tasks(plan) for r in iterate_replicates(task, {}, task.methods[0])]


def test_seed_keys_are_shared_by_losses_only():
    def list_seed_keys(**changes):
        return [r.seed_key for r in list_replicates(create_plan(replicates=6, **changes))]

    keys = list_seed_keys()
    assert len(set(keys)) == 18 and list_seed_keys(loss="hinge") == keys
    assert set(keys).isdisjoint(list_seed_keys(seed=2) + list_seed_keys(r=2))


@pytest.mark.parametrize(
    "changes", [{"replicates": 4000}, {"m": [2**8, 2**20, 2**22]}, {"loss": ["quadratic", "hinge"]}]
)
def test_an_extended_study_keeps_all_fits_and_most_shards(changes):
    keys = {"m": [2**8, 2**20], "replicates": 3000}
    before, after = plans = create_plan(**keys), create_plan(**keys | changes)
    fits_before, fits_after = (
        {(r.seed_key, r.task.loss_name, r.task.learner) for r in list_replicates(plan)}
        for plan in plans
    )
    assert fits_before < fits_after
    fit_seconds = {w.task.key: w.fit_seconds for w in before.curves[0].workloads}
    replaced = [shard for name, shard in before.shards.items() if name not in after.shards]
    assert sum(t.fit_count * fit_seconds[t.key] for shard in replaced for t in shard.tasks) < 30


def test_configurations_that_need_the_same_fits_share_them():
    plan = create_plan(distribution="worst_case", schedule=["theorem1", "es2013"], m=[2**20])
    assert sorted(task.kind for task in list_tasks(plan)) == ["discrete", "plateau"]


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        ({"d": 5, "m": "1e8"}, f"m: .*{10**8} .*days.* {MAX_FIT_DAYS}"),
        ({"d": 5, "m": "1e10"}, f"m: .*{10**10} .*GB.* 512"),
        ({"replicates": "1e6", "m": "1e9", "sampling": "points"}, f"{MAX_SHARDS} shards"),
    ],
)
def test_a_study_beyond_the_limits_is_rejected(changes, pattern):
    with pytest.raises(StudyError, match=pattern):
        create_plan(distribution="worst_case", **changes)


def test_a_lambda_too_small_for_double_precision_is_rejected_before_any_job(pipeline):
    with pytest.raises(StudyError, match=r"schedule: lambda .*m = \d+"):
        pipeline({"schedule": {"sigma": 0.02, "lambda": 1e-14}, "loss": "hinge"})


def test_the_margin_of_an_experiment_overrides_that_of_the_study(pipeline):
    common = {"m": [2**6, 2**10, 2**14], "replicates": 60, "claim": 1.2}
    run = pipeline(common, common | {"margin": 0.8}, margin=0.01).simulate().analyse()
    slopes = read_table(run.directory / "slopes.csv")
    assert [*slopes["margin"]] == [0.01, 0.8]
    assert [*slopes["verdict"]] == ["not_reached", "consistent"]
