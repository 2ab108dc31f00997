"""Files that pass between the command line and Slicer, on real MRML."""

from pathlib import Path

import numpy as np
import pytest
import slicer
import vtk
from cli.samples import ON_FORK, QUICK, SHAPE, flat_vessels, load, position, save
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from VesselStatLib import appearance
from VesselStatLib.files.images import read_image
from VesselStatLib.files.masks import read_mask
from VesselStatLib.files.points import read_points
from VesselStatLib.files.writing import write_mask


@pytest.fixture
def scene():
    scene = slicer.vtkMRMLScene()
    logic = slicer.vtkSlicerSegmentationsModuleLogic()
    logic.SetMRMLScene(scene)
    yield scene


def storage(scene, path):
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationStorageNode")
    node.SetFileName(str(Path(path).resolve()))
    return node


def opened(scene, path):
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    assert storage(scene, path).ReadData(node)
    assert node.GetSegmentation().GetNumberOfSegments() == 1
    return node.GetSegmentation(), node.GetSegmentation().GetNthSegment(0)


def matrix_of(labelmap):
    matrix = vtk.vtkMatrix4x4()
    labelmap.GetImageToWorldMatrix(matrix)
    return matrix


def test_the_output_opens_as_a_named_coloured_segment_in_place(run, scan, scene):
    run("segment", scan, "-o", "out.seg.nrrd", *QUICK)
    segmentation, segment = opened(scene, "out.seg.nrrd")
    terminology = vtk.reference("")
    assert segment.GetTag("TerminologyEntry", terminology) and "SCT^59820001^Blood vessel" in str(terminology)
    assert segment.GetName() == "Vessels"
    assert segment.GetColor() == pytest.approx(appearance.SEGMENT_COLOUR, abs=1e-5)
    labelmap = segment.GetRepresentation("Binary labelmap")
    assert np.array_equal(vtk_to_numpy(labelmap.GetPointData().GetScalars()), load("out.seg.nrrd").ravel())
    reference = slicer.vtkOrientedImageData()
    geometry = segmentation.GetConversionParameter("Reference image geometry")
    assert slicer.vtkSegmentationConverter.DeserializeImageGeometry(geometry, reference, False)
    assert reference.GetDimensions() == SHAPE[::-1]
    for image in (labelmap, reference):
        ras = matrix_of(image).MultiplyDoublePoint((*ON_FORK[::-1], 1))[:3]
        assert ras == pytest.approx(np.multiply(position(ON_FORK), (-1, -1, 1)), abs=1e-4)


def test_a_pictures_output_opens_too(run, scene):
    run("segment", save(Path("a.png"), flat_vessels()[0].astype(np.uint8)), "-o", "out.seg.nrrd", *QUICK)
    labelmap = opened(scene, "out.seg.nrrd")[1].GetRepresentation("Binary labelmap")
    assert labelmap.GetDimensions() == (90, 72, 1) and labelmap.GetScalarRange() == (0, 1)


def test_a_one_voxel_branch_keeps_its_surface(scan, scene):
    line = np.zeros(SHAPE, bool)
    line[(np.arange(4, 34),) * 3] = True
    write_mask(line, read_image(scan).grid, Path("line.seg.nrrd"))
    segmentation, segment = opened(scene, "line.seg.nrrd")
    assert segmentation.CreateRepresentation("Closed surface")
    mass, pieces = vtk.vtkMassProperties(), vtk.vtkPolyDataConnectivityFilter()
    for measure in (mass, pieces):
        measure.SetInputData(segment.GetRepresentation("Closed surface"))
    pieces.SetExtractionModeToAllRegions()
    pieces.Update()
    assert mass.GetVolume() > 0.1 * 30 * 0.72  # with Slicer's defaults it has none
    assert pieces.GetNumberOfExtractedRegions() == 1


@pytest.mark.parametrize("overlapping", [False, True], ids=["one layer", "two layers"])
def test_a_segmentation_that_slicer_saved_is_a_mask(run, scan, scene, overlapping):
    grid = read_image(scan).grid
    write_mask(np.ones(SHAPE, bool), grid, Path("whole.seg.nrrd"))
    geometry = matrix_of(opened(scene, "whole.seg.nrrd")[1].GetRepresentation("Binary labelmap"))
    parts = {"liver": np.zeros(SHAPE, bool), "tumour": np.zeros(SHAPE, bool)}
    parts["liver"][5:20, 8:25, 10:30] = True
    parts["tumour"][(15 if overlapping else 22) : 28, 10:20, 12:20] = True
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    for name, part in parts.items():
        labelmap = slicer.vtkOrientedImageData()
        labelmap.SetDimensions(SHAPE[::-1])
        labelmap.SetImageToWorldMatrix(geometry)
        labelmap.GetPointData().SetScalars(numpy_to_vtk(part.ravel().astype(np.uint8), deep=True))
        node.AddSegmentFromBinaryLabelmapRepresentation(labelmap, name)
    writer = storage(scene, "organs.seg.nrrd")
    writer.SetCropToMinimumExtent(True)
    assert writer.WriteData(node)
    assert load("organs.seg.nrrd").shape == (23, 17, 20, 2)[: 3 + overlapping]

    assert np.array_equal(read_mask("organs.seg.nrrd", grid), parts["liver"] | parts["tumour"])
    for name, part in parts.items():
        assert np.array_equal(read_mask("organs.seg.nrrd", grid, name), part)
    command = ("segment", scan, "-o", "out.nrrd", "--mask", "organs.seg.nrrd", *QUICK)
    assert "2 segments were taken together" in run(*command).out
    assert "'liver', 'tumour'" in run(*command, "--label", "spleen", status=1).err


def test_a_point_list_that_slicer_saved(scene):
    node = scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    node.AddControlPoint(1.5, -2, 3)
    node.UnsetNthControlPointPosition(node.AddControlPoint(7, 7, 7))
    writer = slicer.vtkMRMLMarkupsJsonStorageNode()
    writer.SetFileName(str(Path("points.mrk.json").resolve()))
    assert scene.AddNode(writer).WriteData(node)
    assert read_points(Path("points.mrk.json")) == [(-1.5, 2, 3)]
