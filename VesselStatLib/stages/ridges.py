"""The filter of the adaptive method: points on the axes of tubes, and how clearly each tube stands out.

The Hessian only proposes a point and a direction. A ring round that direction then has to be darker all
the way round, which an edge, a sheet or a frame never is.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from .. import parallel
from .hessian import eigenvalues, eigenvector, hessian, is_ridge
from .pyramid import Level, lattice, nearest
from .rings import direction_codes, directions, ring, spokes

PEAK = 1.5  # noise SD of curvature that a point needs: low, so that the fit sees the noise's own ridges
RINGS = (1.6, 3.1, 4.1)  # cells: the valley before a close neighbour, the tube's foot, and the background
FLATNESS = 0.2  # the lesser curvature across a tube is at least this share of the greater
ROUNDNESS = 0.3  # the contrast across a tube's worst diameter is at least this share of that across its best
CUT_ROUNDNESS = 0.6  # the same where the ring leaves the scan: the cut edge of a sheet looks like half a tube
CLUTTER = 0.55  # of the ring's interquartile range: enough to drown the lobules of a scalp
BACKGROUND = 0.6  # the quantile of a ring that is its background: where two tissues meet, the brighter
REGION_NOISE = 1.5  # times the noise round a region, at most: one drawn tightly holds little but vessel
FLAT = 1e-6  # of the scan's range: curvature under this is padding or rounding, and says nothing of noise


@dataclass(frozen=True)
class Ridges:
    """The ridge points of one level. From `cells` on, the last axis of each array runs over the points."""

    axes: list[int]  # those that the tubes were sought along
    step: np.ndarray  # scan voxels per cell, along each axis
    cells: np.ndarray  # indices into the level's values, one row per axis
    position: np.ndarray  # in scan voxels, one row per axis
    code: np.ndarray  # the tube's direction in the level's grid: see `rings`
    peak: np.ndarray  # the level's value at the point
    background: np.ndarray  # the level of the ring
    contrast: np.ndarray  # how far the peak stands above the brightest side
    clutter: np.ndarray  # how much the background varies round the point

    def only(self, which: np.ndarray) -> "Ridges":
        return replace(self, **{f.name: getattr(self, f.name)[..., which] for f in fields(self)[2:]})

    @property
    def direction(self) -> np.ndarray:
        """Unit vectors along the tubes, in the level's grid, as (axis, point)."""
        return self._in_3d(directions(len(self.axes))).take(self.code, axis=-1)

    def rays(self, image: np.ndarray, distances: Iterable[float]) -> np.ndarray:
        """A scan-sized `image` at `distances` (cells) across each tube, as (distance, spoke, point)."""
        outward = self._in_3d(spokes(len(self.axes))).take(self.code, axis=-1) * self.step[:, None, None]
        rings = ((self.position[:, None] + distance * outward).reshape(3, -1) for distance in distances)
        return np.array([image[nearest(ring, image.shape)].reshape(outward.shape[1:]) for ring in rings])

    def _in_3d(self, table: np.ndarray) -> np.ndarray:
        return np.moveaxis(table @ np.eye(3)[self.axes], -1, 0).astype(np.float32)


def noise_of(level: Level, region: np.ndarray | None) -> float:
    """The robust SD of the level's Laplacian, in the region: noise at fine scales, anatomy at wide ones."""
    cells = (
        np.reshape(np.meshgrid(*lattice(level.values.shape), indexing="ij"), (3, -1)) + level.margins[:, None]
    )
    flat, at = level.bordered.ravel(), np.ravel_multi_index(cells, level.bordered.shape)
    curvature = np.abs(sum(2 * flat[at] - flat[at + step] - flat[at - step] for step in level.strides))
    curved = curvature > FLAT
    if not curved.any():
        return FLAT
    median = np.median(curvature[curved])
    if region is not None and (inside := curved & region[nearest(level.to_scan(cells), region.shape)]).any():
        median = min(np.median(curvature[inside]), REGION_NOISE * median)
    return 1.4826 * float(median)


def find_ridges(level: Level, noise: float, done: Callable[[float], object] | None = None) -> Ridges:
    """The points of `level` that lie on the axis of a bright tube about three cells wide."""
    flat, reach = level.bordered.ravel(), int(level.strides.sum())
    rings = np.array([ring(radius, level.strides) for radius in RINGS])
    piece = partial(_in_span, level, PEAK * noise, rings, reach)
    parts = parallel.each(piece, parallel.spans(len(flat) - 2 * reach, 4 * parallel.BLOCK_VOXELS), done)
    arrays = (np.concatenate([getattr(part, f.name) for part in parts], axis=-1) for f in fields(Ridges)[2:])
    ridges = Ridges(level.axes, level.step, *arrays)
    inside = (ridges.cells.T >= 0) & (level.values.shape > ridges.cells.T)  # a slab's faces are repeated
    return ridges.only(np.flatnonzero(inside.all(axis=1)))


def _crests(flat: np.ndarray, strides: np.ndarray, least: float, start: int, stop: int) -> np.ndarray:
    """The curved cells that are a maximum along all axes but one. A tube has one in each slice it crosses."""
    centre = flat[start:stop]
    maxima, around = np.zeros(len(centre), np.uint8), centre * np.float32(-2 * len(strides))
    for stride in strides:
        before, after = flat[start - stride : stop - stride], flat[start + stride : stop + stride]
        maxima += (centre >= np.maximum(before, after)).view(np.uint8)
        around += before
        around += after
    return np.flatnonzero((maxima >= len(strides) - 1) & (around < -least)) + start


def _in_span(level: Level, least: float, rings: np.ndarray, first: int, span: slice) -> Ridges:
    flat, strides, start = level.bordered.ravel(), level.strides, first + span.start
    blocks = parallel.spans(span.stop - span.start, parallel.BLOCK_VOXELS)
    at = np.concatenate([_crests(flat, strides, least, start + b.start, start + b.stop) for b in blocks])
    h = [
        entry / least
        for entry in hessian(lambda offset: flat.take(at + offset), strides.tolist(), [1] * len(strides))
    ]
    *across, along = eigenvalues(h)
    kept = np.flatnonzero(is_ridge(h) & (across[-1] <= FLATNESS * across[0]))
    at, code = at[kept], direction_codes(eigenvector([entry[kept] for entry in h], along[kept]))

    peak, half = flat[at], rings.shape[1] // 2
    foot = np.fmin(*(flat.take(offsets.take(code, axis=1) + at) for offsets in rings[:2]))
    drops = peak - np.fmax(foot[:half], foot[half:])
    contrast, unseen = np.fmin.reduce(drops), np.isnan(foot)
    roundness = np.where(unseen.any(axis=0), CUT_ROUNDNESS, ROUNDNESS)
    spanned = ~(unseen[:half] | unseen[half:]).all(axis=0)
    kept = np.flatnonzero(spanned & (contrast > 0) & (contrast >= roundness * np.fmax.reduce(drops)))
    at, code, foot = at[kept], code[kept], foot[:, kept]

    outer = flat.take(rings[2].take(code, axis=1) + at)
    (background,) = _quantiles(np.fmin(outer, foot), [BACKGROUND])
    lower, upper = _quantiles(np.where(np.isnan(outer), foot, outer), [0.25, 0.75])
    cells = np.array(np.unravel_index(at, level.bordered.shape))
    exact = cells.astype(float)
    exact[level.axes] += _to_axis(flat, at, strides, directions(len(strides))[code].T)
    clutter = CLUTTER * (upper - lower)
    return Ridges(
        level.axes,
        level.step,
        (cells - level.margins[:, None]).astype(np.int32),
        level.to_scan(exact),
        code,
        peak[kept],
        background,
        contrast[kept],
        clutter,
    )


def _to_axis(flat: np.ndarray, at: np.ndarray, strides: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The step from each cell to the tube's axis: to the top of a parabola through its neighbours."""
    before, after = flat.take(at - strides[:, None]), flat.take(at + strides[:, None])
    bend = 2 * flat[at] - before - after
    step = np.clip((after - before) / (2 * np.maximum(bend, 0.2 * bend.max(axis=0))), -0.5, 0.5)
    return step - direction * (step * direction).sum(axis=0)


def _quantiles(rows: np.ndarray, shares: list[float]) -> list[np.ndarray]:
    """Quantiles down each column, leaving out NaN. `np.nanquantile` would loop over the columns."""
    ordered, last = np.sort(rows.T.copy(), axis=1).ravel(), np.isfinite(rows).sum(axis=0) - 1
    starts, quantiles = np.arange(rows.shape[1]) * len(rows), []
    for share in shares:
        place = last * share
        below, above = (ordered[starts + side(place).astype(np.intp)] for side in (np.floor, np.ceil))
        quantiles.append((below + (above - below) * (place % 1)).astype(np.float32))
    return quantiles
