"""Gaussian smoothing and resampling, as banded matrix products: BLAS is much faster than a filter."""

from collections.abc import Callable, Sequence

import numpy as np

from .. import parallel

TRUNCATE = 3.5  # standard deviations; the tails beyond change a second derivative by under 1 %
_BAND_ROWS = 16  # rows of a matrix taken at once: more would mostly multiply zeros
_SERIAL_PRODUCT = 2**19 - 1  # OpenBLAS starts threads of its own past this, which would fight with ours


def gaussian_matrix(length: int, sigma: float, positions: np.ndarray | None = None) -> np.ndarray:
    """The matrix that smooths `length` samples by `sigma` and reads them at `positions`, both in samples.

    The ends are continued with their own value. Under half a sample a sampled Gaussian has too little
    variance, so the three-point kernel of the right variance is used: `positions` must then be whole.
    """
    positions = np.arange(length) if positions is None else positions
    radius = int(TRUNCATE * sigma) + 2
    taps = np.floor(positions)[:, None] + np.arange(-radius, radius + 1)
    distance = np.abs(taps - positions[:, None])
    if sigma < 0.55:
        weights = (distance == 0) * (1 - sigma**2) + (distance == 1) * sigma**2 / 2
    else:
        weights = np.exp(-0.5 * (distance / sigma) ** 2) * (distance <= TRUNCATE * sigma + 0.501)
    matrix = np.zeros((len(positions), length), np.float32)
    columns = np.clip(taps, 0, length - 1).astype(np.intp)
    np.add.at(matrix, (np.arange(len(positions))[:, None], columns), weights / weights.sum(1, keepdims=True))
    return matrix


def transform(
    volume: np.ndarray,
    matrices: Sequence[np.ndarray],
    out: np.ndarray | None = None,
    done: Callable[[float], object] | None = None,
) -> np.ndarray:
    """Multiply each axis of a float32 `volume` by its matrix."""
    shape = tuple(len(matrix) for matrix in matrices)
    result = np.empty(shape, np.float32) if out is None else out
    across, along = (_bands(matrix, _BAND_ROWS) for matrix in matrices[1:])
    depth = int(np.clip(16 * parallel.BLOCK_VOXELS // volume[0].size, 4, _BAND_ROWS))

    def slab(band: tuple[slice, slice, np.ndarray]) -> None:
        rows, columns, weights = band
        first = np.empty((len(weights), *volume.shape[1:]), np.float32)
        _multiply([(slice(None), columns, weights)], volume.swapaxes(0, 1), first.swapaxes(0, 1))
        planes = parallel.slabs(first.shape, 2)
        second = np.empty((planes[0].stop, shape[1], volume.shape[2]), np.float32)
        for some in planes:
            held = second[: some.stop - some.start]
            _multiply(across, first[some], held)
            _multiply(along, held.swapaxes(1, 2), result[rows][some].swapaxes(1, 2))

    parallel.each(slab, _bands(matrices[0], depth), done)
    return result


def _bands(matrix: np.ndarray, height: int) -> list[tuple[slice, slice, np.ndarray]]:
    """The non-zero blocks of a banded matrix, as (rows, columns, block)."""
    bands = []
    for rows in parallel.spans(len(matrix), height):
        used = np.flatnonzero(matrix[rows].any(axis=0))
        columns = slice(used[0], used[-1] + 1)
        bands.append((rows, columns, np.ascontiguousarray(matrix[rows, columns])))
    return bands


def _multiply(bands: Sequence[tuple[slice, slice, np.ndarray]], source: np.ndarray, out: np.ndarray) -> None:
    """Apply a banded matrix to the middle axis."""
    for rows, columns, weights in bands:
        for some in parallel.spans(source.shape[2], _SERIAL_PRODUCT // weights.size):
            np.matmul(weights, source[:, columns, some], out=out[:, rows, some])


def normalised(values: np.ndarray, low: float, high: float, dark: bool = False) -> np.ndarray:
    """`values` as float32 from 0 at `low` to 1 at `high` (the reverse if `dark`), so that no unit matters."""
    result = np.empty(values.shape, np.float32)
    zero, gain = (high if dark else low), (-1 if dark else 1) / ((high - low) or 1)
    exact = np.result_type(values.dtype, np.float32)  # wide types keep their digits until the offset is gone

    def convert(slab: slice) -> None:
        np.multiply(np.subtract(values[slab], zero, dtype=exact), gain, out=result[slab], casting="same_kind")

    parallel.each(convert, parallel.slabs(values.shape, 4))
    return result
