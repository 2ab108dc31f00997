"""From vessel cores to voxels: shape has found the vessels, and intensity now draws their wall."""

from collections.abc import Iterator, Sequence

import numpy as np

from .. import parallel
from .cores import Cores
from .ridges import nearest
from .pieces import pieces_of
from .selection import Chosen

REACH = 2.5  # cells round a core that it judges: the widest tube that its level sees, and a little more
SPREAD = 1.2  # cells: the SD of a core's say over the voxels round it
WALL = 0.5  # of the way from the background up to the lumen: where a blurred edge was before the blur
PROJECTED_WALL = 0.4  # in a projection a vessel thins toward its edge, so half-way is already inside
THIN, SHARP = 0.2, 1.5
CLEAR = 6
POWER = 2
BRIDGE = 4  # cells
AXIS = 1.2
BRIDGED = 2.1
BRIDGE_WALL = 0.5


def stamps(cores: Cores, on: np.ndarray, shape: tuple[int, ...]) -> Iterator[tuple[np.ndarray, ...]]:
    """Batches of the cores `on`: their numbers, the flat indices of the voxels round each, and their weights."""
    radii, sides = REACH * cores.step + 0.5, np.array(shape)
    box = np.minimum(radii.astype(int), sides - 1)
    offsets = np.indices(2 * box + 1).reshape(3, -1) - box[:, None]
    offsets = offsets[:, ((offsets / radii[:, None]) ** 2).sum(axis=0) <= 1]
    kernel = np.exp(-0.5 * ((offsets / (SPREAD * cores.step[:, None])) ** 2).sum(axis=0)).astype(np.float32)
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    steps, voxel = strides @ offsets, cores.voxel[:, on]
    clipped = (voxel < box[:, None]) | (voxel >= (sides - box)[:, None])
    order = np.argsort(clipped.T @ (1, 2, 4), kind="stable")
    for batch in parallel.spans(len(on), parallel.BLOCK_VOXELS // len(steps)):
        some = order[batch]
        flat, weights = (strides @ voxel[:, some])[:, None] + steps, kernel
        for axis in np.flatnonzero(clipped[:, some].any(axis=1)):
            inside = (voxel[axis, some, None] + offsets[axis]).view(np.uintp) < shape[axis]
            flat, weights = flat * inside, weights * inside
        yield on[some], flat, weights


def votes(chosen: Sequence[Chosen], volume: np.ndarray, shift: float) -> np.ndarray:
    """For each voxel, the weighted sum of how far it is above the wall of each core near it."""
    total = np.zeros(volume.size, np.float32)
    for cores, on, _ in chosen:
        noise, smooth = cores.finest_noise, cores.smooth
        contrast, smooth_contrast = cores.lumen - cores.background, cores.smooth_lumen - cores.background
        share = PROJECTED_WALL if 1 in volume.shape else WALL
        share = share - shift + THIN * np.clip(contrast / smooth_contrast - SHARP, 0, 1.5)
        clear = contrast > CLEAR * noise
        for image, lumen, which in ((volume, cores.lumen, clear), (smooth, cores.smooth_lumen, ~clear)):
            wall = cores.background + share * (lumen - cores.background)
            say = (cores.ridges.contrast * 100) ** POWER / (lumen - cores.background)
            for some, flat, weights in stamps(cores, on[which[on]], volume.shape):
                vote = np.clip(image.take(flat), cores.background[some, None], lumen[some, None])
                vote -= wall[some, None]
                vote *= say[some, None]
                vote *= weights
                np.add.at(total, flat.ravel(), vote.ravel())
    return total.reshape(volume.shape)


def join(mask: np.ndarray, chosen: Sequence[Chosen]) -> None:
    """Add to `mask` the axes of the thinnest vessels, and the steps from an axis to a piece straight ahead."""
    for cores, on, _ in chosen:
        if cores.step.max() < AXIS:
            mask[tuple(cores.voxel[:, on])] = True
    flat = np.flatnonzero(mask)
    labels = np.r_[pieces_of(flat, mask.shape), -1]

    def piece(at: np.ndarray) -> np.ndarray:
        return labels[np.where(mask.take(at), np.searchsorted(flat, at), -1)]

    bridges = []
    for cores, on, _ in chosen:
        if cores.step.max() > BRIDGED:
            continue
        heading = np.zeros((3, len(on)))
        heading[np.array(mask.shape) > 1] = cores.ridges.direction[:, on]
        heading *= cores.step[:, None]
        heading /= np.abs(heading).max(axis=0)
        wall = cores.background[on] + BRIDGE_WALL * (cores.smooth_lumen[on] - cores.background[on])
        for way in (heading, -heading):
            steps = range(int(BRIDGE * cores.step.max()) + 1)
            places = [nearest(cores.ridges.position[:, on] + n * way, mask.shape) for n in steps]
            path = np.array([np.ravel_multi_index(place, mask.shape) for place in places])
            reached = piece(path)
            lands = (
                np.logical_and.accumulate(cores.smooth.take(path) > wall)
                & (reached >= 0)
                & (reached != reached[0])
                & (reached[0] >= 0)
            )
            bridges.append(path[np.logical_or.accumulate(lands[::-1])[::-1]])
    for bridge in bridges:
        mask.put(bridge, True)
