"""Warm starts from the centroids of cells."""

import numpy as np
import pytest
from oracles import draw_noisy_wave
from svm_helpers import fit_gaussian

from svmrates.svm.losses import LOSSES
from svmrates.svm.solvers import lagrangian


@pytest.mark.parametrize(
    ("m", "d", "height"), [(30000, 1, 0.05), (6000, 1, 0.8), (30000, 1, 50), (12000, 2, 0.8)]
)
def test_a_hinge_fit_at_a_loose_tolerance_is_within_its_gap(m, d, height):
    """At the study's tolerance, a fit may stop at the coarse solution."""
    x, y = draw_noisy_wave(m, d, 6, height)
    loose, tight = (
        fit_gaussian(x, y, LOSSES["hinge"], 0.1, 1 / m, tolerance=t) for t in (1e-6, 1e-10)
    )
    objective = np.maximum(1 - y * loose(x), 0).mean() + np.vdot(loose.w, loose.w) / m
    assert loose.objective == pytest.approx(objective, rel=1e-7)
    assert max(loose.gap, tight.gap * 1e4) <= 1e-6
    assert -1e-8 <= 1 - tight.objective / objective <= loose.gap + 1e-8


def test_a_coarse_solution_that_fails_verification_is_refined(monkeypatch):
    verified_sizes = []

    def reject_start(problem, smoothed, w):
        verified_sizes.append(len(problem.y))
        return 1.0, 1.0

    monkeypatch.setattr(lagrangian, "verify_start", reject_start)
    model = fit_gaussian(
        *draw_noisy_wave(60000, 1, 6, 0.05), LOSSES["hinge"], 0.1, 1 / 60000, tolerance=1e-6
    )
    assert 60000 in verified_sizes
    assert model.gap <= 1e-6
