"""From shapes to a verified worst case: the search on real fits, and the allowance for noise."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from itertools import islice

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtr

from ...certificates.certificate import Certificate, CertificateError
from ...certificates.verification import verify_certificate
from ...distributions import Embedding
from ...distributions.embeddings import get_lipschitz_constant
from ...svm import dispatch
from ...svm.data import Counts
from ...svm.design import Array
from ...svm.kernels import GaussianKernel, PolynomialKernel
from ...svm.losses import LOSSES
from ...theory.distribution_class import DistributionClass
from ..optimised import Winner
from .objective import MIN_MASS_BOUND, compute_mass_bounds
from .separated import iterate_separated_shapes
from .shape import Shape
from .smooth import iterate_smooth_shapes
from .starts import SearchContext

WINDOW = 4
"""The radius of the fine grid, in sigma. The atoms beyond it add a few per cent to the risk."""
SMOOTH_SHAPE_COUNT = 3
"""The best shapes for the quadratic loss that are tried on real fits."""
CACHED_SEARCHES = 64
"""Every loss starts from those shapes, and one job holds about this many searches at most."""
SCALE_RANGE, BISECTIONS = (1e-12, 1e3), 15
"""The range of the factor on the targets' mass, and the bisections that locate the sign change of
the fit within it to 0.1%."""
BOUND_MARGIN = 1 + 1e-9
"""Keeps a bound on the risk valid despite rounding."""
REDUCTIONS = 1 - np.geomspace(2e-3, 0.5, 60)
"""Fractions of that mass. At the mass itself, noise would put the fit right half the time."""
FIT_TOLERANCE = 1e-6
"""The duality gap, relative to the gain from noise. It is finer than a measured fit's."""
NEAR_LEVEL_RATIO = 4
"""Noise on atoms up to this many times a target's |f_rho| adds a bounded factor to its risk."""
MIN_BINDING_RATIO = 0.3
"""A target with this fraction of its mass bound is limited by the noise condition."""


@dataclass(frozen=True)
class SearchProblem:
    """A class, and equation (5) at one m."""

    constraints: DistributionClass
    is_separated: bool
    d: int
    m: int
    kernel: GaussianKernel | PolynomialKernel
    lam: float
    loss_name: str
    embedding: Embedding | None

    def compute_points(self, positions: Array) -> Array:
        """Return the points of the diagonal at `positions`, as the kernel sees them."""
        x = positions[:, None].repeat(self.d, 1)
        return self.embedding.embed(x) if self.embedding else x

    def _compute_features(self, positions: Array) -> Array:
        is_line = isinstance(self.kernel, GaussianKernel) and not self.embedding  # It is radial.
        x = math.sqrt(self.d) * positions[:, None] if is_line else self.compute_points(positions)
        return dispatch.compute_atom_features(x, self.kernel)

    def create_context(self) -> SearchContext:
        logarithm = math.log(math.e + 1 / self.lam)
        if isinstance(self.kernel, PolynomialKernel):
            half_wave, window = 1 / min(self.kernel.degree, 2 + logarithm), math.inf
        else:
            width = self.kernel.sigma / get_lipschitz_constant(self.embedding) / math.sqrt(self.d)
            half_wave, window = math.pi / 2 * width / math.sqrt(logarithm), WINDOW * width
        return SearchContext(
            self.constraints, self.d, self._compute_features, self.lam, half_wave, window
        )

    def compute_fit(self, shape: Shape, masses: Array) -> Array:
        """Return the fit to the expected counts, at each atom."""
        x, positive = self.compute_points(shape.positions), self.m * masses * (1 + shape.f_rho) / 2
        counts = Counts([x[:, 0]], positive, self.m * masses * (1 - shape.f_rho) / 2)
        loss = LOSSES[self.loss_name]
        model = dispatch.fit_atoms(x, counts, self.kernel, loss, self.lam, FIT_TOLERANCE)
        return model.create_function()(x)

    def predict_losses(self, shape: Shape, masses: Array, fit: Array) -> Array:
        """Return each atom's mean excess risk on samples, if the fit is normal about `fit`."""
        features = self._compute_features(shape.positions)
        penalty = math.sqrt(self.lam) * np.eye(features.shape[1])
        factor = np.linalg.qr(np.vstack([np.sqrt(masses)[:, None] * features, penalty]), "r")
        whitened = solve_triangular(factor, features.T, "T")
        mean = 2 * LOSSES[self.loss_name].estimate_eta(fit) - 1
        residuals = masses * (1 - 2 * shape.f_rho * mean + mean**2).clip(0)
        deviations = np.sqrt((whitened.T @ whitened) ** 2 @ residuals / self.m + MIN_MASS_BOUND)
        return masses * np.abs(shape.f_rho) * ndtr(-np.sign(shape.f_rho) * mean / deviations)


class ScaleSearch:
    """A bisection for the `scale` on the targets' mass that gives the largest `risk` on them."""

    def __init__(self, problem: SearchProblem, shape: Shape) -> None:
        self.problem, self.shape, self.bounds = problem, shape, SCALE_RANGE
        self.risk, self.scale, self.remaining_steps = 0.0, 1.0, BISECTIONS
        self.max_risk = math.inf
        """A bound on the final `risk`, which equals it once no step remains."""

    def advance(self) -> None:
        """Halve the interval `bounds`, on a logarithmic scale."""
        shape, constraints, (low, high) = self.shape, self.problem.constraints, self.bounds
        masses = shape.compute_masses(scale := math.sqrt(low * high), constraints)
        losses = shape.compute_losses(masses, self.problem.compute_fit(shape, masses))
        if (risk := float(losses[shape.is_target].sum())) > self.risk:
            self.risk, self.scale, self.bounds = risk, scale, (scale, high)
        else:  # The targets' masses rise with the scale, so these exceed all later ones.
            self.bounds = low, scale
            self.max_risk = BOUND_MARGIN * float(masses * np.abs(shape.f_rho) @ shape.is_target)
        self.remaining_steps -= 1
        if not self.remaining_steps:
            self.max_risk = self.risk


def _iterate_scaled_shapes(
    problem: SearchProblem, shapes: list[Shape]
) -> Iterator[tuple[float, float, Shape]]:
    """Yield each shape's risk and scale with it, the largest risk first, bisecting on demand."""
    searches = [ScaleSearch(problem, shape) for shape in shapes]
    while searches:
        if (search := max(searches, key=lambda search: search.max_risk)).remaining_steps:
            search.advance()
        else:
            searches.remove(search)
            yield search.risk, search.scale, search.shape


def _create_certificate(
    problem: SearchProblem, shape: Shape, masses: Array, losses: Array
) -> Certificate:
    positions, used = shape.positions[masses > 0], masses > 0
    return Certificate(
        atoms=positions[:, None].repeat(problem.d, 1).tolist(),
        masses=masses[used].tolist(),
        values=shape.f_rho[used].tolist(),
        constants=asdict(problem.constraints),
        spline=shape.spline,
        loss=problem.loss_name,
        kernel=asdict(problem.kernel),
        lam=problem.lam,
        embedded_atoms=problem.compute_points(positions).tolist() if problem.embedding else None,
        misclassified=np.flatnonzero(losses[used]).tolist(),
        risk=float(losses.sum()),
    )


def _name_shape(constraints: DistributionClass, shape: Shape, masses: Array) -> str:
    """Return which of `optimised.RIPPLE_POWERS` describes `shape`."""
    if not shape.spline:
        return "enclave"
    if np.count_nonzero(shape.is_target) > 1:
        return "row"
    mass_ratios = masses / compute_mass_bounds(constraints, shape.f_rho)
    return "crossing" if mass_ratios[shape.is_target].sum() > MIN_BINDING_RATIO else "spill"


@lru_cache(CACHED_SEARCHES)
def _find_smooth_shapes(problem: SearchProblem) -> list[Shape]:
    return [*islice(iterate_smooth_shapes(problem.create_context()), SMOOTH_SHAPE_COUNT)]


def _iterate_winners(problem: SearchProblem) -> Iterator[Winner]:
    """Yield the candidates that have a risk, the largest first."""
    if problem.is_separated or problem.constraints.r == math.inf:
        shapes = [*iterate_separated_shapes(problem.create_context(), problem.is_separated)]
    else:
        shapes = _find_smooth_shapes(replace(problem, loss_name="quadratic"))
    for limit, scale, shape in _iterate_scaled_shapes(problem, shapes):
        deviation = shape.label_noise / math.sqrt(problem.m * scale)
        fractions = REDUCTIONS * ndtr((1 - REDUCTIONS) / deviation)
        masses = shape.compute_masses(scale * REDUCTIONS[fractions.argmax()], problem.constraints)
        fit, mean_risk = problem.compute_fit(shape, masses), limit * fractions.max()
        if LOSSES[problem.loss_name].has_curvature:
            levels = np.abs(shape.f_rho)
            is_near = levels <= NEAR_LEVEL_RATIO * levels[shape.is_target].max(initial=0)
            mean_risk = problem.predict_losses(shape, masses, fit)[is_near].sum()
        if limit and (losses := shape.compute_losses(masses, fit)).any():
            certificate = _create_certificate(problem, shape, masses, losses)
            name, mass = (
                _name_shape(problem.constraints, shape, masses),
                masses[shape.is_target].sum(),
            )
            yield Winner(certificate, name, float(mass), limit, float(mean_risk / limit))


def find_winner(problem: SearchProblem) -> Winner | None:
    """Return the candidate with the largest risk that passes its verification, if any does."""
    for winner in _iterate_winners(problem):
        try:
            verify_certificate(winner.certificate)
        except CertificateError:
            continue
        return winner
    return None
