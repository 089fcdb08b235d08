"""The closed-form shapes lie in their class, for any of its constants."""

import math

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from svmrates.distributions.point_mass import Crossing, Enclave

SETTINGS = settings(max_examples=40, deadline=None, derandomize=True)
CLASSES = st.fixed_dictionaries(
    {
        "r": st.sampled_from([1.5, 2, 2.5, 3]),
        "q": st.sampled_from([0, 0.5, 1, 4]),
        "d": st.integers(1, 2),
        "c_q": st.sampled_from([0, 0.4]),
        "c0": st.sampled_from([0, 200]),
    }
)


def assert_in_class(distribution):
    constraints, (atoms, masses, f_rho) = distribution.constraints, distribution.table
    np.testing.assert_allclose(f_rho, distribution.compute_profile(atoms.mean(1)), atol=1e-15)
    assert (
        math.isclose(masses.sum(), 1) and masses.min() > 0 and 0 <= atoms.min() <= atoms.max() <= 1
    )
    for level in np.abs(f_rho):
        bound = min(level / constraints.noise_constant, 1) ** constraints.q
        assert masses[np.abs(f_rho) <= level].sum() <= bound * (1 + 1e-9)
    z, step = np.linspace(0, 1, 4001, retstep=True)
    values, order = distribution.compute_profile(z), constraints.derivative_order
    assert np.abs(values).max() <= 1 + 1e-15
    derivative = np.diff(values, order) / step**order
    for lag in 2 ** np.arange(11):
        change = np.abs(derivative[lag:] - derivative[:-lag]).max()
        bound = constraints.compute_ridge_constant(distribution.d) * 1.001
        assert change <= bound * (lag * step) ** constraints.holder_exponent


@SETTINGS
@given(CLASSES, st.floats(0.002, 0.024), st.floats(1e-6, 0.1))
def test_a_crossing_is_in_its_class(constants, h, t):
    crossing = Crossing(**constants, h=h, t=t)
    assert_in_class(crossing)
    assert math.isclose(crossing.f_rho(np.full((1, crossing.d), 0.5))[0], t, rel_tol=1e-9)


@SETTINGS
@given(CLASSES, st.floats(1e-9, 0.45))
def test_an_enclave_is_in_its_class(constants, mass):
    assume(mass <= Enclave(**constants, mass=1e-300).max_mass)
    enclave = Enclave(**constants, mass=mass)
    assert_in_class(enclave)
    _, masses, f_rho = enclave.table
    assert masses[f_rho < 0].tolist() == [mass]
