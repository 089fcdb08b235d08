"""A setting reaches exactly the learner that it was meant for, with its type."""

from pathlib import Path

import pytest

from svmrates import StudyError
from svmrates.learners import LEARNERS, GaussianSVM

FOREST = {"learner": {"kind": "sklearn.ensemble.RandomForestClassifier", "n_estimators": 2}}
FOREST |= {"loss": []}
PLUGIN_SOURCE = """\
import numpy as np

class Base:
    def __init__(self, depth=1):
        pass
    def fit(self, x, y):
        pass
    def predict(self, x):
        return np.ones(len(x))

class Open(Base):
    def __init__(self, bins=1, **options):
        pass
"""


def list_scheduled_settings(plan):
    return [
        config.get_learner(m).scheduled
        for config in plan.configurations
        for m in config.sizes
        if not config.learner_config.spec.is_svm
    ]


@pytest.mark.parametrize(
    ("name", "formula", "parameters", "expected"),
    [
        ("max_samples", "min(1.0, 1000/m)", {}, float),
        ("max_samples", "min(1, 5000/m)", {}, float),
        ("max_samples", "64/m", {}, float),
        ("max_samples", "f", {"f": "1.0"}, float),
        ("max_samples", "f", {"f": ["0.5", "1"]}, float),
        ("max_samples", "m/2", {}, int),
        ("max_samples", "ceil(m/100)", {}, int),
        ("max_depth", "k", {"k": "1"}, int),
        ("max_depth", "k + 1", {"k": [1, 2]}, int),
        ("min_samples_leaf", "m/64", {}, int),
        ("ccp_alpha", "1024/m", {}, float),
    ],
)
def test_a_formula_has_one_type_at_every_m(pipeline, name, formula, parameters, expected):
    plan = pipeline(FOREST | {"schedule": {name: formula}, "parameters": parameters}).plan
    assert {type(settings[name]) for settings in list_scheduled_settings(plan)} == {expected}


def test_a_learner_with_kwargs_receives_only_its_own_formulas(pipeline):
    Path("mine.py").write_text(PLUGIN_SOURCE)
    schedule = {"sigma": 0.3, "lambda": "1/m", "bins": 3, "depth": 2}
    experiment = {"learner": ["svm", "mine.py:Open"], "schedule": schedule, "m": [64]}
    assert list_scheduled_settings(pipeline(experiment).plan) == [{"bins": 3, "depth": 2}]
    with pytest.raises(StudyError, match=r"schedule: .*'lamda'"):
        pipeline(experiment | {"schedule": schedule | {"lamda": 1}})
    learner = {"kind": "mine.py:Open", "schedule": {"extra": 4}}
    experiment |= {"learner": ["svm", learner], "schedule": {"sigma": 0.3}}
    assert list_scheduled_settings(pipeline(experiment).plan) == [{"extra": 4}]


@pytest.mark.parametrize(
    ("experiment", "key"),
    [
        ({"distribution": "gap", "q": 1, "parameters": {"width": [0.01, 0.6]}}, "'width'"),
        ({"parameters": {"c": 2}}, "'c'"),
        ({"schedule": "theorem1", "parameters": {"decay": 2}}, "'decay'"),
        (
            {"distribution": {"kind": "formula", "eta": "w*x1", "w": 1}, "parameters": {"w": 0.5}},
            "'w'",
        ),
        ({"learner": {"schedule": "theorem1"}}, "schedule"),
        ({"schedule": "training_validation", "parameters": {"penalties": 2.5}}, "penalties"),
    ],
)
def test_a_setting_that_nothing_uses_is_rejected(pipeline, experiment, key):
    with pytest.raises(StudyError, match=key):
        pipeline(experiment)


def test_a_schedule_key_as_a_fixed_setting_is_rejected_and_not_ignored(pipeline, monkeypatch):
    custom = type("Custom", (GaussianSVM,), {"name": "custom", "kind": "custom"})
    monkeypatch.setitem(LEARNERS, "custom", custom)
    with pytest.raises(StudyError, match=r"learner: lambda .*`schedule`"):
        pipeline({"learner": {"kind": "custom", "lambda": 0.1}})
