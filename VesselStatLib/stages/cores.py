"""The candidate vessel axes of a scan, at every scale, each point with its grey levels and its evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..progress import Progress
from .chains import Chains
from .pyramid import RATIO, Level, pyramid
from .ridges import Ridges, find_ridges, nearest, noise_of

STAGE = "Filtering"
HOPS = 3  # rounds of averaging along a vessel: about two diameters each way
NOISE_GROWTH = (
    2  # a wide scale's noise is at most this times the finest's: the rest is the vessels themselves
)
HOLLOW = 0.7  # a centre with less of the peak's contrast than this is the gap between two vessels
TOO_THIN = 1.6  # a tube whose contrast is this much higher one level down is measured there; 2 is a line
LONG = 6  # cells: noise seldom lines up for longer than this


@dataclass(frozen=True)
class Cores:
    """The ridge points of one level. The last axis of every array runs over the points."""

    sigma: float  # mm
    step: np.ndarray  # scan voxels per cell of the level
    noise: float
    finest_noise: float
    smooth: np.ndarray
    ridges: Ridges
    chains: Chains
    voxel: np.ndarray  # the nearest voxel of the scan, one row per axis
    lumen: np.ndarray  # the scan's value there. These three are averaged along the vessel
    smooth_lumen: np.ndarray  # the same after a blur of one voxel
    background: np.ndarray
    length: np.ndarray  # of the point's chain, in cells; infinite if it crosses the whole scan
    usable: np.ndarray  # whether this is the point's own scale

    def among(self, kept: np.ndarray) -> "Cores":
        """These cores, with only the points `kept` still usable."""
        return replace(self, usable=self.usable & kept)

    def scores(self, least_noise: float) -> np.ndarray:
        """log₂ of the contrast over the noise and the clutter, averaged along the vessel."""
        ratio = self.ridges.contrast / np.hypot(max(self.noise, least_noise), self.ridges.clutter)
        return self.chains.averaged(np.log2(ratio), HOPS)


def find_cores(
    volume: np.ndarray,
    spacing: Sequence[float],
    region: np.ndarray | None,
    sigmas: tuple[float, float],
    progress: Progress,
    floor: float | None = None,
) -> list[Cores]:
    """The cores at each scale between `sigmas` (mm) that has any. Darker than `floor` counts as `floor`."""
    levels = pyramid(
        volume if floor is None else np.maximum(volume, floor),
        spacing,
        (0, sigmas[1]),
        lambda fraction: progress(0.15 * fraction, STAGE),
    )
    finest = next(levels)
    smooth = np.ascontiguousarray(finest.values)
    noise = noise_of(finest, region)
    found = []
    for index, (finer, level) in enumerate(_pairs(finest, levels)):
        if level.sigma * RATIO <= sigmas[0]:
            continue

        def done(fraction: float, index: int = index) -> None:
            progress(1 - 0.85 * 0.5**index * (1 - fraction / 2), STAGE)

        own_noise = min(noise_of(level, region), NOISE_GROWTH * noise) if index else noise
        ridges = find_ridges(level, own_noise, done)
        voxel = nearest(ridges.position, volume.shape)
        centre = finest.values[voxel]
        kept = centre - ridges.background > HOLLOW * (ridges.peak - ridges.background)
        if region is not None:
            kept &= region[voxel]
        if kept.any():
            found.append(_cores(ridges.only(kept), volume, smooth, finer, level, own_noise, noise))
    return found


def _pairs(first: Level, rest: Iterator[Level]) -> Iterator[tuple[Level, Level]]:
    """Each level after the one before it; the first after itself."""
    yield first, first
    for level in rest:
        yield first, level
        first = level


def _cores(
    ridges: Ridges,
    volume: np.ndarray,
    smooth: np.ndarray,
    finer: Level,
    level: Level,
    noise: float,
    finest_noise: float,
) -> Cores:
    chains, voxel = Chains(ridges.cells, ridges.direction), nearest(ridges.position, volume.shape)
    background, peak = chains.averaged(ridges.background), chains.averaged(ridges.peak)
    places = finer.from_scan(ridges.position) - finer.margins[:, None]
    sharper = chains.averaged(ndimage.map_coordinates(finer.values, places, order=1, mode="nearest"))
    usable = sharper - background < TOO_THIN * (peak - background)
    lumen, smooth_lumen = (np.maximum(chains.averaged(image[voxel]), peak) for image in (volume, smooth))
    length = _lengths(chains.labels(), ridges.cells, np.array(level.values.shape)[level.axes])
    return Cores(
        level.sigma,
        level.step,
        noise,
        finest_noise,
        smooth,
        ridges,
        chains,
        np.array(voxel),
        lumen,
        smooth_lumen,
        background,
        length,
        usable,
    )


def _lengths(labels: np.ndarray, cells: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The diagonal of the box round each point's chain."""
    low, high = (
        np.full((len(cells), labels.max() + 1), cells.max()),
        np.zeros((len(cells), labels.max() + 1), int),
    )
    for axis, places in enumerate(cells):
        np.minimum.at(low[axis], labels, places)
        np.maximum.at(high[axis], labels, places)
    crosses = ((high - low).T + 1 >= sides).T & (high - low == (high - low).max(axis=0))
    return np.where(crosses.any(axis=0), np.inf, np.linalg.norm(high - low, axis=0) + 1)[labels]
