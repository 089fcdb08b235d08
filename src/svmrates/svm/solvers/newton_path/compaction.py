"""CG on a copy of the kernel at the active points alone, compiled by Numba.

On the whole kernel, each CG step also updates f at the other points. One product can do that.
"""

import numpy as np

from ...compilation import compile_helper, compile_leaf
from ...design import Array
from .conjugate_gradient import solve_cg
from .linearization import COEFFICIENT, STEP
from .pattern import Pattern
from .products import SplitKernel, allocate_workspace, compute_padded_width

FIXED_PRODUCTS = 2  # The copy reads the active rows of K once, and so does the update of f.
GATHER_COST = 2  # Of a copied entry, over that of an entry in a product.


@compile_leaf
def is_compact_faster(size: int, n: int, cg_count: int) -> bool:
    """Return whether `cg_count` steps on `size` of `n` points save more than their copy costs."""
    return cg_count * (n - size) > FIXED_PRODUCTS * n + GATHER_COST * size


@compile_helper
def _take_kernel(kernel: SplitKernel, points: Array, width: int) -> SplitKernel:
    """Return a copy of `kernel` at `points`, padded with zeros to `width`."""
    source, size, rank = kernel.remainder, len(points), len(kernel.factor)
    remainder = np.empty((min(size, len(source)), width), np.float32)
    for row in range(len(remainder)):
        i = points[row]
        for column in range(size):
            remainder[row, column] = source[i, points[column]]
        remainder[row, size:].fill(0)
    factor, features = np.empty((rank, width)), np.empty((width, rank))
    features[size:].fill(0)
    for row in range(size):
        for k in range(rank):
            features[row, k] = kernel.features[points[row], k]
    for k in range(rank):
        for column in range(size):
            factor[k, column] = kernel.factor[k, points[column]]
        factor[k, size:].fill(0)
    return SplitKernel(remainder, factor, kernel.leading_rows, features, kernel.eigenvalues)


@compile_helper
def solve_compactly(
    kernel: SplitKernel, pattern: Pattern, active: Array, system: Array, goals: Array
) -> int:
    """Set the steps in `system` to its solution by `solve_cg`, and return the count of CG steps."""
    size, (part_count, subset_count, n) = len(active), system.shape
    width = compute_padded_width(size + 1)  # The inactive points of `pattern` go to the padding.
    compact, positions = np.zeros((part_count, subset_count, width)), np.empty(n, np.uint32)
    positions.fill(size)
    index = np.empty_like(active)
    for position, i in enumerate(active):
        positions[i] = index[position] = position
    for part in range(STEP):
        for b in range(subset_count):
            for position, i in enumerate(active):
                compact[part, b, position] = system[part, b, i]
    points = np.empty_like(pattern.points)
    for row, i in enumerate(pattern.points):
        points[row] = positions[i]
    kernel = _take_kernel(kernel, active, width)
    pattern = Pattern(points, pattern.columns, pattern.blocks, pattern.rank)
    workspace, steps = allocate_workspace(kernel, (subset_count, width)), np.zeros(compact.shape)
    cg_count = solve_cg(kernel, pattern, index, compact, goals, workspace, steps)
    system[STEP].fill(0)
    for b in range(subset_count):
        for position, i in enumerate(active):
            system[STEP, b, i] = steps[COEFFICIENT, b, position]
    return cg_count
