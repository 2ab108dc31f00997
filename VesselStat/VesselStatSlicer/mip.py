"""Showing a result over a maximum intensity projection of its scan, and putting the views back."""

from __future__ import annotations

import json

import numpy as np
import slicer
import vtk

from VesselStatLib.appearance import Colour
from VesselStatLib.orientation import plane_across
from VesselStatLib.settings import OTSU_ENSEMBLE, Settings

from .grid import arrayOf
from .nodes import findOwned, nodesOfClass, owned
from .projections import findProjections

MIP_OPACITY = 0.7  # at the brightest: the rendering is drawn over the surface, which must show through
BLACK = (0.0, 0.0, 0.0)
_MIP = ("vtkMRMLVolumeRenderingDisplayNode", "MIP")
_BEFORE_MIP = "VesselStat.BeforeMip"  # on a 3D view: the technique and the background to go back to


def isMipShown(volume: slicer.vtkMRMLVolumeNode) -> bool:
    display = findOwned(volume, *_MIP)
    return bool(display and display.GetVisibility())


def showMip(volume: slicer.vtkMRMLVolumeNode, settings: Settings) -> None:
    """Render `volume` by maximum intensity (minimum, for dark vessels), leaving the user's renderings be.

    For a result of the Otsu ensemble, its own projections, if they were kept, go in the slice views.
    """
    scene, dark = volume.GetScene(), settings.dark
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
    if settings.method == OTSU_ENSEMBLE:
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
