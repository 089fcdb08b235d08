"""The linear system of each subset by a dense factorisation in float32, compiled by Numba."""

import numpy as np

from ...compilation import compile_helper, compile_leaf, link_routine
from ...design import Array
from ...simd import LANES, view_short_vectors
from .batched_ldl import solve_last_row
from .linearization import RESIDUAL, RIDGE, STEP
from .products import UPPER, SplitKernel, Workspace, write_support

sposv = link_routine("lapack", "sposv", 8)
MAX_SIZE = 1500  # Of a system, which bounds its memory. CG is faster for most larger ones.
MIN_RIDGE = 3e-5  # With less, rounding leaves most of the residual.
CUBIC_COST, SQUARE_COST, FIXED_COST = 0.004, 2, 3000  # The nanoseconds of a solve, by its size.
LANES_CUBIC_COST, LANES_SQUARE_COST = 0.14, 0.7  # Those of a solve in lanes: once, and by subset.
ENTRY_COST, POINT_COST = 0.18, 25  # Those of a CG step, for each entry of K and each point...
SETUP_STEPS = 4  # ...and the CG steps that its preconditioner costs.


@compile_leaf
def _count_active(ridges: Array) -> tuple[int, int]:
    """Return the size of the largest system, and the number of ridges below `MIN_RIDGE`."""
    max_size = small_count = 0
    for b in range(len(ridges)):
        size = 0
        for i in range(ridges.shape[1]):
            size += ridges[b, i] != 0
            small_count += (ridges[b, i] != 0) & (ridges[b, i] < MIN_RIDGE)
        max_size = max(max_size, size)
    return max_size, small_count


@compile_leaf
def _add_outer_products(features: Array, out: Array) -> None:
    """Add `features` times their transpose to the packed lower triangle `out`, in each lane."""
    rows, block, entry = view_short_vectors(features)[:, :, 0], view_short_vectors(out)[:, 0], 0
    for row in range(len(rows)):
        for column in range(row + 1):
            total = block[entry]
            for k in range(LANES):
                total += rows[row, k] * rows[column, k]
            block[entry], entry = total, entry + 1


@compile_helper
def _solve_in_lanes(kernel: SplitKernel, system: Array, size: int) -> None:
    """Solve all systems of at most `size` points at once, with each residual as a last row."""
    border, (_, subset_count, n) = size * (size + 1) // 2, system.shape
    blocks = np.zeros((border + size + 1, LANES), np.float32)
    features = np.zeros((size, LANES, LANES), np.float32)
    diagonal = np.full((size + 1, LANES), np.inf, np.float32)
    active, counts = np.empty((subset_count, n), np.uint32), np.empty(subset_count, np.intp)
    for b in range(subset_count):
        counts[b] = write_support(system[RIDGE, b], active[b])
        for row in range(counts[b]):
            i, start = active[b, row], row * (row + 1) // 2
            diagonal[row, b] = system[RIDGE, b, i]
            blocks[border + row, b] = system[RESIDUAL, b, i]
            for k in range(LANES):
                features[row, k, b] = kernel.features[i, k]
            for column in range(row + 1):
                blocks[np.uint32(start + column), b] = kernel.remainder[i, active[b, column]]
    _add_outer_products(features, blocks)
    solutions = np.empty_like(diagonal)
    solve_last_row(view_short_vectors, blocks, diagonal, blocks, solutions)
    for b in range(subset_count):
        for row in range(counts[b]):
            system[STEP, b, active[b, row]] = -solutions[row, b]


@compile_helper
def _create_lower_triangle(kernel: SplitKernel, active: Array, ridges: Array) -> Array:
    """Return the lower triangle of K + diag(`ridges`) on the `active` points."""
    size = len(active)
    matrix, leading = np.empty((size, size), np.float32), np.empty((LANES, size), np.float32)
    for row, i in enumerate(active):
        for k in range(LANES):
            leading[k, row] = kernel.features[i, k]
        for column in range(row + 1):
            matrix[row, column] = kernel.remainder[i, active[column]]
        for k in range(LANES):
            own = leading[k, row]
            for column in range(row + 1):
                matrix[row, column] += own * leading[k, column]
        matrix[row, row] += ridges[i]
    return matrix


@compile_helper
def _solve_by_lapack(kernel: SplitKernel, system: Array, support: Array) -> bool:
    """Solve the systems one by one. Return False if rounding made one indefinite."""
    for b in range(system.shape[1]):
        active = support[: write_support(system[RIDGE, b], support)]
        matrix = _create_lower_triangle(kernel, active, system[RIDGE, b])
        solution, sizes = np.empty(len(active), np.float32), np.empty(4, np.int32)
        for row, i in enumerate(active):
            solution[row] = system[RESIDUAL, b, i]
        sizes[0], sizes[1], sizes[2] = len(active), 1, max(len(active), 1)
        order, count, stride = sizes.ctypes, sizes[1:].ctypes, sizes[2:].ctypes
        arrays = matrix.ctypes, stride, solution.ctypes, stride
        sposv(UPPER.ctypes, order, count, *arrays, sizes[3:].ctypes)
        if sizes[3]:
            return False
        for row, i in enumerate(active):
            system[STEP, b, i] = solution[row]
    return True


@compile_helper
def solve_cholesky(kernel: SplitKernel, system: Array, workspace: Workspace, cg_count: int) -> bool:
    """Set the steps in `system` to its solution, if that is faster than `cg_count` steps of CG.

    Return whether it did so.
    """
    (size, small_count), (_, subset_count, n) = _count_active(system[RIDGE]), system.shape
    lapack_cost = subset_count * ((CUBIC_COST * size + SQUARE_COST) * size**2 + FIXED_COST)
    lanes_cost = (LANES_CUBIC_COST * size + LANES_SQUARE_COST * subset_count) * size**2
    cg_cost = (cg_count + SETUP_STEPS) * n * (ENTRY_COST * size + POINT_COST)
    can_factor = len(kernel.remainder) > 0 and size <= MAX_SIZE and not small_count
    if not can_factor or min(lapack_cost, lanes_cost) > cg_cost:
        return False
    system[STEP].fill(0)
    if lapack_cost < lanes_cost:
        return _solve_by_lapack(kernel, system, workspace.support)
    _solve_in_lanes(kernel, system, size)
    return True
