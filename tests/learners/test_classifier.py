"""External classifiers: their risks, their samples, and the errors for invalid ones."""

import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.svm import SVC

from svmrates import StudyError, measure
from svmrates.analysis.tables import read_table
from svmrates.execution.replay import replay_fit
from svmrates.files import RESOURCE_DIRECTORY
from svmrates.study.plugins import Plugins

KNN, TREE = "sklearn.neighbors.KNeighborsClassifier", "sklearn.tree.DecisionTreeClassifier"
KNN_EXPERIMENT = {"learner": KNN, "loss": [], "schedule": {"n_neighbors": "ceil(m^0.4)"}}
INVALID_PLUGINS = """\
import numpy as np
from sklearn.linear_model import Ridge

class SideEffect:
    def __init__(self): open("called", "w")

class Unseeded:
    def fit(self, x, y): pass
    def predict(self, x): return np.random.default_rng().choice([-1, 1], len(x))
"""
THRESHOLD_PLUGIN = """\
import numpy as np

class Threshold:
    def fit(self, x, y): self.threshold = float(open("threshold.txt").read())
    def predict(self, x): return np.sign(self.threshold - x[:, 0])
"""


def test_the_risk_of_k_neighbours_on_a_constant_eta_is_a_binomial_tail():
    experiment = {"name": "e", "distribution": {"kind": "formula", "eta": 0.6}, "r": 1}
    experiment |= {"learner": KNN, "schedule": {"n_neighbors": 9}}
    experiment |= {"m": [512, 1024, 2048], "replicates": 12}
    curves = measure({"experiments": [experiment]}, cores=1, progress=False).curves
    assert [*curves["excess_mean"]] == pytest.approx([0.2 * binom.cdf(4, 9, 0.6)] * 3, rel=0.15)


def test_learners_share_samples_and_are_compared_in_pairs(pipeline, capsys):
    learners = ["svm", {"kind": "svm", "kernel": "Matern"}, {"kind": TREE, "splitter": "random"}]
    schedule = {"sigma": "m^-0.2", "min_samples_leaf": "ceil(m^0.5)"}
    run = pipeline({"learner": learners, "schedule": schedule, "m": [256, 2048, 2**15]})
    risks = read_table(run.simulate().analyse().directory / "risks.csv")
    assert {*risks["sampling"]} == {"points"} and {*risks["seed_key"].value_counts()} == {3}
    assert risks["settings"].iloc[-1] == "min_samples_leaf=182"
    assert risks["squared_l2"].isna().sum() == 12
    first, second, _ = read_table(run.directory / "slopes.csv")["exponent"]
    differences = read_table(run.directory / "differences.csv")["difference"]
    assert len(differences) == 3 and differences[0] == pytest.approx(first - second, abs=1e-5)
    replay_fit(run.directory / "risks.csv", len(risks) + 1)
    assert capsys.readouterr().out.count(f"{risks['excess_risk'].iloc[-1]:.5g}") == 2


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        *[
            ({"learner": kind, "schedule": []}, f"learner: .*{kind}")
            for kind in [
                "os.system",
                "antigravity.fly",
                "sklearn.linear_model.Ridge",
                "sklearn.datasets.load_iris",
                "sklearn.neighbours.KNN",
                "knn",
                "mine.py:SideEffect",
                "mine.py:Ridge",
            ]
        ],
        ({"learner": "mine.py:Unseeded", "schedule": []}, "learner: .*Unseeded.*`random_state`"),
        ({"learner": {"kind": KNN, "weight": "distance"}}, "learner: .*'weight'.*weights"),
        ({"learner": {"kind": KNN, "n_neighbors": 3}}, "schedule: n_neighbors .*`learner`"),
        ({"learner": [KNN, KNN]}, f"learner: .*{KNN}.* twice"),
        (
            {"learner": [{"kind": KNN, "label": "a"}, {"kind": KNN, "p": 1, "label": "a"}]},
            "learner: .*label 'a'",
        ),
        ({"schedule": {"k": 3}}, "schedule: .*'k'.*n_neighbors"),
        ({"schedule": {"n_neighbors": "m^0.4"}}, r"learner: .*n_neighbors.*5\.27.*ceil"),
        ({"schedule": {"n_neighbors": "2*m"}}, "learner: .*n_neighbors = 128"),
        ({"schedule": "theorem1"}, "schedule: theorem1 .*n_neighbors"),
        ({"loss": "hinge"}, "loss: .*hinge.*`learner`"),
        ({"m": [2**10, 2**40]}, f"m: {2**40} .*learner"),
        (
            {"learner": "sklearn.svm.LinearSVC", "schedule": [], "metric": "squared_l2"},
            "learner: .*LinearSVC.*predict_proba",
        ),
        ({"learner": {"kind": "svm", "kernel": "matern", "nu": 2}}, "learner: nu .*not 2"),
    ],
)
def test_an_invalid_learner_is_rejected_without_side_effects(pipeline, changes, pattern):
    Path("mine.py").write_text(INVALID_PLUGINS)
    with pytest.raises(StudyError, match=pattern):
        pipeline(KNN_EXPERIMENT | changes)
    assert not Path("called").exists() and "antigravity" not in sys.modules


def test_editing_a_learner_or_its_data_file_renames_its_shards(pipeline):
    names = []
    for suffix, threshold in [("", "0.4"), ("", "0.3"), ("#", "0.3"), ("", "0.4")]:
        Path("mine.py").write_text(THRESHOLD_PLUGIN + suffix)
        Path("threshold.txt").write_text(threshold)
        names += pipeline({"learner": "mine.py:Threshold", "loss": [], "schedule": []}).plan.shards
    assert len({*names}) == 3 and names[0] == names[3]


def test_the_hard_margin_svm_of_the_replications_equals_libsvm():
    plugins, path = Plugins(), RESOURCE_DIRECTORY / "config" / "replications.py"
    x, y = plugins.create_source(f"{path}:Stripe", {"d": 3}).sample(3000, np.random.default_rng(0))
    model = plugins.load_classifier(f"{path}:HardMargin")().fit(x, y)
    gram = model._compute_kernel(x, x)
    expected = SVC(C=1e9, kernel="precomputed", tol=1e-5).fit(gram, y).decision_function(gram)
    assert model.decision_function(x) == pytest.approx(expected, rel=0.01, abs=0.02)
