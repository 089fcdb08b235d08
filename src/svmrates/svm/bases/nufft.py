"""The design of the Fourier basis at many points, applied in O(m) with FINUFFT."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import finufft
import numpy as np

from ..design import Array, HessianSolver, iterate_slices
from .fourier_axis import FourierAxis, Mesh, create_spreading_plan, get_mesh
from .gram import TensorDesign, contract, estimate_diagonal
from .lattice import LatticeDesign, LatticeGram
from .tensor import FactorDesign

FEATURE_FLOPS = 40  # To compute one axis's function at one point.
PLAN_FLOPS, MESH_FLOPS = 3e6, 200  # A transform's fixed cost, and its cost per basis function.
BLOCK_POINTS = 1 << 15  # Points to spread at once, so that their arrays stay in the CPU cache.
MAX_EXPLICIT_POINTS = 8000  # Their kernel matrix takes half a gigabyte.
MAX_EXPLICIT_POINTS_PER_FUNCTION = 1.3  # With fewer active points, explicit features are cheaper.


@dataclass
class NufftDesign(TensorDesign):
    """The design at points with these `positions` by axis, applied about `pass_count` times."""

    axes: list[FourierAxis]
    positions: list[Array]
    spread_digits: int
    threads: int
    pass_count: int

    def __post_init__(self) -> None:
        self.eigenvalues = [axis.eigenvalues for axis in self.axes]

    def select_fastest(self) -> TensorDesign:
        """Return this design, or explicit features if the points do not repay a transform."""
        sizes = [len(values) for values in self.eigenvalues]
        point_flops = math.prod(sizes) + FEATURE_FLOPS * sum(sizes) / self.pass_count
        if len(self.positions[0]) * point_flops < PLAN_FLOPS + MESH_FLOPS * math.prod(sizes):
            return FactorDesign.from_axes(self.axes, self.positions)
        return self

    def take(self, index: Array) -> TensorDesign:
        return replace(self, positions=[t.take(index) for t in self.positions]).select_fastest()

    @property
    def meshes(self) -> list[Mesh]:
        return [get_mesh(axis, self.spread_digits) for axis in self.axes]

    def _sum_over_blocks(self, process_block: Callable[[finufft.Plan, slice], Any]) -> Any:
        """Return the sum of `process_block` over blocks of points, each with a prepared plan."""
        meshes = self.meshes
        shape = tuple(mesh.size for mesh in meshes)
        blocks = [*iterate_slices(len(self.positions[0]), max(BLOCK_POINTS, math.prod(shape)))]

        def sum_blocks(blocks: list[slice]) -> Any:
            plan, total = create_spreading_plan(shape, self.spread_digits), 0
            for block in blocks:
                pairs = zip(self.positions, meshes, strict=True)
                plan.setpts(*((t[block] - mesh.centre) * mesh.scale for t, mesh in pairs))
                total += process_block(plan, block)
            return total

        if min(self.threads, len(blocks)) == 1:
            return sum_blocks(blocks)
        batches = [blocks[k :: self.threads] for k in range(self.threads)]
        with ThreadPoolExecutor(self.threads) as pool:
            return sum(pool.map(sum_blocks, batches))

    def spread(self, real: Array, imaginary: Array | None = None) -> Array:
        """Return `real` + i `imaginary` spread onto the mesh. The results for samples add up."""

        def spread_block(plan: finufft.Plan, block: slice) -> Array:
            values = real[block].astype(complex)
            if imaginary is not None:
                values.imag = imaginary[block]
            return plan.execute(values)

        return self._sum_over_blocks(spread_block)

    def compute_mesh_values(self, w: Array) -> Array:
        """Return the mesh values from which `interpolate` gives the function of `w`."""
        return contract(w, [mesh.to_basis.T for mesh in self.meshes]).astype(complex)

    def interpolate(self, mesh_values: Array) -> Array:
        """Return the values at the points that FINUFFT interpolates from `mesh_values`."""
        f = np.empty(len(self.positions[0]))

        def interpolate_block(plan: finufft.Plan, block: slice) -> int:
            f[block] = plan.execute_adjoint(mesh_values).real
            return 0

        self._sum_over_blocks(interpolate_block)
        return f

    def _convert_to_basis(self, mesh_sums: Array) -> Array:
        return contract(np.ascontiguousarray(mesh_sums), [mesh.to_basis for mesh in self.meshes])

    def _convert_to_gram(self, mesh_sums: Array) -> LatticeGram:
        """Return the Gram matrix of spread weights, as equivalent weights at the axes' nodes."""
        weights = contract(np.ascontiguousarray(mesh_sums), [mesh.to_nodes for mesh in self.meshes])
        nodes = LatticeDesign([axis.node_features for axis in self.axes], self.eigenvalues)
        return nodes.create_gram(weights.ravel())

    def convert_moments(self, mesh_sums: Array) -> tuple[Array, LatticeGram]:
        """Return `apply_adjoint(v)` and `create_gram(weights)`, given `spread(v, weights)`."""
        return self._convert_to_basis(mesh_sums.real), self._convert_to_gram(mesh_sums.imag)

    def evaluate(self, w: Array) -> Array:
        return self.interpolate(self.compute_mesh_values(w))

    def apply_adjoint(self, v: Array) -> Array:
        return self._convert_to_basis(self.spread(v).real)

    def create_gram(self, weights: Array) -> LatticeGram:
        return self._convert_to_gram(self.spread(weights).real)

    def _has_few_active_points(self, weights: Array) -> bool:
        """Return whether the points with non-zero `weights` give the smaller Hessian system."""
        count = int(np.count_nonzero(weights))
        if count >= MAX_EXPLICIT_POINTS:
            return False
        _, function_count = estimate_diagonal(self.eigenvalues, weights.sum())
        return count < MAX_EXPLICIT_POINTS_PER_FUNCTION * function_count

    def invert_hessian(self, weights: Array) -> HessianSolver:
        if not self._has_few_active_points(weights):
            return super().invert_hessian(weights)
        active = np.flatnonzero(weights)
        design = FactorDesign.from_axes(self.axes, [t[active] for t in self.positions])
        return design.invert_hessian(weights[active])

    def linearize(self, v: Array, weights: Array) -> tuple[Array, HessianSolver]:
        if self._has_few_active_points(weights):
            return super().linearize(v, weights)
        adjoint, gram = self.convert_moments(self.spread(v, weights))
        return adjoint, gram.solve
