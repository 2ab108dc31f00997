"""What a worker can be asked to do."""

from collections.abc import Sequence
from typing import Any

import VesselStatLib as vs

from ..progress import Progress, part
from ..segmentation import ANALYSIS_SHARE, Analysis, analyse
from ..vessel_tree import Tree
from .packing import Packed, PackedResult


class Tasks:
    """One worker's tasks. It keeps the last analysis, so that `cut` need not filter again."""

    _analysis: Analysis

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def segment(self, *, region: Packed | None, response: bool, **arguments: Any) -> PackedResult:
        """Run `analyse` on its `arguments`, and cut at the settings' sensitivity."""
        mask = region.unpacked() if region else None
        self._analysis = analyse(mask=mask, progress=part(self._progress, 0, ANALYSIS_SHARE), **arguments)
        result = self._analysis.result(progress=part(self._progress, ANALYSIS_SHARE, 1))
        return PackedResult.of(result, self._analysis.response() if response else None)

    def cut(self, *, sensitivity: float) -> PackedResult:
        """Cut the last analysis again."""
        return PackedResult.of(self._analysis.result(sensitivity, progress=self._progress))

    def measure(self, *, mask: Packed, spacing: Sequence[float]) -> Tree:
        return vs.measure(mask.unpacked(), spacing, progress=self._progress)

    def report(
        self, *, result: PackedResult, region: Packed | None, measure: dict[str, Any], **arguments: Any
    ) -> str:
        """The page of `render_report`. It has no name: in Slicer a scan's may come from its DICOM headers."""
        from ..report import render_report

        tree = Tasks(part(self._progress, 0, 0.5)).measure(**measure)
        self._progress(0.5, "Drawing the report")
        searched = region.unpacked() if region else None
        return render_report(result=result.unpacked(), tree=tree, region=searched, **arguments)
