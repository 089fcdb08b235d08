"""Equation (5) on a few weighted atoms, by Newton's method on the kernel matrix in high precision.

A loss that is 0 from margin 1 on is a smooth function of the slack max(z, 0), for z = 1 - margin.
That maximum is replaced by (z + sqrt(z^2 + eps^2)) / 2, and eps is taken towards 0.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, ctx

from .certificate import EXACT_DIGITS

SMOOTHINGS = [10.0**-power for power in range(0, 19, 2)]
"""The last eps moves f by under 1e-10, even where it is extrapolated from the atoms."""
STEP_TOLERANCE = 1e-3
"""Newton's method has converged once f moves by under this many times eps."""
MAX_NEWTON_STEPS, MAX_HALVINGS = 200, 200


class SlackLoss(NamedTuple):
    differentiate: Callable[[Any], tuple[Any, Any, Any]]
    """Returns the loss and its first two derivatives in the slack."""
    is_truncated: bool


def _differentiate_logistic(s: Any) -> tuple[Any, Any, Any]:
    odds = (s - 1).exp()
    return (1 + odds).log(), odds / (1 + odds), odds / (1 + odds) ** 2


LOSSES = {
    "quadratic": SlackLoss(lambda s: (s * s, 2 * s, 2), False),
    "truncated_quadratic": SlackLoss(lambda s: (s * s, 2 * s, 2), True),
    "hinge": SlackLoss(lambda s: (s, 1, 0), True),
    "cosh": SlackLoss(lambda s: (s.cosh() - 1, s.sinh(), s.cosh()), False),
    "power_hinge": SlackLoss(lambda s: (s * s.sqrt(), 1.5 * s.sqrt(), 0.75 / s.sqrt()), True),
    "exponential_hinge": SlackLoss(lambda s: (s.expm1(), s.exp(), s.exp()), True),
    "logistic": SlackLoss(_differentiate_logistic, False),
}


def _compute_kernel_matrix(atoms: Sequence[Sequence[float]], kernel: dict[str, float]) -> Any:
    points = arb_mat([[*map(float, atom)] for atom in atoms])
    products, indices = points * points.transpose(), range(len(atoms))

    def compute_entry(i: int, j: int) -> Any:
        if "degree" in kernel:
            return (1 + products[i, j]) ** int(kernel["degree"])
        squared_distance = products[i, i] + products[j, j] - 2 * products[i, j]
        return (-squared_distance / arb(kernel["sigma"]) ** 2).exp()

    return arb_mat([[compute_entry(i, j) for j in indices] for i in indices]).mid()


def _differentiate_atoms(loss: SlackLoss, weights: list[Any], f: Any, eps: float) -> list[Any]:
    """Return the total loss, and at each atom its slope and its curvature in f."""
    total, slopes, curvatures = arb(0), [], []
    for label_weights, value in zip(weights, f.entries(), strict=True):
        slope = curvature = arb(0)
        for label, weight in zip((1, -1), label_weights, strict=True):
            slack, first, second = 1 - label * value, 1, 0
            if loss.is_truncated:
                root = (slack * slack + eps * eps).sqrt()
                # The second form has no cancellation where the margin exceeds 1.
                slack = (slack + root) / 2 if slack > 0 else eps * eps / (2 * (root - slack))
                first, second = slack / root, eps * eps / (2 * root**3)
            phi, phi_1, phi_2 = loss.differentiate(slack)
            total += weight * phi
            slope -= label * weight * phi_1 * first
            curvature += weight * (phi_2 * first * first + phi_1 * second)
        slopes.append(slope.mid())
        curvatures.append(curvature.mid())
    return [total.mid(), slopes, curvatures]


def _minimize(
    matrix: Any, weights: list[Any], loss: SlackLoss, lam: float, a: Any, eps: float
) -> Any:
    """Return the coefficients of the minimiser for one `eps`, starting from `a`."""
    size, rows = len(weights), matrix.tolist()

    def evaluate(a: Any) -> list[Any]:
        f = (matrix * a).mid()
        total, *derivatives = _differentiate_atoms(loss, weights, f, eps)
        return [(total + lam * (a.transpose() * f)[0, 0]).mid(), *derivatives]

    objective, slopes, curvatures = evaluate(a)
    for _ in range(MAX_NEWTON_STEPS):
        system = arb_mat(
            [[c * entry for entry in row] for c, row in zip(curvatures, rows, strict=True)]
        )
        for index in range(size):
            system[index, index] += 2 * lam
        step = system.mid().solve(-arb_mat(size, 1, slopes) - 2 * lam * a, algorithm="approx")
        if max(abs(float(change)) for change in (matrix * step).entries()) < STEP_TOLERANCE * eps:
            return (a + step).mid()
        for _ in range(MAX_HALVINGS):
            if (trial := evaluate(moved := (a + step).mid()))[0] < objective:
                break
            step /= 2
        a, (objective, slopes, curvatures) = moved, trial
    raise ArithmeticError(f"no convergence in {MAX_NEWTON_STEPS} Newton steps at eps = {eps:g}")


def solve_precisely(
    atoms: Sequence[Sequence[float]],
    masses: Sequence[float],
    values: Sequence[float],
    loss_name: str,
    kernel: dict[str, float],
    lam: float,
) -> np.ndarray:
    """Return the fit at `atoms` with these `masses`, whose mean labels are `values`."""
    loss = LOSSES[loss_name]
    with ctx.workdps(EXACT_DIGITS):
        pairs = zip(map(arb, masses), map(arb, values), strict=True)
        weights = [(mass * (1 + value) / 2, mass * (1 - value) / 2) for mass, value in pairs]
        matrix, a = _compute_kernel_matrix(atoms, kernel), arb_mat(len(atoms), 1)
        for eps in SMOOTHINGS if loss.is_truncated else SMOOTHINGS[-1:]:
            a = _minimize(matrix, weights, loss, lam, a, eps)
        return np.array([*map(float, (matrix * a).entries())])
