import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from svmrates.distributions.fixed import Wave
from svmrates.study.plugins import Plugins


@pytest.mark.parametrize("k", [1, 20, 500])
def test_it_predicts_as_scikit_learn_does(k):
    rng = np.random.default_rng(0)
    (x, y), queries = Wave().sample(500, rng), rng.uniform(-0.1, 1.1, (500, 1))
    classifier = Plugins().load_classifier("svmrates.neighbours.LineNeighbours")(k)
    expected = KNeighborsClassifier(k).fit(x, y).predict(queries)
    assert np.array_equal(classifier.fit(x, y).predict(queries), expected)
