"""scikit-image's skeleton, with what its thinning loses put back.

The thinning eats a stretch that is two voxels wide from its free end, so a limb or a whole piece can
vanish: any tube whose axis runs between voxels is at risk. Here every voxel is traced to the skeleton,
and a limb that lies far from it gets the path that runs along the limb's middle.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..progress import Progress, part, silent
from .thinning import thinned
from .voxels import Voxels, checked_mask, greatest, groups

FAR = 1.5  # times the local depth, plus a voxel: a round vessel's own wall is never this far from its axis
PATH_EXCESS = 1.15  # a path from voxel to voxel is up to this much longer than the straight line
FLATTEST = 4  # a limb's section is at most this many times a round one's; more is a sheet, with no axis


@dataclass(frozen=True)
class Skeleton:
    """A mask's skeleton. Each array has one value per voxel of `voxels`."""

    voxels: Voxels
    owner: np.ndarray  # the skeleton voxel that is nearest through the mask; a skeleton voxel owns itself
    depth: np.ndarray  # mm to the nearest background voxel

    @property
    def members(self) -> np.ndarray:
        """The numbers of the voxels on the skeleton."""
        return np.flatnonzero(self.owner == np.arange(len(self.owner)))


def skeleton(mask: ArrayLike, spacing: Sequence[float] | None = None) -> np.ndarray:
    """The one-voxel-wide skeleton of a 2D or 3D mask, with its shape. Every connected piece has one."""
    mask = checked_mask(mask)
    lines = np.zeros(mask.shape, bool)
    if mask.any():
        found = trace(Voxels.of(mask, (1,) * mask.ndim if spacing is None else spacing))
        lines.ravel()[found.voxels.flat[found.members]] = True
    return lines


def trace(voxels: Voxels, progress: Progress = silent) -> Skeleton:
    """Thin a mask, and restore the pieces and limbs that were lost."""
    progress(0.0, "Finding centerlines")
    depth = _depth(voxels)
    added = thinned(voxels, depth, part(progress, 0.2, 0.8))
    toll = 1 / depth  # paths keep to the middle, and a wide vessel keeps its wall from a thin neighbour
    cost = np.append(np.full(voxels.count, np.inf, np.float32), np.float32(-np.inf))
    parent = np.arange(voxels.count)
    while True:
        progress(0.8, "Finding centerlines")
        cost[added], parent[added] = 0, added
        voxels.flood(added, cost, parent, toll)
        if len(lost := np.flatnonzero(cost == np.inf)):
            added = lost[greatest(depth[lost], groups(len(lost), *voxels.links(lost)))]
            continue
        owner = _roots(parent)
        if not len(added := _paths(_lost_tips(voxels, owner, depth), parent)):
            return Skeleton(voxels, owner, depth)


def owners(skeleton: Skeleton, kept: np.ndarray) -> np.ndarray:
    """For each voxel, the one of `kept` whose inscribed ball it is deepest in, or nearest to.

    So a wide vessel keeps all its wall where a thin one joins it. Each piece must have a voxel in `kept`.
    """
    count = skeleton.voxels.count
    cost, parent = np.append(np.full(count, np.inf, np.float32), np.float32(-np.inf)), np.arange(count)
    cost[kept] = -PATH_EXCESS * skeleton.depth[kept]
    skeleton.voxels.flood(kept, cost, parent, np.ones(count, np.float32))
    return _roots(parent)


def _depth(voxels: Voxels) -> np.ndarray:
    depth = np.append(voxels.wall_distance(), np.float32(-np.inf))
    wall, unused = np.flatnonzero(np.isfinite(depth)), np.empty(voxels.count, np.int32)
    voxels.flood(wall, depth, unused, np.ones(voxels.count, np.float32))
    return depth[:-1]


def _lost_tips(voxels: Voxels, owner: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The tip of each limb that lies far from the skeleton, is longer than it is wide, and is not a sheet."""
    squares = np.zeros(voxels.count, np.float32)
    for places, step in zip(voxels.indices.T, voxels.spacing.tolist(), strict=True):
        squares += np.square(np.multiply(places - places.take(owner), step, dtype=np.float32))
    beyond = np.sqrt(squares) - FAR * depth.take(owner) - float(voxels.spacing.max())
    far = np.flatnonzero(beyond > 0)
    if not len(far):
        return far
    limb = groups(len(far), *voxels.links(far))
    length = beyond[far[greatest(beyond[far], limb)]]
    radius = depth[far[greatest(depth[far], limb)]]
    section = np.bincount(limb) * voxels.spacing.prod() / length
    round_section = np.pi * radius**2 if len(voxels.shape) == 3 else 2 * radius
    tips = far[greatest(beyond[far] + FAR * depth[far], limb)]  # the middle of the end, not its rim
    return tips[(length > radius) & (section < FLATTEST * round_section)]


def _roots(parent: np.ndarray) -> np.ndarray:
    while not np.array_equal(above := parent.take(parent), parent):
        parent = above
    return parent


def _paths(tips: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """The voxels from `tips` back to the skeleton."""
    steps = [tips]
    while len(tips := tips[parent[tips] != tips]):
        steps.append(tips := parent[tips])
    return np.unique(np.concatenate(steps))
