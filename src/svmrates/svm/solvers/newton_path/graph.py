"""A table of the graph of a loss's subdifferential: the dual p = -phi'(1 - s) at each slack s."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ...design import Array
from ...losses import LOSSES, Loss
lazy from ...simd import FLOAT32_LANES

SLACKS = np.union1d(np.geomspace(1e-10, 1e-4, 100), np.geomspace(1e-4, 1e3, 1900)) + 1 - 1
"""Interpolating between them moves a slack by about 1e-5. The least are for a hard margin.

They are rounded so that their margins are exact, and a linear piece becomes one segment.
"""


class Graph(NamedTuple):
    """The `segments` (s, p, ds, dp) have p in `unit`s. `duals` ascend strictly, at `slacks`.

    Node k of the search `tree` has s, then p, at the first segment of each child 16 k + 1,
    ..., 16 k + 16, in float32. The children of its last level are the segments.
    """

    segments: Array
    tree: Array
    unit: float
    duals: Array
    slacks: Array

    def find_slacks(self, duals: Array) -> Array:
        """Return the slack at each of `duals`. Of several, it is the one nearest to 0."""
        return np.interp(duals, self.duals, self.slacks)


def compute_duals(loss: Loss, slacks: Array) -> Array:
    """Return the least dual at each of `slacks`."""
    return loss.pull(1 - slacks) + loss.kink * (slacks > 0)


def _create_tree(segments: Array) -> Array:
    levels, keys = [np.empty((0, 2 * FLOAT32_LANES))], segments[:, :2]
    depth = math.ceil(math.log2(len(keys)) / math.log2(FLOAT32_LANES))
    keys = np.vstack([keys, np.tile([np.inf, 0], (FLOAT32_LANES**depth - len(keys), 1))])
    keys[0] = -np.inf, 0
    while len(keys) > 1:
        levels.append(keys.reshape(-1, FLOAT32_LANES, 2).mT.reshape(-1, 2 * FLOAT32_LANES))
        keys = keys[::FLOAT32_LANES]
    with np.errstate(over="ignore"):
        return np.vstack(levels[::-1], dtype=np.float32)


def _tabulate(loss: Loss) -> Graph:
    slacks = np.concatenate([-SLACKS[::-1], [0, 0], SLACKS])
    with np.errstate(all="ignore"):
        duals = compute_duals(loss, slacks)
        duals[len(SLACKS) + 1] += loss.kink
        unit = abs(float(duals[np.abs(1 - slacks).argmin()])) / 2 or 1.0  # 1 if it is quadratic.
        nodes = np.column_stack([slacks, np.fmax.accumulate(duals)])
        nodes = np.unique(nodes[np.isfinite(nodes[:, 1])], axis=0)
        by_size = nodes[np.abs(nodes[:, 0]).argsort()]
        duals, index = np.unique(by_size[:, 1], return_index=True)
        nodes[:, 1] /= unit
        slopes = np.divide(*np.diff(nodes, axis=0).T)
        nodes = nodes[[True, *~np.isclose(slopes[1:], slopes[:-1], 1e-9, 0), True]]
    segments = np.column_stack([nodes[:-1], np.diff(nodes, axis=0)])
    return Graph(segments, _create_tree(segments), unit, duals, by_size[index, 0])


_get_builtin_graph = cache(_tabulate)


def get_graph(loss: Loss) -> Graph:
    """Return the graph of `loss`. That of a user's loss is not cached, as the loss may change."""
    return _get_builtin_graph(loss) if loss in LOSSES.values() else _tabulate(loss)
