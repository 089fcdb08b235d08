"""Classifiers that depart from scikit-learn's conventions, as the boosting libraries do."""

import sys
from pathlib import Path

import pytest
from sklearn.pipeline import Pipeline

from svmrates import StudyError, measure
from svmrates.study.plugins import Plugins

TREE = "sklearn.tree.DecisionTreeClassifier"
LIBRARY_SOURCE = '''\
from sklearn.tree import DecisionTreeClassifier

class ZeroOne(DecisionTreeClassifier):
    """Like XGBoost, it takes only the labels 0 and 1."""
    def fit(self, x, y):
        if set(y) != {0, 1}:
            raise ValueError("invalid classes")
        if self.max_depth == 13:
            raise ValueError("unsupported depth")
        return super().fit(x, y)

class Booster:
    """Like CatBoost, it has no scikit-learn base, and lists only the parameters that are set."""
    _estimator_type = "classifier"
    fitted_parameters = []

    def __init__(self, depth=None, random_seed=None, random_state=None, silent=None,
                 verbose=None, thread_count=None, allow_writing_files=None):
        self._values = {k: v for k, v in locals().items() if v is not None and k != "self"}
    def get_params(self, deep=True):
        return dict(self._values)
    def set_params(self, **values):
        self._values |= values
        return self
    def fit(self, x, y):
        for synonyms in [{"random_seed", "random_state"}, {"silent", "verbose"}]:
            if synonyms <= self._values.keys():
                raise RuntimeError(f"only one of {synonyms} may be set")
        self.fitted_parameters.append(self.get_params())
        self.tree_ = DecisionTreeClassifier(max_depth=self._values["depth"]).fit(x, y)
    def __sklearn_tags__(self):
        return DecisionTreeClassifier().__sklearn_tags__()
    def predict(self, x):
        return self.tree_.predict(x)

class Regressor(Booster):
    _estimator_type = "regressor"
'''


@pytest.fixture(autouse=True)
def library(tmp_path, monkeypatch):
    """Return the stand-in, which has the name of the package that it imitates."""
    monkeypatch.chdir(tmp_path)
    Path("catboost.py").write_text(LIBRARY_SOURCE)
    Path("xgboost.py").write_text(LIBRARY_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield Plugins().load_classifier("catboost.Booster")
    for name in ("catboost", "xgboost"):
        sys.modules.pop(name, None)


def measure_risks(learner, depth_key, depth="ceil(log(m)/2)", **keys):
    experiment = {"name": "e", "distribution": "wave", "r": 2, "m": [64, 512], "replicates": 4}
    experiment |= {"learner": learner, "schedule": {depth_key: depth}} | keys
    risks = measure({"experiments": [experiment]}, cores=1, progress=False).risks
    assert not risks["settings"].str.contains("failed").any()
    return [*risks[keys.get("metric", "excess_risk")]]


@pytest.mark.parametrize("metric", ["excess_risk", "squared_l2"])
def test_a_classifier_that_needs_labels_0_and_1_gives_the_same_risks(metric):
    expected = measure_risks(TREE, "max_depth", metric=metric)
    assert measure_risks("xgboost.ZeroOne", "max_depth", metric=metric) == expected


def test_an_error_that_the_labels_hide_is_reported():
    with pytest.raises(StudyError, match=r"invalid classes.*0 and 1.*unsupported depth"):
        measure_risks("xgboost.ZeroOne", "max_depth", 13)


def test_a_parameter_that_get_params_omits_can_be_scheduled(library):
    expected = measure_risks(TREE, "max_depth")
    assert measure_risks("catboost.Booster", "depth") == expected
    assert measure_risks(library(), "depth") == expected
    assert measure_risks(Pipeline([("last", library())]), "last__depth") == expected


def test_library_defaults_and_seeds_replace_no_setting_of_the_user(library):
    measure_risks(library(), "depth", 2)
    first, last = library.fitted_parameters[0], library.fitted_parameters[-1]
    assert first["random_state"] != last.pop("random_state")
    assert last == {"depth": 2, "thread_count": 1, "verbose": False, "allow_writing_files": False}
    settings = {"random_seed": 3, "silent": False, "thread_count": 2, "allow_writing_files": True}
    for learner in (library(**settings), {"kind": "catboost.Booster"} | settings):
        measure_risks(learner, "depth", 2)
        assert library.fitted_parameters[-1] == settings | {"depth": 2}


def test_a_declared_regressor_is_rejected():
    with pytest.raises(StudyError, match=r"catboost\.Regressor .*not a classifier"):
        measure_risks("catboost.Regressor", "depth")
