"""Work in progress. A job reads the scene when it starts, and writes to it only once it has a result."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np
import slicer

from VesselStatLib.errors import VesselStatError
from VesselStatLib.files.atomic import replacing
from VesselStatLib.progress import Progress
from VesselStatLib.results import Result
from VesselStatLib.settings import Settings
from VesselStatLib.vessel_tree import Tree
from VesselStatLib.worker.packing import Packed, PackedResult
from VesselStatLib.worker.parent import Worker

from . import record, segments
from .centerlines import MeasurementNodes, placeTree
from .chart import drawChart, tabulateFit
from .grid import Grid, reframed, resampled
from .inputs import Guides, checkMemory, checkVolume, geometryState, volumeState, voxelsOf
from .nodes import fillVolume, inScene, owned
from .projections import ProjectionNodes, placeProjections

WAIT_SECONDS = 0.01
EDITED = "The segment was edited after it was made: the pictures and measurements include the edits."

T = TypeVar("T")


@dataclass(frozen=True)
class Output:
    """The nodes that hold a result."""

    segmentation: slicer.vtkMRMLSegmentationNode
    segmentId: str
    chart: slicer.vtkMRMLPlotChartNode
    table: slicer.vtkMRMLTableNode  # the fit's numbers
    result: Result  # the library's own, with its warnings and notes
    keptSegmentId: str | None = None  # the last result, if it had been edited and so was not replaced
    vesselness: slicer.vtkMRMLScalarVolumeNode | None = None
    projections: dict[str, ProjectionNodes] = field(default_factory=dict)


@dataclass(frozen=True)
class Measurements(MeasurementNodes):
    """The nodes that hold a measurement, and the library's own tree."""

    tree: Tree


class Job(Generic[T]):
    """A task in a child process. Poll it from a timer or wait for it; then close it."""

    def __init__(self, source: slicer.vtkMRMLNode, task: str, **arguments: Any) -> None:
        self.source, self.scene = source, source.GetScene()
        self.worker = Worker()
        self.worker.submit(task, **arguments)

    def poll(self, progress: Progress | None = None) -> T | None:
        """The result, now in the scene, or None while the work goes on. A failure ends the job."""
        try:
            reply = self.worker.poll()
            if progress:
                progress(self.worker.fraction, self.worker.stage)
            self._checkSource()
            return None if reply is None else self._finish(reply)
        except BaseException:
            self.close()
            raise

    def wait(self, progress: Progress | None = None) -> T:
        """Block until there is a result. Raising from `progress` cancels the job."""
        while (result := self.poll(progress)) is None:
            time.sleep(WAIT_SECONDS)
        return result

    def close(self) -> None:
        """End the child process and delete its files."""
        self.worker.close()

    def _checkSource(self) -> None:
        if not inScene(self.source, self.scene):
            raise VesselStatError(f"'{self.source.GetName()}' was removed from the scene during the run")

    def _finish(self, reply: Any) -> T:
        raise NotImplementedError


class SegmentJob(Job[Output]):
    """Segments a volume. Until it is closed, `recut` gives another sensitivity without filtering again."""

    def __init__(
        self,
        volume: slicer.vtkMRMLScalarVolumeNode,
        output: slicer.vtkMRMLSegmentationNode | None,
        settings: Settings,
        guides: Guides,
        *,
        vesselness: bool,
        projections: bool,
    ) -> None:
        checkVolume(volume)
        checkMemory(volume, settings.method)
        if output is not None:
            segments.checkOutput(output)
        grid = Grid.ofVolume(volume)
        region = guides.mask(grid)
        self.output, self.settings, self.guides = output, settings, guides
        self._projections, self._geometry = projections, geometryState(volume)
        self._volumeState, self._guideState = volumeState(volume), guides.state(grid)
        super().__init__(
            volume,
            "segment",
            array=voxelsOf(volume),
            spacing=grid.spacing,
            orientation=grid.orientation,
            region=None if region is None else Packed.of(region),
            points=guides.indices(grid),
            settings=settings,
            response=vesselness,
        )

    def canRecut(self) -> bool:
        """Whether the worker is there, and what it holds still comes from the inputs as they are now."""
        return (
            self.worker.alive
            and inScene(self.source, self.scene)
            and volumeState(self.source) == self._volumeState
            and self.guides.state(Grid.ofVolume(self.source)) == self._guideState
        )

    def recut(self, sensitivity: float) -> None:
        """Start cutting at another sensitivity. The last result must have arrived."""
        self.settings = replace(self.settings, sensitivity=sensitivity)
        self.worker.submit("cut", sensitivity=self.settings.sensitivity)

    def _checkSource(self) -> None:
        super()._checkSource()
        if geometryState(self.source) != self._geometry:
            raise VesselStatError(
                f"'{self.source.GetName()}' was moved or resized during the run: apply again"
            )

    def _finish(self, reply: PackedResult) -> Output:
        volume, result, grid = self.source, reply.unpacked(), Grid.ofVolume(self.source)
        if not inScene(self.output, self.scene):
            name = self.scene.GenerateUniqueName(f"{volume.GetName()} vessels")
            self.output = self.scene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
        guidesKept = self.guides.state(grid) == self._guideState
        earlier = segments.lastMade(self.output)
        region = self.guides.regionSegmentId if self.guides.region is self.output else None
        segmentId = segments.writeSegment(self.output, result.mask, volume, surface=True, keep=region)
        if guidesKept:  # a region in the output itself moves to a layer of its own, with the same voxels
            self._guideState = self.guides.state(grid)
        record.store(self.output, segmentId, volume, self.guides, result)
        vesselness = None
        if reply.response is not None:
            vesselness = owned(volume, "vtkMRMLScalarVolumeNode", "vesselness")
            fillVolume(vesselness, reply.response, grid)
        projections = placeProjections(volume, result.projections) if self._projections else {}
        chart, table = drawChart(volume, result), tabulateFit(volume, result.fit)
        kept = None if earlier in (segmentId, region) else earlier
        return Output(self.output, segmentId, chart, table, result, kept, vesselness, projections)


class MeasureJob(Job[Measurements]):
    """Measures a segment as it is now, in the world's millimetres."""

    def __init__(self, segmentation: slicer.vtkMRMLSegmentationNode, segmentId: str) -> None:
        mask, grid = segments.readSegment(segmentation, segmentId)
        if not mask.any():
            raise VesselStatError("the segment is empty: there is nothing to measure")
        self._fingerprint = segments.fingerprint(mask, grid)
        arguments, self._grid = _toMeasure(segmentation, mask, grid)
        super().__init__(segmentation, "measure", **arguments)

    def _finish(self, reply: Tree) -> Measurements:
        self.close()
        nodes = placeTree(self.source, reply, self._grid, self._fingerprint)
        return Measurements(nodes.table, nodes.totals, nodes.model, reply)


class ReportJob(Job[str]):
    """Writes the report of a segment as it is now. Its result is the file's path."""

    def __init__(
        self, segmentation: slicer.vtkMRMLSegmentationNode, segmentId: str, path: str | os.PathLike[str]
    ) -> None:
        result, volume = record.load(segmentation, segmentId), record.sourceVolume(segmentation, segmentId)
        if result is None:
            raise VesselStatError("a report needs a segment that VesselStat made in this scene")
        if volume is None:
            raise VesselStatError("a report needs the scan that the segment was made from")
        checkVolume(volume)
        grid, self._path = Grid.ofVolume(volume), os.fspath(path)
        notes = result.notes if segments.isUnedited(segmentation, segmentId) else (*result.notes, EDITED)
        segment, region = segments.readSegment(segmentation, segmentId), None
        with suppress(VesselStatError):  # the region has been emptied since: show the whole scan
            region = record.sourceRegion(segmentation, segmentId).mask(grid)
        super().__init__(
            segmentation,
            "report",
            array=voxelsOf(volume),
            spacing=grid.spacing,
            orientation=grid.orientation,
            result=PackedResult.of(replace(result, mask=resampled(*segment, grid), notes=notes)),
            region=None if region is None else Packed.of(region),
            measure=_toMeasure(segmentation, *segment)[0],
        )

    def _finish(self, reply: str) -> str:
        self.close()
        with replacing(self._path) as staged:
            staged.write_text(reply, encoding="utf-8")
        return self._path


def _toMeasure(
    segmentation: slicer.vtkMRMLSegmentationNode, mask: np.ndarray, grid: Grid
) -> tuple[dict[str, Any], Grid]:
    """The worker's arguments for measuring a segment in the world, and the grid that they are on."""
    mask, grid = reframed(*segments.uncropped(segmentation, mask, grid), None)
    return {"mask": Packed.of(mask), "spacing": grid.spacing}, grid
