"""`measure`: from a mask to its branches, with their lengths and radii."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..progress import Progress, part, silent
from ..scan import checked_spacing
from ..vessel_tree import Branch, Tree
from .centerlines import Centerlines, centerlines
from .graph import branch_paths, nodes_of
from .skeleton import trace
from .voxels import Voxels, checked_mask, groups, image_axes

PINHOLE = 4  # pixels: in 2D, a hole this small is a flaw in the mask, not a loop of vessels


def measure(mask: ArrayLike, spacing: Sequence[float], *, progress: Progress | None = None) -> Tree:
    """Measure the vessels of a mask. It needs scikit-image.

    Args:
        mask: `(z, y, x)` or `(y, x)`; non-zero is vessel. A single slice is measured as a 2D image.
        spacing: The voxel size in mm along each of the mask's axes.
        progress: Called with the fraction done and the stage. Raise `Cancelled` from it to stop.

    Example:
        >>> tree = measure(segment(scan, spacing).mask, spacing)  # doctest: +SKIP
        >>> max(branch.tortuosity for branch in tree.branches)  # doctest: +SKIP
    """
    progress = progress or silent
    mask = checked_mask(mask)
    steps, axes = checked_spacing(spacing, mask.ndim), image_axes(mask.shape)
    tree = Tree(len(axes), 0.0, 0.0, (), junctions=0, ends=0, pieces=0, loops=0)
    if mask.any():
        voxels = Voxels.of(mask, steps)
        volume = float(voxels.count * voxels.spacing.prod())
        skeleton = trace(voxels.filled(PINHOLE if len(axes) == 2 else np.inf), part(progress, 0, 0.7))
        progress(0.7, "Finding branches")
        paths = branch_paths(skeleton)
        progress(0.8, "Measuring branches")
        lines = centerlines(skeleton, paths)
        points = np.zeros((len(lines.points), mask.ndim))
        points[:, axes] = lines.points
        tree = _tree(lines, points, *nodes_of(paths), volume)
    progress(1.0, "Done")
    return tree


def _tree(
    lines: Centerlines, points: np.ndarray, nodes: np.ndarray, meeting: np.ndarray, volume: float
) -> Tree:
    """Number the pieces, branches and nodes, and sum them up."""
    curves, axes = lines.curves, lines.points.shape[1]
    piece = groups(len(meeting), *nodes.T)[nodes[:, 0]]
    piece = np.argsort(np.argsort(-np.bincount(piece, lines.voxel_counts), kind="stable"))[piece]
    lengths = curves.arc_lengths(points)[curves.last]
    chords = np.linalg.norm(points[curves.last] - points[curves.first], axis=1)
    tortuosities = np.maximum(np.divide(lengths, chords, out=np.ones_like(chords), where=chords > 0), 1)
    closed = nodes[:, 0] == nodes[:, 1]
    tortuosities[closed] = np.nan
    free_ends = (meeting[nodes] == 1).sum(axis=1)
    order = np.lexsort((-lengths, piece))
    node_numbers = np.argsort(np.argsort(np.unique(nodes[order], return_index=True)[1])) + 1
    smallest, largest = (extreme.reduceat(lines.radii, curves.first) for extreme in (np.minimum, np.maximum))
    branches = tuple(
        Branch(
            number=number,
            piece=int(piece[i]) + 1,
            nodes=(int(node_numbers[nodes[i, 0]]), int(node_numbers[nodes[i, 1]])),
            free_ends=int(free_ends[i]),
            points=points[curves.first[i] : curves.last[i] + 1],
            radii=lines.radii[curves.first[i] : curves.last[i] + 1],
            length=float(lengths[i]),
            mean_radius=float(min(max(lines.mean_radii[i], smallest[i]), largest[i])),
            min_radius=float(smallest[i]),
            max_radius=float(largest[i]),
            tortuosity=float(tortuosities[i]),
        )
        for number, i in enumerate(order.tolist(), 1)
    )
    pieces = int(piece.max()) + 1
    return Tree(
        dimensions=axes,
        volume=volume,
        length=float(lengths.sum()),
        branches=branches,
        junctions=int((meeting > 2).sum()),
        ends=int(free_ends.sum()),
        pieces=pieces,
        loops=len(branches) - len(meeting) + pieces,
    )
