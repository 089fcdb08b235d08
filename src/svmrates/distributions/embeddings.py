"""Maps of the unit cube into a space of higher dimension, where the learner sees the data."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import dataclass_transform

import numpy as np
lazy from scipy.spatial.distance import pdist

from ..svm.data import EmbeddingPart
from .base import Array

PROBE_COUNT = 1024
"""The approximate number of points on which a map's derivative and injectivity are checked."""
MIN_PREIMAGE_DISTANCE, MIN_IMAGE_DISTANCE = 0.1, 1e-6
"""Points this far apart in the cube must stay apart by this fraction of the image's diameter."""
DERIVATIVE_STEP = 1e-6


@dataclass_transform(kw_only_default=True, frozen_default=True)
@dataclass(frozen=True, kw_only=True, eq=False)
class Embedding(ABC):
    """A smooth, one-to-one map of the unit cube.

    A subclass defines `embed`, and its annotated fields are its parameters in a study.

    Parameters
    ----------
    d : int, default=1
        The dimension of the cube.
    ambient : int, default=3
        The dimension of the space in which the learner sees the points.
    """

    d: int = 1
    ambient: int = 3

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False)(cls)

    @abstractmethod
    def embed(self, x: Array) -> Array:
        """Return the image of the points `x`, of shape (n, d), with at most `ambient` columns."""

    @cached_property
    def column_count(self) -> int:
        """The number of coordinates that `embed` returns."""
        return self.embed(np.full((2, self.d), 0.5)).shape[1]

    @cached_property
    def _isometry(self) -> Array:
        if self.column_count == self.ambient:
            return np.eye(self.ambient)
        gaussian = np.random.default_rng(0).standard_normal((self.ambient, self.column_count))
        return np.linalg.qr(gaussian)[0].T

    def map_to_ambient(self, x: Array) -> Array:
        """Return the image of `x`, rotated into all `ambient` coordinates by a fixed isometry."""
        return self.embed(x) @ self._isometry

    @cached_property
    def _probe_points(self) -> Array:
        if self.d > 3:
            return np.random.default_rng(0).random((PROBE_COUNT, self.d))
        axis = np.linspace(0, 1, round(PROBE_COUNT ** (1 / self.d)) + 1)
        return np.stack(np.meshgrid(*[axis] * self.d), -1).reshape(-1, self.d)

    @cached_property
    def lipschitz_constant(self) -> float:
        """The largest factor by which it lengthens a step along an axis, to three digits."""
        x = self._probe_points * (1 - DERIVATIVE_STEP)
        steps = (self.embed(x + DERIVATIVE_STEP * axis) - self.embed(x) for axis in np.eye(self.d))
        longest_step = max(np.linalg.norm(step, axis=1).max() for step in steps)
        return float(f"{longest_step / DERIVATIVE_STEP:.3g}")

    @cached_property
    def orthogonal_parts(self) -> tuple[EmbeddingPart, ...]:
        """The groups of coordinates that it maps into mutually orthogonal subspaces."""
        return (EmbeddingPart(tuple(range(self.d)), self.embed, self.lipschitz_constant),)

    def validate_map(self) -> None:
        """Raise a ValueError unless `embed` is finite, fits in `ambient` and is one-to-one."""
        points = self._probe_points
        image = np.asarray(self.embed(points.copy()))
        if image.ndim != 2 or len(image) != len(points) or not np.isfinite(image).all():
            raise ValueError("`embed` must give a finite row for each point")
        if self.column_count > self.ambient:
            raise ValueError(
                f"needs an `ambient` of {self.column_count} or more, not {self.ambient}"
            )
        distances = pdist(image)
        min_distance = distances[pdist(points) > MIN_PREIMAGE_DISTANCE].min()
        if not min_distance > MIN_IMAGE_DISTANCE * distances.max():
            raise ValueError("`embed` maps two distant points to one, where eta would be ambiguous")


class CurveEmbedding(Embedding):
    """Maps x_1 onto a curve of length 1 at unit speed, and keeps the other coordinates."""

    lipschitz_constant = 1.0

    @abstractmethod
    def trace_curve(self, s: Array) -> list[Array]:
        """Return the coordinates of the curve at the arc lengths `s`."""

    def _embed_first_axis(self, x: Array) -> Array:
        return np.column_stack(self.trace_curve(x[:, 0]))

    def embed(self, x: Array) -> Array:
        return np.hstack([self._embed_first_axis(x), x[:, 1:]])

    @cached_property
    def orthogonal_parts(self) -> tuple[EmbeddingPart, ...]:
        identities = (EmbeddingPart((axis,), np.asarray) for axis in range(1, self.d))
        return EmbeddingPart((0,), self._embed_first_axis), *identities


class Circle(CurveEmbedding):
    """Three quarters of a circle, so that its ends are 0.3 apart. In d = 2, a cylinder."""

    def trace_curve(self, s: Array) -> list[Array]:
        angle = 1.5 * math.pi
        return [np.cos(angle * s) / angle, np.sin(angle * s) / angle]


class Helix(CurveEmbedding):
    """One and a half turns of a helix, which rises by 0.6."""

    def trace_curve(self, s: Array) -> list[Array]:
        angle, rise = 3 * math.pi, 0.6
        radius = math.sqrt(1 - rise**2) / angle
        return [radius * np.cos(angle * s), radius * np.sin(angle * s), rise * s]


def _compute_spiral_length(angle: Array | float) -> Array:
    return (angle * np.hypot(1, angle) + np.arcsinh(angle)) / 2


class SwissRoll(CurveEmbedding):
    """One and a half turns of a spiral, with layers 0.07 apart. In d = 2, the Swiss roll."""

    def trace_curve(self, s: Array) -> list[Array]:
        start, stop = _compute_spiral_length(1.5 * math.pi), _compute_spiral_length(4.5 * math.pi)
        length = start + (stop - start) * s
        angle = np.sqrt(2 * length)
        for _ in range(4):  # Newton's method, from a start that is within 7%.
            angle -= (_compute_spiral_length(angle) - length) / np.hypot(1, angle)
        return [angle * np.cos(angle) / (stop - start), angle * np.sin(angle) / (stop - start)]


EMBEDDINGS: dict[str, type[Embedding]] = {"circle": Circle, "helix": Helix, "swiss_roll": SwissRoll}


def get_lipschitz_constant(embedding: Embedding | None) -> float:
    """Return the ratio of a width in the ambient space to the same width in the cube."""
    return embedding.lipschitz_constant if embedding else 1.0
