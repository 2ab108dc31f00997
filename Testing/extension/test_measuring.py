"""Measurements and the report, through the logic."""

from dataclasses import replace

import numpy as np
import pytest
import slicer
from extension import support
from extension.support import LU, SHAPE, SPACING, add_segment, box, node_ids, paint
from scipy.spatial import KDTree
from VesselStatSlicer import segments
from VesselStatSlicer.centerlines import RADIUS, MeasurementNodes
from VesselStatSlicer.sample import addPhantom

import VesselStatLib as vs
from VesselStatLib.phantoms.shapes import Tube, render


def column(table, heading):
    return slicer.util.arrayFromTableColumn(table, heading)


def written(scene, mask, volume):
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    return node, segments.writeSegment(node, mask, volume, surface=False)


def test_measures_the_segment_as_it_is_now(logic, scene, volume, phantom, tmp_path):
    node, made = written(scene, phantom.truth, volume)
    first, tree = logic.measure(node), vs.measure(phantom.truth, SPACING)
    assert np.allclose(column(first.table, "Length (mm)"), [branch.length for branch in tree.branches])
    assert (column(first.totals, "Pieces"), column(first.totals, "Junctions")) == (2, 1)
    display = first.model.GetDisplayNode()
    assert display.GetScalarVisibility() and display.GetActiveScalarName() == RADIUS
    radii = slicer.util.arrayFromModelPointData(first.model, RADIUS)
    assert np.array_equal(radii, np.concatenate([branch.radii for branch in tree.branches]))

    before = node_ids(scene)
    paint(node, made, phantom.truth & box(slice(None), slice(None), slice(34, None)), volume)
    second = logic.measure(node)
    assert second.table.GetNumberOfRows() == second.model.GetPolyData().GetNumberOfLines() == 1
    assert node_ids(scene) == before

    line, node_id = second.branch(0), node.GetID()
    support.save_and_reopen(scene, tmp_path / "measured.mrb")
    reopened = MeasurementNodes.find(scene.GetNodeByID(node_id))
    assert np.allclose(reopened.branch(0), line, atol=1e-4)
    assert column(reopened.table, "Mean radius (mm)") == pytest.approx(1.3, rel=0.05)


@pytest.mark.parametrize("parent", ["doubling", "warp"])
def test_lengths_and_centerlines_are_the_worlds(logic, scene, volume, parent):
    ends = np.array([(-5, 8, 10), (30, 14, 20)])
    _, mask = render(SHAPE, SPACING, [Tube(ends, 2.0)])
    volume.SetIJKToRASMatrix(support.rotation(30, (1, 2, 3), (5, -9, 2), (0.6, -0.5, 0.7)))
    doubling = support.linear_node(scene, support.rotation(50, (0, 1, 1), (30, 0, -8), (2, 2, 2)))
    volume.SetAndObserveTransformNodeID(
        (doubling if parent == "doubling" else support.warp_node(scene)).GetID()
    )
    measured = logic.measure(written(scene, mask, volume)[0])
    axis = support.world_of_voxels(volume, np.linspace(*ends, 500) / SPACING)
    line = support.to_world(measured.model, measured.branch(0))
    scale = 2 if parent == "doubling" else 1
    assert np.median(KDTree(axis).query(line)[0]) < 0.25 * scale
    assert measured.tree.length == pytest.approx(
        np.linalg.norm(np.diff(line, axis=0), axis=1).sum(), rel=0.02
    )
    assert measured.tree.branches[0].mean_radius == pytest.approx(2.0 * scale, rel=0.07)


def test_a_flat_segment_is_2d_only_in_a_2d_scan(logic, scene, volume, phantom):
    bar = box(slice(5, 6), slice(10, 15), slice(4, 40))
    assert logic.measure(written(scene, bar, volume)[0]).tree.dimensions == 3
    picture = addPhantom(scene, replace(phantom, image=phantom.image[5:6]))
    assert logic.measure(written(scene, bar[5:6], picture)[0]).tree.dimensions == 2


def test_the_report_of_a_reopened_and_edited_result(logic, scene, volume, tmp_path):
    volume.SetName("DOE^JANE 1970")
    out = logic.process(volume, **LU)
    ids = out.segmentation.GetID(), volume.GetID()
    support.save_and_reopen(scene, tmp_path / "scene.mrb")
    node, volume = map(scene.GetNodeByID, ids)
    paint(node, out.segmentId, out.result.mask & box(slice(0, 20)), volume)
    path = tmp_path / "rapport é 報告.html"
    logic.saveReport(node, path)
    page = path.read_text(encoding="utf-8")
    assert "was edited" in page and "mixture-mrf" in page and "Total length" in page
    assert "DOE^JANE" not in page

    scene.RemoveNode(volume)
    with pytest.raises(vs.VesselStatError, match="needs the scan"):
        logic.saveReport(node, path)
    assert path.read_text(encoding="utf-8") == page


def test_nothing_to_measure_or_report(logic, scene, volume, tmp_path):
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    with pytest.raises(vs.VesselStatError, match="has no segment"):
        logic.measure(node)
    add_segment(node, "Empty", box(slice(0)), volume)
    with pytest.raises(vs.VesselStatError, match="nothing to measure"):
        logic.measure(node)
    with pytest.raises(vs.VesselStatError, match="that VesselStat made"):
        logic.saveReport(node, tmp_path / "report.html")
