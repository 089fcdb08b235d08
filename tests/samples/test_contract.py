"""The contract of every registered kind of sample."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from svmrates.distributions.discrete import Discrete
from svmrates.distributions.discretization import Spacing
from svmrates.distributions.fixed import PaperExample
from svmrates.samples import SAMPLES, AtomSample, SampleRequest

M = 40_001


@pytest.fixture(params=SAMPLES)
def sample_class(request):
    assert SAMPLES[request.param].name == request.param
    return SAMPLES[request.param]


@pytest.fixture(params=[1, 2], ids="d={}".format)
def sample_request(request, sample_class):
    source = PaperExample(d=request.param)
    if sample_class is AtomSample:  # The same distribution, on the cube's diagonal.
        x = ((np.arange(100) + 0.5) / 100)[:, None].repeat(source.d, 1)
        source = Discrete(d=source.d, atoms=x, masses=[0.01] * 100, values=source.f_rho(x))
    return SampleRequest(source, M, "0123456789abcdef", Spacing(0.02, 8))


def sum_over_points(sample, function):
    """Return the sum of `function(x_1, y)`."""
    return sample.compute_total_loss(lambda x: x[:, 0], function)


def count_points(sample):
    return sum_over_points(sample, lambda x, y: np.ones(len(x)))


@pytest.mark.parametrize("is_pilot", [False, True])
def test_it_has_m_points_with_the_moments_of_the_source(sample_class, sample_request, is_pilot):
    sample = sample_class.draw(replace(sample_request, is_pilot=is_pilot))
    assert count_points(sample) == pytest.approx(M)
    # x_1 is uniform and E[y | x] = x_1 / 2. Each term has a variance below 1/3.
    tolerance = 4 / np.sqrt(3 * M) if sample_class.has_noise else 1e-4
    for function, expected in [(lambda x, y: x, 1 / 2), (np.multiply, 1 / 6)]:
        assert sum_over_points(sample, function) / M == pytest.approx(expected, abs=tolerance)


def test_the_seed_key_determines_it_and_matters_only_with_noise(sample_class, sample_request):
    requests = sample_request, sample_request, replace(sample_request, seed_key="f" * 16)
    first, repeated, other = (sum_over_points(sample_class.draw(r), np.multiply) for r in requests)
    assert first == repeated
    assert (first != other) == sample_class.has_noise


def test_its_halves_partition_it(sample_class, sample_request):
    sample = sample_class.draw(replace(sample_request, needs_split=True))
    halves = sample.split()
    assert [*map(count_points, halves)] == pytest.approx([M // 2, M - M // 2])
    total = sum(sum_over_points(half, np.multiply) for half in halves)
    assert total == pytest.approx(sum_over_points(sample, np.multiply))


def test_it_survives_pickling(sample_class, sample_request):
    sample = sample_class.draw(sample_request)
    copy = pickle.loads(pickle.dumps(sample))
    assert sum_over_points(copy, np.multiply) == sum_over_points(sample, np.multiply)
