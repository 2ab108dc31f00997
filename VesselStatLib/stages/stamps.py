"""Visiting the voxels round each core, in batches."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .. import parallel
from .cores import Cores

REACH = 2.5  # cells round a core that it judges: the widest tube that its level measures, and a little more


def flat_view(image: np.ndarray) -> np.ndarray:
    """The memory from the first voxel of `image` to its last: the offsets of `stamps` index this."""
    length = int(np.dot(np.subtract(image.shape, 1), image.strides)) // image.itemsize + 1
    return as_strided(image, (length,), (image.itemsize,))


def stamps(
    cores: Cores, on: np.ndarray, images: Sequence[np.ndarray]
) -> Iterator[tuple[np.ndarray, list[np.ndarray], np.ndarray]]:
    """Batches of the points `on`: their numbers, the offsets round them in each image, and the weights.

    The weights fall off as the level's blur does, and are 0 outside the scan.
    """
    sides, step = np.array(images[0].shape)[:, None], cores.ridges.step[:, None]
    radii = REACH * step + 0.5
    box = np.minimum((radii + 1e-6).astype(int), sides - 1)
    offsets = np.indices(2 * box[:, 0] + 1).reshape(3, -1) - box
    offsets = offsets[:, ((offsets / radii) ** 2).sum(axis=0) <= 1 + 1e-6]
    kernel = np.exp(-0.5 * ((offsets / step) ** 2).sum(axis=0)).astype(np.float32)
    voxel = cores.voxel[:, on].astype(np.intp)
    layouts = [np.array(image.strides) // image.itemsize for image in images]
    parts = [(strides @ voxel, strides @ offsets) for strides in layouts]
    clipped = (voxel < box) | (voxel >= sides - box)
    order = np.argsort(clipped.T @ (1, 2, 4), kind="stable")  # most batches then need no bounds check
    for batch in parallel.spans(len(on), parallel.BLOCK_VOXELS // len(kernel)):
        some = order[batch]
        places, weights = [centres[some, None] + steps for centres, steps in parts], kernel
        for axis in np.flatnonzero(clipped[:, some].any(axis=1)):
            inside = (voxel[axis, some, None] + offsets[axis]).view(np.uintp) < int(sides[axis, 0])
            places, weights = [place * inside for place in places], weights * inside
        yield on[some], places, weights
