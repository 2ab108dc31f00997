"""The connected pieces of a mask."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..errors import VesselStatError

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


def connected_to(
    mask: np.ndarray, spacing: Sequence[float], points: np.ndarray
) -> tuple[np.ndarray, list[int]]:
    """The pieces of `mask` nearest to `points`, and the numbers of the points that have none in reach."""
    from scipy import ndimage

    labels, count = ndimage.label(mask, np.ones((3, 3, 3)))
    keep, missed = np.zeros(count + 1, bool), []
    for number, point in enumerate(points):
        corner = np.maximum(point - POINT_REACH, 0)
        near = labels[tuple(map(slice, corner, point + POINT_REACH + 1))]
        found = np.argwhere(near)
        if len(found):
            nearest = np.linalg.norm((found + corner - point) * spacing, axis=1).argmin()
            keep[near[tuple(found[nearest])]] = True
        else:
            missed.append(number)
    return keep[labels], missed
