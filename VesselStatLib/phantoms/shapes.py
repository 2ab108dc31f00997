"""Tubes and balls with partial-volume edges, in 2D and 3D, on voxels of any shape.

Positions are in mm along the array's axes: the centre of voxel `index` is at `index * spacing`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

SUBSAMPLES = 3  # per finest voxel side: with soft-edged samples, a one-voxel tube's volume is right to 4 %
MAX_SUBSAMPLES = 12  # per side, which bounds the cost of very thick slices
STRETCH = 16  # voxels: a longer stretch is cut up, so that the box round an oblique one stays small


@dataclass(frozen=True)
class Tube:
    """A line through `points` (one row each), thickened to `radius`, with round ends.

    `radius` and `level` (the brightness) are each one number, or one per point.
    """

    points: ArrayLike
    radius: ArrayLike
    level: ArrayLike = 1.0


def ball(centre: ArrayLike, radius: float, level: float = 1.0) -> Tube:
    """A ball, or in 2D a disc."""
    return Tube(np.array([centre, centre]), radius, level)


def render(
    shape: Sequence[int], spacing: Sequence[float], tubes: Iterable[Tube]
) -> tuple[np.ndarray, np.ndarray]:
    """Draw `tubes`, which may overlap and may leave the array.

    Returns:
        The image (float32): each voxel's share inside a tube, times the tube's level. And the mask:
        the voxels whose centre is inside, and those on an axis, so that the thinnest tube stays whole.

    Example:
        >>> image, mask = render((9, 9), (1, 1), [Tube([(4, -5), (4, 15)], radius=1.5)])
        >>> int(mask[:, 0].sum())
        3
    """
    canvas = _Canvas(shape, spacing)
    for tube in tubes:
        points = np.asarray(tube.points, float)
        knots = np.empty((len(points), len(shape) + 2))
        knots[:, :-2], knots[:, -2], knots[:, -1] = points, tube.radius, tube.level
        for first, last in pairwise(knots):
            span = np.abs((last - first)[:-2] / canvas.spacing).max()
            parts = int(span // max(STRETCH, 2 * first[-2] / canvas.spacing.min())) + 1
            for part in range(parts):
                canvas.draw(first + (last - first) * part / parts, (last - first) / parts)
    return canvas.image, canvas.mask


class _Canvas:
    def __init__(self, shape: Sequence[int], spacing: Sequence[float]) -> None:
        self.image, self.mask = np.zeros(shape, np.float32), np.zeros(shape, bool)
        self.spacing = np.asarray(spacing, float)
        counts = np.minimum(np.rint(SUBSAMPLES * self.spacing / self.spacing.min()), MAX_SUBSAMPLES)
        self.samples = ((np.indices(counts.astype(int)).reshape(len(shape), -1).T + 0.5) / counts - 0.5).T
        self.samples = (self.samples * self.spacing[:, None]).astype(np.float32)
        self.softness = float((self.spacing / counts).mean())
        self.half_diagonal = float(np.linalg.norm(self.spacing)) / 2

    def draw(self, knot: np.ndarray, change: np.ndarray) -> None:
        """One straight stretch. `knot` is its first point, radius and level; `change` leads to its last."""
        start, axis = knot[:-2], change[:-2]
        reach = knot[-2] + max(change[-2], 0) + self.spacing / 2
        low = np.maximum(np.ceil((start + np.minimum(axis, 0) - reach) / self.spacing), 0).astype(int)
        high = np.floor((start + np.maximum(axis, 0) + reach) / self.spacing).astype(int) + 1
        high = np.minimum(high, self.image.shape)
        if (high <= low).any():
            return
        box = tuple(map(slice, low, high))
        offsets = ((np.indices(high - low).reshape(len(low), -1).T + low) * self.spacing - start).T
        depth, along = _depth(offsets, knot, change)
        share = (depth > 0).astype(np.float32)
        edge = np.flatnonzero(np.abs(depth) < self.half_diagonal)
        fine, _ = _depth(offsets[:, edge, None].astype(np.float32) + self.samples[:, None], knot, change)
        share[edge] = np.clip(0.5 + fine / self.softness, 0, 1).mean(axis=1)
        share *= knot[-1] + along * change[-1]
        np.maximum(self.image[box], share.reshape(high - low), out=self.image[box])
        self.mask[box] |= (depth >= 0).reshape(high - low)
        if min(knot[-2], knot[-2] + change[-2]) < self.half_diagonal:
            steps = int(np.abs(axis / self.spacing).max()) + 1
            line = np.rint((start + np.arange(steps + 1)[:, None] / steps * axis) / self.spacing).astype(int)
            self.mask[tuple(line[((line >= 0) & (line < self.mask.shape)).all(axis=1)].T)] = True


def _depth(offsets: np.ndarray, knot: np.ndarray, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far inside a stretch's wall each position is, and how far along it (0 to 1)."""
    axis = change[:-2].tolist()
    squared = sum(step * step for step in axis) or 1.0
    along = np.clip(sum(row * (step / squared) for row, step in zip(offsets, axis, strict=True)), 0, 1)
    distance = np.sqrt(sum((row - along * step) ** 2 for row, step in zip(offsets, axis, strict=True)))
    return float(knot[-2]) + along * float(change[-2]) - distance, along
