"""A generated angiogram, for Sample Data and the self-tests."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import slicer

from . import RESOURCES
from .grid import RAS_TO_LPS

if TYPE_CHECKING:
    from VesselStatLib.phantoms import Phantom

SAMPLE_NAME = "VesselPhantom"


def addPhantom(
    scene: slicer.vtkMRMLScene, phantom: Phantom, name: str = SAMPLE_NAME
) -> slicer.vtkMRMLVolumeNode:
    """A volume node that holds `phantom`, centred on the origin and oriented as the library assumes."""
    image = phantom.image.reshape(-1, *phantom.image.shape[-2:])
    spacing = (*phantom.spacing[::-1], min(phantom.spacing))[:3]
    matrix = np.diag([*(RAS_TO_LPS * spacing), 1])
    matrix[:3, 3] = -matrix[:3, :3] @ (np.array(image.shape[::-1]) - 1) / 2
    volume = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", scene.GenerateUniqueName(name))
    volume.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(matrix))
    slicer.util.updateVolumeFromArray(volume, image)
    volume.CreateDefaultDisplayNodes()
    return volume


def registerSample() -> None:
    """Offer the phantom in the Sample Data module, if that is loaded."""
    if not hasattr(slicer.modules, "sampledata"):
        return
    from SampleData import SampleDataLogic

    SampleDataLogic.registerCustomSampleDataSource(
        category="VesselStat",
        sampleName=SAMPLE_NAME,
        uris="",  # nothing is downloaded, but the argument must be text
        nodeNames=SAMPLE_NAME,
        customDownloader=loadSample,
        thumbnailFileName=str(RESOURCES / "Icons" / f"{SAMPLE_NAME}.png"),
    )


def loadSample(_source: object = None) -> slicer.vtkMRMLVolumeNode:
    """Generate the phantom and show it."""
    from VesselStatLib.phantoms.tree import tree_phantom  # SciPy is too slow to import at start-up

    with slicer.util.WaitCursor():
        volume = addPhantom(slicer.mrmlScene, tree_phantom())
        slicer.util.setSliceViewerLayers(background=volume, fit=True)
    return volume
