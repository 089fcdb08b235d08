"""Formulas for the cost of a fit. They size jobs, and choose between bases that give the same fit.

Times are seconds on one core of an AMD EPYC (family 26).
`benchmarks/counts.py` and `benchmarks/plans.py` print measured times beside them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .bases.banded_kernel import CUTOFF_RADIUS, is_long_curve
from .bases.fourier import MAX_FOURIER_DIMENSION, FourierBasis
from .bases.gram import MAX_BLOCK_SIZE
from .bases.pivoted import count_nodes
from .data import EmbeddingPart, WeightedPoints
from .design import Array
from .kernel_matrix import DEFAULT_CACHE_BYTES
from .kernels import Kernel, MaternKernel, PolynomialKernel, RadialKernel
from .losses import Loss, Quadratic

FLOP_SECONDS = 2.5e-11
QUERY_SECONDS = 2e-8, 1.2e-7, 8e-7  # One value of a fit in the bump or Fourier basis, by d.

# Points in the Fourier basis: the seconds per fit and per point, each for d = 1, 2, 3.
QUADRATIC_SECONDS = (0.0004, 0.001, 0.004), (20e-9, 58e-9, 200e-9)
SMOOTH_SECONDS = (0.0007, 0.001, 0.01), (35e-9, 600e-9, 5000e-9)
KINK_SECONDS = (0.002, 0.0, 0.02), (250e-9, 2700e-9, 25000e-9)
SMOOTH_STEPS, KINK_STEPS = 5, 30
MESH_CELLS_PER_SIGMA, POINT_CELL_SECONDS = 10, 1e-13  # A large mesh slows each point's spreading.

# Points in the kernel basis. A pass is over the kernel between the support vectors and all points.
PAIR_SECONDS, FEATURE_SECONDS, POINT_SECONDS = 6e-10, 3.5e-11, 1e-6
HINGE_PASSES, INITIAL_PASSES, PASSES_PER_STEP = 8, 12, 4
PAIR_BYTES = 24  # A kernel value, a copy of it, and its Cholesky factor.
MATERN_EXTRA_FEATURES = 200  # Differences, a root and a polynomial cost as much as these.

# The choice between those two bases.
FOURIER_BYTES_PER_POINT = 2000  # Allowed beyond the cache, as the kernel basis would take days.
MAX_POINTS_PER_SIGMA = 10  # On a line, more give dependent kernel sections at a kink.
PILOT_SIZE, MIN_PILOTED_SECONDS = 500, 0.03  # A pilot takes milliseconds.
DEFAULT_SUPPORT_FRACTION = 0.5  # Without a pilot fit.
CURVED_SUPPORT_POWER = 1 / 3  # A loss with curvature has this power of the hinge's fraction.
FOURIER_TIME_POWER, KERNEL_TIME_POWER = 0.2, 0.4  # Of 1 / (lam m), near a hard margin.
SUPPORT_SLOWDOWNS = 1, 10, 50  # Of a smooth Fourier fit to points that do not fill their box, by d.
BINS_PER_AXIS, MIN_FILLED_FRACTION = 4, 0.9  # Correlated features leave more of these cells empty.

# Counts.
ATOM_SECONDS, STEP_SECONDS, ATOM_STEP_SECONDS = 1e-7, 1.5e-4, 1.5e-7
NEWTON_STEPS, INTERIOR_STEPS = 4, 16
FUNCTIONS_PER_SIGMA, BOUNDARY_FUNCTIONS = 3.4, 20  # On one axis of the Fourier basis.
CONTRACTION_FLOPS = 20  # Per atom and function of one axis, over a whole solve.
FACTORED_FRACTION, BLOCK_BANDWIDTH = 0.5, 8  # Of each axis's functions; in blocks.
ATOM_BYTES, BUMP_BYTES, MESH_ARRAY_COUNT = 400.0, 1200.0, 5
KNOT_SECONDS, KNOT_BYTES = 1e-7, 500.0  # Per knot and squared state size of a Matern kernel.
CURVE_KERNEL_SECONDS = 5e-9  # One kernel value on an embedding.

Pilot = Callable[[RadialKernel, WeightedPoints], float]  # Returns a fraction of support vectors.


@dataclass(frozen=True)
class Cost:
    """The time and memory to draw and fit one sample, the model's size, and its time per query."""

    seconds: float
    memory: float
    model_bytes: float
    query_seconds: float


@dataclass(frozen=True)
class LatticeSummary:
    """What the cost of a fit to counts depends on. `parts` are those of an embedding."""

    atom_count: int
    d: int
    reaches_nonsmooth_point: bool
    parts: tuple[EmbeddingPart, ...] = ()
    is_discrete: bool = False  # The atoms are those of the distribution itself.


def estimate_points_cost(kernel: Kernel, m: int, d: int, loss: Loss) -> Cost:
    """Return the cost of `dispatch.fit_points` for `m` points in the unit cube of dimension `d`."""
    steps = _count_steps(loss)
    if isinstance(kernel, PolynomialKernel):
        size, steps = math.comb(kernel.degree + d, d), min(steps, INTERIOR_STEPS)
        step_seconds = 20e-9 + 1e-9 * size + 2 * FLOP_SECONDS * size**2
        seconds = 2e-4 * steps + m * (6e-9 * size + steps * step_seconds)
        return _create_polynomial_cost(seconds, 40.0 * m * (size + 4), size)
    if isinstance(kernel, MaternKernel):
        if d == 1:
            return _estimate_state_space_cost(m, kernel.nu, steps)
        return estimate_kernel_basis_cost(m, d + MATERN_EXTRA_FEATURES, loss)
    costs = [estimate_kernel_basis_cost(m, d, loss)]
    if d <= MAX_FOURIER_DIMENSION:
        costs.append(estimate_fourier_cost(m, [1 / kernel.sigma] * d, loss))
    return min(costs, key=lambda cost: cost.seconds)


def estimate_counts_cost(kernel: Kernel, lattice: LatticeSummary, loss: Loss) -> Cost:
    """Return the cost of `dispatch.fit_counts` on `lattice`."""
    atom_count, d = lattice.atom_count, lattice.d
    steps = 1 if isinstance(loss, Quadratic) else NEWTON_STEPS
    steps = INTERIOR_STEPS if lattice.reaches_nonsmooth_point else steps
    seconds = ATOM_SECONDS * atom_count + steps * (STEP_SECONDS + ATOM_STEP_SECONDS * atom_count)
    if isinstance(kernel, MaternKernel):
        return _estimate_state_space_cost(atom_count, kernel.nu, steps)
    if isinstance(kernel, PolynomialKernel):
        size = math.comb(kernel.degree + d, d)
        seconds += steps * 4 * FLOP_SECONDS * atom_count * size**2
        return _create_polynomial_cost(seconds, 32.0 * atom_count * size, size)
    sigma = kernel.sigma
    if lattice.parts:
        return _add_embedded_cost(lattice, sigma, steps, seconds)
    if d == 1:
        memory = (ATOM_BYTES + BUMP_BYTES) * atom_count
        return Cost(seconds, memory, 8 * (min(4 / sigma, atom_count) + 64), QUERY_SECONDS[0])
    side = FUNCTIONS_PER_SIGMA / sigma + BOUNDARY_FUNCTIONS
    seconds += CONTRACTION_FLOPS * FLOP_SECONDS * atom_count * side * min(steps, NEWTON_STEPS)
    memory = ATOM_BYTES * atom_count + 8 * (3 * side) ** d * MESH_ARRAY_COUNT
    if lattice.reaches_nonsmooth_point:
        row_count = count_factored_rows(d, sigma)
        bandwidth = BLOCK_BANDWIDTH * row_count**0.5 if d == 2 else row_count / 2
        seconds += steps * FLOP_SECONDS * row_count * bandwidth**2
        memory += 32 * row_count * bandwidth
    model_bytes = 8 * min(side**d, max(atom_count, BOUNDARY_FUNCTIONS**d))
    return Cost(seconds, memory, model_bytes, QUERY_SECONDS[d - 1])


def estimate_kernel_basis_cost(m: int, d: int, loss: Loss, support_fraction: float = 1.0) -> Cost:
    """Return the cost in the kernel basis, if `support_fraction` of `m` are support vectors."""
    steps, support_size = _count_steps(loss), support_fraction * m
    pair_seconds = PAIR_SECONDS + FEATURE_SECONDS * d
    passes = HINGE_PASSES if loss.is_hinge else INITIAL_PASSES + PASSES_PER_STEP * steps
    seconds = STEP_SECONDS * steps**0.7 + POINT_SECONDS * m
    seconds += passes * pair_seconds * support_size * m
    memory = min(PAIR_BYTES * m * m, DEFAULT_CACHE_BYTES) + 8.0 * m * (5 * d + 30)
    return Cost(seconds, memory, 16.0 * m * (d + 2), pair_seconds * support_size)


def estimate_fourier_cost(m: int, spans: list[float], loss: Loss) -> Cost:
    """Return the cost in the Fourier basis, for `m` points in a box of sides `spans` sigma."""
    d, steps = len(spans), _count_steps(loss)
    span = math.prod(1 + side for side in spans) ** (1 / d) - 1
    axis_size = 2.2 * span + 12
    size, mode_count = axis_size**d, 1.6 * axis_size + 15
    timings = KINK_SECONDS if loss.kink else QUADRATIC_SECONDS if steps == 1 else SMOOTH_SECONDS
    if d == 1:
        step_seconds = (3e-10 if steps > 1 else 1.5e-10) * axis_size**3
        # Beyond 2^14 points, coarse levels do most of a nonlinear fit's work.
        step_seconds += min(m, 2**14) * 8e-8 * (steps - 1) ** 0.5 / steps
    else:
        step_seconds = 1e-7 * size * (axis_size / steps) ** 0.5
        factor_seconds = (steps > 1) * 1e-11 * min(size / 2**d, MAX_BLOCK_SIZE) ** 3
        step_seconds += factor_seconds * (0.05 if loss.kink else 1)
    seconds = timings[0][d - 1] + m * timings[1][d - 1] + steps * step_seconds
    seconds += 1e-5 * axis_size * d**3
    seconds += m * POINT_CELL_SECONDS * (MESH_CELLS_PER_SIGMA * span) ** d
    resident_count = min(m, 2**20) if steps == 1 else m
    memory = 8 * (30 * mode_count**d + 25 * d * mode_count**2)
    memory += 8.0 * resident_count * (4 * d + (4 if steps == 1 else 24))
    memory += 1e8 * (steps > 1) * (d - 1) ** 3
    model_bytes = 8 * (size + resident_count * (d + 2))
    return Cost(seconds, memory, model_bytes, max(QUERY_SECONDS[d - 1], 8e-8))


def is_fourier_faster(
    basis: FourierBasis, points: WeightedPoints, loss: Loss, cache_bytes: float, run_pilot: Pilot
) -> bool:
    """Return whether `basis` fits in memory and should be faster than the kernel basis."""
    (m, d), lam = points.x.shape, points.lam
    if basis.estimate_bytes() > max(cache_bytes, FOURIER_BYTES_PER_POINT * m):
        return False
    if d == 1 and loss.kink and m > MAX_POINTS_PER_SIGMA * basis.spans[0]:
        return True

    def estimate_kernel_seconds(support_fraction: float) -> float:
        return estimate_kernel_basis_cost(m, d, loss, support_fraction).seconds

    seconds = estimate_fourier_cost(m, basis.spans, loss).seconds
    slow_seconds = seconds * SUPPORT_SLOWDOWNS[d - 1]
    can_be_slow = d > 1 and not loss.kink and slow_seconds > MIN_PILOTED_SECONDS
    if can_be_slow and not _is_bounding_box_filled(points.x):
        seconds = slow_seconds
    if not loss.is_zero_beyond_margin:
        return seconds < estimate_kernel_seconds(1.0)
    seconds *= max(1 / (lam * m), 1) ** FOURIER_TIME_POWER
    fraction = DEFAULT_SUPPORT_FRACTION
    if seconds > max(MIN_PILOTED_SECONDS, estimate_kernel_seconds(1 / PILOT_SIZE)):
        fraction = max(run_pilot(basis.kernel, points), 1 / PILOT_SIZE)
    if loss.has_curvature:
        fraction **= CURVED_SUPPORT_POWER
    slowdown = max(fraction / (lam * m), 1) ** KERNEL_TIME_POWER
    return bool(seconds < slowdown * estimate_kernel_seconds(fraction))


def _is_bounding_box_filled(x: Array) -> bool:
    """Return whether the points fill their bounding box, as the Kronecker preconditioner needs."""
    rows = np.random.default_rng(0).integers(len(x), size=2 * PILOT_SIZE)
    counts = np.histogramdd(x[rows], BINS_PER_AXIS)[0]
    return bool(np.count_nonzero(counts) >= MIN_FILLED_FRACTION * counts.size)


def count_factored_rows(d: int, sigma: float) -> float:
    """Return the size of the system to factor, if a lattice's Hessian weights are not a product."""
    return (FACTORED_FRACTION * (FUNCTIONS_PER_SIGMA / sigma + BOUNDARY_FUNCTIONS)) ** d


def count_pivots(part: EmbeddingPart, sigma: float) -> float:
    """Return about how many functions `PivotedBasis` needs on `part`."""
    return (FUNCTIONS_PER_SIGMA * part.lipschitz / sigma + BOUNDARY_FUNCTIONS / 2) ** len(part.axes)


def _count_steps(loss: Loss) -> int:
    return KINK_STEPS if loss.kink else 1 if loss.is_quadratic else SMOOTH_STEPS


def _create_polynomial_cost(seconds: float, memory: float, size: int) -> Cost:
    return Cost(seconds, memory, 8.0 * size, 1e-8 * size + 2 * FLOP_SECONDS * size**2)


def _estimate_state_space_cost(knot_count: int, nu: float, steps: int) -> Cost:
    knot_seconds = KNOT_SECONDS * (nu + 0.5) ** 2
    seconds = (steps + 2) * (STEP_SECONDS + knot_seconds * knot_count)
    memory = KNOT_BYTES * (nu + 0.5) ** 2 * knot_count
    return Cost(seconds, memory, 8 * (nu + 1.5) * knot_count, knot_seconds)


def _add_embedded_cost(lattice: LatticeSummary, sigma: float, steps: int, seconds: float) -> Cost:
    """Return the cost on an embedding, of which `seconds` is the part outside linear algebra."""
    atom_count, parts = lattice.atom_count, lattice.parts
    if is_long_curve(parts, sigma):
        band = CUTOFF_RADIUS * max(atom_count * sigma / parts[0].lipschitz, 8)
        seconds += steps * atom_count * band * (CURVE_KERNEL_SECONDS + FLOP_SECONDS * band)
        return Cost(seconds, 64.0 * atom_count * band, 1000, 4 * CURVE_KERNEL_SECONDS * band)
    sizes = [count_pivots(part, sigma) for part in parts]
    row_count = min(FACTORED_FRACTION**lattice.d * math.prod(sizes), MAX_BLOCK_SIZE)
    if len(parts) == 1:
        seconds += steps * FLOP_SECONDS * (2 * atom_count + sizes[0] / 3) * sizes[0] ** 2
    elif lattice.reaches_nonsmooth_point:
        seconds += steps * row_count**2 * (CURVE_KERNEL_SECONDS + FLOP_SECONDS * row_count / 3)
    else:
        seconds += CONTRACTION_FLOPS * FLOP_SECONDS * atom_count * max(sizes) * steps
    node_count = max(count_nodes(part, sigma) ** len(part.axes) for part in parts)
    entry_count = row_count**2 + node_count**2 + (len(parts) == 1) * atom_count * sizes[0]
    query_seconds = CURVE_KERNEL_SECONDS * sum(sizes) + 4 * FLOP_SECONDS * math.prod(sizes)
    return Cost(seconds, ATOM_BYTES * atom_count + 32 * entry_count, 1000, query_seconds)
