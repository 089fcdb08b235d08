import numpy as np
import pytest

from svmrates.distributions import EMBEDDINGS


@pytest.mark.parametrize("kind", EMBEDDINGS)
@pytest.mark.parametrize("d", [1, 2])
def test_an_embedding_is_an_isometry_that_separates_its_ends(kind, d):
    embedding = EMBEDDINGS[kind](d=d, ambient=100)
    embedding.validate_map()
    x, step = np.random.default_rng(0).random((200, d)), np.full(d, 1e-6)
    displacement = embedding.map_to_ambient(x + step) - embedding.map_to_ambient(x)
    assert np.linalg.norm(displacement, axis=1) == pytest.approx(np.linalg.norm(step), rel=1e-5)
    ends = embedding.map_to_ambient(np.array([np.zeros(d), np.eye(d)[0]]))
    assert ends.shape == (2, 100) and np.linalg.norm(ends[1] - ends[0]) > 0.2
