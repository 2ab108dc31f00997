"""Which way an array's axes point in the patient.

An orientation is three letters, one per array axis, naming the side that the index runs toward:
L or R, P or A, S or I. A 2D array has the last two.
"""

from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike

from .errors import VesselStatError

DEFAULT_ORIENTATION = "SPL"  # a (z, y, x) array from SimpleITK with the identity direction
_SIDES = ("RL", "AP", "IS")  # the negative and positive end of each LPS axis
_PLANES = ("sagittal", "coronal", "axial")


def orientation_of(directions: ArrayLike) -> str:
    """The nearest orientation, given each array axis's direction in LPS as the rows of a 3 × 3 matrix."""
    rows = np.asarray(directions, float)
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    nearest = max(permutations(range(3)), key=lambda order: np.abs(rows[range(3), order]).sum())
    return "".join(_SIDES[world][int(row[world] > 0)] for row, world in zip(rows, nearest, strict=True))


def check_orientation(orientation: str) -> str:
    """`orientation`, if it names each of the patient's axes once."""
    if len(orientation) != 3 or not all(set(sides) & set(orientation) for sides in _SIDES):
        raise VesselStatError(f"orientation needs one each of L/R, P/A and S/I, not {orientation!r}")
    return orientation


def plane_across(letter: str) -> str:
    """The name of the plane that is seen when looking along the axis that points to `letter`."""
    return next(plane for plane, sides in zip(_PLANES, _SIDES, strict=True) if letter in sides)
