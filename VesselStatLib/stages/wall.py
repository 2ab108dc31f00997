"""From vessel cores to voxels: shape has found the vessels, and intensity now draws their wall."""

from collections.abc import Callable, Sequence

import numpy as np

from .cores import Cores
from .selection import Chosen
from .stamps import flat_view, stamps

WALL = 0.5  # of the way from the background up to the lumen: where a blurred edge was before the blur
PROJECTED_WALL = 0.33  # in a 2D image a vessel thins toward its edge, so half-way is already inside it
FINER = 3  # a level's votes are divided by this power of its width: by the volume of its cell
RAW_FROM, SMOOTH_UNTIL = 6, 15  # contrast over noise: the wall is read raw, smoothed, or both ways

# A vessel thinner than the scanner's blur looks wider and fainter than it is, so its wall is nearer to its
# peak. How much a blur of one voxel divides its contrast tells how thin it is: these tables give the rise of
# the wall for that ratio, after the profile of a blurred cylinder.
RAW_RISE = ((2.25, 3.0), (0.0, 0.22))
SMOOTH_RISE = ((1.6, 2.8), (-0.05, 0.36))


def votes(
    chosen: Sequence[Chosen],
    volume: np.ndarray,
    spacing: Sequence[float],
    lower: float,
    done: Callable[[float], object],
) -> np.ndarray:
    """1 inside a vessel, -1 beside one, else 0: the sign of a voxel's summed height above the walls near it.

    A core's weight is its contrast, so that a twig does not claim the blurred rim of its trunk; and a fine
    level, which sees detail, outweighs a wide one. `lower` moves every wall down, as a share of the contrast.
    """
    total = np.zeros(volume.shape, np.float32)
    base = (PROJECTED_WALL if 1 in volume.shape else WALL) - lower
    steps = np.array(spacing)[np.array(volume.shape) > 1]
    blur = np.mean((steps.min() / steps) ** 2)  # under 1 with thick slices, which the smoothing blurs less
    for index, (cores, points, evidence) in enumerate(chosen):
        done(index / len(chosen))
        on = points[evidence > 0]  # a faint branch is too near the noise to show a wall
        contrast = cores.lumen[on] - cores.background[on]
        thinness = 1 + (contrast / (cores.smooth_lumen[on] - cores.background[on]) - 1) / blur
        for image, lumen, rise, reads in (
            (volume, cores.lumen, RAW_RISE, contrast > RAW_FROM * cores.finest_noise),
            (cores.smooth, cores.smooth_lumen, SMOOTH_RISE, contrast < SMOOTH_UNTIL * cores.finest_noise),
        ):
            if reads.any():
                _vote(total, cores, on[reads], image, lumen, base + np.interp(thinness[reads], *rise))
    return np.sign(total, out=np.empty(total.shape, np.int8), casting="unsafe")


def _vote(
    total: np.ndarray, cores: Cores, on: np.ndarray, image: np.ndarray, lumen: np.ndarray, share: np.ndarray
) -> None:
    wall, say, values = np.empty_like(lumen), np.empty_like(lumen), flat_view(image)
    contrast = lumen[on] - cores.background[on]
    wall[on] = cores.background[on] + np.minimum(share, 0.95) * contrast
    say[on] = cores.ridges.contrast[on] / contrast / cores.width**FINER
    for some, (source, target), weights in stamps(cores, on, (image, total)):
        vote = values.take(source)
        np.clip(vote, cores.background[some, None], lumen[some, None], out=vote)
        vote -= wall[some, None]
        vote *= say[some, None]
        vote *= weights
        np.add.at(total.ravel(), target.ravel(), vote.ravel())
