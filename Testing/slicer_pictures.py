"""Make the pictures of the Slicer pages in docs/images: `python Testing/slicer_pictures.py`.

The panel is the test host's. The slice and 3D views are drawn off screen by Slicer's own displayable
managers (it needs EGL or OSMesa), and the chart by the VTK classes that Slicer's plot view uses.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import slicer
import vtk
from host.application import Host
from PIL import Image
from vtk.util.numpy_support import vtk_to_numpy

FOLDER = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "docs" / "images"


def window_of(renderer, size):
    window = vtk.vtkRenderWindow()
    window.SetOffScreenRendering(True)
    window.SetMultiSamples(0)
    window.SetSize(*size)
    window.AddRenderer(renderer)
    return window


def grab(window):
    window.Render()
    reader = vtk.vtkWindowToImageFilter()
    reader.SetInput(window)
    reader.ReadFrontBufferOff()
    reader.Update()
    width, height = window.GetSize()
    return vtk_to_numpy(reader.GetOutput().GetPointData().GetScalars()).reshape(height, width, 3)[::-1].copy()


class View:
    """One view node, drawn by the given displayable managers."""

    def __init__(self, host, node, size, managers):
        self.renderer, self.interactor = vtk.vtkRenderer(), vtk.vtkGenericRenderWindowInteractor()
        self.window = window_of(self.renderer, size)
        self.interactor.SetRenderWindow(self.window)
        self.group = slicer.vtkMRMLDisplayableManagerGroup()
        self.group.SetRenderer(self.renderer)
        for name in managers:
            manager = getattr(slicer, f"vtkMRML{name}")()
            manager.SetMRMLApplicationLogic(host.logics[0])
            self.group.AddDisplayableManager(manager)
        self.group.SetMRMLDisplayableNode(node)


def slice_view(host, logic, size):
    logic.ResizeSliceNode(*size)
    logic.FitSliceToAll()
    view = View(host, logic.GetSliceNode(), size, ["SegmentationsDisplayableManager2D"])
    mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
    mapper.SetInputConnection(logic.GetImageDataConnection())
    mapper.SetColorWindow(255)
    mapper.SetColorLevel(127.5)
    actor.SetMapper(mapper)
    actor.GetProperty().SetDisplayLocationToBackground()
    view.renderer.AddViewProp(actor)
    return grab(view.window)


def solid_view(host, size):
    managers = ["SegmentationsDisplayableManager3D", "ModelDisplayableManager"]
    managers += ["VolumeRenderingDisplayableManager", "ColorLegendDisplayableManager"]
    view = View(host, host.scene.GetFirstNodeByClass("vtkMRMLViewNode"), size, managers)
    view.renderer.SetActiveCamera(host.scene.GetFirstNodeByClass("vtkMRMLCameraNode").GetCamera())
    return view


def solid_picture(view):
    node = view.group.GetMRMLDisplayableNode()
    view.renderer.SetBackground(node.GetBackgroundColor())
    view.renderer.SetBackground2(node.GetBackgroundColor2())
    view.renderer.GradientBackgroundOn()
    view.renderer.ResetCameraClippingRange()
    return grab(view.window)


def chart_view(node, size):
    view, chart = vtk.vtkContextActor(), vtk.vtkChartXY()
    view.GetScene().AddItem(chart)
    for series in map(node.GetNthPlotSeriesNode, range(node.GetNumberOfPlotSeriesNodes())):
        plot = chart.AddPlot(chart.LINE)
        plot.SetInputData(series.GetTableNode().GetTable(), series.GetXColumnName(), series.GetYColumnName())
        plot.SetLabel(series.GetName())
        plot.SetColorF(*series.GetColor())
        plot.SetWidth(series.GetLineWidth())
        plot.GetPen().SetLineType(series.GetLineStyle())
    chart.SetTitle(node.GetTitle())
    chart.GetTitleProperties().SetFontSize(node.GetTitleFontSize())
    chart.SetShowLegend(node.GetLegendVisibility())
    for side, letter in ((vtk.vtkAxis.BOTTOM, "X"), (vtk.vtkAxis.LEFT, "Y")):
        axis = chart.GetAxis(side)
        axis.SetTitle(getattr(node, f"Get{letter}AxisTitle")())
        axis.SetBehavior(axis.FIXED)
        axis.SetLogScale(getattr(node, f"Get{letter}AxisLogScale")())
        axis.SetUnscaledRange(getattr(node, f"Get{letter}AxisRange")())
        axis.Update()
    renderer = vtk.vtkRenderer()
    renderer.SetBackground(1, 1, 1)
    renderer.AddActor(view)
    view.GetScene().SetRenderer(renderer)
    return grab(window_of(renderer, size))


def save(name, *rows):
    Image.fromarray(np.vstack([np.hstack(row) for row in rows])).save(FOLDER / name, optimize=True)


def main(host):
    from VesselStatSlicer.selftest import waitUntil

    def click(button):
        button.click()
        waitUntil(lambda: not host.widget.runner.job)
        slicer.app.processEvents()

    def panel():
        for _ in range(5):
            slicer.app.processEvents()
            host.window.resize(450, 100)
        host.window.resize(450, 720)
        slicer.app.processEvents()
        return np.asarray(Image.fromqpixmap(host.window.grab()).convert("RGB"))

    FOLDER.mkdir(exist_ok=True)
    ui, scene = host.widget.ui, host.scene
    host.samples["VesselPhantom"]()
    camera = scene.GetFirstNodeByClass("vtkMRMLCameraNode")
    camera.SetPosition(0, -150, 500)
    camera.SetViewUp(0, 1, 0)
    slicer.app.processEvents()
    ui.advancedSection.collapsed = False
    before = panel()
    ui.advancedSection.collapsed = True
    click(ui.applyButton)
    save("slicer-panel.png", [before, np.full((len(before), 16, 3), 255, np.uint8), panel()])

    chart = scene.GetFirstNodeByClass("vtkMRMLPlotChartNode")
    save("slicer-chart.png", [chart_view(chart, (760, 440))])
    solid = solid_view(host, (480, 400))
    slices = [slice_view(host, logic, (320, 280)) for logic in host.logics if logic.IsA("vtkMRMLSliceLogic")]
    save("slicer-views.png", [solid_picture(solid), chart_view(chart, (480, 400))], slices)

    click(ui.mipButton)
    over_mip = solid_picture(solid)
    click(ui.mipButton)
    click(ui.measureButton)
    save("slicer-checks.png", [over_mip, solid_picture(solid)])
    save("slicer-branches.png", [panel()])
    host.unload()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        main(Host(cache=cache))
