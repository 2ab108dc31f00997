"""A measured tree as a table of branches and a centerline model, whose line n is the table's row n."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from VesselStatLib.tables import BRANCH_COLUMNS, tree_columns
from VesselStatLib.vessel_tree import Tree

from .grid import Grid
from .nodes import fillTable, findOwned, owned, setParent

RADIUS = "Radius (mm)"
_MEASURED = "VesselStat.Measured"  # on the branch table: the fingerprint of the voxels that it describes
COLOUR_RANGE = (0, 95)  # percentiles of the radius: one aneurysm must not take the whole scale
# Five stops of viridis, which reads in order for colour-blind readers too.
_THIN_TO_WIDE = (
    (0.27, 0.0, 0.33),
    (0.23, 0.32, 0.55),
    (0.13, 0.57, 0.55),
    (0.37, 0.79, 0.38),
    (0.99, 0.91, 0.14),
)
_NODES = (
    ("vtkMRMLTableNode", "branches"),
    ("vtkMRMLTableNode", "totals"),
    ("vtkMRMLModelNode", "centerlines"),
)


@dataclass(frozen=True)
class MeasurementNodes:
    """A segmentation's latest measurements."""

    table: slicer.vtkMRMLTableNode  # one row a branch
    totals: slicer.vtkMRMLTableNode  # one row
    model: slicer.vtkMRMLModelNode

    @classmethod
    def find(cls, segmentation: slicer.vtkMRMLSegmentationNode) -> MeasurementNodes | None:
        nodes = [findOwned(segmentation, kind, role) for kind, role in _NODES]
        return cls(*nodes) if all(nodes) else None

    @property
    def fingerprint(self) -> str:
        """That of the voxels that were measured."""
        return self.table.GetAttribute(_MEASURED)

    def branch(self, row: int) -> np.ndarray:
        """The points of one row's centerline, below the model's parent transform."""
        return vtk_to_numpy(self.model.GetPolyData().GetCell(row).GetPoints().GetData()).copy()


def placeTree(
    segmentation: slicer.vtkMRMLSegmentationNode, tree: Tree, grid: Grid, fingerprint: str
) -> MeasurementNodes:
    """Show `tree`, measured on the world grid `grid`, in the nodes that `segmentation` owns."""
    nodes = MeasurementNodes(*(owned(segmentation, kind, role) for kind, role in _NODES))
    fillTable(
        nodes.table, {c.heading: np.array([c.of(each) for each in tree.branches]) for c in BRANCH_COLUMNS}
    )
    fillTable(nodes.totals, {c.heading: np.array([c.of(tree)]) for c in tree_columns(tree)})
    for table, columns in ((nodes.table, BRANCH_COLUMNS), (nodes.totals, tree_columns(tree))):
        for column in columns:
            table.SetColumnDescription(column.heading, column.description)
    nodes.table.SetAttribute(_MEASURED, fingerprint)

    # The model goes below the segmentation's transform, so that the two move together.
    parent = segmentation.GetParentTransformNode()
    lines = polylines([branch.points[:, ::-1] / grid.spacing[::-1] for branch in tree.branches])
    radii = numpy_to_vtk(np.concatenate([[], *(branch.radii for branch in tree.branches)]), deep=True)
    radii.SetName(RADIUS)
    lines.GetPointData().SetScalars(radii)
    moved = vtk.vtkPoints()
    grid.transformTo(Grid((), np.eye(4), parent)).TransformPoints(lines.GetPoints(), moved)
    lines.SetPoints(moved)
    nodes.model.SetAndObservePolyData(lines)
    setParent(nodes.model, parent)
    _colourByRadius(nodes.model)
    return nodes


def polylines(lines: list[np.ndarray]) -> vtk.vtkPolyData:
    """One cell for each array of points."""
    points, cells, data = vtk.vtkPoints(), vtk.vtkCellArray(), vtk.vtkPolyData()
    points.SetData(numpy_to_vtk(np.concatenate([np.zeros((0, 3)), *lines]), deep=True))
    offsets = np.cumsum([0, *map(len, lines)])
    cells.SetData(*(numpy_to_vtk(ids, True, vtk.VTK_ID_TYPE) for ids in (offsets, np.arange(offsets[-1]))))
    data.SetPoints(points)
    data.SetLines(cells)
    return data


def _colourByRadius(model: slicer.vtkMRMLModelNode) -> None:
    scene = model.GetScene()
    colours = owned(model, "vtkMRMLProceduralColorNode", "colours")
    colours.SetHideFromEditors(False)  # or the Save dialog would leave it out
    colours.SetAttribute("Category", "VesselStat")
    colours.GetColorTransferFunction().RemoveAllPoints()
    for position, colour in enumerate(_THIN_TO_WIDE):
        colours.GetColorTransferFunction().AddRGBPoint(position, *colour)
    model.CreateDefaultDisplayNodes()
    display = model.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetActiveScalar(RADIUS, vtk.vtkAssignAttribute.POINT_DATA)
        display.SetAndObserveColorNodeID(colours.GetID())
        display.SetScalarRangeFlag(display.UseManualScalarRange)
        display.SetScalarRange(
            np.percentile(slicer.util.arrayFromModelPointData(model, RADIUS), COLOUR_RANGE)
        )
        display.SetScalarVisibility(True)
        display.SetLighting(False)
        display.SetLineWidth(3)
    if scene.IsNodeClassRegistered("vtkMRMLColorLegendDisplayNode"):  # not in a bare scene
        legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(display)
        legend.SetTitleText(RADIUS)
        legend.SetSize(0.1, 0.35)
