"""The volumes, regions and points that users bring."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from extension import support
from extension.support import LU, SHAPE, add_segment, box, node_ids
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from VesselStatSlicer import segments
from VesselStatSlicer.grid import Grid, resampled
from VesselStatSlicer.inputs import Guides, voxelsOf
from VesselStatSlicer.sample import addPhantom

import VesselStatLib as vs
from VesselStatLib import limits
from VesselStatLib.phantoms.tree import tree_phantom
from VesselStatLib.stages.metrics import dice

EVERY_VOXEL = np.argwhere(np.ones(SHAPE))


def vector_volume(scene, channels):
    node = scene.AddNewNodeByClass("vtkMRMLVectorVolumeNode", "Picture")
    slicer.util.updateVolumeFromArray(node, np.stack(channels, axis=-1))
    return node


@pytest.mark.parametrize("inside_out", [False, True])
def test_a_turned_box_on_an_oblique_volume(scene, volume, inside_out):
    volume.SetAndObserveTransformNodeID(support.linear_node(scene, support.rotation(25, (1, 0, 1))).GetID())
    roi = scene.AddNewNodeByClass("vtkMRMLMarkupsROINode")
    roi.SetCenter(2, -1, 3)
    roi.SetSize(9.1, 14.3, 7.7)
    roi.SetInsideOut(inside_out)
    turn = support.rotation(35, (0, 1, 2), (1, 2, 0))
    roi.SetAndObserveTransformNodeID(support.linear_node(scene, turn).GetID())
    mask = Guides(roi).mask(Grid.ofVolume(volume))
    inside = np.array([roi.IsPointInROIWorld(at) for at in support.world_of_voxels(volume, EVERY_VOXEL[::7])])
    assert 0.02 < inside.mean() < 0.98
    assert np.array_equal(mask.ravel()[::7], inside)


@pytest.mark.parametrize("kind", ["segment", "labelmap", "surface"])
def test_a_region_on_another_grid(logic, scene, volume, phantom, kind):
    """A ball, drawn on a coarser, turned grid under a warp."""
    other = addPhantom(scene, replace(phantom, spacing=(1.0, 1.0, 1.0)))
    other.SetIJKToRASMatrix(support.rotation(20, (0, 0, 1), (-30, -24, -20)))
    warp = support.warp_node(scene)
    other.SetAndObserveTransformNodeID(warp.GetID())
    ball = (np.linalg.norm(support.world_of_voxels(other, EVERY_VOXEL), axis=1) < 9).reshape(SHAPE)
    if kind == "labelmap":
        slicer.util.updateVolumeFromArray(other, ball.astype(np.uint8) * 5)
        guides = Guides(other)
    else:
        node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
        node.SetAndObserveTransformNodeID(warp.GetID())
        node.SetReferenceImageGeometryParameterFromVolumeNode(other)
        add_segment(node, "Rest", ~ball, other)
        guides = Guides(node, add_segment(node, "Ball", ball, other))
        node.GetSegmentation().CollapseBinaryLabelmaps(False)
        if kind == "surface":
            node.CreateClosedSurfaceRepresentation()
            node.SetSourceRepresentationToClosedSurface()
            node.RemoveBinaryLabelmapRepresentation()
    expected = np.linalg.norm(support.world_of_voxels(volume, EVERY_VOXEL), axis=1) < 9
    assert dice(guides.mask(Grid.ofVolume(volume)), expected.reshape(SHAPE)) > 0.95


def test_a_region_and_points_reach_the_library(logic, scene, volume, phantom):
    volume.SetAndObserveTransformNodeID(support.warp_node(scene).GetID())
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    add_segment(node, "Lower half", box(slice(0, 18)), volume)
    points = scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    points.AddControlPoint(support.world_of_voxels(volume, [(9, 31, 42)])[0])
    points.UnsetNthControlPointPosition(points.AddControlPoint(500, 0, 0))  # not placed yet
    mask = logic.process(volume, node, region=node, points=points, **LU).result.mask
    assert not mask[18:].any() and not mask[..., :34].any()
    assert dice(mask, phantom.truth & box(slice(0, 18), slice(None), slice(34, None))) > 0.8


def test_remove_bone_reaches_the_library(logic, scene):
    head = tree_phantom((40, 64, 64), modality="cta")
    out = logic.process(addPhantom(scene, head), remove_bone="off")
    assert out.result.settings.remove_bone == "off"
    assert np.array_equal(out.result.mask, vs.segment(head.image, head.spacing, remove_bone="off").mask)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16, np.float32, np.float64])
def test_voxel_types(logic, scene, phantom, kind):
    image = phantom.image.astype(kind)
    if kind is np.float64:
        image[3, 30, 10] = np.nan
    volume = addPhantom(scene, replace(phantom, image=image))
    mask = logic.process(volume, **LU).result.mask
    assert dice(mask, vs.segment(phantom.image, phantom.spacing, **LU).mask) >= 0.999
    assert np.array_equal(slicer.util.arrayFromVolume(volume), image, equal_nan=True)


@pytest.mark.parametrize("axis", range(3))
def test_one_slice(logic, scene, phantom, axis):
    flat = replace(phantom, image=phantom.image.max(axis, keepdims=True))
    out = logic.process(addPhantom(scene, flat), **LU)
    assert dice(out.result.mask, phantom.truth.max(axis, keepdims=True)) > 0.7
    assert support.voxel_count(out.segmentation, out.segmentId) == out.result.mask.sum()


@pytest.mark.parametrize("slices", [2, 3])
def test_a_thin_stack(logic, scene, phantom, slices):
    out = logic.process(
        addPhantom(scene, replace(phantom, image=phantom.image.max(1)[None].repeat(slices, 0)))
    )
    assert dice(out.result.mask[0], phantom.truth.max(1)) > 0.7


def test_a_grey_picture_saved_in_colour(logic, scene, phantom, tmp_path):
    grey = phantom.image.max(0).astype(np.uint8)
    picture = sitk.GetImageFromArray(np.stack([grey[None]] * 3, -1), isVector=True)
    sitk.WriteImage(picture, tmp_path / "grey.nrrd")  # slicer-core has no PNG reader
    path = (tmp_path / "grey.nrrd").rename(tmp_path / "gris é 灰.nrrd")
    volumes = slicer.vtkSlicerVolumesLogic()
    volumes.SetMRMLScene(scene)
    node = volumes.AddArchetypeVolume(str(path), "Picture", 0)
    assert node.IsA("vtkMRMLVectorVolumeNode")
    assert np.array_equal(logic.process(node, **LU).result.mask[0], vs.segment(grey, (1, 1), **LU).mask)
    with_alpha = vector_volume(scene, [grey[None]] * 3 + [np.full_like(grey[None], 255)])
    assert np.array_equal(voxelsOf(with_alpha)[0], grey)


def test_bad_input_names_its_cause_and_changes_nothing(logic, scene, volume, phantom):
    def add(kind):
        return scene.AddNewNodeByClass(f"vtkMRML{kind}Node")

    far, surfaces, several = add("MarkupsROI"), add("Segmentation"), add("Segmentation")
    far.SetCenter(500, 0, 0)
    far.SetSize(5, 5, 5)
    for node in (surfaces, several, several):
        add_segment(node, "Mine", box(slice(2, 5)), volume)
    surfaces.CreateClosedSurfaceRepresentation()
    surfaces.SetSourceRepresentationToClosedSurface()
    outside = add("MarkupsFiducial")
    outside.AddControlPoint(500, 0, 0)
    grey = phantom.image.astype(np.uint8)
    cases = {
        "expected a node": (None, {}),
        "must be a volume": (far, {}),
        "no grey voxels": (add("ScalarVolume"), {}),
        "not in the logic's scene": (addPhantom(other := slicer.vtkMRMLScene(), phantom), {}),
        "in colour": (vector_volume(scene, [grey, grey // 2, grey]), {}),
        "sensitivity must be": (volume, {"sensitivity": 2}),
        "outside the scan": (volume, {"region": far}),
        "no size": (volume, {"region": add("MarkupsROI")}),
        "2 segments": (volume, {"region": several}),
        "choose another": (volume, {"region": several, "regionSegmentId": "gone"}),
        "region must be": (volume, {"region": outside}),
        "point 1 is outside": (volume, {"points": outside}),
        "holds surfaces": (volume, {"output": surfaces}),
        "must be a segmentation": (volume, {"output": volume}),
    }
    before = node_ids(scene)
    for cause, (node, options) in cases.items():
        with pytest.raises(vs.VesselStatError, match=cause):
            logic.process(node, **options)
    assert node_ids(scene) == before and other.GetNumberOfNodesByClass("vtkMRMLSegmentationNode") == 0


def test_a_job_that_cannot_fit_is_refused_before_it_starts(logic, volume, monkeypatch, temporary):
    monkeypatch.setattr(limits, "memory_needed", lambda shape, method: 2**60)
    monkeypatch.setattr(limits, "memory_available", lambda: np.inf)  # as in Slicer, which has no psutil
    with pytest.raises(vs.VesselStatError, match="not enough memory"):
        logic.start(volume)
    assert list(temporary.iterdir()) == []


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    mask=arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=5)),
    degrees=st.integers(0, 359),
    scale=st.tuples(*[st.sampled_from([-2.0, -0.3, 0.45, 1.0])] * 3),
)
def test_any_mask_on_any_grid_comes_back_unchanged(mask, degrees, scale):
    scene = slicer.vtkMRMLScene()
    volume = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    slicer.util.updateVolumeFromArray(volume, mask.astype(np.uint8))
    volume.SetIJKToRASMatrix(support.rotation(degrees, (1, 2, 3), (7, -3, 0.5), scale))
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    made = segments.writeSegment(node, mask, volume, surface=False)
    assert np.array_equal(resampled(*segments.readSegment(node, made), Grid.ofVolume(volume)), mask)
    assert segments.isUnedited(node, made)
