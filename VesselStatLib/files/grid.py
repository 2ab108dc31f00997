"""Where an array's voxels lie in the patient."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from ..errors import VesselStatError
from ..orientation import orientation_of

SQUARE = 1e-3  # the largest cosine between two axes that is only rounding in a header
SAME_PLACE = 0.01  # voxels: headers store geometry in single precision, or in six digits
RAS_FLIP = np.array([[-1], [-1], [1]])  # turns columns from LPS to RAS, and back


@dataclass(frozen=True, eq=False)
class Grid:
    """A `(z, y, x)` lattice. A 2D image has one slice."""

    shape: tuple[int, ...]
    steps: np.ndarray  # row i is the move, in LPS mm, from one voxel to the next along array axis i
    origin: np.ndarray  # the centre of the first voxel, in LPS mm
    planar: bool = False  # the file has two axes, so what is written from it has two as well
    placed: bool = True  # false for pictures, which have no place in the patient
    nifti_header: np.ndarray | None = None  # for writing a NIfTI that every reader lays over this one

    def __post_init__(self) -> None:
        if not np.isfinite([*self.steps, self.origin]).all() or np.linalg.matrix_rank(self.steps) < 3:
            raise VesselStatError("the voxel size or the direction in the header is not valid")

    @property
    def spacing(self) -> tuple[float, ...]:
        """The voxel size in mm along each of the array's axes."""
        return tuple(np.linalg.norm(self.steps, axis=1).tolist())

    @property
    def directions(self) -> np.ndarray:
        """Each array axis's unit vector in LPS, as rows."""
        return self.steps / np.linalg.norm(self.steps, axis=1, keepdims=True)

    @property
    def ijk_to_ras(self) -> np.ndarray:
        """The 3 × 4 matrix from `(x, y, z)` indices to RAS, as NIfTI and Slicer keep it."""
        return np.column_stack([*self.steps[::-1], self.origin]) * RAS_FLIP

    @property
    def orientation(self) -> str:
        """The side of the patient that each axis runs toward."""
        return orientation_of(self.steps)

    @property
    def sheared(self) -> bool:
        """Whether the axes are not at right angles, as under a tilted gantry."""
        return not np.allclose(self.directions @ self.directions.T, np.eye(3), atol=SQUARE)

    def positions(self, indices: ArrayLike) -> np.ndarray:
        """Rows of array indices as LPS mm."""
        return np.asarray(indices) @ self.steps + self.origin

    def indices(self, positions: ArrayLike) -> np.ndarray:
        """Rows of LPS mm as fractional array indices."""
        return (np.asarray(positions) - self.origin) @ np.linalg.inv(self.steps)

    def matches(self, other: "Grid") -> bool:
        """Whether each voxel lies on the same voxel of `other`."""
        moved = self.indices(other.positions(other._corners())) - other._corners()
        return self.shape == other.shape and bool(np.abs(moved).max() < SAME_PLACE)

    def with_spacing(self, spacing: Sequence[float] | None) -> "Grid":
        """The same grid with the user's voxel size, if any. A flat axis may be left out of it."""
        if spacing is None:
            return self
        if len(spacing) == 2 and 1 not in self.shape:
            raise VesselStatError("the image is 3D, so --spacing needs three numbers: x, y and z")
        steps = (
            np.insert(spacing, self.shape.index(1), min(spacing)) if len(spacing) == 2 else np.array(spacing)
        )
        return replace(self, steps=self.directions * steps[:, None], nifti_header=None)

    def covering(self, other: "Grid") -> "Grid":
        """This lattice, extended to hold `other` too."""
        corners = np.vstack([self._corners(), np.rint(self.indices(other.positions(other._corners())))])
        first, last = corners.min(axis=0), corners.max(axis=0)
        return Grid(tuple(int(n) for n in last - first + 1), self.steps, self.positions(first))

    def squared(self) -> "Grid":
        """A grid with right angles that holds this one and keeps its rows and slices."""
        axes, lengths = np.linalg.qr(self.steps[::-1].T)
        return Grid((1, 1, 1), (axes * lengths.diagonal()).T[::-1], self.origin).covering(self)

    def _corners(self) -> np.ndarray:
        return np.array(list(product(*((0, length - 1) for length in self.shape))))


def picture_grid(shape: Sequence[int], spacing: Sequence[float] = (1, 1, 1)) -> Grid:
    """The grid of a file that gives no position."""
    return Grid(tuple(shape), np.diag(spacing)[:, ::-1], np.zeros(3), planar=shape[0] == 1, placed=False)
