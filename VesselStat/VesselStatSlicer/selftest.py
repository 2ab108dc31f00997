"""The self-tests: Reload and Test, CTest and the test host all run this class. They close the scene."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np
import slicer
import vtk
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from VesselStatLib.settings import ADAPTIVE, MIXTURE_MRF, OTSU_ENSEMBLE

from .chart import FLOOR
from .grid import Grid, resampled
from .logic import VesselStatLogic
from .sample import addPhantom
from .segments import lastMade, readSegment

PATIENCE_SECONDS = 120  # for a slow build machine; a run takes a second or two


def maskOf(segmentation: slicer.vtkMRMLSegmentationNode, volume: slicer.vtkMRMLVolumeNode) -> np.ndarray:
    """The newest result in `segmentation`, where it lies in the world, on the grid of `volume`."""
    return resampled(*readSegment(segmentation, lastMade(segmentation) or ""), Grid.ofVolume(volume))


def waitUntil(condition: Callable[[], object]) -> None:
    """Run the event loop, as an idle Slicer does."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("timed out")
        slicer.app.processEvents()
        time.sleep(0.005)


class VesselStatTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        # SciPy is too slow to import while Slicer starts.
        from VesselStatLib.phantoms import Phantom
        from VesselStatLib.phantoms.shapes import Tube, render

        slicer.mrmlScene.Clear()
        shape, spacing = (48, 56, 64), (0.6, 0.5, 0.5)
        trunk = Tube(np.array([(0, 8, 8), (14, 12, 14), (28, 10, 24)]), 1.5)
        branch = Tube(np.array([(14, 12, 14), (22, 27, 8)]), 1.2)
        share, truth = render(shape, spacing, [trunk, branch])
        image = (100 + 300 * share + np.random.default_rng(0).normal(0, 12, shape)).astype(np.int16)
        self.truth, self.volume = truth, addPhantom(slicer.mrmlScene, Phantom(image, truth, spacing))

    def assertFindsThePhantom(self, segmentation: slicer.vtkMRMLSegmentationNode, leastDice: float) -> None:
        from VesselStatLib.stages.metrics import dice

        self.assertGreater(dice(maskOf(segmentation, self.volume), self.truth), leastDice)

    def test_adaptive(self) -> None:
        self.assertFindsThePhantom(VesselStatLogic().process(self.volume, method=ADAPTIVE).segmentation, 0.9)

    def test_mixtureMrf(self) -> None:
        self.assertFindsThePhantom(
            VesselStatLogic().process(self.volume, method=MIXTURE_MRF).segmentation, 0.8
        )

    def test_otsuEnsemble(self) -> None:
        self.assertFindsThePhantom(
            VesselStatLogic().process(self.volume, method=OTSU_ENSEMBLE).segmentation, 0.8
        )

    def test_geometry(self) -> None:
        """An oblique, flipped volume under a transform: the surface lies on the true vessels."""
        oblique = vtk.vtkTransform()
        oblique.RotateWXYZ(30, 1, 2, 3)
        oblique.Scale(-0.5, 0.5, 0.6)
        self.volume.SetIJKToRASMatrix(oblique.GetMatrix())
        shift = np.eye(4)
        shift[:3, 3] = (40, -25, 10)
        parent = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
        parent.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(shift))
        self.volume.SetAndObserveTransformNodeID(parent.GetID())

        segmentation = VesselStatLogic().process(self.volume, method=MIXTURE_MRF).segmentation
        self.assertIs(segmentation.GetParentTransformNode(), parent)
        toWorld = shift @ slicer.util.arrayFromVTKMatrix(oblique.GetMatrix())
        expected = np.argwhere(self.truth)[:, ::-1] @ toWorld[:3, :3].T + toWorld[:3, 3]
        surface = vtk.vtkPolyData()
        slicer.vtkSlicerSegmentationsModuleLogic.GetSegmentClosedSurfaceRepresentation(
            segmentation, lastMade(segmentation), surface, True
        )
        corners = np.column_stack([expected.min(axis=0), expected.max(axis=0)]).ravel()
        np.testing.assert_allclose(surface.GetBounds(), corners, atol=1.5)

    def test_chart(self) -> None:
        out = VesselStatLogic().process(self.volume, method=MIXTURE_MRF)
        chart, fit = out.chart, out.result.fit
        assert fit is not None
        series = [chart.GetNthPlotSeriesNode(n) for n in range(chart.GetNumberOfPlotSeriesNodes())]
        self.assertEqual(len(series), 6)
        self.assertTrue(chart.GetYAxisLogScale())
        self.assertEqual(
            {each.GetPlotType() for each in series}, {slicer.vtkMRMLPlotSeriesNode.PlotTypeScatter}
        )
        histogram, *components, total, _ = (
            slicer.util.arrayFromTableColumn(each.GetTableNode(), each.GetYColumnName()) for each in series
        )
        np.testing.assert_array_equal(histogram, np.maximum(fit.counts, FLOOR))
        np.testing.assert_allclose(sum(components), total, atol=3 * FLOOR)
        self.assertAlmostEqual(total.sum() / histogram.sum(), 1, delta=0.1)
        line = slicer.util.arrayFromTableColumn(series[-1].GetTableNode(), series[-1].GetXColumnName())
        np.testing.assert_array_equal(line, [fit.threshold] * 2)

    def test_panel(self) -> None:
        """Apply, then a higher sensitivity, through the real buttons and the real child process."""
        widget = slicer.util.getModuleWidget("VesselStat")
        ui = widget.ui
        ui.volumeSelector.setCurrentNode(self.volume)
        self.assertTrue(ui.applyButton.enabled)
        ui.applyButton.click()
        waitUntil(lambda: ui.applyButton.enabled)
        segmentation = ui.outputSelector.currentNode()
        self.assertIsNotNone(segmentation, ui.statusLabel.text)
        self.assertFindsThePhantom(segmentation, 0.9)

        ui.sensitivitySlider.value = 0.0
        waitUntil(lambda: ui.applyButton.enabled)
        fewer = maskOf(segmentation, self.volume).sum()
        ui.sensitivitySlider.value = 1.0
        waitUntil(lambda: ui.applyButton.enabled)
        self.assertGreater(maskOf(segmentation, self.volume).sum(), fewer)
        self.assertEqual(segmentation.GetSegmentation().GetNumberOfSegments(), 1)
        ui.sensitivitySlider.value = 0.5
        waitUntil(lambda: ui.applyButton.enabled)
