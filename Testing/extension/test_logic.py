"""The logic on a bare MRML scene: results, geometry, and the user's work."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import slicer
import vtk
from extension import support
from extension.support import LU, add_segment, box, node_ids, paint, voxel_count
from scipy.spatial import KDTree
from VesselStatSlicer import record, segments
from VesselStatSlicer.chart import drawChart, fitRows
from VesselStatSlicer.sample import addPhantom

import VesselStatLib as vs
from VesselStatLib.appearance import SEGMENT_TERMINOLOGY
from VesselStatLib.results import Fit, Result

ROOT = Path(__file__).parents[2]


def assert_placed(out, volume, tolerance=1e-4):
    expected = support.world_of_voxels(volume, np.argwhere(out.result.mask))
    found = support.world_of_segment(out.segmentation, out.segmentId)
    assert len(expected) > 500
    assert KDTree(expected).query(found)[0].max() < tolerance
    assert KDTree(found).query(expected)[0].max() < tolerance


def write(node, mask, volume):
    return segments.writeSegment(node, mask, volume, surface=True)


@pytest.fixture
def node(scene, logic):
    return scene.AddNewNodeByClass("vtkMRMLSegmentationNode")


def test_runs_with_no_qt_and_no_application():
    script = f"""
import sys; sys.path[:0] = {[str(ROOT / part) for part in ("VesselStat", "Testing", "")]!r}
import slicer
from extension.support import two_vessels
from VesselStatSlicer.logic import VesselStatLogic
from VesselStatSlicer.sample import addPhantom
scene = slicer.vtkMRMLScene()
node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
out = VesselStatLogic(scene).process(addPhantom(scene, two_vessels()), node, method="mixture-mrf")
assert out.segmentation.GetClosedSurfaceInternalRepresentation(out.segmentId).GetNumberOfPolys() > 1000
assert not {{"qt", "ctk", "PySide6"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_gives_the_librarys_mask_with_terminology_in_the_inputs_study(logic, scene, volume, phantom):
    hierarchy = scene.GetSubjectHierarchyNode()
    study = hierarchy.CreateStudyItem(hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), "A"), "B")
    hierarchy.CreateItem(study, volume)
    stages = []
    options = {**LU, "sensitivity": 0.6, "diameters": (1, 5)}
    out = logic.process(volume, vesselness=True, progress=lambda *step: stages.append(step), **options)

    analysis = vs.analyse(phantom.image, phantom.spacing, **options)
    assert np.array_equal(out.result.mask, analysis.result().mask)
    assert np.allclose(slicer.util.arrayFromVolume(out.vesselness), analysis.response(), atol=1e-4)
    assert_placed(out, volume)
    tag = vtk.reference("")
    out.segmentation.GetSegmentation().GetSegment(out.segmentId).GetTag("TerminologyEntry", tag)
    assert tag == SEGMENT_TERMINOLOGY
    assert hierarchy.GetItemParent(hierarchy.GetItemByDataNode(out.segmentation)) == study
    assert out.segmentation.GetNodeReference("referenceImageGeometryRef") is volume
    assert [fraction for fraction, _ in stages] == sorted(fraction for fraction, _ in stages)
    assert len({stage for _, stage in stages}) > 1 and stages[-1][0] == 1


@pytest.mark.parametrize("parent", ["linear", "warp"])
def test_oblique_flipped_and_transformed_through_a_saved_scene(logic, scene, volume, parent, tmp_path):
    volume.SetIJKToRASMatrix(support.rotation(30, (1, 2, 3), (5, -9, 2), (0.6, -0.5, 0.7)))
    linear = support.linear_node(scene, support.rotation(50, (0, 1, 1), (30, 0, -8)))
    volume.SetAndObserveTransformNodeID((linear if parent == "linear" else support.warp_node(scene)).GetID())
    out = logic.process(volume, **LU)
    assert_placed(out, volume)

    before = support.world_of_segment(out.segmentation, out.segmentId)
    ids = volume.GetID(), out.segmentation.GetID(), out.chart.GetID()
    support.save_and_reopen(scene, tmp_path / "scène 血管.mrb")
    volume, node, chart = map(scene.GetNodeByID, ids)
    assert np.allclose(support.world_of_segment(node, out.segmentId), before, atol=1e-3)
    assert chart.GetNumberOfPlotSeriesNodes() == 6
    assert chart.GetPlotSeriesNode().GetTableNode().GetNumberOfRows() == len(out.result.fit.centres)
    kept = record.load(node, out.segmentId)
    assert (kept.settings, kept.notes) == (out.result.settings, out.result.notes)
    assert np.array_equal(kept.fit.total, out.result.fit.total)
    assert record.sourceVolume(node, out.segmentId) is volume
    before = node_ids(scene)
    again = logic.process(volume, node, **LU)
    assert (again.segmentId, again.chart, node_ids(scene)) == (out.segmentId, chart, before)
    assert_placed(again, volume)  # which Slicer has made right-handed on reading


def test_an_unedited_segment_is_replaced_and_an_edited_one_kept(node, volume, phantom):
    first = write(node, phantom.truth, volume)
    node.GetSegmentation().GetSegment(first).SetName("Renamed")
    assert write(node, box(slice(2, 9)), volume) == first
    assert node.GetSegmentation().GetSegment(first).GetName() == "Renamed"

    edited = box(slice(2, 9))
    edited[5, 20, 20] = False  # one voxel, deep inside
    paint(node, first, edited, volume)
    second = write(node, phantom.truth, volume)
    assert write(node, box(slice(0, 1)), volume) == second != first
    assert (voxel_count(node, first), voxel_count(node, second)) == (edited.sum(), box(slice(0, 1)).sum())


def test_a_moved_or_copied_segment_is_the_users(node, volume, phantom):
    first = write(node, phantom.truth, volume)
    copy = slicer.vtkSegment()
    copy.DeepCopy(node.GetSegmentation().GetSegment(first))
    node.GetSegmentation().AddSegment(copy, "copy")
    assert write(node, box(slice(2, 4), slice(2, 4), slice(2, 4)), volume) == first
    assert voxel_count(node, "copy") == phantom.truth.sum()
    paint(node, first, box(slice(3, 5), slice(2, 4), slice(2, 4)), volume)
    assert write(node, phantom.truth, volume) not in (first, "copy")


def test_an_empty_result_replaces_and_is_replaced(node, volume, phantom):
    first = write(node, phantom.truth, volume)
    assert write(node, np.zeros_like(phantom.truth), volume) == first
    assert (
        voxel_count(node, first) == node.GetClosedSurfaceInternalRepresentation(first).GetNumberOfPolys() == 0
    )
    assert write(node, phantom.truth, volume) == first


def test_other_segments_survive_a_shared_layer(node, volume, phantom):
    mine = box(slice(0, 6), slice(38, 44))
    liver = add_segment(node, "Liver", mine, volume)
    vessels = write(node, phantom.truth, volume)
    node.GetSegmentation().CollapseBinaryLabelmaps(False)  # as saving does
    assert node.GetSegmentation().GetNumberOfLayers() == 1
    assert write(node, phantom.truth | mine, volume) == vessels
    assert (voxel_count(node, liver), voxel_count(node, vessels)) == (
        mine.sum(),
        (phantom.truth | mine).sum(),
    )
    assert write(node, phantom.truth, volume) == vessels
    assert node.GetSegmentation().GetConversionParameter("Smoothing factor") == "0.5"


@pytest.mark.parametrize(("parent", "tolerance"), [("linear", 1e-4), ("warp", 0.9)])
def test_an_output_with_the_users_segments_keeps_its_transform(logic, scene, node, volume, parent, tolerance):
    liver = add_segment(node, "Liver", box(slice(0, 3), slice(0, 3)), volume)
    before = support.world_of_segment(node, liver)
    volume.SetIJKToRASMatrix(support.rotation(40, (1, 2, 3), (5, -9, 2), (0.6, -0.5, 0.7)))
    linear = support.linear_node(scene, support.rotation(50, (0, 1, 1), (30, 0, -8)))
    volume.SetAndObserveTransformNodeID((linear if parent == "linear" else support.warp_node(scene)).GetID())
    out = logic.process(volume, node, **LU)
    assert_placed(out, volume, tolerance)
    assert segments.isUnedited(node, out.segmentId)
    assert np.array_equal(support.world_of_segment(node, liver), before)


@pytest.mark.parametrize("step", [(1, 0, 0), (1, 1, 0), (1, 1, 1)])
def test_a_one_voxel_branch_shows_whole_in_the_surface(node, volume, step):
    mask = box(slice(0, 8), slice(0, 8), slice(0, 8))
    mask[tuple((6 + np.arange(25)[:, None] * step).T)] = True
    size = vtk.vtkMassProperties()
    size.SetInputData(node.GetClosedSurfaceInternalRepresentation(write(node, mask, volume)))
    with_branch, pieces = size.GetSurfaceArea(), vtk.vtkPolyDataConnectivityFilter()
    pieces.SetInputData(size.GetInput())
    pieces.SetExtractionModeToAllRegions()
    pieces.Update()
    assert pieces.GetNumberOfExtractedRegions() == 1
    mask[8:] = False
    size.SetInputData(node.GetClosedSurfaceInternalRepresentation(write(node, mask, volume)))
    assert with_branch - size.GetSurfaceArea() > 23 * 0.5**2  # more than one voxel's face for each voxel


def test_repeated_runs_and_other_methods_leave_no_pile(logic, scene, volume):
    out = logic.process(volume, **LU)
    count = scene.GetNumberOfNodes()
    otsu = logic.process(volume, out.segmentation, method="otsu-ensemble")
    names = [
        otsu.chart.GetNthPlotSeriesNode(n).GetName() for n in range(otsu.chart.GetNumberOfPlotSeriesNodes())
    ]
    assert "Sum" not in names
    assert scene.GetNumberOfNodesByClass("vtkMRMLPlotSeriesNode") == len(names)
    assert logic.process(volume, out.segmentation, **LU).chart is out.chart
    assert scene.GetNumberOfNodes() == count


def test_a_chart_with_no_threshold_or_no_fit(volume):
    fit = Fit("Score", np.arange(3.0), np.array([9, 0, 1]), np.inf)
    result = Result(np.zeros(0, bool), vs.Settings(), fit)
    chart = drawChart(volume, result)
    assert chart.GetNumberOfPlotSeriesNodes() == 1
    assert slicer.util.arrayFromTableColumn(chart.GetPlotSeriesNode().GetTableNode(), "Histogram").min() > 0
    assert np.isfinite(chart.GetXAxisRange()).all() and chart.GetYAxisRange()[0] > 0
    assert fitRows(fit) == [("Threshold", "nothing passes")]
    assert drawChart(volume, replace(result, fit=None)).GetNumberOfPlotSeriesNodes() == 0


def test_projections_lie_in_their_anatomical_planes(logic, volume):
    # The array's axes (z, y, x) run left, superior and anterior.
    volume.SetIJKToRASDirections([[0, 0, -1], [1, 0, 0], [0, 1, 0]])
    out = logic.process(volume, method="otsu-ensemble", projections=True)
    voxels = slicer.util.arrayFromVolume(volume)
    for plane, world_axis, array_axis in (("sagittal", 0, 0), ("coronal", 1, 2), ("axial", 2, 1)):
        nodes = out.projections[plane]
        assert np.array_equal(slicer.util.arrayFromVolume(nodes.image), voxels.max(array_axis, keepdims=True))
        assert (
            slicer.util.arrayFromVolume(nodes.votes).shape == slicer.util.arrayFromVolume(nodes.image).shape
        )
        flat = support.world_of_segment(nodes.segmentation, segments.lastMade(nodes.segmentation))
        solid = support.world_of_segment(out.segmentation, out.segmentId)
        assert np.ptp(flat[:, world_axis]) == 0
        others = [axis for axis in range(3) if axis != world_axis]
        assert np.median(KDTree(solid[:, others]).query(flat[:, others])[0]) < 1e-4


def test_cancelling_leaves_the_scene_as_it_was(logic, scene, volume):
    def cancel(fraction, stage):
        if stage != "Starting":
            raise vs.Cancelled

    before = node_ids(scene)
    with pytest.raises(vs.Cancelled):
        logic.process(volume, progress=cancel, method="otsu-ensemble", windows=100_000)
    assert node_ids(scene) == before


def test_a_scan_with_no_vessels_says_so(logic, scene, phantom):
    out = logic.process(addPhantom(scene, replace(phantom, image=np.full_like(phantom.image, 7))), **LU)
    assert "No vessels were found." in out.result.warnings
    assert voxel_count(out.segmentation, out.segmentId) == 0


def test_a_segment_added_beside_others_has_a_shaded_surface(node, volume, phantom):
    paint(node, write(node, phantom.truth, volume), box(slice(2)), volume)
    surface = node.GetClosedSurfaceInternalRepresentation(write(node, phantom.truth, volume))
    assert surface.GetNumberOfPolys() > 1000
    assert surface.GetPointData().GetNormals().GetNumberOfTuples() == surface.GetNumberOfPoints()


def test_writing_segments_logs_no_error(node, volume, phantom, capfd):
    paint(node, write(node, phantom.truth, volume), box(slice(2)), volume)
    write(node, box(slice(0)), volume)
    write(node, phantom.truth, volume)
    write(node, box(slice(0)), volume)
    assert capfd.readouterr().err == ""


def test_a_result_that_serves_as_the_region_is_not_replaced(logic, volume):
    first = logic.process(volume, sensitivity=1, **LU)
    node = first.segmentation
    second = logic.process(volume, node, region=node, sensitivity=0, **LU)
    assert second.segmentId != first.segmentId and second.keptSegmentId is None
    assert voxel_count(node, first.segmentId) == first.result.mask.sum()
    assert record.sourceRegion(node, second.segmentId).regionSegmentId == first.segmentId
