"""The thresholds that the checks apply and the report prints."""

MAX_Z_SCORE = 4
"""Standard errors between counts and points, so that chance fails a run under 1% of the time."""
LATTICE_TOLERANCE, PREDICTION_TOLERANCE, PRECISION_TOLERANCE = 0.01, 0.03, 0.01
"""The largest relative differences that pass."""
