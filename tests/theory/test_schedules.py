"""The published rates and schedules, against values and identities derived by hand."""

import math

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from svmrates.theory.rates import MINIMAX_MILD, TABLE_2, TABLE_3
from svmrates.theory.schedules import PUBLISHED_RESULTS

INF = math.inf
r, q, d, m = sympy.symbols("r q d m", positive=True)
seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def convert_to_sympy(formula):
    return sympy.sympify(formula.text, {"r": r, "q": q, "d": d, "m": m})


def test_every_table_entry_matches_a_hand_calculation():
    def evaluate_entries(table):
        return [rate and rate(r=3, q=5, d=2) for row in table.values() for rate in row.values()]

    missing = [None, None]
    assert evaluate_entries(TABLE_2) == pytest.approx(
        [*[3 / 18] * 3, 3 / 8, *missing, 3 / 12, 3 / 12, 3 / 9, *[3 / 8] * 3]
    )
    assert evaluate_entries(TABLE_3) == pytest.approx(
        [18 / 63, *missing, 36 / 56, *missing, 18 / 84, 18 / 84, 18 / 39, 36 / 56, 36 / 56, 18 / 33]
    )


def test_table_3_reduces_to_table_2_at_q_0_except_for_the_t2008_misprint():
    for (name, row), row_at_q_0 in zip(TABLE_3.items(), TABLE_2.values(), strict=True):
        for loss, rate in row.items():
            if rate:
                ratio = sympy.simplify(
                    convert_to_sympy(rate).subs(q, 0) / convert_to_sympy(row_at_q_0[loss])
                )
                assert ratio == (sympy.Rational(1, 2) if name == "T2008" and loss != "hinge" else 1)


@pytest.mark.parametrize(
    ("result", "loss", "bias", "variance"),
    [
        ("theorem1", "quadratic", r, sympy.Rational(1, 2)),
        ("theorem2", "truncated_quadratic", 2 * r * (q + 1) / (q + 2), (q + 1) / (q + 2)),
        ("theorem3", "hinge", r, (q + 1) / (q + 2)),
    ],
)
def test_each_schedule_balances_its_proof_at_the_claimed_rate(result, loss, bias, variance):
    """The proofs bound the excess by sigma^bias + (m sigma^d)^-variance."""
    schedule = PUBLISHED_RESULTS[result].schedules[loss]
    width_exponent = -convert_to_sympy(schedule.formulas["sigma"]).as_base_exp()[1]
    assert sympy.simplify(width_exponent * bias - convert_to_sympy(schedule.claim)) == 0
    assert (
        sympy.simplify((1 - width_exponent * d) * variance - convert_to_sympy(schedule.claim)) == 0
    )
    assert convert_to_sympy(schedule.formulas["lambda"]) == 1 / m


def test_other_published_schedules_match_a_hand_calculation():
    variables = {"m": 2**30, "r": 1, "q": 1, "d": 1, "alpha": 2}
    assert PUBLISHED_RESULTS["xz2009"].get_schedules(1)["quadratic"].formulas["sigma"](
        **variables
    ) == pytest.approx(2**-5.5)
    assert PUBLISHED_RESULTS["xz2009"].get_schedules(0)["hinge"].formulas["sigma"](
        **variables
    ) == pytest.approx(2**-4.5)
    assert (
        PUBLISHED_RESULTS["t2008"].get_schedules(1)["quadratic"].formulas["degree"](**variables)
        == 1024
    )
    assert (
        PUBLISHED_RESULTS["t2008"]
        .get_schedules(1)["hinge"]
        .formulas["degree"](**variables | {"m": 2**28})
        == 256
    )
    assert PUBLISHED_RESULTS["tong2016"].schedules["hinge"].claim(**variables) == 0.4
    ss2007 = PUBLISHED_RESULTS["ss2007"].schedules["hinge"]
    assert ss2007.claim(**variables | {"alpha": 1}) == pytest.approx(1 / 3)
    assert ss2007.claim(**variables) == pytest.approx(8 / 19)


def test_infinite_exponents_give_the_limits():
    for result, loss in [("theorem2", "quadratic"), ("theorem3", "hinge")]:
        schedule = PUBLISHED_RESULTS[result].schedules[loss]
        assert schedule.claim(r=INF, q=1, d=2) == pytest.approx(2 / 3)
        assert schedule.claim(r=INF, q=INF, d=2) == 1
        assert schedule.formulas["sigma"](m=1e6, r=INF, q=INF, d=2) == 1
    assert TABLE_3["LZC2017"]["hinge"](r=2, q=INF, d=1) == pytest.approx(2 / 3)


@seeded
@given(st.floats(0.1, 20), st.floats(0, 20), st.integers(1, 10))
def test_no_rate_exceeds_the_minimax_rate(r, q, d):
    for row in TABLE_3.values():
        assert all(
            rate(r=r, q=q, d=d) <= MINIMAX_MILD(r=r, q=q, d=d) + 1e-9
            for rate in row.values()
            if rate
        )
