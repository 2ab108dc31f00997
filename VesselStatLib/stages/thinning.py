"""scikit-image's thinning, a tile at a time.

It scans its whole array six times for every layer of the widest vessel. A tile needs only as many scans as
its own vessels do, an empty one needs none, and tiles run in parallel. Each is thinned with a margin, and
neighbours must agree where they meet, so every voxel's surroundings are those of one run of scikit-image.
"""

import numpy as np

from .. import parallel
from ..errors import VesselStatError
from ..progress import Progress
from .voxels import Voxels

TILE = 48  # voxels a side: margins outweigh a smaller tile, and a larger one nearly always has a wide vessel
SPARE = 3  # voxels of margin beyond the depth, which is about how far a cut end shrinks back
FEWEST_TILES = 27  # a smaller array is thinned whole
DENSEST = 0.05  # so is one fuller than this: its vessels cost more than the scans, and margins repeat them
MOST_WORK = 4  # times the array's voxels: margins beyond this would save nothing


def thinned(voxels: Voxels, depth: np.ndarray, progress: Progress) -> np.ndarray:
    """The numbers of the voxels that thinning leaves. `depth` is each voxel's, in mm."""
    box = voxels.cropped()
    lines = None
    if box.ndim == 3 and box.size >= FEWEST_TILES * TILE**3 and voxels.count < DENSEST * box.size:
        counts = -(-np.array(box.shape) // TILE)
        deepest = np.zeros(counts, depth.dtype)
        tiles = np.ravel_multi_index(tuple(voxels.in_box().T // TILE), deepest.shape)
        np.maximum.at(deepest.ravel(), tiles, depth)
        margins = np.where(deepest > 0, deepest // voxels.spacing.min() + SPARE, 0).astype(int)
        lines = _by_tiles(box, margins, progress)
    return np.flatnonzero((_thin(box) if lines is None else lines)[tuple(voxels.in_box().T)])


def _by_tiles(box: np.ndarray, margins: np.ndarray, progress: Progress) -> np.ndarray | None:
    """Tiles that disagree are thinned again with twice the margin. None if that grows too costly."""
    lines, opinions = np.zeros_like(box), {}
    pending, work = set(map(tuple, np.argwhere(margins).tolist())), 0

    def thin_tile(tile: tuple[int, ...]) -> None:
        window = _span(tile, margins[tile])
        thin = _thin(box[window])
        lines[_span(tile, 0)] = thin[_span(tile, 0, window)]
        opinions[tile] = np.flatnonzero(thin[_span(tile, 1, window)])

    def disputing(tile: tuple[int, ...]) -> set[tuple[int, ...]]:
        rimmed = _span(tile, 1)
        if np.array_equal(found := np.flatnonzero(lines[rimmed]), opinions[tile]):
            return set()
        places = np.unravel_index(np.setxor1d(found, opinions[tile]), lines[rimmed].shape)
        others = (np.transpose(places) + [side.start for side in rimmed]) // TILE
        return {tile, *map(tuple, others.tolist())}

    while pending:
        heard = None if work else lambda fraction: progress(fraction, "Finding centerlines")
        work += sum(box[_span(tile, margins[tile])].size for tile in pending)
        if work > MOST_WORK * box.size:
            return None
        parallel.each(thin_tile, sorted(pending), heard)
        pending = set().union(*map(disputing, opinions))
        for tile in pending:
            margins[tile] *= 2
    return lines


def _span(tile: tuple[int, ...], margin: int, within: tuple[slice, ...] = ()) -> tuple[slice, ...]:
    """The slices of a tile with a margin: in the whole array, or in its part `within`."""
    origin = [side.start for side in within] or [0] * len(tile)
    return tuple(
        slice(max(place * TILE - margin, 0) - start, (place + 1) * TILE + margin - start)
        for place, start in zip(tile, origin, strict=True)
    )


def _thin(mask: np.ndarray) -> np.ndarray:
    try:
        from skimage.morphology import skeletonize
    except ImportError as error:
        raise VesselStatError("centerlines need scikit-image: pip install scikit-image") from error

    return skeletonize(mask)
