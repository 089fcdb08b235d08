"""The tensor Fourier basis of the Gaussian kernel around a sample, for d = 1, 2, 3."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..design import Array, Basis, Function, iterate_slices
from ..kernels import GaussianKernel
from ..losses import Loss
from .fourier_axis import FourierAxis, compute_cutoff_radius, count_harmonics, get_axis, plan_mesh
from .gram import TensorDesign
from .lattice import FourierLatticeDesign
from .nufft import NufftDesign
from .tensor import FactorDesign

MAX_FOURIER_DIMENSION = 3  # FINUFFT's limit.
BATCH_SIZE, EXPLICIT_BATCH_SIZE = 1 << 17, 4096  # Queries at once, by transform and by features.
MIN_SORTED_GAPS = 8  # Closing the gaps of a range shorter than this many does not repay a sort.
SPAN_STEP = 0.25  # Spans are rounded up, so that samples of one distribution share an axis.
MODE_ARRAY_COUNT, AXIS_MATRIX_COUNT = 30, 25  # A fit's peak memory, in arrays of each kind.
MIN_DIGITS, MAX_DIGITS = 8, 16  # Of the kernel.
POINT_DIGITS, LATTICE_DIGITS = 4.9, 3  # Of f, after 1 / lam has amplified the kernel's error.
MIN_SPREAD_DIGITS, MIN_KINK_SPREAD_DIGITS = 6, 8  # Only a smooth loss averages these errors out.
MAX_SPREAD_DIGITS = 12  # Beyond this, FINUFFT's kernel in d = 3 is not the one `Mesh` measures.
SPREAD_ERROR_FACTOR = 10  # The transform errs by this times the gap at a kink, else root / this.
EXTRA_LATTICE_SPREAD_DIGITS = 2  # Beyond the label noise, which is at half the kernel's digits.


def count_digits(lam: float, digits_of_f: float) -> int:
    """Return the digits of the kernel that leave `digits_of_f` in a fit with the penalty `lam`."""
    return min(max(math.ceil(digits_of_f - math.log10(lam)), MIN_DIGITS), MAX_DIGITS)


@dataclass(frozen=True)
class CoordinateMap:
    """Maps the occupied segments [lows, highs] of one coordinate into [0, span], in sigma.

    Each gap is shortened to twice the kernel's cutoff radius, so that an outlier costs little.
    """

    lows: Array
    highs: Array
    offsets: Array
    sigma: float
    span: float

    @classmethod
    def create(cls, x: Array, sigma: float, digits: int) -> CoordinateMap:
        """Return the map for the values `x`, which preserves the kernel to `digits`."""
        gap = 2 * compute_cutoff_radius(digits)
        lows, highs = np.array([x.min()]), np.array([x.max()])
        if highs[0] - lows[0] > MIN_SORTED_GAPS * gap * sigma and len(x) > 2:
            x = np.sort(x)
            breaks = np.flatnonzero(np.diff(x) > gap * sigma)
            lows, highs = x[np.append(0, breaks + 1)], x[np.append(breaks, -1)]
        ends = np.cumsum((highs - lows) / sigma + gap)
        span = math.ceil((ends[-1] - gap) / SPAN_STEP) * SPAN_STEP
        return cls(lows, highs, np.append(0, ends[:-1]), sigma, span)

    def _find_segments(self, x: Array) -> Array | int:
        if len(self.lows) == 1:
            return 0
        return np.searchsorted((self.highs[:-1] + self.lows[1:]) / 2, x)

    def transform(self, x: Array) -> Array:
        """Return the image of each of `x`, relative to its nearest segment."""
        segments = self._find_segments(x)
        t = x - self.lows[segments]
        t *= 1 / self.sigma
        t += self.offsets[segments]
        return t

    def compute_distance(self, x: Array) -> Array:
        """Return the signed distance in sigma from each of `x` to its nearest segment."""
        segments = self._find_segments(x)
        return np.maximum(self.lows[segments] - x, x - self.highs[segments]) / self.sigma


@dataclass(frozen=True)
class FourierBasis(Basis):
    """Reproduces the kernel to `digits` decimals, with a transform accurate to `spread_digits`."""

    maps: list[CoordinateMap]
    digits: int
    spread_digits: int
    threads: int = 1

    @classmethod
    def create(cls, maps: list[CoordinateMap], digits: int, spread_digits: int) -> FourierBasis:
        """Return the basis, with `spread_digits` reduced to what FINUFFT accepts on its mesh."""
        _, size = plan_mesh(max(m.span for m in maps), digits, MAX_SPREAD_DIGITS)
        attainable = int(-math.log10(np.finfo(float).eps * size))
        return cls(maps, digits, min(spread_digits, attainable, MAX_SPREAD_DIGITS))

    @classmethod
    def for_points(
        cls, x: Array, m: int, loss: Loss, sigma: float, lam: float, tolerance: float
    ) -> FourierBasis:
        """Return the basis for a fit to `m` points within the range of `x`."""
        digits = count_digits(lam, POINT_DIGITS)
        if loss.kink:
            min_digits, error = MIN_KINK_SPREAD_DIGITS, tolerance * SPREAD_ERROR_FACTOR
        else:
            min_digits = MIN_SPREAD_DIGITS
            error = tolerance**0.5 / SPREAD_ERROR_FACTOR * min(1, lam * m)
        maps = [CoordinateMap.create(column, sigma, digits) for column in x.T]
        return cls.create(maps, digits, max(round(-math.log10(error)), min_digits))

    @classmethod
    def for_lattice(cls, axes: list[Array], sigma: float, digits: int) -> FourierBasis:
        """Return the basis on the product of `axes`, widened to cover the outermost cells."""
        ends = [atoms[[0, -1]] + np.array([-1, 1]) * SPAN_STEP * sigma / 2 for atoms in axes]
        maps = [CoordinateMap.create(pair, sigma, digits) for pair in ends]
        return cls.create(maps, digits, digits // 2 + EXTRA_LATTICE_SPREAD_DIGITS)

    def with_max_precision(self) -> FourierBasis:
        """Return the same basis with the most accurate transform that FINUFFT allows."""
        return self.create(self.maps, self.digits, MAX_SPREAD_DIGITS)

    @property
    def kernel(self) -> GaussianKernel:
        return GaussianKernel(self.maps[0].sigma)

    @property
    def spans(self) -> list[float]:
        return [coordinate_map.span for coordinate_map in self.maps]

    @cached_property
    def axes(self) -> list[FourierAxis]:
        return [get_axis(span, self.digits) for span in self.spans]

    def estimate_bytes(self) -> float:
        """Return the peak memory of a fit, without allocating anything."""
        sizes = [2 * count_harmonics(span, self.digits) + 1 for span in self.spans]
        squares = sum(size * size for size in sizes)
        return 8.0 * (MODE_ARRAY_COUNT * math.prod(sizes) + AXIS_MATRIX_COUNT * squares)

    def transform(self, x: Array) -> list[Array]:
        """Return the image of each column of `x` under its coordinate map."""
        return [m.transform(column) for m, column in zip(self.maps, x.T, strict=True)]

    def compute_distance(self, x: Array) -> Array:
        """Return the largest signed distance in sigma of each row's coordinates from a segment."""
        return np.max([m.compute_distance(t) for m, t in zip(self.maps, x.T, strict=True)], 0)

    def create_nufft_design(self, x: Array, pass_count: int = 1) -> NufftDesign:
        """Return the design at `x` that uses the transform, however few the points are."""
        positions = self.transform(x)
        return NufftDesign(self.axes, positions, self.spread_digits, self.threads, pass_count)

    def create_design(self, x: Array, pass_count: int = 1) -> TensorDesign:
        """Return the design at `x` that is fastest if it is applied `pass_count` times."""
        return self.create_nufft_design(x, pass_count).select_fastest()

    def create_lattice_design(self, axes: list[Array]) -> FourierLatticeDesign:
        positions = [m.transform(atoms) for m, atoms in zip(self.maps, axes, strict=True)]
        return FourierLatticeDesign(self.axes, positions)

    def create_function(self, w: Array) -> Function:
        mesh_values: Array | None = None

        def evaluate_inside(x: Array) -> Array:
            nonlocal mesh_values
            design = self.create_design(x)
            if not isinstance(design, NufftDesign):
                return design.evaluate(w)
            if mesh_values is None:
                mesh_values = design.compute_mesh_values(w)
            return design.interpolate(mesh_values)

        def evaluate(x: Array) -> Array:
            f = np.zeros(len(x))
            for block in iterate_slices(len(x), BATCH_SIZE):
                batch, out = x[block], f[block]
                distance = self.compute_distance(batch)
                if distance.max() <= 0:
                    out[:] = evaluate_inside(batch)
                    continue
                is_inside = distance <= 0
                out[is_inside] = evaluate_inside(batch[is_inside])
                # Beyond the cutoff the periodic basis would give an alias, and the kernel gives 0.
                near = np.flatnonzero(~is_inside & (distance < compute_cutoff_radius(self.digits)))
                for rows in np.array_split(near, 1 + len(near) // EXPLICIT_BATCH_SIZE):
                    design = FactorDesign.from_axes(self.axes, self.transform(batch[rows]))
                    out[rows] = design.evaluate(w)
            return f

        return evaluate
