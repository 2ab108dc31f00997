"""Telling bone, calcium and metal from blood: they are denser than the lumen, or brightest at the rim."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .cores import Cores
from .morphology import grown, neighbour_mean
from .pyramid import lattice
from .ridges import FLAT

SURE, SURE_LENGTH = 1.0, 6  # the score and the cells of a tube that is taken as a sample of lumen
CLEAN = 0.04  # such a tube has next to no sides that look like cortex
EVEN = 0.15  # and its level varies along it by less than this share of its contrast
DENSE_WEIGHT = 0.15  # of a sample denser than blood usually is: it counts only if there is little else
BAND = 0.12  # of the contrast: samples this close are at the same level
SUPPORT, CAUTIOUS_SUPPORT = 0.3, 0.02  # see `lumen_level`
APART = 50  # times the tissue's spread below its median: noise and shading reach about 10
GUESS = 0.55  # of the way from tissue to the densest bone, when the lumen is unknown: 570 HU in a usual CT
BLOOD, BONE = 1.1, 1.35  # of the lumen's contrast: blood is below the first, and never above the second
NOISE_MARGIN = 3  # noise SD on top of the second
RIM = 2  # voxels of blur round bone
CORTEX = 0.1  # of a tube's contrast: a side that is this much brighter than its middle looks like cortex
BONY = 0.12  # a tube with this share of such sides is as likely bone as vessel: its doubt is 1
DENSER = 5  # the doubt of a tube that is all but as dense as bone
CHAIN_DOUBT, POINT_DOUBT = 1.5, 3.3  # a whole chain, or a stretch of one, with more is bone
HIDDEN = 0.12  # of bone's contrast: the clutter of a tube that has erased bone all round it
THIN = 1.9  # voxels of blur: the sides of a thinner tube are outside it, where other vessels may be


@dataclass(frozen=True)
class Levels:
    """The grey levels that bone is told by."""

    tissue: float
    blood: float  # the brightest that a lumen is expected to be
    bone: float

    @classmethod
    def above(cls, tissue: float, lumen: float, noise: float) -> "Levels":
        contrast = lumen - tissue
        return cls(tissue, tissue + BLOOD * contrast + noise, tissue + BONE * contrast + NOISE_MARGIN * noise)

    @classmethod
    def guessed(cls, volume: np.ndarray) -> "Levels | None":
        """The levels when bone hides every vessel: bone is then the brightest 1 %, far above the tissue."""
        low, tissue, densest = np.quantile(volume[np.ix_(*lattice(volume.shape))], (0.4, 0.5, 0.99)).tolist()
        if densest - tissue <= APART * (tissue - low) + FLAT:
            return None
        return cls.above(tissue, tissue + GUESS / BONE * (densest - tissue), 0)


def lumen_level(
    found: Sequence[Cores], limits: tuple[float, float], cautious: bool = False
) -> tuple[float, float] | None:
    """The levels of tissue and of lumen, from the solid, even tubes (usually within `limits`), if any.

    The lumen's is the highest level that has `SUPPORT` times the tubes of the commonest: arteries outshine
    veins, and to take them for bone would be the worst of errors. For a scan that may hold no bone at all,
    `cautious` gives the level of the brightest tubes, however few or uneven.
    """
    samples = [np.empty((3, 0))]
    for cores in found:
        sure = cores.usable & (cores.doubt == 0) & (cores.length > SURE_LENGTH) & (cores.scores() > SURE)
        mean = cores.chains.mean(cores.lumen, sure)
        spread = np.sqrt(cores.chains.mean((cores.lumen - mean) ** 2, sure))
        cortex = np.zeros(len(sure))
        cortex[sure] = _brighter_sides(cores, sure, 0).mean(axis=0)
        sure &= cores.chains.mean(cortex, sure) < CLEAN
        sure &= (cautious | (spread < EVEN * (mean - cores.background))) & (mean > limits[0])
        weights = cores.width * np.where(mean[sure] < limits[1], 1, DENSE_WEIGHT)
        samples.append(np.array([cores.background[sure], cores.lumen[sure], weights]))
    background, lumen, weight = np.concatenate(samples, axis=1)
    if not len(weight):
        return None
    tissue, order = float(np.median(background)), lumen.argsort()
    lumen, below = lumen[order], np.r_[0, weight[order].cumsum()]
    band = BAND * np.abs(lumen - tissue)
    first, last = np.searchsorted(lumen, lumen - band), np.searchsorted(lumen, lumen + band, "right")
    alike = below[last] - below[first]
    top = np.flatnonzero(alike >= (CAUTIOUS_SUPPORT if cautious else SUPPORT) * alike.max())[-1]
    return tissue, float(np.median(lumen[first[top] : last[top]]))


def erase(volume: np.ndarray, bone: np.ndarray, tissue: float) -> None:
    """Replace `bone` by tissue, and its rim by whatever lies outside it, so that no edge is left."""
    shells = [bone]
    for _ in range(RIM):
        shells.append(grown(shells[-1]))
    while len(shells) > 1:
        outer = shells.pop()
        at = np.flatnonzero(outer & ~shells[-1])
        mean, count = neighbour_mean(volume, ~outer, at)
        volume.put(at, np.minimum(volume.take(at), np.where(count > 0, mean, tissue)))
    np.copyto(volume, tissue, where=bone)


def doubted(cores: Cores, bone: np.ndarray, levels: Levels) -> Cores:
    """`cores`, with doubt cast on what `erase` leaves of a bone: its marrow, and its thinner cortex."""
    judged = cores.usable & np.isfinite(cores.doubt)
    ridges, reach = cores.ridges.only(judged), 2.5 + RIM / cores.width
    distances = np.linspace(0.5, reach, min(round(reach * cores.width), 10))
    hit = ridges.rays(bone, distances).max(axis=0)
    cortex = _brighter_sides(cores, judged, levels.blood if cores.width < THIN else 0)
    cortex |= hit & np.roll(hit, len(hit) // 2, axis=0)
    denser = np.clip((cores.lumen - levels.blood) / (levels.bone - levels.blood), 0, 1)
    doubt = np.zeros(len(judged))
    doubt[judged] = (cores.doubt + DENSER * denser)[judged] + cortex.mean(axis=0) / BONY
    bony = (cores.chains.mean(doubt, judged) > CHAIN_DOUBT) | (cores.chains.averaged(doubt, 3) > POINT_DOUBT)

    # Erasing has cut sheets of bone into strips that look like tubes, so the clutter that it hid is put back.
    ahead = reach * ridges.direction * ridges.step[:, None]
    ends = (
        replace(ridges, position=ridges.position + way * ahead).rays(bone, distances[1::2]) for way in (1, -1)
    )
    near = np.max([hit.mean(axis=0), *(end.max(axis=0).mean(axis=0) for end in ends)], axis=0)
    clutter = cores.ridges.clutter.copy()
    clutter[judged] += HIDDEN * np.sqrt(near) * (levels.bone - levels.tissue)
    return replace(cores, ridges=replace(cores.ridges, clutter=clutter), doubt=doubt).without(bony | ~judged)


def _brighter_sides(cores: Cores, judged: np.ndarray, least: float) -> np.ndarray:
    """Which sides (rows) of the `judged` tubes are brighter than their middle and than `least`."""
    margin = CORTEX * (cores.smooth_lumen - cores.background)[judged] + cores.finest_noise
    brighter = np.maximum(cores.smooth[tuple(cores.voxel[:, judged])] + margin, least)
    return cores.ridges.only(judged).rays(cores.smooth, np.arange(0.5, 2.1, 0.5)).max(axis=0) > brighter
