"""A scan at ever wider scales, each on a grid as coarse as its blur, so that one detector fits them all."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .scale_space import gaussian_matrix, transform

RATIO = 2**0.5  # between scales: a tube half-way between two loses a few per cent of its contrast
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

    @property
    def axes(self) -> list[int]:
        """The axes that the scan extends along."""
        return [axis for axis, length in enumerate(self.scan_shape) if length > 1]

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

    def from_scan(self, positions: np.ndarray) -> np.ndarray:
        """The inverse of `to_scan`."""
        return (positions - _centre(self.scan_shape)) / self.step[:, None] + _centre(self.bordered.shape)


def pyramid(
    volume: np.ndarray,
    spacing: Sequence[float],
    sigmas: tuple[float, float],
    done: Callable[[float], object] | None = None,
) -> Iterator[Level]:
    """The levels from a blur of `sigmas[0]` mm, or one voxel, up to `sigmas[1]`. `done` follows the first."""
    shape, voxel = np.array(volume.shape), np.array(spacing)
    sigma, blurred, source, step = max(sigmas[0], voxel[shape > 1].min()), 0.0, volume, np.ones(3)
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
        level = Level(bordered, sigma, coarser, volume.shape)
        yield level
        sigma, blurred, source, step = sigma * RATIO, sigma, level.values, coarser


def _framed(shape: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """An array with a frame of NaN, and the part of it, of `shape`, inside that frame."""
    widths = [(MARGIN - 1) * (length > 1) for length in shape]
    whole = np.empty([length + 2 * width for length, width in zip(shape, widths, strict=True)], np.float32)
    for axis in np.flatnonzero(widths):
        layers = whole.swapaxes(0, axis)
        layers[: MARGIN - 1] = layers[1 - MARGIN :] = np.nan
    return whole, whole[tuple(slice(width, -width or None) for width in widths)]


def _centre(shape: Sequence[int]) -> np.ndarray:
    return (np.array(shape)[:, None] - 1) / 2
