"""What every `Basis` must do, against a dense kernel matrix."""

import importlib
import pickle
import pkgutil

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import RBF, Matern

from svmrates.svm import bases
from svmrates.svm.bases.atoms import AtomBasis
from svmrates.svm.bases.banded_kernel import BandedKernelBasis
from svmrates.svm.bases.bumps import BumpBasis
from svmrates.svm.bases.fourier import FourierBasis
from svmrates.svm.bases.kernel import KernelDesign
from svmrates.svm.bases.pivoted import PivotedBasis
from svmrates.svm.bases.polynomial import PolynomialBasis, get_polynomial_basis
from svmrates.svm.bases.state_space import StateSpaceBasis
from svmrates.svm.data import EmbeddingPart
from svmrates.svm.design import Basis, create_grid
from svmrates.svm.kernel_matrix import create_kernel_matrix
from svmrates.svm.kernels import GaussianKernel, MaternKernel
from svmrates.svm.models import Expansion

LINE, PLANE = [np.linspace(0.05, 0.95, 41)], [np.linspace(0.1, 0.9, 7), np.linspace(0.1, 0.8, 6)]
GAUSSIAN = RBF(0.2 / 2**0.5)


def embed_in_circle(x):
    return np.hstack([np.cos(5 * x), np.sin(5 * x)]) / 5


def compute_circle_kernel(a, b):
    return GAUSSIAN(embed_in_circle(a), embed_in_circle(b))


class KernelBasis(Basis):
    """Holds `KernelDesign` and `Expansion`, which dispatch uses directly, to the same contract."""

    def __init__(self, axes):
        self.x = create_grid(axes)

    def create_design(self, x):
        return KernelDesign(create_kernel_matrix(GaussianKernel(0.2), x), 1e9)

    def create_function(self, w):
        return Expansion.create(GaussianKernel(0.2), self.x, np.ones(len(self.x)), w[0])


EXAMPLES = {  # A lattice, a constructor of the basis for it, and the kernel.
    AtomBasis: (PLANE, lambda axes: AtomBasis.for_atoms(create_grid(axes), 0.2), GAUSSIAN),
    BandedKernelBasis: (
        LINE,
        lambda axes: BandedKernelBasis.create(axes[0], embed_in_circle, 0.2),
        compute_circle_kernel,
    ),
    BumpBasis: (LINE, lambda axes: BumpBasis.for_atoms(axes[0], 0.2), GAUSSIAN),
    FourierBasis: (PLANE, lambda axes: FourierBasis.for_lattice(axes, 0.2, 14), GAUSSIAN),
    KernelBasis: (PLANE, KernelBasis, GAUSSIAN),
    PivotedBasis: (
        LINE,
        lambda axes: PivotedBasis((EmbeddingPart((0,), embed_in_circle),), 0.2),
        compute_circle_kernel,
    ),
    PolynomialBasis: (
        PLANE,
        lambda axes: get_polynomial_basis(5, 2),
        lambda a, b: (1 + a @ b.T) ** 5,
    ),
    StateSpaceBasis: (
        LINE,
        lambda axes: StateSpaceBasis(axes[0], MaternKernel(0.2, 1.5)),
        Matern(0.2, nu=1.5),
    ),
}

for module in pkgutil.iter_modules(bases.__path__):
    importlib.import_module(f"{bases.__name__}.{module.name}")


@pytest.mark.parametrize("basis_type", Basis.__subclasses__())
@pytest.mark.parametrize("is_lattice", [False, True])
def test_a_basis_reproduces_its_kernel_and_inverts_its_hessian(basis_type, is_lattice):
    axes, create_basis, kernel = EXAMPLES[basis_type]
    basis, x, rng = create_basis(axes), create_grid(axes), np.random.default_rng(0)
    design = basis.create_lattice_design(axes) if is_lattice else basis.create_design(x)
    v, weights, gram = rng.normal(size=len(x)), rng.uniform(0, 9, len(x)), kernel(x, x)
    w = design.apply_adjoint(v)
    assert w.shape == design.create_zero().shape and not design.create_zero().any()
    assert design.evaluate(w) == pytest.approx(gram @ v, abs=1e-7)
    assert design.dot(w, w) == pytest.approx(v @ gram @ v)
    index = np.array([3, 0, 3])
    assert design.take(index).evaluate(w) == pytest.approx((gram @ v)[index], abs=1e-7)
    assert design.take(index).dot(w, w) == pytest.approx(v @ gram @ v)

    queries, restored = rng.uniform(0.1, 0.8, (30, len(axes))), pickle.loads(pickle.dumps(basis))
    assert restored.create_function(w)(queries) == pytest.approx(kernel(queries, x) @ v, abs=1e-6)

    weights[::5] = 0
    expected = gram @ np.linalg.solve(np.eye(len(x)) + weights[:, None] * gram, v)
    for solve_hessian in design.invert_hessian(weights), design.linearize(v, weights)[1]:
        assert design.evaluate(solve_hessian(w, 1e-10)) == pytest.approx(expected, abs=1e-6)
