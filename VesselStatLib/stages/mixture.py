"""Fitting a mixture to a histogram by EM, and the MAP cut between its last term and the rest.

Equation numbers are those of Lu et al. 2016, doi 10.1186/s12938-016-0241-7.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..results import Component, Fit
from .distributions import Distribution

TOLERANCE = 1e-4  # EM has converged when a step changes no term's voxels by more than this share of them
MAX_ITERATIONS = 2000  # overlapping terms converge slowly; this many steps take well under a second
_STEPS_PER_BIN = 8  # of the table of log-odds, so that the cut is finer than the histogram
_LEAST_WEIGHT = 1e-12  # less than a voxel of any scan: the term has died out, yet its log stays finite
_MOST_LOG_ODDS = 1e6  # stands for certainty, and can still be interpolated


@dataclass(frozen=True)
class Histogram:
    """`counts[i]` values lie between `edges[i]` and `edges[i + 1]`. The bins may differ in width."""

    edges: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, bins: int, limits: tuple[float, float]) -> "Histogram":
        """Count `values` in equal bins. Values outside `limits` are left out."""
        return cls(np.linspace(*limits, bins + 1), np.histogram(values, bins, limits)[0])

    @property
    def centres(self) -> np.ndarray:
        return (self.edges[:-1] + self.edges[1:]) / 2

    def merged(self, kept: np.ndarray) -> "Histogram":
        """The same values in wider bins. `kept` numbers the edges that stay, rising."""
        return Histogram(self.edges[kept], np.diff(np.r_[0, self.counts.cumsum()][kept]))


@dataclass(frozen=True)
class Term:
    """One weighted distribution of a mixture."""

    name: str
    weight: float
    distribution: Distribution
    fixed: bool = False  # EM keeps the distribution's parameters, and fits only the weight


@dataclass(frozen=True)
class Mixture:
    """A mixture fitted to a histogram (eq. 3). The last term is the vessel class."""

    histogram: Histogram
    terms: tuple[Term, ...]
    iterations: int = 0
    converged: bool = True

    @cached_property
    def curves(self) -> np.ndarray:
        """The voxels that each term (row) expects in each bin (column)."""
        edges = self.histogram.edges
        return self.histogram.counts.sum() * np.exp(_log_joint(self.terms, edges[:-1], edges[1:]))

    @property
    def error(self) -> float:
        """The share of the histogram that the mixture misplaces (total variation distance), 0 to 1."""
        counts = self.histogram.counts
        return float(np.maximum(counts - self.curves.sum(axis=0), 0).sum() / counts.sum())

    @property
    def prior_log_odds(self) -> float:
        """`log_odds` less this is the log-likelihood ratio of eq. 16 and 17."""
        return float(np.log(self.terms[-1].weight / sum(term.weight for term in self.terms[:-1])))

    def log_odds(self, values: ArrayLike) -> np.ndarray:
        """The posterior log-odds of the vessel class (eq. 11), made never to fall as the value rises."""
        return np.interp(np.asarray(values), *self._log_odds_table)

    def threshold(self, shift: float = 0.0) -> float:
        """The value above which `log_odds + shift` is positive; infinite if there is none."""
        grid, odds = self._log_odds_table
        first = int(np.searchsorted(odds, -shift, side="right"))
        if first == len(grid):
            return np.inf
        around = slice(max(first - 1, 0), first + 1)
        return float(np.interp(-shift, odds[around], grid[around]))

    def as_fit(self, quantity: str, threshold: float) -> Fit:
        """The record of this fit, cut at `threshold`, for charts and tables."""
        components = tuple(
            Component(term.name, term.distribution.kind, term.weight, asdict(term.distribution), curve)
            for term, curve in zip(self.terms, self.curves, strict=True)
        )
        centres, counts = self.histogram.centres, self.histogram.counts
        return Fit(quantity, centres, counts, threshold, components, self.error, self.iterations)

    @cached_property
    def _log_odds_table(self) -> tuple[np.ndarray, np.ndarray]:
        edges = self.histogram.edges
        steps = np.arange(_STEPS_PER_BIN * (len(edges) - 1) + 1) / _STEPS_PER_BIN
        grid = np.interp(steps, np.arange(len(edges)), edges)
        *others, vessel = (np.log(term.weight) + term.distribution.log_density(grid) for term in self.terms)
        odds = np.maximum(vessel, -_MOST_LOG_ODDS) - np.maximum(np.logaddexp.reduce(others), -_MOST_LOG_ODDS)
        # Another term's tail may outlast the vessels' above their peak, and theirs may win again far below.
        start = min(int(np.searchsorted(grid, self.terms[-1].distribution.mean)), len(grid) - 1)
        peak = start + int(odds[start:].argmax())
        odds[peak:] = odds[peak]
        return grid, np.minimum.accumulate(odds[::-1])[::-1]


def fit_mixture(histogram: Histogram, terms: Sequence[Term]) -> Mixture:
    """Improve `terms` by EM (eq. 8 to 10) until they settle.

    Args:
        histogram: The data. At least one bin within the terms' reach must be occupied.
        terms: The starting point, with the vessel class last. The weights need not sum to 1.
    """
    occupied = histogram.counts > 0
    low, high = histogram.edges[:-1][occupied], histogram.edges[1:][occupied]
    reached = np.isfinite(_log_joint(terms, low, high).max(axis=0))
    low, high, counts = low[reached], high[reached], histogram.counts[occupied][reached]
    owned = np.zeros((len(terms), len(counts)))
    for iteration in range(1, MAX_ITERATIONS + 1):
        joint = _log_joint(terms, low, high)
        posterior = np.exp(joint - joint.max(axis=0))  # eq. 10
        before, owned = owned, posterior * (counts / posterior.sum(axis=0))
        terms = [
            _refitted(term, low, high, voxels / counts.sum())
            for term, voxels in zip(terms, owned, strict=True)
        ]
        # Judged per term: a likelihood test would stop while the few vessel voxels are still moving.
        if (np.abs(owned - before).sum(axis=1) <= TOLERANCE * (1 + owned.sum(axis=1))).all():
            return Mixture(histogram, tuple(terms), iteration)
    return Mixture(histogram, tuple(terms), MAX_ITERATIONS, converged=False)


def _log_joint(terms: Sequence[Term], low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The log of each term's weighted mass (row) in each bin (column)."""
    return np.array(
        [np.log(max(term.weight, _LEAST_WEIGHT)) + term.distribution.log_mass(low, high) for term in terms]
    )


def _refitted(term: Term, low: np.ndarray, high: np.ndarray, shares: np.ndarray) -> Term:
    weight = float(shares.sum())
    if term.fixed or weight < _LEAST_WEIGHT:
        return replace(term, weight=max(weight, _LEAST_WEIGHT))
    held = shares > 0
    return Term(term.name, weight, term.distribution.refitted(low[held], high[held], shares[held] / weight))
