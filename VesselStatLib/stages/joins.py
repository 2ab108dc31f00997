"""Keeping thin vessels whole where the wall alone would break them."""

from collections.abc import Sequence

import numpy as np

from .pieces import pieces_of
from .pyramid import nearest
from .selection import Chosen

BRIDGED = 2.1  # voxels of blur: wider vessels are never outvoted by a neighbour
BRIDGE = 6  # cells: the stretch beside a trunk where a branch has no ring of its own
BRIDGE_LEVEL = 0.45  # of the vessel's contrast: a dip in the flow keeps this much, an occlusion does not


def add_axes(mask: np.ndarray, chosen: Sequence[Chosen]) -> None:
    """Add the axes of the thinnest vessels, which may pass between the centres of the voxels."""
    for cores, on, evidence in chosen:
        if cores.width == 1:
            position, along = cores.ridges.position, cores.ridges.direction[:, on]
            move = np.array([cores.chains.averaged(row)[on] - row[on] for row in position])
            axis = position[:, on] + move - along * (move * along).sum(axis=0)
            mask[nearest(axis, mask.shape)] = True
            for way in (-1, 1):  # a faint branch is nothing but its axis, and has gaps between its points
                mask[nearest((axis + way * along)[:, evidence == 0], mask.shape)] = True


def add_bridges(mask: np.ndarray, chosen: Sequence[Chosen]) -> None:
    """Join a thin vessel to another piece straight ahead of it, if it is bright all the way there."""
    flat = np.flatnonzero(mask)
    labels, bridges = np.r_[pieces_of(flat, mask.shape), -1], []

    def piece(voxel: tuple[np.ndarray, ...]) -> np.ndarray:
        return labels[
            np.where(mask[voxel], np.searchsorted(flat, np.ravel_multi_index(voxel, mask.shape)), -1)
        ]

    for cores, on, _ in chosen:
        if cores.width > BRIDGED:
            continue
        heading = cores.ridges.direction[:, on] * cores.ridges.step[:, None]
        heading = np.hstack([heading, -heading]) / np.tile(np.abs(heading).max(axis=0), 2)
        start = np.tile(cores.ridges.position[:, on], 2)
        wall = np.tile(
            cores.background[on] + BRIDGE_LEVEL * (cores.smooth_lumen[on] - cores.background[on]), 2
        )
        own = piece(nearest(start, mask.shape))
        going, steps = np.flatnonzero(own >= 0), np.zeros(len(own), int)
        for count in range(1, round(BRIDGE * cores.width) + 1):
            voxel = nearest(start[:, going] + count * heading[:, going], mask.shape)
            bright, reached = cores.smooth[voxel] > wall[going], piece(voxel)
            landed = bright & (reached >= 0) & (reached != own[going])
            steps[going[landed]], going = count, going[bright & ~landed]
        for count in range(1, steps.max()):
            bridges.append(nearest(start[:, steps > count] + count * heading[:, steps > count], mask.shape))
    for bridge in bridges:
        mask[bridge] = True
