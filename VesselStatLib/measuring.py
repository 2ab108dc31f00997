"""Measuring a mask that came from a file, and writing its table."""

from pathlib import Path

import numpy as np

from .files.grid import Grid
from .files.images import Volume
from .files.masks import squared
from .progress import Progress
from .tables import write_branches
from .vessel_tree import Tree


def measured(mask: Volume, progress: Progress) -> tuple[Tree, Grid]:
    """The tree of a mask, and the grid that its points are on."""
    from .stages.measurement import measure

    mask = squared(mask)
    return measure(mask.array, mask.spacing, progress=progress), mask.grid


def save_branches(tree: Tree, grid: Grid, path: Path) -> None:
    """Write the table of branches, with their places in the patient."""
    to_lps = np.vstack([np.column_stack([*grid.directions, grid.origin]), (0, 0, 0, 1)])
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        write_branches(file, tree, to_lps)
