"""The rule for a sample on which an external classifier raises an error."""

from pathlib import Path

import numpy as np
import pytest

from svmrates import StudyError
from svmrates.analysis.tables import read_table
from svmrates.execution.replicate import iterate_replicates

QDA = "sklearn.discriminant_analysis.QuadraticDiscriminantAnalysis"
RARE_POSITIVES = {"distribution": {"kind": "formula", "eta": "0.9*x1^8"}, "m": [32]}
RARE_POSITIVES |= {"loss": [], "schedule": []}
PLUGIN = """\
import numpy as np

class Fragile:
    def fit(self, x, y):
        if {condition}:
            raise {error}("cannot fit")
    def predict(self, x):
        return x[:, 0] - 0.5
"""


def plan_fragile_learner(pipeline, condition, error="RuntimeError", **keys):
    Path("mine.py").write_text(PLUGIN.format(condition=condition, error=error))
    return pipeline(RARE_POSITIVES | {"learner": "mine.py:Fragile"} | keys)


def read_risks(run):
    return read_table(run.simulate().run_stages("collect_risks").directory / "risks.csv")


def test_a_failed_fit_is_marked_and_predicts_the_majority_of_its_own_sample(pipeline):
    run = pipeline(RARE_POSITIVES | {"learner": QDA, "replicates": 40})
    risks, task = read_risks(run), run.plan.curves[0].workloads[0].task
    replicates = iterate_replicates(task, task.members[0], task.methods[0])
    counts = np.array([(r.draw_sample().arrays[1] > 0).sum() for r in replicates])
    has_failed = (risks["settings"] == "failed=1").to_numpy()
    assert has_failed[counts == 1].all() and not has_failed[(counts == 0) | (counts > 3)].any()
    boundary = (0.5 / 0.9) ** (1 / 8)  # The label -1 loses the integral of 2 eta - 1 beyond it.
    expected = 0.2 * (1 - boundary**9) - (1 - boundary)
    assert [*risks["excess_risk"][counts == 1]] == pytest.approx(
        [expected] * np.count_nonzero(counts == 1), rel=0.05
    )
    assert has_failed.any()


def test_a_learner_that_computes_with_signs_never_gets_a_fit_to_other_labels(pipeline):
    risks = read_risks(plan_fragile_learner(pipeline, "y.sum() < -26", replicates=20))
    assert 0 < (risks["settings"] == "failed=1").sum() < 20


@pytest.mark.parametrize("condition", ["True", "y.mean() < -0.1"])
def test_a_learner_that_fails_on_every_sample_is_rejected_with_its_error(pipeline, condition):
    with pytest.raises(StudyError, match="RuntimeError: cannot fit"):
        plan_fragile_learner(pipeline, condition)


@pytest.mark.parametrize(
    ("condition", "error"),
    [("len(y) > 4096", "RuntimeError"), ("len(y) > 4096 and y.mean() < -0.1", "MemoryError")],
)
def test_an_error_that_is_not_the_samples_stops_the_study_at_any_size(pipeline, condition, error):
    with pytest.raises(Exception, match="cannot fit"):
        plan_fragile_learner(pipeline, condition, error, m=[32, 8192]).simulate()
