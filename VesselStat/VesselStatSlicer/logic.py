"""VesselStat for scripts. It imports no Qt and needs no application: any MRML scene will do."""

from __future__ import annotations

import os
from contextlib import closing
from dataclasses import replace
from typing import Any

import slicer

from VesselStatLib.errors import VesselStatError
from VesselStatLib.progress import Progress
from VesselStatLib.settings import Settings

from . import segments
from .inputs import Guides
from .jobs import MeasureJob, Measurements, Output, ReportJob, SegmentJob
from .nodes import inScene

# A segmentation copies the converters that exist when it is made, so this cannot wait for a logic.
if not hasattr(slicer, "app"):
    segments.enableConversions()


class VesselStatLogic:
    """Segments, measures and reports. The work runs in a child process; problems raise `VesselStatError`.

    Example:
        >>> out = VesselStatLogic().process(volumeNode, dark=True)  # doctest: +SKIP
        >>> out.segmentation, out.chart  # doctest: +SKIP
    """

    def __init__(self, scene: slicer.vtkMRMLScene | None = None) -> None:
        self.scene = slicer.mrmlScene if scene is None else scene

    def process(
        self,
        volumeNode: slicer.vtkMRMLScalarVolumeNode,
        output: slicer.vtkMRMLSegmentationNode | None = None,
        *,
        progress: Progress | None = None,
        **options: Any,
    ) -> Output:
        """Segment a volume and wait for the result. The options are those of `start`.

        `progress` is called with the fraction done and the stage. Raising from it, by convention
        `Cancelled`, stops the run and leaves the scene as it was.
        """
        with closing(self.start(volumeNode, output, **options)) as job:
            return job.wait(progress)

    def start(
        self,
        volumeNode: slicer.vtkMRMLScalarVolumeNode,
        output: slicer.vtkMRMLSegmentationNode | None = None,
        *,
        region: slicer.vtkMRMLNode | None = None,
        regionSegmentId: str | None = None,
        points: slicer.vtkMRMLMarkupsNode | None = None,
        vesselness: bool = False,
        projections: bool = False,
        settings: Settings | None = None,
        **changes: Any,
    ) -> SegmentJob:
        """Start segmenting a volume, and return at once.

        Args:
            volumeNode: The angiogram.
            output: Where the segment goes; by default a new node. The segment of an earlier run is
                replaced unless its voxels were edited, and other segments are never touched.
            region: Where to look: a markups ROI, a segmentation or a labelmap volume, on any grid.
            regionSegmentId: Which segment of `region`, if it has several.
            points: A point list. Only the vessels connected to its points are kept.
            vesselness: Also make a volume of the filter's response, if the method has a filter.
            projections: Also make the Otsu ensemble's MIPs, vote maps and 2D segmentations.
            settings: A whole `Settings`.
            **changes: Single fields of `Settings`: `method`, `dark`, `sensitivity`, `diameters` and so on.
        """
        self._checkInScene(volumeNode, *(node for node in (output, region, points) if node is not None))
        if isinstance(region, slicer.vtkMRMLSegmentationNode):  # now: the result may join it
            regionSegmentId = segments.chosenSegment(region, regionSegmentId)
        settings, guides = replace(settings or Settings(), **changes), Guides(region, regionSegmentId, points)
        return SegmentJob(
            volumeNode, output, settings, guides, vesselness=vesselness, projections=projections
        )

    def measure(
        self,
        segmentation: slicer.vtkMRMLSegmentationNode,
        segmentId: str | None = None,
        *,
        progress: Progress | None = None,
    ) -> Measurements:
        """Measure a segment as it is now, by default the last that `process` made. Needs scikit-image."""
        return MeasureJob(segmentation, self._segment(segmentation, segmentId)).wait(progress)

    def saveReport(
        self,
        segmentation: slicer.vtkMRMLSegmentationNode,
        path: str | os.PathLike[str],
        segmentId: str | None = None,
        *,
        progress: Progress | None = None,
    ) -> None:
        """Write the HTML report of a segment that `process` made. Needs scikit-image and matplotlib."""
        ReportJob(segmentation, self._segment(segmentation, segmentId), path).wait(progress)

    def _segment(self, segmentation: slicer.vtkMRMLSegmentationNode, segmentId: str | None) -> str:
        self._checkInScene(segmentation)
        if not isinstance(segmentation, slicer.vtkMRMLSegmentationNode):
            raise VesselStatError(f"'{segmentation.GetName()}' is not a segmentation")
        return segments.chosenSegment(segmentation, segmentId or segments.lastMade(segmentation))

    def _checkInScene(self, *nodes: object) -> None:
        for node in nodes:
            if not isinstance(node, slicer.vtkMRMLNode):
                raise VesselStatError(f"expected a node of the scene, not {type(node).__name__}")
            if not inScene(node, self.scene):
                raise VesselStatError(f"'{node.GetName()}' is not in the logic's scene")
