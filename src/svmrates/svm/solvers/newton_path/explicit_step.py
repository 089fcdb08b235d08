"""The steps whose coefficients are already known, compiled by Numba."""

from ...compilation import compile_leaf
from ...design import Array
from ...simd import view_vectors
from .linearization import COEFFICIENT, RESIDUAL, STEP, VALUE
from .products import SplitKernel, Workspace, multiply_kernel, write_joint_support


@compile_leaf
def apply_steps(kernel: SplitKernel, system: Array, workspace: Workspace, iterates: Array) -> None:
    """Add the steps in `system` to `iterates`, and subtract their change of f from the residual."""
    support, changes, buffers = workspace
    count = write_joint_support(system[STEP], changes[0], support)
    if not count:
        return
    multiply_kernel(kernel, support[:count], system[STEP], buffers, changes)
    change, equations, iterate = view_vectors(changes), view_vectors(system), view_vectors(iterates)
    for b in range(len(change)):
        for i in range(change.shape[1]):
            iterate[COEFFICIENT, b, i] += equations[STEP, b, i]
            iterate[VALUE, b, i] += change[b, i]
            equations[RESIDUAL, b, i] -= change[b, i]
