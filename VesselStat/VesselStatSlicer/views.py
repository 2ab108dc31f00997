"""What the slice, 3D and plot views show. It goes through their MRML nodes, so it needs no Qt."""

from __future__ import annotations

import json

import numpy as np
import slicer
import vtk

from VesselStatLib.appearance import Colour
from VesselStatLib.orientation import plane_across

from .centerlines import MeasurementNodes, polylines
from .grid import arrayOf
from .nodes import findOwned, nodesOfClass, owned, setParent
from .projections import findProjections

SEE_THROUGH = 0.3  # the surface's opacity while it has centerlines inside
TREE_CONTEXT, BRANCH_CONTEXT = (
    1.2,
    3,
)  # the 3D view shows this many times the size of a result, or of a branch
MIP_OPACITY = 0.7  # at the brightest: the rendering is drawn over the surface, which must show through
BLACK = (0.0, 0.0, 0.0)
_MIP = ("vtkMRMLVolumeRenderingDisplayNode", "MIP")
_BEFORE_MIP = "VesselStat.BeforeMip"  # on a 3D view: the technique and the background to go back to


def showChart(chart: slicer.vtkMRMLPlotChartNode) -> None:
    """Show the chart beside the slices and the 3D view, which Slicer's `ShowChartInLayout` would drop."""
    scene = chart.GetScene()
    for layout in nodesOfClass(scene, "vtkMRMLLayoutNode"):
        if "vtkMRMLPlotViewNode" not in (layout.GetCurrentLayoutDescription() or ""):
            layout.SetViewArrangement(layout.SlicerLayoutConventionalPlotView)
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


def isMipShown(volume: slicer.vtkMRMLVolumeNode) -> bool:
    display = findOwned(volume, *_MIP)
    return bool(display and display.GetVisibility())


def showMip(volume: slicer.vtkMRMLVolumeNode, *, dark: bool) -> None:
    """Render `volume` by maximum intensity (minimum, for dark vessels), leaving the user's renderings be.

    The Otsu ensemble's own projections, if they were kept, go in the slice views.
    """
    scene = volume.GetScene()
    hideMip(scene)
    low, high = np.nanpercentile(
        arrayOf(volume.GetImageData())[::2, ::3, ::3], (0.1, 50) if dark else (50, 99.9)
    )
    ends = ((high, low) if dark else (low, high)) if high > low else (low, low + (-1 if dark else 1))
    opacity, colour = vtk.vtkPiecewiseFunction(), vtk.vtkColorTransferFunction()
    for value, strength in zip(ends, (0, 1), strict=True):
        opacity.AddPoint(value, MIP_OPACITY * strength)
        colour.AddRGBPoint(value, 1, 1, 1)
    look = owned(volume, "vtkMRMLVolumePropertyNode", "MIP look")
    look.SetScalarOpacity(opacity)
    look.SetColor(colour)
    look.GetVolumeProperty().SetInterpolationTypeToLinear()
    look.GetVolumeProperty().ShadeOff()
    display = findOwned(volume, *_MIP) or owned(
        volume, "vtkMRMLGPURayCastVolumeRenderingDisplayNode", _MIP[1]
    )
    display.SetAndObserveVolumePropertyNodeID(look.GetID())
    if not volume.HasDisplayNodeID(display.GetID()):
        volume.CreateDefaultDisplayNodes()  # the slices' own display node stays the first
        volume.AddAndObserveDisplayNodeID(display.GetID())
    for view in nodesOfClass(scene, "vtkMRMLViewNode"):
        before = (view.GetRaycastTechnique(), view.GetBackgroundColor(), view.GetBackgroundColor2())
        view.SetAttribute(_BEFORE_MIP, json.dumps(before))
        _setLook(
            view, view.MinimumIntensityProjection if dark else view.MaximumIntensityProjection, BLACK, BLACK
        )
    display.SetVisibility(True)
    _showProjections(volume, True)


def hideMip(scene: slicer.vtkMRMLScene) -> None:
    """Undo `showMip`."""
    for volume in nodesOfClass(scene, "vtkMRMLScalarVolumeNode"):
        if (display := findOwned(volume, *_MIP)) and display.GetVisibility():
            display.SetVisibility(False)
            _showProjections(volume, False)
    for view in nodesOfClass(scene, "vtkMRMLViewNode"):
        if before := view.GetAttribute(_BEFORE_MIP):
            _setLook(view, *json.loads(before))
            view.RemoveAttribute(_BEFORE_MIP)


def _setLook(view: slicer.vtkMRMLViewNode, technique: int, bottom: Colour, top: Colour) -> None:
    view.SetRaycastTechnique(technique)
    view.SetBackgroundColor(bottom)
    view.SetBackgroundColor2(top)


def _showProjections(volume: slicer.vtkMRMLVolumeNode, shown: bool) -> None:
    scene, projections = volume.GetScene(), findProjections(volume)
    for each in projections.values():
        each.segmentation.SetDisplayVisibility(shown)
        each.segmentation.GetDisplayNode().RemoveAllViewNodeIDs()
    for view in nodesOfClass(scene, "vtkMRMLSliceNode"):
        layers = scene.GetSingletonNode(view.GetLayoutName(), "vtkMRMLSliceCompositeNode")
        normal = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 2]
        nodes = projections.get(plane_across("RAS"[np.abs(normal).argmax()]))
        if layers and nodes:
            layers.SetBackgroundVolumeID((nodes.image if shown else volume).GetID())
            if shown:
                nodes.segmentation.GetDisplayNode().AddViewNodeID(view.GetID())
                view.RotateToVolumePlane(nodes.image)
                bounds = np.zeros(6)
                nodes.image.GetRASBounds(bounds)
                view.JumpSliceByCentering(*(bounds[::2] + bounds[1::2]) / 2)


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
