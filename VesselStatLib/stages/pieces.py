"""The connected pieces of a mask."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..errors import VesselStatError
from .voxels import groups, ranges

POINT_REACH = 3  # voxels: a click on a thin vessel, or on its surface in the 3D view, lands beside it


def checked_points(points: ArrayLike | None, shape: Sequence[int]) -> np.ndarray | None:
    """`points` as rows of three whole indices inside the scan; None if there are none."""
    try:
        rows = np.atleast_2d(np.asarray([] if points is None else points, float))
    except (TypeError, ValueError) as error:
        raise VesselStatError(f"points must be rows of {len(shape)} numbers") from error
    if rows.size == 0:
        return None
    if rows.ndim != 2 or rows.shape[1] != len(shape):
        raise VesselStatError(f"points must be rows of {len(shape)} numbers")
    rows = np.rint(rows)
    inside = ((rows >= 0) & (rows < shape)).all(axis=1)
    if not inside.all():
        raise VesselStatError(f"point {inside.argmin() + 1} is outside the scan")
    return np.pad(rows.astype(np.intp), ((0, 0), (3 - len(shape), 0)))


def pieces_of(flat: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """The piece, numbered from 0, of each voxel at the rising `flat` indices. Corners count as touching.

    It links runs of voxels, and so needs neither the time nor the memory of labelling the whole volume.
    """
    row, column = np.divmod(flat, shape[2])
    width, height = shape[2] + 1, shape[1] + 1  # with a gap after each row and slice, so that nothing wraps
    places = (row + row // shape[1]) * width + column
    begins = np.diff(places, prepend=-2) != 1
    starts, ends = places[begins], places[np.roll(begins, -1)]
    firsts, seconds = [], []
    for offset in width * np.array([1, height - 1, height, height + 1]):
        first = np.searchsorted(ends, starts + offset - 1)
        counts = np.searchsorted(starts, ends + offset + 1, "right") - first
        firsts.append(np.repeat(np.arange(len(starts)), counts))
        seconds.append(ranges(first, counts))
    return groups(len(starts), np.concatenate(firsts), np.concatenate(seconds))[begins.cumsum() - 1]


def connected_to(
    mask: np.ndarray, spacing: Sequence[float], points: np.ndarray
) -> tuple[np.ndarray, list[int]]:
    """The pieces of `mask` nearest to `points`, and the numbers of the points that have none in reach."""
    hits, missed = [], []
    for number, point in enumerate(points):
        corner = np.maximum(point - POINT_REACH, 0)
        near = np.argwhere(mask[tuple(map(slice, corner, point + POINT_REACH + 1))]) + corner
        if len(near):
            nearest = near[np.linalg.norm((near - point) * spacing, axis=1).argmin()]
            hits.append(np.ravel_multi_index(nearest, mask.shape))
        else:
            missed.append(number)
    flat, kept = np.flatnonzero(mask), np.zeros(mask.shape, bool)
    labels = pieces_of(flat, mask.shape)
    kept.put(flat[np.isin(labels, labels[np.searchsorted(flat, hits)])], True)
    return kept, missed
