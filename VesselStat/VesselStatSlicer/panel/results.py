"""The Result section: the method's remarks, the fit, and what can be done with a segment."""

from __future__ import annotations

import math
import subprocess
from collections.abc import Sequence
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from VesselStatLib.errors import VesselStatError
from VesselStatLib.results import Result

from .. import mip, record, segments, views
from ..centerlines import MeasurementNodes
from ..chart import drawChart, fitRows, tabulateFit
from ..jobs import MeasureJob, Measurements, ReportJob
from .controls import listSegments, wrapped
from .dialogs import askWhereToSave
from .runner import Runner
from .signals import connect

MOST_ROWS = 2000  # filling more would stall the window; the table node has them all


class ResultSection:
    """Shows one segment of the output. All that it shows is read from the scene, and so survives a reload."""

    def __init__(self, ui: Any, runner: Runner) -> None:
        self._ui, self._runner = ui, runner
        self._node: slicer.vtkMRMLSegmentationNode | None = None
        self._segmentId = ""
        self._shown: dict[str, object] = {}  # what each slow part was last drawn from
        self._isStale = False
        for table in (ui.fitTable, ui.branchTable):
            rows = table.verticalHeader()
            rows.visible, rows.defaultSectionSize = False, rows.minimumSectionSize
            table.horizontalHeader().stretchLastSection = True
        connect(ui.resultSegmentBox, "currentIndexChanged(int)", self._onSegmentChosen)
        connect(ui.mipButton, "clicked()", self._onMip)
        connect(ui.editButton, "clicked()", self._onEdit)
        connect(ui.measureButton, "clicked()", self._onMeasure)
        connect(ui.reportButton, "clicked()", self._onReport)
        connect(ui.branchTable, "itemSelectionChanged()", self._onBranchChosen)

    def show(self, node: slicer.vtkMRMLSegmentationNode | None, segmentId: str | None = None) -> None:
        """Show a segment of `node`: by default the one shown so far, or the newest result."""
        ui = self._ui
        if node and not segmentId:
            kept = node is self._node and self._segmentId in segments.segmentIds(node)
            segmentId = self._segmentId if kept else segments.lastMade(node)
        self._node, self._segmentId = node, listSegments(ui.resultSegmentBox, node, segmentId) or ""
        result, volume = self._record()
        ui.mipButton.checked = bool(volume) and mip.isMipShown(volume)
        if not ui.mipButton.checked:  # another scan's MIP would have no button to turn it off
            mip.hideMip(slicer.mrmlScene)
        ui.resultSection.visible = bool(self._segmentId)
        if not self._segmentId:
            return
        segments.shade(node, self._segmentId)  # Slicer remakes the surface on reopening and after an edit
        ui.resultSegmentLabel.visible = ui.resultSegmentBox.visible = ui.resultSegmentBox.count > 1
        isIdle, hasScan = self._runner.job is None, bool(result and volume and volume.GetImageData())
        ui.measureButton.enabled = isIdle
        ui.reportButton.enabled = isIdle and hasScan
        ui.mipButton.enabled = hasScan and min(volume.GetImageData().GetDimensions()) > 1
        for label, lines in (
            (ui.warningsLabel, result.warnings if result else ()),
            (ui.notesLabel, result.notes if result else ()),
        ):
            label.text, label.visible = "\n".join(lines), bool(lines)
        rows = fitRows(result.fit) if result else []
        ui.fitSection.visible = bool(rows)
        if self._changed("fit", rows):
            _fill(ui.fitTable, [_("Quantity"), _("Value")], rows)
        self._showMeasurements()

    def redrawChart(self) -> None:
        """Make the plot view show the fit of the segment shown."""
        result, volume = self._record()
        if result and volume:
            views.showChart(drawChart(volume, result))
            tabulateFit(volume, result.fit)

    def _record(self) -> tuple[Result | None, Any]:
        if not self._segmentId:
            return None, None
        return record.load(self._node, self._segmentId), record.sourceVolume(self._node, self._segmentId)

    def _changed(self, part: str, source: object) -> bool:
        changed, self._shown[part] = self._shown.get(part) != source, source
        return changed

    def _showMeasurements(self) -> None:
        ui, nodes = self._ui, MeasurementNodes.find(self._node)
        ui.branchSection.visible = nodes is not None
        if nodes is None:
            return
        table = nodes.table.GetTable()
        if self._changed("branches", table.GetMTime()):
            headings = _headings(nodes.table)
            _fill(ui.branchTable, [_(each).replace(" ", "\n") for each in headings], _rows(nodes.table))
            for column, heading in enumerate(headings):
                description = nodes.table.GetColumnDescription(heading)
                ui.branchTable.horizontalHeaderItem(column).setToolTip(wrapped(_(description)))
        if self._changed(
            "voxels", (table.GetMTime(), segments.changeCount(self._node, self._segmentId), self._segmentId)
        ):
            now = segments.fingerprint(*segments.readSegment(self._node, self._segmentId))
            self._isStale = now != nodes.fingerprint
        totals = [
            f"{_(heading)}: {value}"
            for row in _rows(nodes.totals)
            for heading, value in zip(_headings(nodes.totals), row, strict=True)
        ]
        ui.totalsLabel.text = " · ".join(total.replace(" ", "\N{NO-BREAK SPACE}") for total in totals)
        if table.GetNumberOfRows() > MOST_ROWS:
            note = _("The first {count} branches are listed. The Tables module has them all.")
            ui.totalsLabel.text += "\n" + note.format(count=MOST_ROWS)
        ui.staleLabel.visible = self._isStale

    def _onSegmentChosen(self) -> None:
        box = self._ui.resultSegmentBox
        self.show(self._node, box.itemData(box.currentIndex))
        self.redrawChart()

    def _onMip(self) -> None:
        result, volume = self._record()
        if result and volume and self._ui.mipButton.checked:
            mip.showMip(volume, result.settings)
        else:
            mip.hideMip(slicer.mrmlScene)

    def _onEdit(self) -> None:
        node, segmentId, volume = self._node, self._segmentId, self._record()[1]
        mip.hideMip(slicer.mrmlScene)
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setSegmentationNode(node)
        if volume:
            editor.setSourceVolumeNode(volume)
        editor.setCurrentSegmentID(segmentId)

    def _onMeasure(self) -> None:
        node, segmentId = self._node, self._segmentId

        def arrived(measurements: Measurements) -> None:
            views.showCenterlines(node, segmentId, measurements)
            self._ui.branchSection.collapsed, self._ui.fitSection.collapsed = False, True

        if self._ensure("scikit-image"):
            self._runner.watch(MeasureJob(node, segmentId), arrived)

    def _onReport(self) -> None:
        node, segmentId = self._node, self._segmentId
        if not self._ensure("scikit-image matplotlib"):
            return
        if path := askWhereToSave(_("Save report"), "vessel-report.html", _("Web page (*.html)")):
            self._runner.watch(
                ReportJob(node, segmentId, path),
                lambda saved: self._runner.say(_("The report is in {path}").format(path=saved)),
            )

    def _onBranchChosen(self) -> None:
        nodes, row = MeasurementNodes.find(self._node), self._ui.branchTable.currentRow()
        if nodes and 0 <= row < nodes.model.GetPolyData().GetNumberOfLines():
            views.showBranch(nodes, row)

    def _ensure(self, packages: str) -> bool:
        """Install what Slicer does not bundle, after asking. False if the user says no."""
        from slicer.packaging import pip_ensure

        try:
            pip_ensure(packages, requester="VesselStat")
        except RuntimeError:
            self._runner.say(_("This needs {packages}. Nothing was installed.").format(packages=packages))
            return False
        except subprocess.CalledProcessError as error:
            cause = _(
                "{packages} could not be installed: check the internet connection. Segmenting works without"
            )
            raise VesselStatError(cause.format(packages=packages)) from error
        return True


def _headings(node: slicer.vtkMRMLTableNode) -> list[str]:
    return [node.GetColumnName(column) for column in range(node.GetNumberOfColumns())]


def _rows(node: slicer.vtkMRMLTableNode) -> list[list[str]]:
    table = node.GetTable()
    columns = [table.GetColumn(column) for column in range(table.GetNumberOfColumns())]
    rows = range(min(table.GetNumberOfRows(), MOST_ROWS))
    return [[_text(column.GetValue(row)) for column in columns] for row in rows]


def _text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.2f}" if math.isfinite(value) else ""


def _fill(table: Any, headings: list[str], rows: Sequence[Sequence[str]]) -> None:
    wasBlocked = table.blockSignals(True)
    table.clear()
    table.columnCount, table.rowCount = len(headings), len(rows)
    table.setHorizontalHeaderLabels(headings)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            table.setItem(row, column, qt.QTableWidgetItem(cell))
    table.resizeColumnsToContents()
    table.blockSignals(wasBlocked)
