"""The panel on the test host: real clicks, the real child process, real MRML."""

import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from extension import support
from extension.support import add_segment, box, children, node_ids, paint, voxel_count
from host.pythonqt import SLOT_ERRORS, unwrap, wrap
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from VesselStatSlicer import segments
from VesselStatSlicer.centerlines import MeasurementNodes
from VesselStatSlicer.nodes import nodesOfClass
from VesselStatSlicer.sample import addPhantom
from VesselStatSlicer.state import parameterNode

from VesselStatLib.settings import METHODS, PARAMETERS, Settings


class User:
    """Works the panel as a person can: only through controls that are shown and enabled."""

    def __init__(self, host):
        self.host, self.widget, self.ui = host, host.widget, host.widget.ui
        self.ui.advancedSection.collapsed = False

    def click(self, name):
        self.settle()
        button = unwrap(getattr(self.ui, name))
        assert button.isVisible() and button.isEnabled(), name
        button.click() if name.endswith(("Box", "Auto")) else QTest.mouseClick(button, Qt.LeftButton)

    def choose(self, method):
        self.ui.methodBox.currentIndex = METHODS.index(method)

    def settle(self):
        for _ in range(3):
            slicer.app.processEvents()

    def wait(self, condition=None):
        sys.modules["VesselStatSlicer.selftest"].waitUntil(condition or (lambda: not self.widget.runner.job))
        self.settle()

    def apply(self):
        self.click("applyButton")
        self.wait()
        return self.ui.outputSelector.currentNode()

    def start_long_run(self):
        self.choose("otsu-ensemble")
        self.ui.windowsBox.value = 100_000
        self.click("applyButton")
        self.wait(lambda: self.ui.stageLabel.text != "Starting")
        assert self.widget.runner.job and self.ui.progressBar.visible

    def slide(self, value):
        self.ui.sensitivitySlider.value = value
        self.wait()

    def take_errors(self):
        errors, self.host.errors[:] = list(self.host.errors), []
        SLOT_ERRORS.clear()
        return errors


@pytest.fixture
def scene(host):
    host.scene.Clear()
    return host.scene


@pytest.fixture
def user(host, scene, volume, temporary):
    user = User(host)
    user.settle()
    user.choose("mixture-mrf")
    yield user
    host.unload()
    host.installs.clear()
    host.installFailure = None
    problems = [*SLOT_ERRORS, *host.errors]
    user.take_errors()
    assert problems == []


def threshold(scene):
    series = scene.GetFirstNodeByName("Threshold")
    return series.GetTableNode().GetTable().GetValue(0, 0).ToDouble()


def test_a_disabled_apply_says_why(user, scene, volume):
    scene.RemoveNode(volume)
    user.settle()
    assert not user.ui.applyButton.enabled
    assert user.ui.obstacleLabel.visible and "Load an angiogram" in user.ui.obstacleLabel.text
    assert user.ui.applyButton.toolTip == user.ui.obstacleLabel.text

    sample = user.host.samples["VesselPhantom"](object())
    user.settle()
    assert user.ui.volumeSelector.currentNode() is sample
    assert user.ui.applyButton.enabled and not user.ui.obstacleLabel.visible


@pytest.mark.parametrize("method", METHODS)
def test_only_the_chosen_methods_settings_are_shown(user, method):
    user.choose(method)
    for name, parameter in PARAMETERS.items():
        (control, *_) = (
            getattr(user.ui, name + part)
            for part in ("Box", "Low", "Slider")
            if hasattr(user.ui, name + part)
        )
        assert control.visible == (method in parameter.methods), name
        assert parameter.help[:20].replace("'", "&#x27;") in control.parent().toolTip
        if parameter.kind in ("int", "float", "range"):
            assert parameter.minimum <= control.minimum <= parameter.minimum + 0.001
            assert control.maximum == parameter.maximum
            assert name == "sensitivity" or control.suffix.strip() == parameter.unit


def test_settings_are_edited_kept_in_order_and_restored(user):
    user.click("darkBox")
    user.click("diametersAuto")
    user.ui.diametersLow.value = 12.0
    user.ui.alphaBox.value = 0.25
    assert user.widget.state.settings == Settings(
        method="mixture-mrf", dark=True, diameters=(12, 12), alpha=0.25
    )
    user.ui.diametersHigh.value = 3.0
    assert user.widget.state.settings.diameters == (3, 3)
    user.click("defaultsButton")
    assert user.widget.state.settings == Settings(method="mixture-mrf", dark=True)
    assert user.ui.diametersAuto.checked and not user.ui.diametersLow.enabled


def test_apply_shows_the_vessels_the_chart_and_the_fit(user, scene, volume, phantom):
    scene.GetFirstNodeByClass("vtkMRMLLayoutNode").SetViewArrangement(
        slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
    )
    node = user.apply()
    assert voxel_count(node, segments.lastMade(node)) == pytest.approx(phantom.truth.sum(), rel=0.3)
    layout = scene.GetFirstNodeByClass("vtkMRMLLayoutNode")
    assert layout.GetViewArrangement() == layout.SlicerLayoutConventionalPlotView
    chart = scene.GetFirstNodeByClass("vtkMRMLPlotViewNode").GetPlotChartNode()
    assert chart.GetXAxisTitle() and chart.GetYAxisTitle() and chart.GetLegendVisibility()
    assert {each.GetBackgroundVolumeID() for each in nodesOfClass(scene, "vtkMRMLSliceCompositeNode")} == {
        volume.GetID()
    }
    table = user.ui.fitTable
    names = " ".join(table.item(row, 0).text() for row in range(table.rowCount))
    assert table.visible and all(
        word in names for word in ("weight", "rate", "mean", "SD", "Fit error", "Iterations")
    )
    assert not user.ui.progressBar.visible and user.ui.applyButton.enabled

    user.click("editButton")
    editor = user.host.editor
    assert user.host.selectedModule == "SegmentEditor"
    assert (editor.segmentation, editor.volume, editor.segmentId) == (node, volume, segments.lastMade(node))


def test_no_vessels_is_said_in_words(user, volume):
    slicer.util.updateVolumeFromArray(volume, np.full(support.SHAPE, 7, np.int16))
    user.apply()
    assert user.ui.warningsLabel.visible and "No vessels were found." in user.ui.warningsLabel.text


def test_sensitivity_is_live_on_one_worker_and_keeps_edits(user, scene, volume):
    node = user.apply()
    made, workers, nodes = segments.lastMade(node), children(), node_ids(scene)
    count, cut = voxel_count(node, made), threshold(scene)
    assert user.ui.liveLabel.visible
    user.ui.sensitivitySlider.value = 0.1  # a drag: only the last position matters
    user.ui.sensitivitySlider.value = 0.9
    user.wait()
    user.wait()
    assert voxel_count(node, made) > count and threshold(scene) < cut
    assert (children(), node_ids(scene)) == (workers, nodes)

    paint(node, made, box(slice(2)), volume)
    user.slide(0.5)
    assert (voxel_count(node, made), voxel_count(node, segments.lastMade(node))) == (
        box(slice(2)).sum(),
        count,
    )
    assert "edits to 'Vessels' are kept" in user.ui.statusLabel.text
    assert user.ui.resultSegmentBox.currentText == "Vessels 2"


@pytest.mark.parametrize("change", ["input", "voxels", "setting", "region", "close", "quit"])
def test_the_worker_ends_when_it_no_longer_matches(user, scene, volume, phantom, change):
    user.click("drawRegionButton")
    node = user.apply()
    assert len(children()) == 1
    {
        "input": lambda: user.ui.volumeSelector.setCurrentNode(addPhantom(scene, phantom)),
        "voxels": lambda: slicer.util.arrayFromVolumeModified(volume),
        "setting": lambda: user.click("darkBox"),
        "region": lambda: user.ui.regionSelector.currentNode().SetSize(5, 5, 5),
        "close": scene.Clear,
        "quit": user.host.unload,
    }[change]()
    if change in ("voxels", "region"):
        user.wait(lambda: not children())
    assert not children()
    if change == "input":  # or the next Apply would replace the first scan's result
        assert user.ui.outputSelector.currentNode() is None
    if change == "setting":  # with no worker, the slider sets the next run
        before = voxel_count(node, segments.lastMade(node))
        user.slide(0.9)
        assert (user.widget.state.settings.sensitivity, children()) == (0.9, [])
        assert voxel_count(node, segments.lastMade(node)) == before and not user.ui.liveLabel.visible


def test_cancel_leaves_the_scene_as_it_was(user, scene, temporary):
    before = node_ids(scene)
    user.start_long_run()
    assert not user.ui.applyButton.enabled and not user.ui.volumeSelector.enabled
    user.click("cancelButton")
    assert children() == [] and list(temporary.iterdir()) == []
    user.settle()
    assert node_ids(scene) == before
    assert (
        user.ui.applyButton.enabled
        and user.ui.volumeSelector.enabled
        and "Cancelled" in user.ui.statusLabel.text
    )


def test_a_killed_child_is_a_message_and_apply_works_again(user):
    user.start_long_run()
    children()[0].kill()
    user.wait()
    assert "stopped unexpectedly" in user.ui.statusLabel.text
    assert user.take_errors() == [user.ui.statusLabel.text]
    user.click("defaultsButton")
    assert user.apply()


@pytest.mark.parametrize("event", ["close", "delete", "quit"])
def test_leaving_during_a_run_is_safe(user, scene, volume, event):
    user.start_long_run()
    {"close": scene.Clear, "delete": lambda: scene.RemoveNode(volume), "quit": user.host.unload}[event]()
    user.settle()
    assert children() == [] and scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode") == 0
    assert event != "delete" or "removed" in user.ui.statusLabel.text
    assert event != "delete" or all("removed" in error for error in user.take_errors())


def test_a_deleted_node_is_not_replaced_by_its_neighbour(user, scene, volume):
    first, second = (scene.AddNewNodeByClass("vtkMRMLSegmentationNode") for _ in range(2))
    liver, spleen = (add_segment(second, name, box(slice(9)), volume) for name in ("Liver", "Spleen"))
    user.ui.regionSelector.setCurrentNode(second)
    user.ui.outputSelector.setCurrentNode(second)
    user.ui.regionSegmentBox.currentIndex = 1
    assert user.widget.state.regionSegmentId == spleen != liver
    second.RemoveSegment(spleen)
    user.settle()
    assert not user.ui.applyButton.enabled and "choose another" in user.ui.obstacleLabel.text
    scene.RemoveNode(second)
    user.settle()
    assert (
        user.widget.state.output is user.widget.state.region is user.ui.outputSelector.currentNode() is None
    )
    assert segments.segmentIds(first) == []


def test_everything_comes_back_with_the_scene(user, scene, volume, phantom, tmp_path):
    second = addPhantom(scene, phantom, "Second")
    user.ui.volumeSelector.setCurrentNode(second)
    user.click("placePointButton")
    interaction = scene.GetNodeByID("vtkMRMLInteractionNodeSingleton")
    assert interaction.GetCurrentInteractionMode() == interaction.Place
    user.ui.pointsSelector.currentNode().AddControlPoint(support.world_of_voxels(second, [(9, 31, 42)])[0])
    user.click("vesselnessBox")
    user.ui.scalesBox.value = 3
    user.slide(0.6)
    user.apply()
    user.click("measureButton")
    user.wait()
    before, rows = user.widget.state, user.ui.fitTable.rowCount

    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    scene.Clear()
    user.settle()
    assert user.widget.state.settings == Settings() and not user.ui.resultSection.visible
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    user.settle()
    ui = user.ui
    assert user.widget.state.settings == before.settings
    assert (ui.scalesBox.value, ui.sensitivitySlider.value, ui.vesselnessBox.checked) == (3, 0.6, True)
    for name in ("volume", "points", "output"):
        assert getattr(ui, f"{name}Selector").currentNode().GetName() == getattr(before, name).GetName()
    assert ui.fitTable.rowCount == rows and ui.branchTable.rowCount == 1 and not ui.staleLabel.visible
    output = ui.outputSelector.currentNode()
    assert (
        output.GetClosedSurfaceInternalRepresentation(segments.lastMade(output)).GetPointData().GetNormals()
    )
    nodes = node_ids(scene)
    assert len(segments.segmentIds(user.apply())) == 1 and node_ids(scene) == nodes


def test_each_scan_keeps_its_own_result_and_chart(user, scene, volume, phantom):
    other, view = addPhantom(scene, phantom, "Other"), "vtkMRMLPlotViewNode"
    first = user.apply()
    chart = scene.GetFirstNodeByClass(view).GetPlotChartNode()
    user.ui.volumeSelector.setCurrentNode(other)
    assert user.apply() is not first and scene.GetFirstNodeByClass(view).GetPlotChartNode() is not chart
    user.ui.volumeSelector.setCurrentNode(volume)
    assert user.ui.outputSelector.currentNode() is first and user.ui.resultSection.visible
    assert scene.GetFirstNodeByClass(view).GetPlotChartNode() is chart


def test_the_sample_is_offered_by_a_module_added_after_start_up(host):
    host.samples.clear()
    host.module.VesselStat(wrap(host.description))
    assert "VesselPhantom" in host.samples


def test_settings_of_a_later_release_are_left_alone(user, scene):
    parameterNode(scene).SetParameter("formatVersion", "2")
    stored = parameterNode(scene).GetParameter("settings")
    user.settle()
    assert "update the extension" in user.ui.statusLabel.text
    assert parameterNode(scene).GetParameter("settings") == stored


def test_the_mip_comes_and_goes(user, scene, volume):
    user.choose("otsu-ensemble")
    user.click("projectionsBox")
    user.apply()
    view, red = (
        scene.GetFirstNodeByClass("vtkMRMLViewNode"),
        scene.GetSingletonNode("Red", "vtkMRMLSliceCompositeNode"),
    )
    for _ in range(2):
        user.click("mipButton")
        (display,) = nodesOfClass(scene, "vtkMRMLVolumeRenderingDisplayNode")
        assert display.GetVisibility() and display.GetVolumeNode() is volume
        assert view.GetRaycastTechnique() == view.MaximumIntensityProjection
        assert scene.GetNodeByID(red.GetBackgroundVolumeID()).GetName().endswith("axial MIP")
        user.click("mipButton")
        assert not display.GetVisibility() and view.GetRaycastTechnique() == view.Composite
        assert red.GetBackgroundVolumeID() == volume.GetID()
    user.choose("mixture-mrf")
    user.apply()
    user.click("mipButton")
    assert red.GetBackgroundVolumeID() == volume.GetID()  # the projections are of another result
    scene.RemoveNode(volume)
    user.settle()
    assert view.GetRaycastTechnique() == view.Composite and max(view.GetBackgroundColor()) > 0


def test_measure_then_choose_a_branch(user, scene, volume):
    volume.SetAndObserveTransformNodeID(
        support.linear_node(scene, support.rotation(30, (0, 1, 0), (40, 0, 0))).GetID()
    )
    node = user.apply()
    user.click("measureButton")
    assert user.ui.progressBar.visible  # the click has returned, and the work goes on
    user.wait()
    assert user.host.installs == ["scikit-image"]
    table, nodes = user.ui.branchTable, MeasurementNodes.find(node)
    assert table.visible and table.rowCount == nodes.table.GetNumberOfRows() >= 4
    assert "Pieces" in user.ui.totalsLabel.text and not user.ui.staleLabel.visible

    real = unwrap(table)
    QTest.mouseClick(real.viewport(), Qt.LeftButton, pos=real.visualItemRect(real.item(1, 0)).center())
    line = support.to_world(nodes.model, nodes.branch(1))
    for view in nodesOfClass(scene, "vtkMRMLSliceNode"):
        assert np.allclose(
            slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 3], line[len(line) // 2], atol=1e-3
        )
    camera = scene.GetFirstNodeByClass("vtkMRMLCameraNode")
    assert np.allclose(camera.GetFocalPoint(), (line.min(axis=0) + line.max(axis=0)) / 2, atol=1.5)

    paint(node, segments.lastMade(node), box(slice(3), slice(3)), volume)
    user.widget.enter()
    assert user.ui.staleLabel.visible


def test_nothing_is_installed_or_run_after_a_no(user):
    user.apply()
    user.host.installFailure = RuntimeError("User declined package installation")
    user.click("measureButton")
    assert not user.widget.runner.job and "Nothing was installed" in user.ui.statusLabel.text
    user.host.installFailure = subprocess.CalledProcessError(1, "pip")
    user.click("reportButton")
    assert "could not be installed" in user.take_errors()[0]


def test_saved_settings_give_the_same_mask_on_the_command_line(user, scene, volume, tmp_path):
    from VesselStatLib.cli import main

    volume.SetIJKToRASDirections([[0, 0, -1], [-1, 0, 0], [0, 1, 0]])  # the windows follow the anatomy
    user.choose("otsu-ensemble")
    user.ui.seedBox.value, user.ui.windowsBox.value = 7, 40
    node = user.apply()
    user.slide(0.7)
    user.host.chosenPath = settings = str(tmp_path / "réglages 設定.json")
    user.click("saveSettingsButton")
    storage = volume.CreateDefaultStorageNode()
    storage.UnRegister(None)
    storage.SetFileName(str(tmp_path / "scan.nrrd"))
    assert storage.WriteData(volume)
    assert not main(
        ["segment", str(tmp_path / "scan.nrrd"), "-o", str(tmp_path / "mask.nrrd"), "--settings", settings]
    )
    mask = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "mask.nrrd"))
    assert mask.any() and np.array_equal(
        sys.modules["VesselStatSlicer.selftest"].maskOf(node, volume), mask != 0
    )

    tuned = user.widget.state.settings
    user.click("defaultsButton")
    user.click("loadSettingsButton")
    assert user.widget.state.settings == tuned
    user.host.chosenPath = str(tmp_path / "scan.nrrd")
    user.click("loadSettingsButton")
    assert "not valid JSON" in user.take_errors()[0] and user.widget.state.settings == tuned


def test_save_report(user, tmp_path):
    user.apply()
    user.host.chosenPath = str(tmp_path / "report.html")
    user.click("reportButton")
    user.wait()
    assert user.host.installs == ["scikit-image matplotlib"]
    assert "mixture-mrf" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert user.host.chosenPath in user.ui.statusLabel.text


def test_the_help_cites_both_papers(host):
    assert "10.1186/s12938-016-0241-7" in host.description.helpText
    assert "10.1049/htl.2018.5031" in host.description.helpText
    assert not host.description.icon.pixmap(32).isNull()
