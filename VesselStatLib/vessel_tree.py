"""What `measure` returns. It loads with NumPy alone.

Positions are in mm along the mask's axes, from the centre of its first voxel: `points / spacing` are
array indices. A mask of one slice is measured as a 2D image, and its points keep all three axes.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Branch:
    """A vessel between two nodes, each a junction or a free end. `tables.BRANCH_COLUMNS` has the details."""

    number: int  # from 1, in the order of `Tree.branches`
    piece: int  # from 1, the largest connected piece first
    nodes: tuple[int, int]  # at the first and the last point; branches that meet share a number
    free_ends: int  # 0, 1 or 2
    points: np.ndarray  # the centerline: one row a point, about a voxel apart
    radii: np.ndarray  # mm, one per point
    length: float
    mean_radius: float
    min_radius: float
    max_radius: float
    tortuosity: float  # length over the distance between the ends; NaN for a closed loop

    @property
    def middle(self) -> np.ndarray:
        """The centerline's middle point."""
        return self.points[len(self.points) // 2]


@dataclass(frozen=True, eq=False)
class Tree:
    """The vessels of a mask as a graph. `tables.tree_columns` has the details."""

    dimensions: int  # 2 or 3
    volume: float  # mm³, or in 2D the area in mm²
    length: float
    branches: tuple[Branch, ...]  # piece by piece, the longest first
    junctions: int
    ends: int
    pieces: int
    loops: int
