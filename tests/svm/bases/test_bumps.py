"""Gaussian bumps on a line."""

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmrates.svm.bases import bumps
from svmrates.svm.bases.bumps import BumpBasis


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 99), st.booleans(), st.floats(0.02, 2), st.booleans())
def test_bumps_reproduce_the_kernel_and_invert_the_hessian(seed, is_equispaced, sigma, uses_qr):
    rng = np.random.default_rng(seed)
    atoms = np.linspace(0.1, 0.9, 211) if is_equispaced else np.sort(rng.random(211))
    basis = BumpBasis.for_atoms(atoms, sigma)
    design, v, weights = basis.create_design(atoms[:, None]), rng.normal(size=211), rng.random(211)
    kernel, w = (
        oracles.compute_kernel(atoms[:, None], atoms[:, None], sigma),
        design.apply_adjoint(v),
    )
    np.testing.assert_allclose(design.evaluate(w), kernel @ v, atol=1e-10)
    queries = rng.uniform(-0.5, 1.5, (50, 1))
    expected = oracles.compute_kernel(queries, atoms[:, None], sigma) @ v
    np.testing.assert_allclose(basis.create_function(w)(queries), expected, atol=1e-8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bumps, "MAX_GRAM_ENTRY", 0 if uses_qr else np.inf)
        z = design.invert_hessian(weights)(w, 0)
    np.testing.assert_allclose(z + design.apply_adjoint(weights * design.evaluate(z)), w, atol=1e-9)
