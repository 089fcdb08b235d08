"""Distributions with a simple closed form."""

import math

import numpy as np

from .base import Array, Distribution, append_uniform, compute_smooth_step, signed_power


class PaperExample(Distribution):
    """eta = 1/2 + x_1/4, the example after Assumption 2. The Bayes rule is constant."""

    report_text = r"has $\eta=1/2+x_1/4$, uniformly on the cube."

    def f_rho(self, x: Array) -> Array:
        return x[:, 0] / 2

    smoothness_condition = (math.inf, 0.5)
    noise_condition = (1.0, 0.5)


class Wave(Distribution):
    """f_rho = 0.8 sin(2 pi (x_1 + sin(2 pi x_2) / 4)): smooth, with a curved boundary."""

    report_text = (
        r"has $f_\rho=0.8\sin(2\pi(x_1+\sin(2\pi x_2)/4))$, uniformly on the cube; in "
        r"one dimension $x_2=0$."
    )

    def f_rho(self, x: Array) -> Array:
        shift = np.sin(2 * np.pi * x[:, 1]) / 4 if self.d > 1 else 0
        return 0.8 * np.sin(2 * np.pi * (x[:, 0] + shift))

    smoothness_condition = (math.inf, 1.6 * math.pi * math.hypot(1, math.pi / 2))
    noise_condition = (1.0, 0.8)


class Cusp(Distribution):
    """f_rho = sign(u) |u|^r for u = 2 x_1 - 1, with density ~ |u|^(rq - 1): exactly r and q."""

    report_text = (
        r"has $f_\rho=\operatorname{sign}(u)|u|^r$ for $u=2x_1-1$, with a density "
        r"proportional to $|u|^{rq-1}$."
    )

    def __post_init__(self) -> None:
        self._require(self.r < math.inf and 0 < self.q < math.inf, "a finite r and 0 < q < inf")

    def f_rho(self, x: Array) -> Array:
        return signed_power(2 * x[:, 0] - 1, self.r)

    def quantile(self, u: Array) -> Array:
        return (1 + signed_power(2 * u - 1, 1 / (self.r * self.q))) / 2

    @property
    def smoothness_condition(self) -> tuple[float, float]:
        return self.r, 2 ** (self.r + 1) * math.gamma(self.r + 1) / math.gamma(self.r % 1 + 1)

    @property
    def noise_condition(self) -> tuple[float, float]:
        return self.q, 1.0


class Rough(Distribution):
    """A lacunary series, sum_k 2^(-kr) / k^2 cos(2^k pi x_1 + k): Hoelder r everywhere.

    The sum stops at k = 16, finer than any kernel here can resolve.
    """

    report_text = (
        r"has $f_\rho\propto\sum_{k=1}^{16}2^{-kr}k^{-2}\cos(2^k\pi x_1+k)$, uniformly on the cube."
    )

    def __post_init__(self) -> None:
        self._require(self.r < math.inf, "a finite r")

    @property
    def _coefficients(self) -> Array:
        k = np.arange(1, 17)
        terms = 2.0 ** (-k * self.r) / k**2
        return 0.9 * terms / terms.sum()

    def f_rho(self, x: Array) -> Array:
        f, harmonic = np.zeros(len(x)), np.exp(1j * np.pi * x[:, 0])
        for k, coefficient in enumerate(self._coefficients, 1):
            harmonic *= harmonic
            f += (harmonic * (coefficient * np.exp(1j * k))).real
        return f

    @property
    def smoothness_condition(self) -> tuple[float, float]:
        return self.r, 2 * float(self._coefficients @ (np.pi * 2.0 ** np.arange(1, 17)) ** self.r)

    noise_condition = (0.0, 1.0)


class Gap(Distribution):
    """Classes a distance `width` apart, with |f_rho| rising linearly from 0 at the gap's edges."""

    width: float = 0.2

    report_text = (
        r"has its classes a distance *width* apart. $|f_\rho|$ rises linearly from 0 at the gap "
        r"to 1, and $P(|f_\rho|\le t)=t^q$."
    )
    has_separated_classes = True

    def __post_init__(self) -> None:
        self._require(0 < self.width < 1 and 0 < self.q < math.inf, "0 < width < 1 and 0 < q < inf")

    def f_rho(self, x: Array) -> Array:
        u = 2 * x[:, 0] - 1
        return np.copysign(np.maximum(np.abs(u) - self.width, 0), u) / (1 - self.width)

    def quantile(self, u: Array) -> Array:
        depth = signed_power(2 * u - 1, 1 / self.q)
        return (1 + np.copysign(self.width, depth) + (1 - self.width) * depth) / 2

    strata = (0.0, 0.5, 1.0)

    @property
    def smoothness_condition(self) -> tuple[float, float]:
        return 1.0, 2 / (1 - self.width)

    @property
    def noise_condition(self) -> tuple[float, float]:
        return self.q, 1.0


class Bands(Distribution):
    """n bands with f_rho = +-0.8 in turn, as wide as the gaps between them."""

    n: int = 2

    report_text = r"has $n$ bands with $f_\rho=\pm0.8$ in turn, as wide as the gaps between them."
    has_separated_classes = True

    def __post_init__(self) -> None:
        self._require(self.n == int(self.n) and 2 <= self.n <= 1000, "an integer n from 2 to 1000")

    def f_rho(self, x: Array) -> Array:
        band, offset = np.divmod(x[:, 0] * (2 * self.n - 1), 2)
        return (0.8 - 1.6 * (band % 2)) * (1 - 2 * compute_smooth_step(offset - 1))

    def quantile(self, u: Array) -> Array:
        band = np.minimum(np.floor(u * self.n), self.n - 1)
        return (u * self.n + band) / (2 * self.n - 1)

    @property
    def smoothness_condition(self) -> tuple[float, float]:
        return math.inf, 3.2 * (2 * self.n - 1)

    noise_condition = (math.inf, 0.79)


class Edge(Distribution):
    """f_rho = x_1 - 1/2, with mass 0.1 and 0.9 at h to 2h on either side of the boundary.

    Exposes too large a lambda, which lets the majority take the other side.
    """

    h: float
    strata = (0.0, 0.1, 1.0)
    smoothness_condition = (math.inf, 1.0)
    noise_condition = (0.0, 1.0)

    def __post_init__(self) -> None:
        self._require(0 < self.h <= 0.25, "0 < h <= 1/4")

    def f_rho(self, x: Array) -> Array:
        return x[:, 0] - 0.5

    @property
    def stratum_lengths(self) -> tuple[float, ...]:
        return self.h, self.h

    def quantile(self, u: Array) -> Array:
        return append_uniform(u, 0.1, 0.5 + self.h * (10 * u - 2), 0.5 + self.h, 0.5 + 2 * self.h)
