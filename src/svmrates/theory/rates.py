"""Tables 2 and 3 as printed. An entry beta stands for the rate m^-beta, and None for "No"."""

from .formula import Formula

TABLE_LOSSES = ("quadratic", "truncated_quadratic", "hinge")
RateRow = dict[str, Formula | None]


def _create_row(*entries: str | None) -> RateRow:
    return {loss: Formula(e) if e else None for loss, e in zip(TABLE_LOSSES, entries, strict=True)}


TABLE_2 = {
    "XZ2009": _create_row(*["r/(2*r+4*d+4)"] * 3),
    "ES2011": _create_row("r/(2*r+d)", None, None),
    "T2008": _create_row(*["r/(2*r+2*d+2)"] * 2, "r/(2*r+d+1)"),
    "LZC2017": _create_row(*["r/(2*r+d)"] * 3),
}

TABLE_3 = {
    "XZ2009": _create_row("r*(q+1)/((q+2)*(r+2*d+2))", None, None),
    "ES2013": _create_row("2*r*(q+1)/((2*r+d)*(q+2))", None, None),
    "T2008": _create_row(*["r*(q+1)/(2*(r+d+1)*(q+2))"] * 2, "r*(q+1)/((q+2)*r+(d+1)*(q+1))"),
    "LZC2017": _create_row(*["2*r*(q+1)/((2*r+d)*(q+2))"] * 2, "(q+1)*r/((q+2)*r+(q+1)*d)"),
}

# Audibert and Tsybakov (2007): no method does better.
MINIMAX_MILD = Formula("r*(q+1)/((q+2)*r+d)")

# The kernel's effective dimension is sigma^-d (log m)^(d/2). Where variance dominates, that puts
# these powers of log m, the theorems' nu, on the excess risk and on a squared error.
EXCESS_RISK_LOG_POWER = Formula("d*(q+1)/(2*(q+2))")
SQUARED_ERROR_LOG_POWER = Formula("d/2")
# The finest wave that it follows has a period of sigma over the root of log m. Where bias
# dominates, that gives these powers.
BIAS_LOG_POWER, SQUARED_BIAS_LOG_POWER = Formula("-r*(q+1)/2"), Formula("-r")
