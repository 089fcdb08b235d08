"""The margin of a verdict, where a study or a caller states none."""

DEFAULT_MARGIN = 0.05
MAX_CLAIM_FRACTION = 0.5
"""A wider margin would let a curve with half the claimed exponent, or a flat one, match."""


def get_default_margin(claim: float | None) -> float:
    """Return the margin for the exponent `claim`."""
    return min(DEFAULT_MARGIN, MAX_CLAIM_FRACTION * claim) if claim else DEFAULT_MARGIN
