"""Taking bone, calcium and metal out of a scan: whatever is clearly denser than the vessels' own lumen."""

from collections.abc import Sequence

import numpy as np

from .cores import Cores
from .morphology import grown, neighbour_mean
from .ridges import nearest
from .rings import spokes

ABOVE_LUMEN = 1.35  # of the lumen's contrast: more than its unevenness along a vessel
NOISE_MARGIN = 3  # noise SD on top of that
SURE = 1.0  # the score of a tube that is taken as a sample of lumen: twice the noise
SURE_LENGTH = 6  # cells
RIM = 2  # voxels of blur round bone
ENCLOSED = 0.6  # a tube with bone on more of its sides than this is marrow


def lumen_levels(
    found: Sequence[Cores], limits: tuple[float, float], share: float
) -> tuple[float, float] | None:
    """The tissue's level and the lumen's: that of the solid tubes within `limits`, at `share` of their volume."""
    rows = []
    for cores in found:
        labels = cores.chains.labels()
        typical = (np.bincount(labels, cores.lumen) / np.bincount(labels))[labels]
        sure = cores.usable & (cores.length > SURE_LENGTH) & (cores.scores(0) > SURE)
        sure &= (typical > limits[0]) & (typical < limits[1])
        rows.append([cores.background[sure], cores.lumen[sure], np.full(sure.sum(), cores.step.prod())])
    background, lumen, volume = np.concatenate([np.empty((3, 0)), *rows], axis=1)
    if not len(volume):
        return None
    return tuple(
        float(np.quantile(levels, quantile, weights=volume, method="inverted_cdf"))
        for levels, quantile in ((background, 0.5), (lumen, share))
    )


def bone_level(tissue: float, lumen: float, noise: float) -> float:
    """The grey level above which a voxel is not lumen."""
    return tissue + ABOVE_LUMEN * (lumen - tissue) + NOISE_MARGIN * noise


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


def is_marrow(cores: Cores, bone: np.ndarray) -> np.ndarray:
    """Which cores meet bone on most sides."""
    which = np.flatnonzero(cores.usable)
    axes = np.array(bone.shape) > 1
    outward = np.zeros((3, len(spokes(axes.sum())), len(which)))
    outward[axes] = spokes(axes.sum())[:, cores.ridges.code[which]].transpose(2, 0, 1)
    outward *= cores.step[:, None, None]
    reach = 3 + RIM / cores.step.max()
    hit = np.zeros(outward[0].size, bool)
    for distance in np.linspace(1, reach, min(int(reach * cores.step.max()), 12)):
        places = cores.ridges.position[:, None, which] + distance * outward
        hit |= bone[nearest(places.reshape(3, -1), bone.shape)]
    marrow = np.zeros(len(cores.usable), bool)
    marrow[which] = hit.reshape(outward[0].shape).mean(axis=0) > ENCLOSED
    return marrow
