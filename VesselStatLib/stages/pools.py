"""Lumen that is not a tube: a large aneurysm, a confluence, or great vessels that lie against each other."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from .morphology import grown
from .pyramid import level_at, nearest
from .selection import Chosen, quantile
from .wall import WALL

SOURCES = 2.7  # voxels of blur: vessels at least this wide give the lumen's level, and a pool must hold one
BLUR = 2  # voxels: a pool is sought on a grid this coarse
LEVEL = 0.7  # of the lumen's contrast: a pool is at least this bright throughout
RIM = 3  # cells from a pool's inside to beyond its wall
OPEN = 0.3  # a pool that is still bright at more of its rim than this has no wall: it is uneven tissue


def add_pools(
    mask: np.ndarray,
    votes: np.ndarray,
    chosen: Sequence[Chosen],
    spacing: Sequence[float],
    least: tuple[float, float],
) -> None:
    """Add to `mask` the thick, bright, walled regions that hold a wide vessel.

    `least` has lower limits for the tissue's level and a pool's. At a pool's rim, the vessels' `votes` stand.
    """
    wide = [own for own in chosen if own.cores.width > SOURCES and (own.support > 0).any()]
    if not wide or 1 in mask.shape:  # in 2D a ring has only two sides, and finds such things itself
        return
    weights = [np.maximum(own.support, 0) * own.cores.width**2 for own in wide]
    tissue = max(quantile(wide, lambda cores: cores.background, weights, 0.5), least[0])
    lumen = quantile(wide, lambda cores: cores.smooth_lumen, weights, 0.5)
    bright = max(tissue + LEVEL * (lumen - tissue), least[1])
    wall = tissue + (bright - tissue) * WALL / LEVEL
    smooth = chosen[0].cores.smooth
    coarse = level_at(smooth, spacing, BLUR * min(spacing))
    labels, count = ndimage.label(~grown(coarse.values < bright))
    held = sum(
        np.bincount(
            labels[nearest(coarse.cells(c.cores.ridges.position[:, c.on]), labels.shape)],
            c.support,
            count + 1,
        )
        for c in wide
    )
    inside = np.r_[False, np.asarray(held)[1:] > 0][labels]
    within = grown(inside, RIM)
    beyond = grown(within) & ~within
    if not beyond.any() or np.mean(coarse.values[beyond] > wall) > OPEN:
        return
    zones = coarse.enlarged(inside.view(np.uint8) + within)
    for plane, zone in enumerate(zones):
        if zone.any():
            mask[plane] |= (smooth[plane] > wall) & (zone > (votes[plane] != 0))
