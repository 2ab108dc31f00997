"""A scan at ever wider scales, each on a grid as coarse as its blur, so that one detector fits them all."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .. import parallel
from .scale_space import gaussian_matrix, transform

RATIO = 2**0.5  # between scales: a tube half-way between two loses a few per cent of its contrast
SAMPLES = 50_000  # enough to know a scan's noise within 1 %
MARGIN = 4  # cells round each level, so that a sample this far from any cell needs no bounds check


@dataclass(frozen=True)
class Level:
    """The scan smoothed by one cell, on a grid that has the scan's centre (and so is the same if flipped).

    Along an axis whose voxels are longer than `sigma` the cells are the voxels, and the blur is less.
    """

    bordered: np.ndarray  # the first layer of the margin repeats the faces; the rest is NaN
    sigma: float  # mm
    step: np.ndarray  # scan voxels per cell, along each axis
    scan_shape: tuple[int, ...]
    axes: list[int]  # those that tubes are sought along: all that the scan extends along, or two of them

    @property
    def strides(self) -> np.ndarray:
        """The distance to the next cell along each of `axes`, in `bordered.ravel()`."""
        return np.array(self.bordered.strides)[self.axes] // self.bordered.itemsize

    @property
    def margins(self) -> np.ndarray:
        return MARGIN * (np.array(self.scan_shape) > 1)

    @property
    def values(self) -> np.ndarray:
        return self.bordered[tuple(slice(margin, -margin or None) for margin in self.margins)]

    def to_scan(self, cells: np.ndarray) -> np.ndarray:
        """Positions in `bordered` (one row per axis) as positions in the scan."""
        return (cells - _centre(self.bordered.shape)) * self.step[:, None] + _centre(self.scan_shape)

    def cells(self, positions: np.ndarray) -> np.ndarray:
        """Positions in the scan as positions in `values`."""
        return (positions - _centre(self.scan_shape)) / self.step[:, None] + _centre(self.values.shape)

    def nearest_cells(self) -> list[np.ndarray]:
        """For each axis, the index in `values` of the cell nearest to each of the scan's voxels."""
        places = np.tile(np.arange(max(self.scan_shape)), (3, 1))
        cells = nearest(self.cells(places), self.values.shape)
        return [line[:length] for line, length in zip(cells, self.scan_shape, strict=True)]

    def enlarged(self, array: np.ndarray) -> np.ndarray:
        """An array of the shape of `values`, on the scan's grid."""
        planes, rows, columns = self.nearest_cells()
        return array.take(columns, 2).take(rows, 1).take(planes, 0)


def pyramid(
    volume: np.ndarray,
    spacing: Sequence[float],
    sigmas: tuple[float, float],
    done: Callable[[float], object] | None = None,
) -> Iterator[Level]:
    """The levels from a blur of `sigmas[0]` mm, or one voxel, up to `sigmas[1]`. `done` follows the first."""
    shape, voxel = np.array(volume.shape), np.array(spacing)
    sigma, blurred, source, step = max(sigmas[0], voxel[shape > 1].min()), 0.0, volume, np.ones(3)
    scan_shape = volume.shape
    del volume  # it may be a large temporary, which only the first level needs
    while not blurred or sigma <= sigmas[1] * 1.001:
        coarser = np.maximum(sigma / voxel, 1)
        lengths = np.maximum(np.ceil(shape / coarser - 1e-3), np.minimum(shape, 2))
        blurs = np.sqrt(sigma**2 - blurred**2) / (voxel * step)
        matrices = [
            gaussian_matrix(n, blur, (np.r_[0, :m, m - 1] - (m - 1) / 2) * ratio + (n - 1) / 2)
            if n > 1
            else np.ones((1, 1), np.float32)
            for n, m, blur, ratio in zip(source.shape, lengths, blurs, coarser / step, strict=True)
        ]
        bordered, inner = _framed([len(matrix) for matrix in matrices])
        transform(source, matrices, inner, None if blurred else done)
        level = Level(bordered, sigma, coarser, scan_shape, np.flatnonzero(shape > 1).tolist())
        source = level.values
        yield level
        sigma, blurred, step = sigma * RATIO, sigma, coarser


def level_at(volume: np.ndarray, spacing: Sequence[float], sigma: float) -> Level:
    """The one level of `sigma` mm."""
    return next(pyramid(volume, spacing, (sigma, sigma)))


def nearest(positions: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """The index of the voxel nearest to each position. A tie goes toward the middle, whichever way is up."""
    last = np.array(shape)[:, None] - 1
    return tuple(np.clip(np.rint(last / 2 + (positions - last / 2) * (1 - 1e-9)), 0, last).astype(np.intp))


def lattice(shape: tuple[int, ...]) -> list[np.ndarray]:
    """Indices along each axis for an even sample of an array, the same whichever way the array is flipped."""
    stride = max((np.prod(shape, dtype=float) / SAMPLES) ** (1 / sum(n > 1 for n in shape)), 1)
    halves = [np.arange(0, length / 2, stride).astype(np.intp) for length in shape]
    return [np.union1d(half, length - 1 - half) for half, length in zip(halves, shape, strict=True)]


def _framed(shape: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """An array with a frame of NaN, and the part of it, of `shape`, inside that frame."""
    widths = [(MARGIN - 1) * (length > 1) for length in shape]
    whole = np.empty([length + 2 * width for length, width in zip(shape, widths, strict=True)], np.float32)
    parallel.each(lambda slab: whole[slab].fill(np.nan), parallel.slabs(whole.shape, 16))
    return whole, whole[tuple(slice(width, -width or None) for width in widths)]


def _centre(shape: Sequence[int]) -> np.ndarray:
    return (np.array(shape)[:, None] - 1) / 2
