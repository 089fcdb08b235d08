"""Piecewise quadratic tables, which replace calls of slow functions in the compiled loops."""

from ..design import Array, Function


def interpolate_quadratics(function: Function, starts: Array, widths: Array | float) -> list[Array]:
    """Return the coefficients, lowest power first, of a quadratic in t - start for each cell.

    Each equals `function` at the ends and the middle of its cell. Cells lie on the last axis.
    """
    low, middle, high = (function(starts + fraction * widths) for fraction in (0, 0.5, 1))
    quadratic = 2 * ((high - middle) - (middle - low)) / widths**2
    return [low, (high - low) / widths - quadratic * widths, quadratic]
