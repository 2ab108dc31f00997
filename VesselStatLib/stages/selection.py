"""Which cores are vessels: those that pass the cut, in a chain that is worth believing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .cores import Cores

CHAIN = 2.0  # the evidence (score above the cut, summed) that a chain needs
WIDE = 1.9  # voxels of blur: from here on a tube shows its full lumen level, undiluted by partial volume
TISSUE = 0.4  # such a tube is at least this far from the tissue's level to that of the scan's vessels
BLOB, TUBE = (
    3,
    8,
)  # cells: a chain's evidence counts toward its piece from the first length, fully at the second


class Chosen(NamedTuple):
    cores: Cores
    on: np.ndarray  # the numbers of the points that are vessel
    evidence: np.ndarray  # how far each of them is above the cut

    @property
    def support(self) -> np.ndarray:
        """The evidence that each gives its piece. A blob gives none: it stays only if it is on a vessel."""
        return self.evidence * np.clip((self.cores.length[self.on] - BLOB) / (TUBE - BLOB), 0, 1)


def choose(found: Sequence[Cores], scores: Sequence[np.ndarray], cut: float) -> list[Chosen]:
    """The cores that are vessels, for each level that has any."""
    passed = []
    for cores, score in zip(found, scores, strict=True):
        on = np.flatnonzero(cores.usable & (score > cut))
        labels = cores.chains.labels(on)
        on = on[np.bincount(labels, score[on] - cut)[labels] > CHAIN]
        if len(on):
            passed.append(Chosen(cores, on, score[on] - cut))
    return _without_organs(passed) if passed else []


def _without_organs(passed: list[Chosen]) -> list[Chosen]:
    """Drop wide tubes that are hardly brighter than the tissue round other vessels: gyri, muscles, limbs."""
    weights = np.concatenate([evidence for _, _, evidence in passed])
    tissue, lumen = (
        np.quantile(np.concatenate(levels), 0.5, weights=weights, method="inverted_cdf")
        for levels in zip(
            *((cores.background[on], cores.smooth_lumen[on]) for cores, on, _ in passed), strict=True
        )
    )
    chosen = []
    for cores, on, evidence in passed:
        kept = (cores.step.max() < WIDE) | (cores.smooth_lumen[on] > tissue + TISSUE * (lumen - tissue))
        if kept.any():
            chosen.append(Chosen(cores, on[kept], evidence[kept]))
    return chosen
