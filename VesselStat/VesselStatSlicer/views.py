"""What the slice, 3D and plot views show. It goes through their MRML nodes, so it needs no Qt."""

from __future__ import annotations

import numpy as np
import slicer

from .centerlines import MeasurementNodes, polylines
from .nodes import findOwned, nodesOfClass, owned, setParent

SEE_THROUGH = 0.3  # the surface's opacity while it has centerlines inside
TREE_CONTEXT, BRANCH_CONTEXT = (
    1.2,
    3,
)  # the 3D view shows this many times the size of a result, or of a branch


def makeRoomForChart(scene: slicer.vtkMRMLScene) -> None:
    """Put a plot view beside the slices and the 3D view, which Slicer's `ShowChartInLayout` would drop."""
    for layout in nodesOfClass(scene, "vtkMRMLLayoutNode"):
        if "vtkMRMLPlotViewNode" not in (layout.GetCurrentLayoutDescription() or ""):
            layout.SetViewArrangement(layout.SlicerLayoutConventionalPlotView)


def showChart(chart: slicer.vtkMRMLPlotChartNode) -> None:
    """Show the chart in whatever plot views there are."""
    scene = chart.GetScene()
    for selection in nodesOfClass(scene, "vtkMRMLSelectionNode"):
        selection.SetActivePlotChartID(chart.GetID())
    for view in nodesOfClass(scene, "vtkMRMLPlotViewNode"):
        if view.GetDoPropagatePlotChartSelection():
            view.SetPlotChartNodeID(chart.GetID())


def isBackground(volume: slicer.vtkMRMLVolumeNode) -> bool:
    """Whether any slice view shows `volume`."""
    layers = nodesOfClass(volume.GetScene(), "vtkMRMLSliceCompositeNode")
    return any(each.GetBackgroundVolumeID() == volume.GetID() for each in layers)


def frame(node: slicer.vtkMRMLDisplayableNode, context: float = TREE_CONTEXT) -> None:
    """Aim the 3D views at `node`, from where they look now, near enough for it to fill them."""
    bounds = np.zeros(6)
    node.GetRASBounds(bounds)
    low, high = bounds[::2], bounds[1::2]
    if (low > high).any():  # it is empty
        return
    centre, radius = (low + high) / 2, max(context * float((high - low).max()) / 2, 1)
    for camera in nodesOfClass(node.GetScene(), "vtkMRMLCameraNode"):
        towards = np.array(camera.GetCamera().GetDirectionOfProjection())
        with slicer.util.NodeModify(camera):
            camera.SetFocalPoint(centre)
            camera.SetPosition(centre - towards * radius / np.tan(np.radians(camera.GetViewAngle() / 2)))
            camera.SetParallelScale(radius)
        camera.ResetClippingRange()


def showSegment(segmentation: slicer.vtkMRMLSegmentationNode, segmentId: str) -> None:
    """Show a segment, solid, even if it was hidden or made see-through for its centerlines."""
    segmentation.SetDisplayVisibility(True)
    segmentation.GetDisplayNode().SetSegmentVisibility(segmentId, True)
    segmentation.GetDisplayNode().SetSegmentOpacity3D(segmentId, 1)


def showCenterlines(
    segmentation: slicer.vtkMRMLSegmentationNode, segmentId: str, nodes: MeasurementNodes
) -> None:
    """Show new centerlines through their segment's surface."""
    segmentation.CreateDefaultDisplayNodes()
    segmentation.GetDisplayNode().SetSegmentOpacity3D(segmentId, SEE_THROUGH)
    nodes.model.SetDisplayVisibility(True)
    if marker := findOwned(nodes.model, "vtkMRMLModelNode", "choice"):
        marker.SetDisplayVisibility(False)


def showBranch(nodes: MeasurementNodes, row: int) -> None:
    """Mark one branch, and move the slices and the 3D views to it."""
    points, parent = nodes.branch(row), nodes.model.GetParentTransformNode()
    marker = owned(nodes.model, "vtkMRMLModelNode", "choice")
    marker.SetAndObservePolyData(polylines([points]))
    setParent(marker, parent)
    marker.CreateDefaultDisplayNodes()
    display = marker.GetDisplayNode()
    display.SetColor(1, 1, 1)
    display.SetLighting(False)
    display.SetLineWidth(8)
    display.SetVisibility(True)
    middle = np.zeros(3)
    marker.TransformPointToWorld(points[len(points) // 2].astype(float), middle)
    slices = slicer.vtkMRMLSliceNode
    slices.JumpAllSlices(marker.GetScene(), *middle, slices.CenteredJumpSlice)
    frame(marker, BRANCH_CONTEXT)


def drawRegion(volume: slicer.vtkMRMLVolumeNode) -> slicer.vtkMRMLMarkupsROINode:
    """A new box round the middle of `volume`, with handles to drag."""
    scene, bounds = volume.GetScene(), np.zeros(6)
    volume.GetRASBounds(bounds)
    roi = scene.AddNewNodeByClass("vtkMRMLMarkupsROINode", scene.GenerateUniqueName("Vessel region"))
    roi.CreateDefaultDisplayNodes()
    roi.SetCenter((bounds[::2] + bounds[1::2]) / 2)
    roi.SetSize((bounds[1::2] - bounds[::2]) / 2)
    return roi


def placePoint(points: slicer.vtkMRMLMarkupsNode) -> None:
    """Make the next click in a view add a point to `points`."""
    scene = points.GetScene()
    points.CreateDefaultDisplayNodes()
    selection = scene.GetNodeByID("vtkMRMLSelectionNodeSingleton")
    selection.SetReferenceActivePlaceNodeClassName(points.GetClassName())
    selection.SetReferenceActivePlaceNodeID(points.GetID())
    scene.GetNodeByID("vtkMRMLInteractionNodeSingleton").SwitchToSinglePlaceMode()
