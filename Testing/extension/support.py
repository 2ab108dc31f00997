"""Small scans, and ways of looking at a scene that do not go through the code under test."""

import contextlib

import numpy as np
import psutil
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from VesselStatLib.phantoms import Phantom
from VesselStatLib.phantoms.shapes import Tube, render

LU = {"method": "mixture-mrf"}
SHAPE, SPACING = (36, 44, 52), (0.7, 0.5, 0.6)


def two_vessels():
    """An asymmetric fork, and a separate vessel at high x."""
    tubes = [
        Tube(np.array([(0, 6, 6), (12, 9, 10), (24, 6, 16)]), 1.5),
        Tube(np.array([(12, 9, 10), (20, 19, 5)]), 1.2),
        Tube(np.array([(0, 16, 25), (24, 14, 26)]), 1.3),
    ]
    share, truth = render(SHAPE, SPACING, tubes)
    image = 60 + 150 * share + np.random.default_rng(0).normal(0, 6, SHAPE)
    return Phantom(image.astype(np.int16), truth, SPACING)


def rotation(degrees, axis, shift=(0, 0, 0), scale=(1, 1, 1)):
    transform = vtk.vtkTransform()
    transform.Translate(shift)
    transform.RotateWXYZ(degrees, axis)
    transform.Scale(scale)
    return transform.GetMatrix()


def linear_node(scene, matrix):
    node = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    node.SetMatrixTransformToParent(matrix)
    return node


def warp_node(scene):
    """A thin-plate warp that moves points by about 12 mm, and not all alike."""
    corners = np.array(np.meshgrid(*[(-40, 0, 40)] * 3)).reshape(3, -1).T
    moved = corners + np.array([10, -6, 3]) + np.random.default_rng(1).normal(0, 1.5, corners.shape)
    warp = vtk.vtkThinPlateSplineTransform()
    warp.SetBasisToR()
    for rows, setter in ((corners, warp.SetSourceLandmarks), (moved, warp.SetTargetLandmarks)):
        points = vtk.vtkPoints()
        for row in rows:
            points.InsertNextPoint(row)
        setter(points)
    node = scene.AddNewNodeByClass("vtkMRMLTransformNode")
    node.SetAndObserveTransformToParent(warp)
    return node


def to_world(node, positions):
    transform = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(node.GetParentTransformNode(), None, transform)
    return np.array([transform.TransformPoint(position) for position in positions])


def world_of_voxels(volume, indices):
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return to_world(volume, [matrix.MultiplyPoint((*index[::-1], 1))[:3] for index in indices])


def world_of_segment(node, segment_id):
    """The world position of each of a segment's voxels."""
    image, matrix = slicer.vtkOrientedImageData(), vtk.vtkMatrix4x4()
    node.GetBinaryLabelmapRepresentation(segment_id, image)
    image.GetImageToWorldMatrix(matrix)
    if image.IsEmpty():
        return np.zeros((0, 3))
    values = vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])
    ijk = np.argwhere(values)[:, ::-1] + image.GetExtent()[::2]
    return to_world(node, [matrix.MultiplyPoint((*index, 1))[:3] for index in ijk])


def voxel_count(node, segment_id):
    return len(world_of_segment(node, segment_id))


def paint(node, segment_id, mask, volume):
    """Replace a segment's voxels, as the Segment Editor does."""
    image, matrix = slicer.vtkOrientedImageData(), vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    image.SetDimensions(mask.shape[::-1])
    image.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    vtk_to_numpy(image.GetPointData().GetScalars())[:] = mask.ravel()
    image.SetImageToWorldMatrix(matrix)
    assert slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(image, node, segment_id)


def add_segment(node, name, mask, volume):
    segment_id = node.GetSegmentation().AddEmptySegment("", name)
    paint(node, segment_id, mask, volume)
    return segment_id


def box(*slices):
    mask = np.zeros(SHAPE, bool)
    mask[slices] = True
    return mask


def node_ids(scene):
    return sorted(node.GetID() for node in scene.GetNodes())


def save_and_reopen(scene, path):
    assert scene.WriteToMRB(str(path))
    scene.Clear()
    assert scene.ReadFromMRB(str(path), True)


def children():
    """Our live descendants, but for the helper that `multiprocessing` keeps after a batch's test."""
    alive = []
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if child.status() != "zombie" and "multiprocessing" not in " ".join(child.cmdline()):
                alive.append(child)
    return alive
