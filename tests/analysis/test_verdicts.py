"""The verdict for given intervals, against the claim 0.4 with the margin 0.05."""

import numpy as np
import pytest

from svmrates.analysis.verdicts import ExponentInterval, judge_fixed, judge_worst_case


def apply_rule(judge, bounds):
    intervals = [
        ExponentInterval("", (low + high) / 2, low, high, (high - low) / 2, *warning)
        for low, high, *warning in bounds
    ]
    return judge(intervals, 0.4, 0.05)


@pytest.mark.parametrize(
    ("judge", "bounds", "expected"),
    [
        (judge_worst_case, [(0.36, 0.44)], "matches"),
        (judge_worst_case, [(0.34, 0.42)], "inconclusive"),
        (judge_worst_case, [(0.30, 0.34)], "slower"),
        (judge_worst_case, [(0.46, 0.50)], "faster"),
        (judge_worst_case, [(0.44, 0.50)], "inconclusive"),
        (judge_worst_case, [(0.38, 0.42), (0.6, 0.9)], "matches"),
        (judge_worst_case, [(0.38, 0.42), (0.2, 0.9)], "inconclusive"),
        (judge_worst_case, [(0.38, 0.42), (0.2, 0.34)], "slower"),
        (judge_worst_case, [(0.58, 0.62), (0.44, 0.9)], "inconclusive"),
        (judge_worst_case, [(0.38, 0.42), (0.2, 0.3, "nonlinear")], "inconclusive"),
        (judge_worst_case, [(0.38, 0.42, "nonlinear"), (0.6, 0.7)], "inconclusive"),
        (judge_fixed, [(0.2, 0.34)], "not_reached"),
        (judge_fixed, [(0.36, 2)], "consistent"),
        (judge_fixed, [(0.34, 0.5)], "inconclusive"),
        (judge_fixed, [(-230, 406)], "inconclusive"),
    ],
)
def test_the_verdict_has_a_note_only_if_inconclusive(judge, bounds, expected):
    verdict, note = apply_rule(judge, bounds)
    assert verdict == expected and bool(note) == (verdict == "inconclusive")


@pytest.mark.parametrize(("judge", "family_count"), [(judge_worst_case, 3), (judge_fixed, 1)])
def test_widening_an_interval_can_only_make_the_verdict_inconclusive(judge, family_count):
    rng = np.random.default_rng(3)
    for _ in range(2000):
        centres = rng.uniform(0.3, 0.5, family_count)
        narrow, wide = rng.uniform(0, 0.04, (2, family_count)).cumsum(0)
        before, _ = apply_rule(judge, np.column_stack([centres - narrow, centres + narrow]))
        after, _ = apply_rule(judge, np.column_stack([centres - wide, centres + wide]))
        assert after in (before, "inconclusive")
