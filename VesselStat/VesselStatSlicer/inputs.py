"""A run's input nodes, as the arrays that the library takes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import slicer

from VesselStatLib.errors import VesselStatError
from VesselStatLib.files.channels import grey_of
from VesselStatLib.limits import check_memory, check_size

from .grid import Grid, arrayOf, resampled
from .nodes import ROLE, nodesOfClass
from .segments import changeCount, chosenSegment, readSegment

SCAN_CLASSES = ("vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode")


def firstScan(scene: slicer.vtkMRMLScene) -> slicer.vtkMRMLScalarVolumeNode | None:
    """A volume that could be an angiogram: not a labelmap, and not one of VesselStat's outputs."""
    for node in nodesOfClass(scene, "vtkMRMLScalarVolumeNode"):
        if (
            node.GetClassName() in SCAN_CLASSES
            and not node.GetAttribute(ROLE)
            and not node.GetHideFromEditors()
        ):
            return node
    return None


def checkVolume(volume: slicer.vtkMRMLNode | None) -> None:
    """Refuse what is not a picture of the patient."""
    if not isinstance(volume, slicer.vtkMRMLScalarVolumeNode):
        raise VesselStatError("the input must be a volume node")
    image = volume.GetImageData()
    if image is None or image.GetPointData().GetScalars() is None or not image.GetNumberOfPoints():
        raise VesselStatError(f"'{volume.GetName()}' holds no grey voxels")
    check_size(image.GetDimensions()[::-1])


def checkMemory(volume: slicer.vtkMRMLScalarVolumeNode, method: str) -> None:
    """Refuse a run that cannot fit, before anything is copied. The worker needs the scan again."""
    system = slicer.vtkSystemInformation()
    system.RunMemoryCheck()
    voxels = arrayOf(volume.GetImageData())
    free = system.GetAvailablePhysicalMemory() * 2**20 or None  # 0 if the system does not say
    check_memory(voxels.shape[:3], method, extra=voxels.nbytes, available=free)


def voxelsOf(volume: slicer.vtkMRMLScalarVolumeNode) -> np.ndarray:
    """The grey values. A grey picture that was saved in colour loads as a vector volume."""
    voxels = arrayOf(volume.GetImageData())
    grey = voxels if voxels.ndim == 3 else grey_of(voxels, alpha=voxels.shape[-1] == 2)
    if grey is None:
        raise VesselStatError(
            f"'{volume.GetName()}' is in colour: make it grey with the Vector to Scalar Volume module"
        )
    return grey


def geometryState(volume: slicer.vtkMRMLScalarVolumeNode) -> object:
    """A value that changes with the volume's grid."""
    image = volume.GetImageData()
    return image and (image.GetDimensions(), Grid.ofVolume(volume).ijkToRas.tolist())


def volumeState(volume: slicer.vtkMRMLScalarVolumeNode) -> object:
    """A value that changes with the volume's grid or its voxels."""
    image = volume.GetImageData()
    return image and (image.GetMTime(), geometryState(volume))


@dataclass(frozen=True)
class Guides:
    """What narrows a run: where to look, and which vessels to keep."""

    region: slicer.vtkMRMLNode | None = None  # a markups ROI, a segmentation or a labelmap volume
    regionSegmentId: str | None = None
    points: slicer.vtkMRMLMarkupsNode | None = None

    def mask(self, grid: Grid) -> np.ndarray | None:
        """The region on `grid`."""
        region = self.region
        if region is None:
            return None
        if isinstance(region, slicer.vtkMRMLMarkupsROINode):
            mask = resampled(*_box(region), grid)
            mask = ~mask if region.GetInsideOut() else mask
        elif isinstance(region, slicer.vtkMRMLSegmentationNode):
            mask = resampled(*readSegment(region, chosenSegment(region, self.regionSegmentId)), grid)
        elif isinstance(region, slicer.vtkMRMLScalarVolumeNode):
            checkVolume(region)
            mask = resampled(voxelsOf(region) != 0, Grid.ofVolume(region), grid)
        else:
            raise VesselStatError("the region must be a markups ROI, a segmentation or a labelmap volume")
        if not mask.any():
            raise VesselStatError(f"the region '{region.GetName()}' is empty or lies outside the scan")
        return mask

    def indices(self, grid: Grid) -> list[tuple[float, ...]]:
        """The points that have been placed, as indices on `grid`."""
        points = self.points
        if points is None:
            return []
        if not isinstance(points, slicer.vtkMRMLMarkupsNode):
            raise VesselStatError("the points must be a markups point list")
        return [
            grid.indices(tuple(points.GetNthControlPointPositionWorld(n)))
            for n in range(points.GetNumberOfControlPoints())
            if points.GetNthControlPointPositionStatus(n) == points.PositionDefined
        ]

    def state(self, grid: Grid) -> object:
        """A value that changes when `mask` or `indices` would, and is quick to take."""
        region = self.region
        voxels: object = None
        if isinstance(region, slicer.vtkMRMLMarkupsROINode):
            voxels = (region.GetInsideOut(), _boxMatrix(region).tolist())
        elif isinstance(region, slicer.vtkMRMLSegmentationNode):
            voxels = changeCount(region, self.regionSegmentId or "")
        elif region is not None:
            voxels = volumeState(region)
        frames = (grid.parent, region.GetParentTransformNode()) if region else ()
        return voxels, [frame and frame.GetTransformToWorldMTime() for frame in frames], self.indices(grid)


def _box(roi: slicer.vtkMRMLMarkupsROINode) -> tuple[np.ndarray, Grid]:
    """An ROI as 2 × 2 × 2 voxels, so that it is resampled like any other region."""
    if min(roi.GetSize()) <= 0:
        raise VesselStatError(f"the region '{roi.GetName()}' has no size: draw it first")
    return np.ones((2, 2, 2), bool), Grid((), _boxMatrix(roi), None).part((-0.5,) * 3, (2, 2, 2))


def _boxMatrix(roi: slicer.vtkMRMLMarkupsROINode) -> np.ndarray:
    halves = np.diag([*np.divide(roi.GetSize(), 2), 1])
    return slicer.util.arrayFromVTKMatrix(roi.GetObjectToWorldMatrix()) @ halves
