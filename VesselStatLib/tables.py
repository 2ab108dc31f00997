"""Every table's columns, each declared once with its unit, and CSV files that are safe to open."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from operator import attrgetter
from typing import Any, TextIO

import numpy as np

from .vessel_tree import Tree

# Where a formula could start: at a cell's start, or after what some locales' spreadsheets split cells on.
FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@－＝＋＠])""")
DIGITS = 6  # significant; far finer than any measurement


@dataclass(frozen=True)
class Column:
    """One quantity of a branch, a tree or a set of scores."""

    name: str  # for programs
    title: str  # for people
    unit: str  # "" for a count, a label or a share
    description: str
    read: Callable[[Any], float] | None = None  # unless it is the attribute `name`

    @property
    def heading(self) -> str:
        """For a page or a panel, such as "Mean radius (mm)"."""
        return f"{self.title} ({self.unit})" if self.unit else self.title

    @property
    def key(self) -> str:
        """For a CSV file, in ASCII, such as "mean_radius_mm"."""
        unit = self.unit.replace("²", "2").replace("³", "3").replace("%", "percent")
        return self.name if unit in ("", "ratio") else f"{self.name}_{unit}"

    def of(self, subject: Any) -> float:
        """The value for one branch, tree or set of scores."""
        return (self.read or attrgetter(self.name))(subject)


# fmt: off
BRANCH_COLUMNS = (
    Column("branch", "Branch", "", "The branch's number.", attrgetter("number")),
    Column("piece", "Piece", "", "The connected piece that it is in; 1 is the largest."),
    Column("length", "Length", "mm", "Along the centerline, from junction or end to junction or end."),
    Column("mean_radius", "Mean radius", "mm",
           "Of a round vessel with the same cross-section, away from junctions; in 2D, half the width."),
    Column("min_radius", "Smallest radius", "mm", "At the narrowest place."),
    Column("max_radius", "Largest radius", "mm", "At the widest place."),
    Column("tortuosity", "Tortuosity", "ratio",
           "Length over the distance between the ends: 1 is straight. A closed loop has none."),
    Column("free_ends", "Free ends", "", "How many of its two ends meet no other branch."),
    Column("start_node", "Start node", "", "Branches that meet share a node.", lambda b: b.nodes[0]),
    Column("end_node", "End node", "", "The same as the start node for a loop.", lambda b: b.nodes[1]),
)

VOLUME = Column("volume", "Volume", "mm³", "Of all the mask's voxels.")
AREA = Column("area", "Area", "mm²", "Of all the pixels of a 2D mask.", attrgetter("volume"))
GRAPH_COLUMNS = (
    Column("length", "Total length", "mm", "Of all branches."),
    Column("branches", "Branches", "", "Stretches between junctions and ends.", lambda t: len(t.branches)),
    Column("junctions", "Junctions", "", "Places where three or more branches meet."),
    Column("ends", "Ends", "", "Free ends, including where a vessel leaves the image."),
    Column("pieces", "Pieces", "", "Separate pieces. Voxels that touch at a corner are connected."),
    Column("loops", "Loops", "", "How many branches could be cut without making a new piece."),
)
TREE_COLUMNS = (VOLUME, AREA, *GRAPH_COLUMNS)  # for a table of many trees; each has a volume or an area

SCORE_COLUMNS = (
    Column("dice", "Dice", "", "Twice the overlap, over the sum of the two sizes."),
    Column("cl_dice", "clDice", "", "The harmonic mean of centerline precision and centerline recall."),
    Column("precision", "Precision", "", "The share of the result that is in the reference."),
    Column("recall", "Recall", "", "The share of the reference that is in the result."),
    Column("centerline_precision", "Centerline precision", "",
           "The share of the result's skeleton that is in the reference."),
    Column("centerline_recall", "Centerline recall", "",
           "The share of the reference's skeleton that is in the result."),
    Column("surface_distance_95", "95 % surface distance", "mm",
           "95 % of each mask's wall lies within this distance of the other's."),
    Column("error_ratio", "Error ratio", "%", "The share of all voxels that is labelled wrongly (Lu 2016).",
           lambda scores: 100 * scores.error_ratio),
)
# fmt: on

POSITION_COLUMNS = tuple(
    Column(f"middle_{side[0]}", f"Middle, {side}", "mm", f"How far {side} the centerline's middle point is.")
    for side in ("left", "posterior", "superior")
)


def tree_columns(tree: Tree) -> tuple[Column, ...]:
    """The columns that sum up `tree`."""
    return (VOLUME if tree.dimensions == 3 else AREA, *GRAPH_COLUMNS)


def write_branches(file: TextIO, tree: Tree, to_lps: np.ndarray | None = None) -> None:
    """Write one CSV row per branch.

    `to_lps`, a 4 × 4 matrix from the coordinates of `Branch.points` to the patient's, adds their positions.
    """
    columns = BRANCH_COLUMNS + (() if to_lps is None else POSITION_COLUMNS)
    rows = [[column.of(branch) for column in BRANCH_COLUMNS] for branch in tree.branches]
    if to_lps is not None:
        for row, branch in zip(rows, tree.branches, strict=True):
            row.extend(to_lps[:3, -1 - len(branch.middle) :] @ (*branch.middle, 1))
    write_csv(file, [column.key for column in columns], rows)


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a table to a file opened with `newline=""`. No cell becomes a formula in a spreadsheet."""
    writer = csv.writer(file)
    writer.writerow(map(cell, header))
    writer.writerows(map(cell, row) for row in rows)


def cell(value: object) -> str:
    """The text of a CSV cell: empty for None and NaN, and text that reads as a formula behind a quote."""
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return ""
    if isinstance(value, Real):
        return str(value) if isinstance(value, Integral) else f"{float(value):.{DIGITS}g}"
    return FORMULA.sub("'", str(value))
