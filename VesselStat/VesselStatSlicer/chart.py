"""The fit as a plot chart and a table. A volume has one of each, which shows its latest result."""

from __future__ import annotations

import math
import unicodedata

import numpy as np
import slicer
from slicer import vtkMRMLPlotSeriesNode as Series

from VesselStatLib import appearance
from VesselStatLib.results import Fit, Result

from .nodes import ROLE, fillTable, owned

LOWEST_SHOWN = 0.5  # the log axis starts just under a count of one
FLOOR = 0.1  # a log axis cannot take zero, so smaller values are drawn here, below the axis
HEADROOM = 3  # times the tallest bin
_PARAMETER_NAMES = {"sd": "SD"}


def drawChart(volume: slicer.vtkMRMLVolumeNode, result: Result) -> slicer.vtkMRMLPlotChartNode:
    """The histogram, each component, their sum and the threshold, on a log axis."""
    chart, fit = owned(volume, "vtkMRMLPlotChartNode", "fit chart"), result.fit
    with slicer.util.NodeModify(chart):
        earlier = [chart.GetNthPlotSeriesNode(n) for n in range(chart.GetNumberOfPlotSeriesNodes())]
        chart.RemoveAllPlotSeriesNodeIDs()
        series = _drawFit(volume, chart, fit) if fit else []
        for each in series:
            chart.AddAndObservePlotSeriesNodeID(each.GetID())
        chart.SetTitle(f"Vessel fit ({result.settings.method})" if fit else "The scan gave nothing to fit")
        chart.SetXAxisTitle(unicodedata.normalize("NFKC", fit.quantity) if fit else "")  # VTK has no "₂"
        chart.SetYAxisTitle("Count")  # of axis points, voxels or pixels, by the method
        chart.SetLegendVisibility(True)
        # The defaults suit a whole window; this chart has a third of one.
        chart.SetTitleFontSize(14)
        chart.SetAxisTitleFontSize(12)
        chart.SetLegendFontSize(12)
    for unused in earlier:
        if unused and unused not in series and unused.GetAttribute(ROLE):
            volume.GetScene().RemoveNode(unused)
    return chart


def fitRows(fit: Fit | None) -> list[tuple[str, str]]:
    """The fit's numbers, each with its name."""
    if fit is None:
        return []
    rows = [
        (f"{component.name}: {_PARAMETER_NAMES.get(name, name)}", f"{value:.4g}")
        for component in fit.components
        for name, value in {"weight": component.weight, **component.parameters}.items()
    ]
    rows.append(("Threshold", f"{fit.threshold:.4g}" if math.isfinite(fit.threshold) else "nothing passes"))
    if fit.components:
        rows += [("Fit error", f"{100 * fit.error:.1f} %"), ("Iterations", str(fit.iterations))]
    return rows


def tabulateFit(volume: slicer.vtkMRMLVolumeNode, fit: Fit | None) -> slicer.vtkMRMLTableNode:
    table, rows = owned(volume, "vtkMRMLTableNode", "fit"), fitRows(fit)
    fillTable(table, {"Quantity": [name for name, _ in rows], "Value": [value for _, value in rows]})
    return table


def _drawFit(volume: slicer.vtkMRMLVolumeNode, chart: slicer.vtkMRMLPlotChartNode, fit: Fit) -> list[Series]:
    # Lines differ in dash as well as in colour.
    curves = [("Histogram", fit.counts, (appearance.HISTOGRAM_COLOUR, Series.LineStyleSolid, 5))]
    for each, colour in zip(fit.components, appearance.component_colours(len(fit.components)), strict=True):
        curves.append((each.name, each.curve, (colour, Series.LineStyleSolid, 2)))
    if fit.components:
        curves.append(("Sum", fit.total, (appearance.TOTAL_COLOUR, Series.LineStyleDot, 2)))
    table = owned(volume, "vtkMRMLTableNode", "fit curves")
    heights = {name: np.maximum(values, FLOOR) for name, values, _ in curves}
    fillTable(table, {fit.quantity: np.asarray(fit.centres, float), **heights})
    series = [
        _series(volume, f"curve {number}", table, name, look) for number, (name, _, look) in enumerate(curves)
    ]

    top, span = HEADROOM * max(float(fit.counts.max()), 1), [fit.centres[0], fit.centres[-1]]
    if math.isfinite(fit.threshold):
        line = owned(volume, "vtkMRMLTableNode", "fit threshold")
        fillTable(line, {fit.quantity: np.full(2, float(fit.threshold)), "Threshold": np.array([FLOOR, top])})
        look = (appearance.THRESHOLD_COLOUR, Series.LineStyleDash, 3)
        series.append(_series(volume, "threshold", line, "Threshold", look))
        span.append(fit.threshold)
    margin = 0.02 * (max(span) - min(span)) or 1
    chart.SetXAxisRangeAuto(False)
    chart.SetXAxisRange(min(span) - margin, max(span) + margin)
    chart.SetYAxisRangeAuto(False)
    chart.SetYAxisRange(LOWEST_SHOWN, top)
    chart.SetYAxisLogScale(True)
    return series


def _series(
    volume: slicer.vtkMRMLVolumeNode,
    role: str,
    table: slicer.vtkMRMLTableNode,
    name: str,
    look: tuple[appearance.Colour, int, float],
) -> Series:
    series, (colour, dash, width) = owned(volume, "vtkMRMLPlotSeriesNode", role), look
    with slicer.util.NodeModify(series):
        series.SetName(name)  # the legend's text
        series.SetPlotType(Series.PlotTypeScatter)  # a line series would ignore the X column
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetXColumnName(table.GetColumnName(0))
        series.SetYColumnName(name)
        series.SetMarkerStyle(Series.MarkerStyleNone)
        series.SetColor(colour)
        series.SetLineStyle(dash)
        series.SetLineWidth(width)
    return series
