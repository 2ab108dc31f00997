"""Rings of cells round a tube, tabulated by the tube's direction so that reading one is a single look-up."""

from functools import cache

import numpy as np

DIAMETERS = 8  # of a 3D ring: at three cells out, a sheet one cell thick cannot slip between two of them
_STEPS = 4  # a direction is rounded to this many steps per 45°


def direction_codes(vectors: np.ndarray) -> np.ndarray:
    """The row in the tables here for each of `vectors` (one row per axis)."""
    steps = np.rint(vectors / np.maximum(np.abs(vectors).max(axis=0), np.float32(1e-37)) * _STEPS) + _STEPS
    return ((2 * _STEPS + 1) ** np.arange(len(vectors))[::-1] @ steps).astype(np.int16)


@cache
def directions(dimensions: int) -> np.ndarray:
    """The unit vector of each code."""
    vectors = np.indices((2 * _STEPS + 1,) * dimensions).reshape(dimensions, -1).T - _STEPS
    vectors[~vectors.any(axis=1), 0] = 1  # a perfect ball has no direction: any will do
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@cache
def spokes(dimensions: int) -> np.ndarray:
    """Unit vectors across each direction, as (spoke, code, axis). The second half oppose the first."""
    along = directions(dimensions)
    if dimensions == 2:
        half = (along[:, ::-1] * (1, -1))[None]
    else:
        # Start from the axis least like the others, so that a ring turns with the scan when axes are swapped.
        sizes = np.abs(along)
        odd = np.abs(sizes - np.median(sizes, axis=1, keepdims=True)) * (sizes < 1) - 1e-6 * sizes
        first = np.cross(along, np.eye(3)[odd.argmax(axis=1)])
        first /= np.linalg.norm(first, axis=1, keepdims=True)
        turns = np.arange(DIAMETERS)[:, None, None] * np.pi / DIAMETERS
        half = first * np.cos(turns) + np.cross(along, first) * np.sin(turns)
    return np.concatenate([half, -half])


def ring(radius: float, strides: np.ndarray) -> np.ndarray:
    """The flat offsets of the cells at `radius` round a tube, as (spoke, code)."""
    return np.rint(radius * spokes(len(strides))).astype(np.intp) @ strides
