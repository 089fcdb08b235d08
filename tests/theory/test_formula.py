import math

import pytest

from svmrates.theory.formula import Formula
from svmrates.theory.rates import TABLE_3


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "m.real",
        "[1][0]",
        "(lambda: 1)()",
        "'a'",
        "open(m)",
        "2r",
        "m if m else 1",
        "1j",
        "log(m, base=2)",
        "",
        "1+" * 300 + "1",
    ],
)
def test_anything_but_short_arithmetic_is_rejected(text):
    with pytest.raises(ValueError, match=str(len(text)) if len(text) > 400 else "arithmetic"):
        Formula(text)


def test_a_formula_gives_a_value_and_latex():
    assert Formula("2*m^2^-1")(m=16) == 8
    assert Formula("9**9**9**9")() == math.inf
    assert TABLE_3["LZC2017"]["hinge"].latex == r"\frac{(q+1)r}{(q+2)r+(q+1)d}"
    assert Formula("a-(b-c)*2+(a^b)^c").latex == r"a-(b-c)\cdot 2+(a^{b})^{c}"
    with pytest.raises(ValueError, match=r"'n'.*'1/n'"):
        Formula("1/n")(m=2)


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("c_1*m^(-\N{GREEK SMALL LETTER ALPHA})", r"c_{1}m^{-\alpha }"),
        ("1e-5*m^(-1/2)", r"10^{-5}m^{-\frac{1}{2}}"),
        ("m*2.5e-7^Δ", r"m(2.5\cdot 10^{-7})^{\Delta }"),
        ("0.123456789+1234567", "0.123456789+1234567"),
        ("ab*c*a_b_c", r"\text{ab}\cdot c\cdot \text{a\_b\_c}"),
        ("m*log(m)/sigma_0", r"\frac{m\cdot \operatorname{log}(m)}{\sigma _{0}}"),
    ],
)
def test_latex_represents_the_evaluated_formula(text, latex):
    assert Formula(text).latex == latex
