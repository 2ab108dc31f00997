"""Keeping thin vessels whole where the wall alone would break them."""

from collections.abc import Callable, Sequence

import numpy as np

from .. import parallel
from .cores import Cores
from .pieces import pieces_of
from .pyramid import nearest
from .selection import Chosen

BRIDGED = 2.1  # voxels of blur: wider vessels are never outvoted by a neighbour
BRIDGE = 6  # cells: the stretch beside a trunk where a branch has no ring of its own
BRIDGE_LEVEL = 0.45  # of the vessel's contrast: a dip in the flow keeps this much, an occlusion does not
BATCH = 16_000  # points for one thread at a time

Indices = tuple[np.ndarray, ...]


def add_axes(mask: np.ndarray, chosen: Sequence[Chosen]) -> None:
    """Add the axes of the thinnest vessels, which may pass between the centres of the voxels."""
    for cores, on, evidence in chosen:
        if cores.width == 1:
            own = cores.ridges.only(on)
            move, along = cores.chains.averaged_at(cores.ridges.position, on) - own.position, own.direction
            axis = own.position + move - along * (move * along).sum(axis=0)
            mask[nearest(axis, mask.shape)] = True
            for way in (-1, 1):  # a faint branch is nothing but its axis, and has gaps between its points
                mask[nearest((axis + way * along)[:, evidence == 0], mask.shape)] = True


def add_bridges(mask: np.ndarray, chosen: Sequence[Chosen]) -> None:
    """Join a thin vessel to another piece straight ahead of it, if it is bright all the way there."""
    flat = np.flatnonzero(mask)
    labels = np.r_[pieces_of(flat, mask.shape), -1]

    def piece(voxel: Indices) -> np.ndarray:
        place = np.searchsorted(flat, np.ravel_multi_index(voxel, mask.shape))
        return labels[np.where(mask[voxel], place, -1)]

    thin = [own for own in chosen if own.cores.width < BRIDGED]
    batches = [(cores, on[some]) for cores, on, _ in thin for some in parallel.spans(len(on), BATCH)]
    for bridges in parallel.each(lambda batch: _bridges(*batch, piece), batches):
        for voxels in bridges:
            mask[voxels] = True


def _bridges(cores: Cores, on: np.ndarray, piece: Callable[[Indices], np.ndarray]) -> list[Indices]:
    """The voxels on the way from the points `on`, forward or back, to a `piece` other than their own."""
    shape, heading = cores.smooth.shape, cores.ridges.only(on).direction * cores.ridges.step[:, None]
    heading = np.hstack([heading, -heading]) / np.tile(np.abs(heading).max(axis=0), 2)
    start, on = np.tile(cores.ridges.position[:, on], 2), np.tile(on, 2)
    wall = cores.background[on] + BRIDGE_LEVEL * (cores.smooth_lumen[on] - cores.background[on])
    own = piece(nearest(start, shape))
    going, steps = np.flatnonzero(own >= 0), np.zeros(len(own), int)
    for count in range(1, round(BRIDGE * cores.width) + 1):
        voxel = nearest(start[:, going] + count * heading[:, going], shape)
        bright, reached = cores.smooth[voxel] > wall[going], piece(voxel)
        landed = bright & (reached >= 0) & (reached != own[going])
        steps[going[landed]], going = count, going[bright & ~landed]
    return [nearest(start[:, steps > n] + n * heading[:, steps > n], shape) for n in range(1, steps.max())]
