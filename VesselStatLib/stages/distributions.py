"""The distributions that a mixture is made of, for data that are known only by their bins.

Each gives the log of its mass in every bin, and re-estimates itself from its own mean (and variance) inside
each bin rather than from the bin's centre. The estimates thus hold when a bin is as wide as the distribution.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import log_ndtr

_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)
NARROWEST = 0.05  # of the finest bin: a histogram cannot tell a narrower distribution from a spike


@dataclass(frozen=True)
class Exponential:
    """`rate · exp(-rate · x)` for x ≥ 0 (Lu 2016, eq. 4)."""

    kind: ClassVar[str] = "exponential"
    rate: float

    @property
    def mean(self) -> float:
        return 1 / self.rate

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return np.where(x >= 0, np.log(self.rate) - self.rate * x, -np.inf)

    def log_mass(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        low, high = np.maximum(low, 0), np.maximum(high, 0)
        return _log_difference(-self.rate * low, -self.rate * high)

    def refitted(self, low: np.ndarray, high: np.ndarray, shares: np.ndarray) -> Self:
        """The M step (eq. 8). `shares` is the part of this distribution's voxels in each bin."""
        low = np.maximum(low, 0)
        width = high - low
        decay = np.minimum(self.rate * width, 700)  # exp overflows past 709
        mean = shares @ (low + self.mean - width / np.expm1(decay))
        return type(self)(float(1 / max(mean, NARROWEST * width.min())))


@dataclass(frozen=True)
class Gaussian:
    """The normal distribution (eq. 5)."""

    kind: ClassVar[str] = "gaussian"
    mean: float
    sd: float

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return -0.5 * ((x - self.mean) / self.sd) ** 2 - np.log(self.sd) - _LOG_ROOT_TWO_PI

    def log_mass(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        a, b = (low - self.mean) / self.sd, (high - self.mean) / self.sd
        # Bins above the mean are mirrored: only the lower tail of the CDF keeps its digits.
        return _log_difference(log_ndtr(np.minimum(b, -a)), log_ndtr(np.minimum(a, -b)))

    def refitted(self, low: np.ndarray, high: np.ndarray, shares: np.ndarray) -> Self:
        """The M step (eq. 9), from the moments of the normal distribution cut to each bin."""
        a, b = (low - self.mean) / self.sd, (high - self.mean) / self.sd
        scale = self.log_mass(low, high) + _LOG_ROOT_TWO_PI
        at_a, at_b = np.exp(-0.5 * a * a - scale), np.exp(-0.5 * b * b - scale)
        first, second = shares @ (at_a - at_b), 1 + shares @ (a * at_a - b * at_b)
        sd = self.sd * np.sqrt(max(second - first**2, 0))
        return type(self)(float(self.mean + self.sd * first), float(max(sd, NARROWEST * (high - low).min())))


@dataclass(frozen=True)
class Rayleigh:
    """The magnitude of complex noise of SD `sigma`. Its square is exponential."""

    kind: ClassVar[str] = "rayleigh"
    sigma: float

    @property
    def mean(self) -> float:
        return float(self.sigma * np.sqrt(np.pi / 2))

    @property
    def _squared(self) -> Exponential:
        return Exponential(0.5 / self.sigma**2)

    def log_density(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(2 * np.maximum(x, 0)) + self._squared.log_density(x * x)

    def log_mass(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return self._squared.log_mass(low * np.abs(low), high * np.abs(high))

    def refitted(self, low: np.ndarray, high: np.ndarray, shares: np.ndarray) -> Self:
        squared = self._squared.refitted(low * np.abs(low), high * np.abs(high), shares)
        return type(self)(float(np.sqrt(squared.mean / 2)))


@dataclass(frozen=True)
class Uniform:
    """Equal density from `low` to `high`. EM fits only its weight."""

    kind: ClassVar[str] = "uniform"
    low: float
    high: float

    @property
    def mean(self) -> float:
        return (self.low + self.high) / 2

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return np.where((x >= self.low) & (x <= self.high), -np.log(self.high - self.low), -np.inf)

    def log_mass(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        overlap = np.clip(high, self.low, self.high) - np.clip(low, self.low, self.high)
        with np.errstate(divide="ignore"):
            return np.log(overlap / (self.high - self.low))

    def refitted(self, low: np.ndarray, high: np.ndarray, shares: np.ndarray) -> Self:
        return self


Distribution = Exponential | Gaussian | Rayleigh | Uniform


def _log_difference(larger: np.ndarray, smaller: np.ndarray) -> np.ndarray:
    """`log(exp(larger) - exp(smaller))`, without leaving log space."""
    with np.errstate(divide="ignore"):
        return larger + np.log(-np.expm1(smaller - larger))
