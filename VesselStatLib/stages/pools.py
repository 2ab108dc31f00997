"""Lumen that is not a tube: a large aneurysm, a confluence, or great vessels that lie against each other."""

from collections.abc import Sequence

import numpy as np

from .. import parallel
from .morphology import grown
from .pieces import pieces_of
from .pyramid import Level, nearest
from .selection import Chosen, quantile
from .wall import WALL

SOURCES = 2.7  # voxels of blur: vessels at least this wide give the lumen's level, and a pool must hold one
BLUR = 2  # voxels: a pool is sought on a grid this coarse
LEVEL = 0.75  # of the lumen's contrast: a pool is at least this bright throughout
CLEAR = 8  # times the noise: with less contrast, a grey level alone cannot tell blood from tissue
RIM = 3  # cells from a pool's inside to beyond its wall
OPEN = 0.3  # a pool that is still bright at more of its rim than this has no wall: it is uneven tissue


def add_pools(
    mask: np.ndarray,
    votes: np.ndarray,
    chosen: Sequence[Chosen],
    coarse: Level,
    least: tuple[float, float],
) -> None:
    """Add to `mask` the thick, bright, walled regions that hold a wide vessel.

    `coarse` is the scan blurred by `BLUR`, and `least` has lower limits for the tissue's level and a pool's.
    At a pool's rim the vessels' own `votes` stand.
    """
    wide = [own for own in chosen if own.cores.width > SOURCES and (own.support > 0).any()]
    if not wide or 1 in mask.shape:  # in 2D a ring has only two sides, and finds such things itself
        return
    weights = [np.maximum(own.support, 0) * own.cores.width**2 for own in wide]
    tissue = max(quantile(wide, lambda cores: cores.background, weights, 0.5), least[0])
    lumen = quantile(wide, lambda cores: cores.smooth_lumen, weights, 0.5)
    if lumen - tissue < CLEAR * chosen[0].cores.finest_noise:
        return
    bright = max(tissue + LEVEL * (lumen - tissue), least[1])
    wall = tissue + (bright - tissue) * WALL / LEVEL
    smooth = chosen[0].cores.smooth
    flat = np.flatnonzero(~grown(coarse.values < bright))
    if not len(flat):
        return
    labels = pieces_of(flat, coarse.values.shape)
    places = coarse.cells(np.hstack([cores.ridges.position[:, on] for cores, on, _ in wide]))
    at = np.ravel_multi_index(nearest(places, coarse.values.shape), coarse.values.shape)
    holder = np.minimum(np.searchsorted(flat, at), len(flat) - 1)
    support = np.concatenate([own.support for own in wide]) * (flat[holder] == at)
    inside = np.zeros(coarse.values.shape, bool)
    inside.put(flat[(np.bincount(labels[holder], support, labels.max() + 1) > 0)[labels]], True)
    within = grown(inside, RIM)
    beyond = grown(within) & ~within
    if not beyond.any() or np.mean(coarse.values[beyond] > wall) > OPEN:
        return
    zones, (planes, rows, columns) = inside.view(np.uint8) + within, coarse.nearest_cells()

    def fill(plane: int) -> None:
        some = np.flatnonzero(within[planes[plane]].any(axis=1)[rows])
        zone = zones[planes[plane], rows[some]].take(columns, axis=1)
        mask[plane, some] |= (smooth[plane, some] > wall) & (zone > (votes[plane, some] != 0))

    parallel.each(fill, range(len(mask)))
