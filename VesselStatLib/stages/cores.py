"""The candidate vessel axes of a scan, at every scale, each point with its grey levels and its evidence."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import ndimage

from ..progress import Progress
from .chains import Chains
from .pyramid import RATIO, Level, nearest, pyramid
from .ridges import Ridges, find_ridges, noise_of

STAGE = "Filtering"
HOPS = 3  # rounds of averaging along a vessel: about two diameters each way
NOISE_GROWTH = 2  # a wide scale's noise is at most this times the finest's: the rest is anatomy
SLAB = 7  # cells: a level this thin has no room for a ring round a vessel that lies in it
TOO_THIN = 0.6  # of what a line gains one level down: a tube that gains more is measured there
FILLED = 0.7  # of the peak's contrast: a lumen has this throughout; a bundle of vessels or a limb has not
INSIDE = 0.8  # cells from the axis: within the lumen of any tube that the level measures
SOLID_FROM = 3.9  # voxels a cell: from here on a lumen is wide enough to be looked into
# The share of its contrast that a tube loses within a quarter of a cell, by the cell's width in voxels: most
# of what a wall loses that is blurred over 2 voxels. A soft patch of shading loses 0.15 at any width.
WALLED = ((5.5, 16), (0.22, 0.5))
CLOSED = 0.75  # of its sides, a wide tube falls half-way to the background on at least this share


@dataclass(frozen=True)
class Cores:
    """The ridge points of one level. The last axis of every array but `smooth` runs over the points."""

    sigma: float  # mm
    noise: float  # at this level
    finest_noise: float
    smooth: np.ndarray  # the scan after a blur of one voxel
    ridges: Ridges
    chains: Chains
    voxel: np.ndarray  # the nearest voxel of the scan, one row per axis
    lumen: np.ndarray  # the scan's value there. This and the next two are averaged along the vessel
    smooth_lumen: np.ndarray
    background: np.ndarray
    length: np.ndarray  # of the point's chain, in cells; infinite if it crosses the whole scan
    usable: np.ndarray  # whether this is the point's own scale
    doubt: np.ndarray  # 0 for blood. Above 1 the point counts against its piece; infinity rules it out

    @property
    def width(self) -> float:
        """The level's blur in voxels."""
        return float(self.ridges.step.max())

    def scores(self, least_noise: float = 0) -> np.ndarray:
        """log₂ of the contrast over the noise and the clutter, averaged along the vessel."""
        ratio = self.ridges.contrast / np.hypot(np.float32(max(self.noise, least_noise)), self.ridges.clutter)
        return self.chains.averaged(np.log2(ratio), HOPS)

    def without(self, unwanted: np.ndarray) -> "Cores":
        """These cores, with the `unwanted` points ruled out as vessels."""
        return replace(self, doubt=np.where(unwanted, np.inf, self.doubt))


def find_cores(
    volume: np.ndarray,
    spacing: Sequence[float],
    region: np.ndarray | None,
    sigmas: tuple[float, float],
    progress: Progress,
    floor: float | None = None,
) -> list[Cores]:
    """The cores at each scale between `sigmas` (mm) that has any. Darker than `floor` counts as `floor`."""

    def done(index: int, fraction: float) -> None:  # the first blur, then each level: half of what is left
        progress(1 - 0.8 * 0.5**index * (1 - fraction / 2) if index >= 0 else 0.2 * fraction, STAGE)

    levels = pyramid(
        volume if floor is None else np.maximum(volume, floor), spacing, (0, sigmas[1]), partial(done, -1)
    )
    finer = finest = next(levels)
    finest_noise, found = noise_of(finest, region), []
    for index, level in enumerate(itertools.chain([finest], levels)):
        if level.sigma * RATIO > sigmas[0] * 1.001:
            noise = min(noise_of(level, region), NOISE_GROWTH * finest_noise) if index else finest_noise
            for view in _views(level):
                ridges = find_ridges(view, noise, partial(done, index))
                if region is not None:
                    ridges = ridges.only(region[nearest(ridges.position, region.shape)])
                ridges = ridges.only(_has_lumen(ridges, finest.values))
                if len(ridges.peak):
                    found.append(_cores(ridges, volume, finest, finer, level, (noise, finest_noise)))
        finer = level
    return found


def _views(level: Level) -> Iterator[Level]:
    """The level; and if it is a slab that a vessel could fill from face to face, its slices as 2D images."""
    yield level
    if len(level.axes) == 3 and min(level.values.shape) <= SLAB:
        across = np.argmin(level.values.shape * level.step)
        yield replace(level, axes=[axis for axis in level.axes if axis != across])


def _has_lumen(ridges: Ridges, smooth: np.ndarray) -> np.ndarray:
    """Which tubes, seen sharply, are bright throughout and end in a wall."""
    lowest = centre = smooth[nearest(ridges.position, smooth.shape)]
    if ridges.step.max() > SOLID_FROM:
        lowest = np.minimum(centre, np.quantile(ridges.rays(smooth, [INSIDE])[0], 0.15, axis=0))
    kept = lowest - ridges.background > FILLED * (ridges.peak - ridges.background)
    if ridges.step.max() > WALLED[0][0]:
        rays = ridges.rays(smooth, np.arange(0.5, 3.1, 0.25)) - ridges.background
        steepest = np.median(-np.diff(rays, axis=0).min(axis=0), axis=0)
        kept &= steepest > np.interp(ridges.step.max(), *WALLED) * (centre - ridges.background)
        if len(ridges.axes) == 3:
            kept &= (rays.min(axis=0) < (centre - ridges.background) / 2).mean(axis=0) >= CLOSED
    return kept


def _cores(
    ridges: Ridges, volume: np.ndarray, finest: Level, finer: Level, level: Level, noises: tuple[float, float]
) -> Cores:
    chains, voxel = Chains(ridges.cells, ridges.direction), nearest(ridges.position, volume.shape)
    background, peak = chains.averaged(ridges.background), chains.averaged(ridges.peak)
    centre, smooth_centre = (chains.averaged(image[voxel]) for image in (volume, finest.values))
    usable = centre - background > (peak - background) / 2  # not the gap in a pair
    if finer is not level:
        sharper = ndimage.map_coordinates(finer.values, finer.cells(ridges.position), order=1, mode="nearest")
        line_gain = RATIO ** (len(ridges.axes) - 1) - 1
        usable &= chains.averaged(sharper) - peak < TOO_THIN * line_gain * (peak - background)
    return Cores(
        level.sigma,
        *noises,
        smooth=finest.values,
        ridges=ridges,
        chains=chains,
        voxel=np.array(voxel, np.int32),
        lumen=np.maximum(centre, peak),
        smooth_lumen=np.maximum(smooth_centre, peak),
        background=background,
        length=chains.lengths(ridges.cells, level.values.shape),
        usable=usable,
        doubt=np.zeros_like(peak),
    )
