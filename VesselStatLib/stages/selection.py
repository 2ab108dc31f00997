"""Which cores are vessels. Neighbours along a vessel decide together, by the sum of their evidence."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .cores import Cores

CHAIN = 2.0  # the evidence (score above the cut, summed) that a run of points needs
FAINT_CHAIN = 3.0  # the same above the faint cut, each point giving at most 1: only length can reach it
FAINT_LEAD = 1.1  # and it must have this many times what nine in ten faint points have, most being noise
WIDE = 1.9  # voxels of blur: from here on a tube shows its full contrast, undiluted by partial volume
DIM = 0.5  # of the vessels' contrast: a wide tube with less is more often a fold of tissue than a vessel
DIM_COST = 1.5  # so it needs this much more score, as does a very wide one that is short
ORGAN = 2.5  # times the vessels' usual width: a tube this wide may be a gyrus, a lobe or a limb
FLAT_ORGAN = 5.0  # the same in a 2D image, whose background is too uneven to have one tissue level
BLOB, TUBE = 3, 8  # cells: a chain starts to support its piece at the first length, fully at the second


class Chosen(NamedTuple):
    """The points of one level that are vessel."""

    cores: Cores
    on: np.ndarray  # their numbers
    evidence: np.ndarray  # how far each is above the cut; 0 on a faint branch

    @property
    def support(self) -> np.ndarray:
        """What each gives its piece. A blob or a faint branch gives nothing, so it must be on a vessel."""
        tubular = np.clip((self.cores.length[self.on] - BLOB) / (TUBE - BLOB), 0, 1)
        return self.evidence * tubular * (1 - self.cores.doubt[self.on])


def choose(found: Sequence[Cores], scores: Sequence[np.ndarray], cut: float, faint: float) -> list[Chosen]:
    """The cores that are vessels, for each level that has any."""
    margins = [
        np.where(cores.usable & np.isfinite(cores.doubt), score - cut, -np.inf)
        for cores, score in zip(found, scores, strict=True)
    ]
    clear = _chained(found, margins, 0)
    if not clear:
        return []
    by_points = [own.evidence for own in clear]
    by_length = [own.evidence * own.cores.width for own in clear]
    tissue = quantile(clear, lambda cores: cores.background, by_points, 0.5)
    contrast = quantile(clear, lambda cores: cores.lumen - cores.background, by_length, 0.5)
    width = quantile(clear, lambda cores: np.full(len(cores.lumen), cores.width), by_length, 0.25)
    for cores, margin in zip(found, margins, strict=True):
        own, wall = cores.smooth_lumen - cores.background, (cores.ridges.peak + cores.background) / 2
        if cores.width > (FLAT_ORGAN if 1 in cores.smooth.shape else ORGAN) * width:
            # The fading end of a great vessel is judged with the rest of it.
            own, wall = (np.maximum(level, cores.chains.mean(level, cores.usable)) for level in (own, wall))
            margin -= DIM_COST * (cores.length < TUBE)
            margin[wall < tissue] = -np.inf  # its wall would take in the tissue round other vessels
        if cores.width > WIDE:
            margin -= DIM_COST * (own < DIM * contrast)
    return _chained(found, margins, cut - faint)


def quantile(
    chosen: Sequence[Chosen],
    quantity: Callable[[Cores], np.ndarray],
    weights: Sequence[np.ndarray],
    share: float,
) -> float:
    """A weighted quantile of `quantity` over the chosen points."""
    values = np.concatenate([quantity(cores)[on] for cores, on, _ in chosen])
    return float(np.quantile(values, share, weights=np.concatenate(weights), method="inverted_cdf"))


def _chained(found: Sequence[Cores], margins: Sequence[np.ndarray], slack: float) -> list[Chosen]:
    """The runs of points with enough margin in all, and the long thin ones within `slack` of having any."""
    passed = []
    for cores, margin in zip(found, margins, strict=True):
        on = np.flatnonzero(margin > 0)
        on = on[cores.chains.totals(margin, on) > CHAIN]
        if (
            slack
            and cores.width == 1
            and len(faint := np.setdiff1d(np.flatnonzero(margin > -slack), on, True))
        ):
            totals = cores.chains.totals(np.minimum(margin + slack, 1), faint)
            faint = faint[totals > max(FAINT_CHAIN, FAINT_LEAD * np.quantile(totals, 0.9))]
            margin = margin.copy()
            on, margin[faint] = np.union1d(on, faint), 0
        if len(on):
            passed.append(Chosen(cores, on, margin[on]))
    return passed
