"""Reading segments, and writing the vessels' segment without ever losing a user's work."""

from __future__ import annotations

import hashlib

import numpy as np
import slicer
import vtk

from VesselStatLib.appearance import SEGMENT_COLOUR, SEGMENT_NAME, SEGMENT_TERMINOLOGY, SURFACE_PARAMETERS
from VesselStatLib.errors import VesselStatError

from .grid import Grid, arrayOf, cropped, imageOf, reframed
from .nodes import fileBeside, setParent

LABELMAP = "Binary labelmap"
# The tag holds: its format's version, the segment's ID (a copy has another), and the voxels' fingerprint.
_TAG, _TAG_VERSION = "VesselStat.Voxels", "1"


def enableConversions() -> None:
    """Register Slicer's labelmap and surface converters. The application has done so; a script has not."""
    probe = slicer.vtkSegmentation()
    paths = slicer.vtkSegmentationConversionPaths()
    probe.GetPossibleConversions("Closed surface", paths)
    if not paths.GetNumberOfPaths():
        factory = slicer.vtkSegmentationConverterFactory.GetInstance()
        factory.RegisterConverterRule(slicer.vtkBinaryLabelmapToClosedSurfaceConversionRule())
        factory.RegisterConverterRule(slicer.vtkClosedSurfaceToBinaryLabelmapConversionRule())


def segmentIds(node: slicer.vtkMRMLNode | None) -> list[str]:
    """The IDs of the segments in `node`: none, unless it is a segmentation."""
    isSegmentation = isinstance(node, slicer.vtkMRMLSegmentationNode)
    return list(node.GetSegmentation().GetSegmentIDs()) if node and isSegmentation else []


def segmentName(node: slicer.vtkMRMLSegmentationNode, segmentId: str) -> str:
    return node.GetSegmentation().GetSegment(segmentId).GetName() or segmentId


def lastMade(node: slicer.vtkMRMLSegmentationNode) -> str | None:
    """The ID of the newest segment that `writeSegment` made in `node`."""
    return next((each for each in reversed(segmentIds(node)) if _fingerprintLeft(node, each)), None)


def chosenSegment(node: slicer.vtkMRMLSegmentationNode, segmentId: str | None) -> str:
    """`segmentId` if given, else the only segment."""
    present = segmentIds(node)
    if not present:
        raise VesselStatError(f"'{node.GetName()}' has no segment")
    if segmentId is None and len(present) > 1:
        raise VesselStatError(f"'{node.GetName()}' has {len(present)} segments: choose one")
    if segmentId is not None and segmentId not in present:
        raise VesselStatError(f"the chosen segment is not in '{node.GetName()}': choose another")
    return segmentId or present[0]


def readSegment(node: slicer.vtkMRMLSegmentationNode, segmentId: str) -> tuple[np.ndarray, Grid]:
    """A segment's voxels as they are now, in the smallest box that holds them."""
    segment = node.GetSegmentation().GetSegment(segmentId)
    image, label = segment.GetRepresentation(LABELMAP), segment.GetLabelValue()  # segments may share an image
    if image is None:  # held as a surface or as contours: convert a copy
        image, label = slicer.vtkOrientedImageData(), 1
        slicer.vtkSlicerSegmentationsModuleLogic.GetSegmentBinaryLabelmapRepresentation(
            node, segmentId, image, False
        )
    mask, corner = cropped(arrayOf(image) == label)
    return mask, Grid.ofImage(image, node.GetParentTransformNode()).part(corner, mask.shape)


def uncropped(node: slicer.vtkMRMLSegmentationNode, mask: np.ndarray, grid: Grid) -> tuple[np.ndarray, Grid]:
    """What `readSegment` gave, with the background round it, out to the edge of the segment's scan.

    A measurement tells a vessel that ends from one that leaves the scan, and a flat vessel from a 2D image.
    """
    text = node.GetSegmentation().GetConversionParameter("Reference image geometry")
    reference = slicer.vtkOrientedImageData()
    if text and slicer.vtkSegmentationConverter.DeserializeImageGeometry(text, reference, False):
        scan = Grid.ofImage(reference, grid.parent)
        corner = np.linalg.solve(scan.ijkToRas, grid.ijkToRas[:, 3])[2::-1].round().astype(int)
        after = np.array(scan.shape) - corner - mask.shape
        if (
            np.allclose(scan.part(corner, ()).ijkToRas, grid.ijkToRas, atol=1e-4)
            and min(*corner, *after) >= 0
        ):
            return np.pad(mask, np.column_stack([corner, after])), scan
    padded = np.pad(mask, 1)  # on another grid than the reference's, the scan's edge is unknown
    return padded, grid.part((-1, -1, -1), padded.shape)


def changeCount(node: slicer.vtkMRMLSegmentationNode, segmentId: str) -> int:
    """A number that moves whenever the segment's voxels may have changed."""
    segmentation = node.GetSegmentation()
    segment = segmentation.GetSegment(segmentId)
    return segment.GetRepresentation(segmentation.GetSourceRepresentationName()).GetMTime() if segment else 0


def fingerprint(mask: np.ndarray, grid: Grid) -> str:
    """Text that identifies what `readSegment` gave. Saving and reopening the segment does not change it."""
    if not mask.any():
        return "empty"
    # Rounded to a micrometre, off the halves at which geometries tend to sit, against a file's last digits.
    geometry = np.floor(grid.ijkToRas * 1000 + 0.37).astype(int)
    digest = hashlib.sha256(str((mask.shape, geometry.tolist())).encode())
    digest.update(np.packbits(mask).tobytes())
    return digest.hexdigest()


def isUnedited(node: slicer.vtkMRMLSegmentationNode, segmentId: str) -> bool:
    """Whether `writeSegment` made this segment, and its voxels are still as it left them."""
    return _fingerprintLeft(node, segmentId) == fingerprint(*readSegment(node, segmentId))


def checkOutput(node: slicer.vtkMRMLNode) -> None:
    """Refuse an output that cannot take a labelmap without changing what it already holds."""
    if not isinstance(node, slicer.vtkMRMLSegmentationNode):
        raise VesselStatError("the output must be a segmentation node")
    if segmentIds(node) and node.GetSegmentation().GetSourceRepresentationName() != LABELMAP:
        raise VesselStatError(
            f"'{node.GetName()}' holds surfaces or contours, not voxels: choose a new output"
        )


def writeSegment(
    node: slicer.vtkMRMLSegmentationNode,
    mask: np.ndarray,
    volume: slicer.vtkMRMLVolumeNode,
    *,
    surface: bool,
    keep: str | None = None,
) -> str:
    """Put a mask of `volume` in `node`, and return its ID. It replaces the last, unless edited or `keep`."""
    checkOutput(node)
    segmentation = node.GetSegmentation()
    segmentId = lastMade(node)
    if segmentId and (segmentId == keep or not isUnedited(node, segmentId)):
        segmentId = None
    if set(segmentIds(node)) <= {segmentId}:
        # Nothing of the user's is here, so the node can follow the volume.
        segmentation.SetSourceRepresentationName(LABELMAP)
        setParent(node, volume.GetParentTransformNode())
        node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
        _setParameters(segmentation, SURFACE_PARAMETERS)
        fileBeside(node, volume)
    node.CreateDefaultDisplayNodes()
    segmentId = segmentId or _addSegment(segmentation)
    if surface:
        node.CreateClosedSurfaceRepresentation()

    mask, grid = reframed(mask, Grid.ofVolume(volume), node.GetParentTransformNode())
    mask, corner = cropped(mask)
    segmentation.SeparateSegmentLabelmap(segmentId)
    usersParameters = _setParameters(segmentation, SURFACE_PARAMETERS)  # for this segment's surface only
    written = slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(
        imageOf(mask, grid.ijkToRas, corner), node, segmentId
    )
    _setParameters(segmentation, usersParameters)
    if not written:
        raise VesselStatError(f"Slicer could not store the segment in '{node.GetName()}'")
    left = fingerprint(mask, grid.part(corner, mask.shape))
    segmentation.GetSegment(segmentId).SetTag(_TAG, f"{_TAG_VERSION} {segmentId} {left}")
    shade(node, segmentId)
    return segmentId


def shade(node: slicer.vtkMRMLSegmentationNode, segmentId: str) -> None:
    """Give a segment's surface normals. Slicer gives surface nets none, and so draws every facet flat."""
    surface = node.GetSegmentation().GetSegment(segmentId).GetRepresentation("Closed surface")
    if isinstance(surface, vtk.vtkPolyData) and surface.GetPointData().GetNormals() is None:
        normals = vtk.vtkPolyDataNormals()
        normals.SetInputData(surface)
        normals.SplittingOff()
        normals.ConsistencyOff()
        normals.Update()
        surface.GetPointData().SetNormals(normals.GetOutput().GetPointData().GetNormals())


def _setParameters(segmentation: slicer.vtkSegmentation, parameters: dict[str, str]) -> dict[str, str]:
    before = {name: segmentation.GetConversionParameter(name) for name in parameters}
    for name, value in parameters.items():
        segmentation.SetConversionParameter(name, value)
    return before


def _addSegment(segmentation: slicer.vtkSegmentation) -> str:
    taken = {segmentation.GetSegment(each).GetName() for each in segmentation.GetSegmentIDs()}
    names = [SEGMENT_NAME, *(f"{SEGMENT_NAME} {number + 2}" for number in range(len(taken)))]
    segment = slicer.vtkSegment()
    segment.SetName(next(name for name in names if name not in taken))
    segment.SetColor(SEGMENT_COLOUR)
    segment.SetTag(segment.GetTerminologyEntryTagName(), SEGMENT_TERMINOLOGY)
    # Given no labelmap, Slicer files a new one as the surface too, and can then never make the surface.
    empty = slicer.vtkOrientedImageData()
    empty.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    segment.AddRepresentation(LABELMAP, empty)
    segmentation.AddSegment(segment)
    return segmentation.GetSegmentIdBySegment(segment)


def _fingerprintLeft(node: slicer.vtkMRMLSegmentationNode, segmentId: str) -> str | None:
    tag = vtk.reference("")
    node.GetSegmentation().GetSegment(segmentId).GetTag(_TAG, tag)
    owner, _, left = tag.get().rpartition(" ")
    return left if owner == f"{_TAG_VERSION} {segmentId}" else None
