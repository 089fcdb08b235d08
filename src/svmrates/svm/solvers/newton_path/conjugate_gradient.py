"""The linear systems of all subsets at once, by preconditioned CG, compiled by Numba.

CG's own residual does not fall steadily, so the iterates follow its minimal residual smoothing
(Zhou and Walker, 1994), which reaches the same goal in fewer steps.
"""

import numpy as np

from ...compilation import compile_helper, compile_leaf
from ...design import Array
from ...simd import create_vector, sum_lanes, view_vectors
from .linearization import COEFFICIENT, NORM, PREVIOUS, RESIDUAL, RIDGE, VALUE
from .pattern import Pattern
from .preconditioner import create_preconditioner, precondition
from .products import (
    TINY,
    SplitKernel,
    Workspace,
    copy_vectors,
    multiply_kernel,
)

MAX_CG_STEPS = 200  # A system that needs more is left to the general solvers.
CG_RESIDUAL, DIRECTION = 2, 3  # Of CG's `state`. Before them are its a and f, less the iterates'.


@compile_leaf
def _update_directions(images: Array, products: Array, state: Array) -> None:
    """Conjugate the preconditioned residuals `images`, and update `products` with the residuals."""
    residual, image = view_vectors(state[CG_RESIDUAL]), view_vectors(images)
    direction = view_vectors(state[DIRECTION])
    for b in range(len(products)):
        terms = create_vector(0.0)
        for i in range(image.shape[1]):
            terms += residual[b, i] * image[b, i]
        product = sum_lanes(terms) + TINY
        ratio, products[b] = product / products[b], product
        for i in range(image.shape[1]):
            direction[b, i] = image[b, i] + ratio * direction[b, i]


@compile_leaf
def _take_cg_step(ridges: Array, images: Array, products: Array, state: Array) -> None:
    """Step along the directions in `state`, whose `images` are under K."""
    ridge, image, vectors = view_vectors(ridges), view_vectors(images), view_vectors(state)
    for b in range(len(products)):
        terms, direction = create_vector(0.0), vectors[DIRECTION, b]
        for i in range(len(direction)):
            terms += (image[b, i] + ridge[b, i] * direction[i]) * direction[i]
        length = products[b] / (sum_lanes(terms) + TINY)
        for i in range(len(direction)):
            step, change = length * direction[i], length * image[b, i]
            vectors[CG_RESIDUAL, b, i] -= change + ridge[b, i] * step
            vectors[COEFFICIENT, b, i] += step
            vectors[VALUE, b, i] += change


@compile_leaf
def _smooth_residuals(state: Array, goals: Array, system: Array, iterates: Array) -> bool:
    """Move `iterates` towards CG's to the least residual. Return whether all reach `goals`."""
    equations, iterate, vectors = view_vectors(system), view_vectors(iterates), view_vectors(state)
    residual, norms, has_converged = equations[RESIDUAL], equations[NORM], True
    for b in range(len(goals)):
        slopes = curvatures = errors = create_vector(0.0)
        for i in range(residual.shape[1]):
            difference = residual[b, i] - vectors[CG_RESIDUAL, b, i]
            slopes += norms[b, i] * difference * residual[b, i]
            curvatures += norms[b, i] * difference * difference
        fraction = sum_lanes(slopes) / (sum_lanes(curvatures) + TINY)
        for i in range(residual.shape[1]):
            residual[b, i] += fraction * (vectors[CG_RESIDUAL, b, i] - residual[b, i])
            errors += norms[b, i] * residual[b, i] * residual[b, i]
            for part in range(PREVIOUS):
                iterate[part, b, i] += fraction * vectors[part, b, i]
                vectors[part, b, i] *= 1 - fraction
        has_converged &= not sum_lanes(errors) > goals[b]
    return has_converged


@compile_helper
def solve_cg(
    kernel: SplitKernel,
    pattern: Pattern,
    active: Array,
    system: Array,
    goals: Array,
    workspace: Workspace,
    iterates: Array,
) -> int:
    """Add the solution of `system`, whose ridges are at the points `active`, to `iterates`.

    Return the number of steps that brought each subset's squared residual within `goals`.
    """
    ridges, (_, images, buffers) = system[RIDGE], workspace
    preconditioner = create_preconditioner(kernel, pattern, ridges)
    state, products = np.zeros(system.shape), np.ones(len(goals))
    copy_vectors(system[RESIDUAL], state[CG_RESIDUAL])
    for step_count in range(1, MAX_CG_STEPS + 1):
        precondition(kernel, preconditioner, active, state[CG_RESIDUAL], images)
        _update_directions(images, products, state)
        multiply_kernel(kernel, active, state[DIRECTION], buffers, images)
        _take_cg_step(ridges, images, products, state)
        if _smooth_residuals(state, goals, system, iterates):
            return step_count
    return MAX_CG_STEPS
