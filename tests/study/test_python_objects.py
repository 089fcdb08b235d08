"""An object in a study keeps its state, or is rejected."""

import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from svmrates import StudyError, measure
from svmrates.distributions.anchored import Plateau
from svmrates.svm.losses import PowerHinge


def measure_excess_risks(**keys):
    experiment = {"name": "e", "distribution": "wave", "r": 2, "loss": "quadratic", "m": [256]}
    experiment |= {"schedule": {"sigma": 0.3}, "replicates": 4} | keys
    results = measure({"experiments": [experiment]}, cores=1, progress=False)
    return list(results.risks["excess_risk"])


def test_a_loss_object_keeps_its_attributes():
    loss = PowerHinge()
    assert measure_excess_risks(loss=loss) == measure_excess_risks(loss="power_hinge")
    loss.s = 2  # This is the truncated quadratic loss.
    expected = measure_excess_risks(loss="truncated_quadratic")
    assert measure_excess_risks(loss=loss) == pytest.approx(expected, rel=0.02)
    assert measure_excess_risks(loss="power_hinge") != pytest.approx(expected, rel=0.02)


def test_a_distribution_object_with_state_that_would_be_lost_is_rejected():
    with pytest.raises(StudyError, match="sign = -1"):
        measure_excess_risks(distribution=Plateau(t=0.5, sign=-1.0))


class Threshold:
    def __init__(self, value):
        self.value = value

    def fit(self, x, y):
        return self

    def predict(self, x):
        return self.value - x[:, 0]


def list_labels(*learners):
    experiment = {"name": "e", "distribution": "wave", "r": 2, "m": [64], "replicates": 4}
    study = {"experiments": [experiment | {"learner": learners}]}
    return [*measure(study, cores=1, progress=False).risks["learner"].unique()]


def test_pipelines_are_labelled_by_their_steps():
    learners = [make_pipeline(StandardScaler(), SVC(C=c)) for c in (1.0, 10)]
    assert list_labels(*learners, make_pipeline("passthrough", make_pipeline(SVC()))) == [
        "StandardScaler + SVC",
        "StandardScaler + SVC(C=10)",
        "SVC",
    ]


def test_objects_that_no_short_description_separates_are_numbered():
    scaler = StandardScaler(copy=False, with_mean=False, with_std=False)
    learners = [make_pipeline(scaler, SVC(C=c, gamma=2.0, tol=0.01)) for c in (2, 3)]
    assert list_labels(*learners, Threshold(0.3), Threshold(0.6)) == [
        "StandardScaler + SVC",
        "StandardScaler + SVC 2",
        "Threshold 1",
        "Threshold 2",
    ]
