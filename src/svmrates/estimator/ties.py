"""Ties between classes, which discrete features cause under a narrow kernel.

A query at equal distances from two classes has f = 0, but for the solver's error. So that neither
that error nor the order of the rows decides the class, values within it count as equal.
"""

import numpy as np

from ..svm.design import Array, iterate_slices
from ..svm.kernel_matrix import TILE_ENTRIES
from ..svm.kernels import GaussianKernel
from .training_set import TrainingSet

TIE_TOLERANCE = 1e-5  # The relative error of f at the default duality gap.
SCORE_TOLERANCE = 1e-4  # Likewise, of a class's score. An eta that is steep in f amplifies it.
PROBE_SIZE, MIN_TIED_FRACTION = 256, 0.005  # Fewer tied rows hardly move a score.
CONFLICT_RANGE = 5  # In spacings. Up to this sigma, f ties at duplicates of opposite classes.


def merge_best_scores(scores: Array) -> Array:
    """Return `scores`, with those that tie with the best of their column raised to it."""
    best = scores.max(0)
    return np.where(best - scores <= SCORE_TOLERANCE * (best - scores.min(0)), best, scores)


def compute_max_tied_sigma(data: TrainingSet, scale: float) -> float:
    """Return the largest sigma at which many rows of `data` can tie, or 0 if few can.

    A row can tie if it is equally near two classes, for sigma up to the median spacing of the rows.
    `scale` is about the size of the distances.
    """
    m, kernel = len(data.labels), GaussianKernel(scale)
    probes, spacings = np.arange(0, m, 1 + m // PROBE_SIZE), []
    tied_count = conflict_count = 0
    order = data.class_index.argsort(kind="stable")
    x, starts = data.x[order], data.class_index[order].searchsorted(range(len(data.classes)))
    for batch in iterate_slices(len(probes), 1 + TILE_ENTRIES // m):
        squares = -kernel.compute_log(x[probes[batch]], x)
        squares[np.arange(len(squares)), probes[batch]] = np.inf
        nearest = np.sort(np.minimum.reduceat(squares, starts, 1))
        tied_count += int((nearest[:, 1] <= (1 + TIE_TOLERANCE) * nearest[:, 0]).sum())
        conflict_count += int((nearest[:, 1] == 0).sum())
        spacings.append(squares.min(1, initial=np.inf, where=squares > 0))
    if tied_count <= (min_count := MIN_TIED_FRACTION * len(probes)):
        return 0.0
    spacing = scale * float(np.median(np.concatenate(spacings))) ** 0.5
    return spacing * (CONFLICT_RANGE if conflict_count > min_count else 1)
