"""The check of one certificate."""

import math

import numpy as np

from .certificate import EXACT_DIGITS, Certificate, CertificateError
from .membership import check_membership
from .precise import solve_precisely

RISK_TOLERANCE = 1e-9
"""Both risks sum the same atoms' terms, so they differ by rounding or by a whole atom."""


def verify_certificate(certificate: Certificate) -> None:
    """Raise a CertificateError unless the distribution is in its class and has its risk."""
    check_membership(certificate)
    masses, values = certificate.masses, certificate.values
    atoms = certificate.embedded_atoms or certificate.atoms
    try:
        fit = solve_precisely(
            atoms, masses, values, certificate.loss, certificate.kernel, certificate.lam
        )
    except ArithmeticError as error:
        raise CertificateError(f"the solve in {EXACT_DIGITS} digits fails: {error}") from None
    is_wrong = (fit >= 0) != (np.array(values) >= 0)
    risk = float(np.abs(values) * masses @ is_wrong)
    if not math.isclose(risk, certificate.risk, rel_tol=RISK_TOLERANCE):
        raise CertificateError(
            f"in {EXACT_DIGITS} digits the risk is {risk:.6g}, not {certificate.risk:.6g}"
        )
    if (indices := np.flatnonzero(is_wrong).tolist()) != certificate.misclassified:
        raise CertificateError(f"in {EXACT_DIGITS} digits the fit errs on the atoms {indices}")
