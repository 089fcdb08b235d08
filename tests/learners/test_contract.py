"""The contract of every registered learner."""

import json
import math
import pickle
from dataclasses import astuple

import numpy as np
import pytest

from svmrates.distributions.discrete import Discrete
from svmrates.distributions.discretization import Spacing
from svmrates.distributions.fixed import Wave
from svmrates.learners import LEARNERS
from svmrates.samples import SAMPLES, CountSample, SampleRequest
from svmrates.samples.atoms import AtomSample
from svmrates.study.configuration import list_configurations
from svmrates.study.loader import parse_study
from svmrates.study.plugins import Plugins
from svmrates.svm.cost_model import LatticeSummary

M = 2048
EXAMPLES = {
    "gaussian": {"schedule": "theorem1"},
    "matern": {"learner": {"kernel": "matern"}, "schedule": "theorem1"},
    "polynomial": {"schedule": "t2008"},
    "validated": {"schedule": "training_validation"},
    "gaussian_sgd": {"learner": "sgd", "schedule": {"sigma": 0.2, "step": "i^(-1/2)/4"}},
    "matern_sgd": {
        "learner": {"kind": "sgd", "kernel": "matern", "average": True},
        "schedule": {"sigma": 0.2, "step": 0.25, "lambda": "1/m"},
    },
    "polynomial_sgd": {
        "learner": {"kind": "sgd", "kernel": "polynomial", "average": True},
        "schedule": {"degree": 3, "step": 0.1},
    },
    "online_classifier": {
        "learner": {"kind": "sklearn.naive_bayes.GaussianNB", "partial_fit": 100},
    },
    "classifier": {
        "learner": {"kind": "sklearn.tree.DecisionTreeClassifier", "splitter": "random"},
        "schedule": {"min_samples_leaf": "ceil(m^0.4)"},
    },
}
"""The keys of an experiment that select each learner. A new learner fails until it has some."""
QUERIES = np.linspace(0, 1, 1001)[:, None]


@pytest.fixture(params=LEARNERS)
def config(request):
    experiment = {"name": "e", "distribution": "wave", "r": 2, "m": M, "loss": "quadratic"}
    study = parse_study({"name": "s", "experiments": [experiment | EXAMPLES[request.param]]})
    (config,) = list_configurations(study, Plugins())
    assert config.get_learner(M).name == request.param
    return config


def fit_wave(config, sample_class):
    learner = config.get_learner(M)
    source = Wave()
    if sample_class is AtomSample:
        atoms = QUERIES[5::10]
        source = Discrete(atoms=atoms.tolist(), masses=[0.01] * 100, values=[*source.f_rho(atoms)])
    request = SampleRequest(source, M, "1", Spacing(0.002, 8), needs_split=learner.needs_split)
    return learner.fit(sample_class.draw(request), config.loss, None, np.random.default_rng(0))


def list_supported_samples(learner):
    needs_points = learner.explain_unsupported_counts(1, None)
    return [cls for cls in SAMPLES.values() if not (needs_points and issubclass(cls, CountSample))]


def test_it_learns_from_every_kind_of_sample_that_it_supports(config):
    f_rho = Wave().f_rho(QUERIES)
    for sample_class in list_supported_samples(config.get_learner(M)):
        fit = fit_wave(config, sample_class)
        predictions = fit.model.create_function()(QUERIES)
        assert predictions.shape == f_rho.shape
        # A constant classifier has an excess risk of 0.25.
        assert np.mean(np.abs(f_rho) * (predictions * f_rho < 0)) < 0.025, sample_class.name
        assert fit.model.gap is None or fit.model.gap < 1e-4
        assert fit.learner.result_columns


def test_a_fit_is_reproducible_and_survives_pickling(config):
    for sample_class in list_supported_samples(config.get_learner(M)):
        first, second = (fit_wave(config, sample_class).model for _ in range(2))
        copy = pickle.loads(pickle.dumps(second))
        assert np.array_equal(first.create_function()(QUERIES), copy.create_function()(QUERIES))


def test_it_is_rebuilt_from_json(config):
    learner = config.get_learner(M)
    values = json.loads(json.dumps(learner.serialize()))
    copy = LEARNERS[learner.name].deserialize(values, config.plugins.load_classifier)
    copy.validate()
    assert copy == learner


def test_it_has_a_width_and_a_cost_that_grows_with_the_sample(config):
    learner, large_m, loss = config.get_learner(M), 1000 * M, config.loss
    assert 0 < learner.get_finest_width(loss) < math.inf and 0 < learner.width < math.inf
    pairs = [[config.get_learner(m).estimate_points_cost(m, 1, loss) for m in (M, large_m)]]
    if CountSample in list_supported_samples(learner):
        lattices = (LatticeSummary(count, 1, False) for count in (M, large_m))
        pairs.append([learner.estimate_counts_cost(lattice, loss) for lattice in lattices])
    for small, large in pairs:
        assert all(0 < value < math.inf for value in astuple(small))
        assert small.seconds < large.seconds
