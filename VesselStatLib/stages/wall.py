"""From vessel cores to voxels: shape has found the vessels, and intensity now draws their wall."""

from collections.abc import Callable, Sequence

import numpy as np

from .cores import Cores
from .selection import Chosen
from .stamps import flat_view, stamps

WALL = 0.5  # of the way from the background up to the lumen: where a blurred edge was before the blur
PROJECTED_WALL = 0.33  # in a 2D image a vessel thins toward its edge, so half-way is already inside it
SHARP = 1.5  # a tube whose contrast a blur of one voxel divides by more than this is thinner than its image
RAW_RISE, SMOOTH_RISE = 0.12, 0.35  # so its wall rises by this per unit beyond, as a blurred cylinder's does
SHARPEST = 3.0  # the same ratio for a line: more is noise
RAW_FROM, SMOOTH_UNTIL = 6, 15  # contrast over noise: voxels are read as they are, smoothed, or both


def votes(
    chosen: Sequence[Chosen], volume: np.ndarray, lower: float, done: Callable[[float], object]
) -> np.ndarray:
    """For each voxel, the weighted sum of how far it is above the wall of each core near it.

    A core's weight is its contrast, so that a twig does not claim the blurred rim of its trunk. `lower`
    moves every wall down, as a share of the contrast.
    """
    total = np.zeros(volume.shape, np.float32)
    base = (PROJECTED_WALL if 1 in volume.shape else WALL) - lower
    for index, (cores, on, _) in enumerate(chosen):
        done(index / len(chosen))
        contrast = cores.lumen[on] - cores.background[on]
        thin = np.clip(contrast / (cores.smooth_lumen[on] - cores.background[on]), SHARP, SHARPEST) - SHARP
        clarity = contrast / cores.finest_noise
        for image, lumen, rise, reads in (
            (volume, cores.lumen, RAW_RISE, clarity > RAW_FROM),
            (cores.smooth, cores.smooth_lumen, SMOOTH_RISE, clarity < SMOOTH_UNTIL),
        ):
            if reads.any():
                _vote(total, cores, on[reads], image, lumen, np.minimum(base + rise * thin[reads], 0.95))
    return total


def _vote(
    total: np.ndarray, cores: Cores, on: np.ndarray, image: np.ndarray, lumen: np.ndarray, share: np.ndarray
) -> None:
    wall, say, values = np.empty_like(lumen), np.empty_like(lumen), flat_view(image)
    contrast = lumen[on] - cores.background[on]
    wall[on], say[on] = cores.background[on] + share * contrast, cores.ridges.contrast[on] / contrast
    for some, (source, target), weights in stamps(cores, on, (image, total)):
        vote = values.take(source)
        np.clip(vote, cores.background[some, None], lumen[some, None], out=vote)
        vote -= wall[some, None]
        vote *= say[some, None]
        vote *= weights
        np.add.at(total.ravel(), target.ravel(), vote.ravel())
