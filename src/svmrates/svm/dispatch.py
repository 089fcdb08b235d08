"""Equation (5) on points, streams and counts. Only this module chooses a basis or a solver."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from . import paths, segments
from .bases.atoms import AtomBasis
from .bases.banded_kernel import BandedKernelBasis, is_long_curve
from .bases.block_banded import BlockBandedDesign
from .bases.bumps import BumpBasis
from .bases.fourier import LATTICE_DIGITS, MAX_FOURIER_DIMENSION, FourierBasis, count_digits
from .bases.gram import MAX_BLOCK_SIZE
from .bases.lattice import FourierLatticeDesign
from .bases.pivoted import PivotedBasis
from .bases.polynomial import get_polynomial_basis
from .bases.state_space import StateSpaceBasis
from .bases.tensor import FactorDesign
from .coarsening import create_moments_problem, merge_fine_cells, solve_coarse_to_fine
from .cost_model import PILOT_SIZE, count_pivots, is_fourier_faster
from .data import Counts, EmbeddingPart, WeightedPoints
from .design import Array, Basis, Design
from .fourier_model import FourierModel, LazyFarField
from .kernel_matrix import DEFAULT_CACHE_BYTES
from .kernels import GaussianKernel, Kernel, MaternKernel, PolynomialKernel, RadialKernel
from .losses import LOSSES, Loss
from .models import BasisModel, ExpansionModel, PiecewiseModel
from .path_problem import PathProblem
from .problem import NotApplicableError, Problem, Solution
from .solvers import PATH_SOLVERS, SOLVERS, PathSolver, interior_point
from .solvers.hinge_dual import coordinate_descent
from .solvers.newton_path import solver as newton_path

PointsModel = BasisModel | ExpansionModel
GaussianModel = FourierModel | ExpansionModel
Blocks = Iterable[tuple[Array, Array]]
Piece = tuple[Basis, Design]
Parts = tuple[EmbeddingPart, ...]

HINGE, QUADRATIC = LOSSES["hinge"], LOSSES["quadratic"]
PILOT_TOLERANCE = 0.05  # The gap of a fit that only counts support vectors.
MAX_PLANAR_SIZE = 1200  # In d = 2, a hinge fit to more points may be faster in the Fourier basis.
MIN_MOMENT_SIZE = 4000  # From this m d^2, one transform is faster than explicit features.
MIN_MOMENT_OBJECTIVE = 0.05  # Moments give the objective to 1e-6, so a smaller one is summed.
MAX_DROPPED_GAIN = {True: 30.0, False: 0.03}
"""Maps `Counts.has_noise` to the most that a dropped frequency may gain, in duality gaps. That
moves the risk by under 0.5%."""
HARD_MARGIN_WEIGHT, HARD_MARGIN_TOLERANCE = 1e4, 1e-9  # The weight exceeds every dual variable.
CACHE_SIZE = 4  # Designs and solutions to keep: the replicates at one m share a few.
MAX_DENSE_ATOMS = 300  # On a line, more atoms are faster in the banded basis.
CACHED_BASES = 64  # Of atoms. Validation tries dozens of widths on one distribution.
CACHED_ATOMS = 1 << 17  # In all designs of one lattice, as validation tries many widths.


def solve_problem(problem: Problem, max_dropped_gain: float = 0) -> Solution:
    """Return the solution of `problem` by the first applicable solver in `SOLVERS`.

    On a plane lattice the interior-point method gets a block-banded design, which drops the
    frequencies that could gain at most `max_dropped_gain` times the allowed gap.
    """
    design = problem.design
    for solver in SOLVERS.values():
        if not solver.is_applicable(problem):
            continue
        is_plane = isinstance(design, FourierLatticeDesign) and len(design.shape) == 2
        if is_plane and solver is interior_point:
            banded = BlockBandedDesign.for_problem(problem, max_dropped_gain)
            solution = solver.solve(replace(problem, design=banded))
            return replace(solution, w=banded.convert_to_fourier(solution.w))
        with suppress(NotApplicableError):
            return solver.solve(problem)
    raise ValueError(f"No solver takes {type(problem.loss).__name__} on {type(design).__name__}.")


def select_path_solver(problem: PathProblem) -> PathSolver | None:
    """Return the first of `PATH_SOLVERS` that takes `problem`."""
    return next((solver for solver in PATH_SOLVERS if solver.is_applicable(problem)), None)


def solve_paths(problem: PathProblem) -> Array:
    """Return the solutions by one of `PATH_SOLVERS`, and any that remain by `solve_problem`."""
    solver = select_path_solver(problem)
    solutions = solver.solve(problem) if solver else problem.allocate_solutions()
    if not solutions[..., -1].max() <= problem.tolerance:
        paths.solve_remaining(solve_problem, problem, solutions)
    return solutions


def needs_kernel_matrix(kernel: Kernel, d: int) -> bool:
    """Return whether a fit to points with `d` coordinates costs as much as their kernel matrix."""
    return d > (1 if isinstance(kernel, MaternKernel) else MAX_FOURIER_DIMENSION)


def fit_points(
    x: Array,
    y: Array,
    kernel: Kernel,
    loss: Loss,
    lam: float,
    *,
    tolerance: float = 1e-10,
    weights: Array | None = None,
    box: Array | None = None,
    threads: int = 1,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
) -> PointsModel:
    """Return the f that minimises the mean `loss`, weighted by `weights`, plus `lam` |f|^2.

    The labels `y` may be real for the quadratic loss. `box`, two rows that bound `x`, lets many
    Gaussian fits share one basis. The result may refer to `x` without copying it.
    """
    points = WeightedPoints.create(x, y, lam, weights)
    if not (loss.is_quadratic or points.has_sign_labels()):
        raise ValueError(f"loss={type(loss).__name__} needs labels y of -1 and 1.")
    if isinstance(kernel, PolynomialKernel):
        basis = get_polynomial_basis(kernel.degree, x.shape[1])
        return fit_in_basis(basis, points, loss, tolerance)
    if not needs_kernel_matrix(kernel, x.shape[1]):
        if isinstance(kernel, MaternKernel):
            points = points.take(np.argsort(x[:, 0]))
            return fit_in_basis(StateSpaceBasis(np.unique(x), kernel), points, loss, tolerance)
        bounds = x if box is None else box
        fourier = FourierBasis.for_points(bounds, len(y), loss, kernel.sigma, lam, tolerance)
        if is_fourier_faster(fourier, points, loss, cache_bytes, estimate_support_fraction):
            fourier = fourier if threads == 1 else replace(fourier, threads=threads)
            return fit_in_fourier_basis(fourier, points, loss, tolerance)
    return fit_in_kernel_basis(kernel, points, loss, tolerance, cache_bytes)


def estimate_support_fraction(kernel: RadialKernel, points: WeightedPoints) -> float:
    """Return the mean dual variable, relative to its bound, of a hinge fit to a subsample."""
    rows = np.random.default_rng(0).integers(len(points.y), size=PILOT_SIZE)
    subsample = WeightedPoints.create(points.x[rows], points.y[rows], points.lam)
    pilot = fit_in_kernel_basis(kernel, subsample, HINGE, PILOT_TOLERANCE, DEFAULT_CACHE_BYTES)
    return 2 * points.lam * float(np.abs(pilot.expansion.weights).sum())


def fit_in_basis(basis: Basis, points: WeightedPoints, loss: Loss, tolerance: float) -> BasisModel:
    """Return the fit to `points` in any `basis`, with no warm start."""
    design, weights = basis.create_design(points.x), np.ascontiguousarray(points.weights)
    solution = solve_problem(Problem(design, points.y, weights, loss, tolerance))
    return BasisModel(basis, solution.w, 2 * points.lam * solution.objective, solution.gap)


def fit_in_fourier_basis(
    basis: FourierBasis, points: WeightedPoints, loss: Loss, tolerance: float
) -> FourierModel:
    """Return the fit to `points`: from their moments, or from a coarse warm start."""
    capped, factor = points.cap_lambda()
    x, y, weights, lam = capped.x, capped.y, capped.weights, capped.lam
    if not loss.is_quadratic:
        merged = capped if loss.kink else merge_fine_cells(basis, capped)
        solution = solve_coarse_to_fine(basis, merged, loss, tolerance, solve_problem)
    elif len(y) * x.shape[1] ** 2 > MIN_MOMENT_SIZE:
        solution = solve_problem(create_moments_problem(basis, [capped], tolerance))
    else:
        solution = solve_problem(Problem(basis.create_design(x), y, weights, loss, tolerance))
    w, objective = solution.w, 2 * lam * solution.objective
    if objective < MIN_MOMENT_OBJECTIVE and not loss.kink:
        signs, term = loss.bind_labels(y)
        losses = term.value(signs * basis.create_function(w)(x))
        objective = lam * float(2 * weights @ losses + np.vdot(w, w))
    far_field = LazyFarField(basis, factor * w, points, loss, solution.multipliers)
    return FourierModel(basis, far_field.w, objective, solution.gap, far_field)


def fit_in_kernel_basis(
    kernel: RadialKernel, points: WeightedPoints, loss: Loss, tolerance: float, cache_bytes: float
) -> ExpansionModel:
    """Return the fit to `points` as a sum of kernel sections, within about `cache_bytes`."""
    options = loss, tolerance, cache_bytes
    return paths.fit_kernel_path(solve_paths, kernel, points, np.ones(1), *options)[0]


def prefers_paths(m: int, d: int, loss: Loss, cache_bytes: float, is_shared: bool = False) -> bool:
    """Return whether `solve_paths` is faster than `fit_points`, for one Gaussian fit or several.

    A wide kernel may be faster in the Fourier basis, but a narrow one can take 50 times as long.
    """
    if d == 1 or d > MAX_FOURIER_DIMENSION:
        return d > 1
    if loss.is_hinge:
        return coordinate_descent.can_store(m, cache_bytes) and (is_shared or m <= MAX_PLANAR_SIZE)
    return is_shared and newton_path.can_store(m, cache_bytes)


def can_stream(kernel: Kernel, loss: Loss, box: Array | None) -> bool:
    """Return whether `fit_stream` takes `kernel` and `loss` for points within `box`."""
    is_ridge = isinstance(kernel, GaussianKernel) and loss.is_quadratic
    return is_ridge and box is not None and box.shape[1] <= MAX_FOURIER_DIMENSION


def fit_stream(
    blocks: Blocks, m: int, kernel: GaussianKernel, lam: float, *, tolerance: float, box: Array
) -> BasisModel:
    """Return the quadratic loss's fit to `m` points in `box`, holding one of `blocks` at a time."""
    basis = FourierBasis.for_points(box, m, QUADRATIC, kernel.sigma, lam, tolerance)
    weight = 1 / (2 * lam * m)
    points = (WeightedPoints(x, y, np.broadcast_to(weight, y.shape), lam) for x, y in blocks)
    solution = solve_problem(create_moments_problem(basis, points, tolerance))
    return BasisModel(basis, solution.w, 2 * lam * solution.objective, solution.gap)


def get_unsupported_counts_reason(kernel: Kernel, d: int, parts: Parts = ()) -> str:
    """Return why `fit_counts` cannot take `kernel` in dimension `d` on `parts`, or else ""."""
    if isinstance(kernel, MaternKernel) and (d > 1 or parts):
        return "the Matern kernel takes counts only for d = 1 with no embedding"
    if isinstance(kernel, GaussianKernel) and parts and not is_long_curve(parts, kernel.sigma):
        size = max(count_pivots(part, kernel.sigma) for part in parts)
        if size > MAX_BLOCK_SIZE:
            return f"sigma={kernel.sigma:.3g} needs over {MAX_BLOCK_SIZE} functions when embedded"
    return ""


def fit_counts(
    counts: Counts,
    kernel: Kernel,
    loss: Loss,
    lam: float,
    *,
    tolerance: float,
    parts: Parts = (),
    length_scale: float | None = None,
) -> PiecewiseModel:
    """Return the fit to `counts`, to a gap of `tolerance` times the gain from their label noise.

    With the `parts` of an embedding, the result is a function of the cube's coordinates. For any
    kernel but the Gaussian, `length_scale` must give the finest scale on which the fit varies.
    """
    if counts.mean_labels is not None and not loss.is_quadratic:
        raise ValueError(f"mean_labels need the quadratic loss, not {type(loss).__name__}.")
    axes, bounds = tuple(axis.tobytes() for axis in counts.axes), [0, len(counts.axes[0])]
    if isinstance(kernel, GaussianKernel) and parts:
        length_scale = kernel.sigma / max(part.lipschitz for part in parts)
        designs = [_create_embedded_design(axes, parts, kernel.sigma)]
    elif isinstance(kernel, GaussianKernel):
        length_scale = sigma = kernel.sigma
        bounds = segments.find_segment_bounds(counts, sigma, lam)
        digits = count_digits(lam * counts.count_regions(sigma), LATTICE_DIGITS)
        designs = _get_design_factory(axes)(sigma, digits, *bounds)
    elif length_scale is None:
        raise ValueError(f"length_scale is required for kernel={kernel}.")
    elif reason := get_unsupported_counts_reason(kernel, len(axes), parts):
        raise ValueError(f"kernel={kernel}: {reason}.")
    elif isinstance(kernel, MaternKernel):
        designs = [_create_piece(StateSpaceBasis(counts.axes[0], kernel), counts.axes)]
    else:
        designs = [_create_piece(get_polynomial_basis(kernel.degree, len(axes)), counts.axes)]
    unit, atoms = 1 / (2 * lam * counts.total), counts.axes[0]
    slices = [counts.slice_first_axis(start, stop) for start, stop in pairwise(bounds)]
    region_count = sum(segment.count_regions(length_scale) for segment in slices)
    noise_gain = segments.estimate_noise_gain(counts, loss, region_count, unit) / len(slices)
    pieces, gaps = [], [0.0]
    for segment, (basis, design) in zip(slices, designs, strict=True):
        problem = segments.create_counts_problem(design, segment, loss, tolerance, unit, noise_gain)
        w = None
        if isinstance(kernel, GaussianKernel) and not parts:
            w = segments.solve_pure_segment(problem, segment.axes, sigma, _solve_hard_margin)
        if w is None:
            solution = solve_problem(problem, MAX_DROPPED_GAIN[counts.has_noise])
            w, gaps = solution.w, [*gaps, solution.gap]
        pieces.append((basis, w))
    breakpoints = np.array([(atoms[index - 1] + atoms[index]) / 2 for index in bounds[1:-1]])
    return PiecewiseModel(breakpoints, pieces, float(np.max(gaps)))


def fit_atoms(
    x: Array, counts: Counts, kernel: Kernel, loss: Loss, lam: float, tolerance: float
) -> PiecewiseModel:
    """Return the fit to `counts` with the rows of `x` as its atoms, which are sorted if d = 1."""
    counts = replace(counts, axes=[x[:, 0]])
    if isinstance(kernel, MaternKernel) or (x.shape[1] == 1 and len(x) > MAX_DENSE_ATOMS):
        width = 1 / kernel.degree if isinstance(kernel, PolynomialKernel) else kernel.sigma
        return fit_counts(counts, kernel, loss, lam, tolerance=tolerance, length_scale=width)
    basis, design = _create_atom_design(x.tobytes(), x.shape[1], kernel)
    unit = 1 / (2 * lam * counts.total)
    noise_gain = segments.estimate_noise_gain(counts, loss, 1, unit)
    problem = segments.create_counts_problem(design, counts, loss, tolerance, unit, noise_gain)
    solution = solve_problem(problem)
    return PiecewiseModel(np.zeros(0), [(basis, solution.w)], solution.gap)


def compute_atom_features(x: Array, kernel: GaussianKernel | PolynomialKernel) -> Array:
    """Return a matrix whose rows' inner products are `kernel` at the rows of `x`."""
    return _create_atom_design(x.tobytes(), x.shape[1], kernel)[1].factors[0]


@lru_cache(CACHED_BASES)
def _create_atom_design(
    atoms: bytes, d: int, kernel: GaussianKernel | PolynomialKernel
) -> tuple[Basis, FactorDesign]:
    x = np.frombuffer(atoms).reshape(-1, d)
    if isinstance(kernel, PolynomialKernel):
        return (polynomials := get_polynomial_basis(kernel.degree, d)), polynomials.create_design(x)
    return (basis := AtomBasis.for_atoms(x, kernel.sigma)), basis.create_design(x)


@lru_cache(2)  # A lattice alternates with its refinement.
def _get_design_factory(axes: tuple[bytes, ...]) -> Callable[..., list[Piece]]:
    """Return a cached function that creates a Gaussian basis and design for each segment."""
    first, *others = (np.frombuffer(axis) for axis in axes)

    @lru_cache(max(1, CACHED_ATOMS // math.prod(map(len, [first, *others]))))
    def create_designs(sigma: float, digits: int, *bounds: int) -> list[Piece]:
        lattices = [[first[start:stop], *others] for start, stop in pairwise(bounds)]
        if others:
            return [_create_piece(FourierBasis.for_lattice(a, sigma, digits), a) for a in lattices]
        return [_create_piece(BumpBasis.for_atoms(a[0], sigma), a) for a in lattices]

    return create_designs


def _create_piece(basis: Basis, axes: list[Array]) -> Piece:
    return basis, basis.create_lattice_design(axes)


@lru_cache(CACHE_SIZE)
def _create_embedded_design(axes: tuple[bytes, ...], parts: Parts, sigma: float) -> Piece:
    lattice = [np.frombuffer(axis) for axis in axes]
    if not is_long_curve(parts, sigma):
        return _create_piece(PivotedBasis(parts, sigma), lattice)
    return _create_piece(BandedKernelBasis.create(lattice[0], parts[0].embed, sigma), lattice)


@lru_cache(CACHE_SIZE)
def _solve_hard_margin(axis: bytes, sigma: float) -> tuple[Array, float]:
    """Return the duals of the least-norm f with f >= 1 at each atom of `axis`, and their gap."""
    atoms = np.frombuffer(axis)
    design, y = BumpBasis.for_atoms(atoms, sigma).create_design(atoms[:, None]), np.ones(len(atoms))
    problem = Problem(design, y, HARD_MARGIN_WEIGHT * y, HINGE, HARD_MARGIN_TOLERANCE)
    solution = interior_point.solve(replace(problem, unit_weight=1.0))
    assert solution.multipliers is not None
    duals = HARD_MARGIN_WEIGHT * solution.multipliers
    return duals / design.evaluate(design.apply_adjoint(duals)).min(), solution.gap
