"""A plug-in's marginal is one law for the sample, the lattice and the risk, or it is rejected."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

from svmrates import StudyError, measure
from svmrates.distributions import Distribution
from svmrates.distributions.discretization import Spacing
from svmrates.distributions.lattice import create_lattice
from svmrates.distributions.resolution import has_unresolved_tail
from svmrates.distributions.spill import Tail

EXPERIMENT = {"name": "e", "r": 2, "loss": "quadratic", "schedule": "theorem1", "replicates": 4}


class Sine(Distribution):
    def f_rho(self, x):
        return 0.8 * np.sin(2 * np.pi * x[:, 0])


class NormalByPlace(Sine):
    def place(self, u):
        return np.clip(0.5 + 0.05 * ndtri(u), 0, 1)


class NormalByQuantile(Sine):
    def quantile(self, u):
        return np.clip(0.5 + 0.05 * ndtri(u), 0, 1)


class UnclippedNormal(Sine):
    def quantile(self, u):
        return 0.5 + 0.05 * ndtri(u)


class CorrelatedNormal(Sine):
    def place(self, u):
        return np.clip(0.5 + 0.04 * ndtri(u) @ [[1, 0.5], [0, 1]], 0, 1)


class NormalMixture(Sine):
    """Its inner tails lie in the middle of the range of u, and it is not increasing."""

    def place(self, u):
        return np.clip(np.where(u < 0.5, 0.7, 0.3) + 0.02 * ndtri((2 * u) % 1), 0, 1)


class Triangle(Sine):
    def place(self, u):
        return np.sqrt(u[:, :1]) * np.column_stack([np.ones(len(u)), u[:, 1]])


def measure_risks(distribution, **keys):
    experiment = EXPERIMENT | {"distribution": distribution} | keys
    return measure({"experiments": [experiment]}, cores=1, progress=False).risks


@pytest.mark.parametrize(
    ("distribution", "axis"),
    [
        (NormalByPlace(), 0),
        (UnclippedNormal(), 0),
        (NormalByPlace(d=2), 0),
        (NormalByPlace(d=2), 1),
    ],
    ids=repr,
)
def test_lattice_masses_follow_the_normal_law_into_its_tails(distribution, axis):
    lattice = create_lattice(distribution, Spacing(0.005, 8))
    atoms, masses = lattice.axes[axis], np.moveaxis(lattice.mass, axis, 0)
    cumulative = masses.reshape(len(atoms), -1).sum(1).cumsum()[:-1]
    expected = ndtr(((atoms[1:] + atoms[:-1]) / 2 - 0.5) / 0.05)
    is_resolved = expected > 1e-14
    assert expected[is_resolved].min() < 1e-13
    assert cumulative[is_resolved] == pytest.approx(expected[is_resolved], rel=0.01, abs=0)


def test_place_and_quantile_give_the_same_error_at_a_large_m():
    keys = {"metric": "squared_l2", "m": [2**38], "replicates": 8}
    errors = [
        measure_risks(distribution, **keys)["squared_l2"].median()
        for distribution in (NormalByPlace, NormalByQuantile, UnclippedNormal)
    ]
    assert errors == pytest.approx([7e-10] * 3, rel=0.3, abs=0)


@pytest.mark.parametrize(
    ("distribution", "expected"),
    [(CorrelatedNormal(d=2), True), (NormalMixture(), True), (Triangle(d=2), False)],
    ids=repr,
)
def test_a_binned_lattice_is_checked_for_tails(distribution, expected):
    assert has_unresolved_tail(distribution, Spacing(0.01, 8)) == expected


def test_an_unresolved_tail_falls_back_to_points_or_is_rejected():
    assert set(measure_risks(NormalMixture, m=[2**17])["sampling"]) == {"points"}
    with pytest.raises(StudyError, match=f"m: {2**38} .*`place`"):
        measure_risks(NormalMixture, m=[2**38])


def test_a_subclass_does_not_inherit_the_create_lattice_another_marginal():
    class UniformTail(Tail):
        def quantile(self, u):
            return u

    lattice = create_lattice(UniformTail(), Spacing(0.01, 8))
    assert lattice.mass[lattice.axes[0] < 0.5].sum() == pytest.approx(0.5, abs=0.01)


def draw_labels(distribution, x, rng):
    return np.where(rng.uniform(-1, 1, len(x)) < distribution.f_rho(x), 1.0, -1.0)


def define_sampler(draw_points, create_labels=draw_labels, **methods):
    def sample(self, m, rng):
        x = draw_points(rng, (m, self.d))
        return x, create_labels(self, x, rng)

    return type("Sampler", (Sine,), {"sample": sample} | methods)


def draw_uniform(rng, shape):
    return rng.random(shape)


@pytest.mark.parametrize(
    ("sampler", "d", "cause"),
    [
        (define_sampler(lambda rng, shape: rng.beta(8, 1, shape)), 1, "x1"),
        (define_sampler(lambda rng, shape: rng.uniform(0, 0.998, shape)), 1, "x1"),
        (
            define_sampler(lambda rng, shape: rng.random((shape[0], 1)).repeat(2, 1)),
            2,
            "projection",
        ),
        (define_sampler(draw_uniform, lambda s, x, rng: s.f_rho(x) + rng.normal()), 1, "-1 and 1"),
        (
            define_sampler(draw_uniform, lambda *arguments: draw_labels(*arguments).clip(0)),
            1,
            "-1 and 1",
        ),
        (define_sampler(draw_uniform, lambda s, x, rng: np.sign(s.f_rho(x))), 1, "mean `f_rho`"),
    ],
)
def test_a_sampler_of_another_law_is_rejected(sampler, d, cause):
    with pytest.raises(StudyError, match=cause):
        measure_risks(sampler, d=d, m=[256])


def test_a_sampler_that_agrees_with_its_quantile_runs():
    sampler = define_sampler(
        lambda rng, shape: rng.beta(8, 1, shape), quantile=lambda self, u: u ** (1 / 8)
    )
    assert measure_risks(sampler, m=[4096])["excess_risk"].mean() < 0.01


PLUGIN_SOURCE = """\
import numpy as np
from svmrates.distributions import Distribution

class Noisy(Distribution):
    noise: float = 0.1
    smoothness: int = 2
    def f_rho(self, x):
        return (1 - self.noise) * np.prod([2 * x[:, 0] - 1 for _ in range(self.smoothness)], 0)

class Clashing(Noisy):
    strata: float = 2
"""


def test_a_parameter_keeps_its_type_and_a_reserved_name_is_rejected(pipeline):
    Path("mine.py").write_text(PLUGIN_SOURCE)
    pipeline({"distribution": {"kind": "mine.py:Noisy", "noise": 0.2, "smoothness": 3}}).simulate()
    with pytest.raises(StudyError, match=r"'strata'.*reserved"):
        pipeline({"distribution": "mine.py:Clashing"})
