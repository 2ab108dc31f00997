"""Voxel grids in the scene, and moving arrays between them and VTK."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from VesselStatLib.orientation import orientation_of
from VesselStatLib.stages.morphology import bounds

RAS_TO_LPS = np.array([-1, -1, 1])
SQUARE_TOLERANCE = 0.01  # the cosine between two axes; it changes a length by half a per cent at most
WARP_SAMPLES = 17  # a side, to bound a warped box: finer than a registration's warp bends


@dataclass(frozen=True)
class Grid:
    """Where the voxels of a `(z, y, x)` array lie."""

    shape: tuple[int, ...]
    ijkToRas: np.ndarray  # 4 × 4, into the frame below `parent`
    parent: slicer.vtkMRMLTransformNode | None

    @classmethod
    def ofVolume(cls, volume: slicer.vtkMRMLVolumeNode) -> Grid:
        matrix = vtk.vtkMatrix4x4()
        volume.GetIJKToRASMatrix(matrix)
        return cls._ofExtent(volume.GetImageData(), matrix, volume.GetParentTransformNode())

    @classmethod
    def ofImage(cls, image: slicer.vtkOrientedImageData, parent: slicer.vtkMRMLTransformNode | None) -> Grid:
        matrix = vtk.vtkMatrix4x4()
        image.GetImageToWorldMatrix(matrix)
        return cls._ofExtent(image, matrix, parent)

    @classmethod
    def _ofExtent(
        cls, image: vtk.vtkImageData, matrix: vtk.vtkMatrix4x4, parent: slicer.vtkMRMLTransformNode | None
    ) -> Grid:
        whole = cls((), slicer.util.arrayFromVTKMatrix(matrix), parent)
        return whole.part(image.GetExtent()[4::-2], tuple(max(n, 0) for n in image.GetDimensions()[::-1]))

    @property
    def spacing(self) -> tuple[float, ...]:
        """The voxel size along each of the array's axes."""
        return tuple(np.linalg.norm(self._axes, axis=1).tolist())

    @property
    def orientation(self) -> str:
        return orientation_of(self._axes * RAS_TO_LPS)

    @property
    def _axes(self) -> np.ndarray:
        return self.ijkToRas[:3, 2::-1].T

    def part(self, corner: ArrayLike, shape: tuple[int, ...]) -> Grid:
        """The grid of `shape` voxels that starts at the index `corner`."""
        matrix = self.ijkToRas.copy()
        matrix[:3, 3] = self.positions(corner)
        return replace(self, shape=shape, ijkToRas=matrix)

    def positions(self, indices: ArrayLike) -> np.ndarray:
        """Array indices as RAS positions below the parent transform."""
        return np.asarray(indices) @ self._axes + self.ijkToRas[:3, 3]

    def indices(self, worldPosition: ArrayLike) -> tuple[float, ...]:
        """A world position as array indices."""
        transform = Grid((), np.eye(4), None).transformTo(self)
        return transform.TransformPoint(worldPosition)[::-1]

    def transformTo(self, other: Grid) -> vtk.vtkAbstractTransform:
        """From this grid's `(i, j, k)` to the other's."""
        between, transform = vtk.vtkGeneralTransform(), vtk.vtkGeneralTransform()
        slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(self.parent, other.parent, between)
        transform.PostMultiply()
        transform.Concatenate(self.ijkToRas.ravel())
        transform.Concatenate(between)
        transform.Concatenate(np.linalg.inv(other.ijkToRas).ravel())
        linear = vtk.vtkTransform()  # which VTK resamples through many times faster
        return (
            linear if slicer.vtkMRMLTransformNode.IsGeneralTransformLinear(transform, linear) else transform
        )


def arrayOf(image: vtk.vtkImageData) -> np.ndarray:
    """A view of the voxels as `(z, y, x)`, with a fourth axis if they have several components."""
    scalars = image.GetPointData().GetScalars()
    if scalars is None or min(image.GetDimensions()) <= 0:
        return np.zeros((0, 0, 0), np.uint8)
    values = vtk_to_numpy(scalars)
    return values.reshape(*image.GetDimensions()[::-1], *values.shape[1:])


def imageOf(mask: np.ndarray, ijkToRas: np.ndarray, corner: ArrayLike = (0, 0, 0)) -> vtk.vtkImageData:
    """A boolean array as a labelmap whose extent starts at the index `corner`."""
    image = slicer.vtkOrientedImageData()
    first = np.asarray(corner)[::-1]
    image.SetExtent(np.column_stack([first, first + mask.shape[::-1] - 1]).ravel().tolist())
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(ijkToRas))
    image.GetPointData().SetScalars(numpy_to_vtk(mask.ravel().view(np.uint8)))
    return image


def cropped(mask: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
    """The smallest box of `mask` that holds all of it, and the box's first index."""
    if not mask.any():
        return np.zeros((2, 2, 2), bool), (0, 0, 0)  # surface nets log an error for a thinner box
    used = bounds(mask)
    return mask[tuple(slice(*ends) for ends in used)], tuple(first for first, _ in used)


def resampled(mask: np.ndarray, source: Grid, target: Grid) -> np.ndarray:
    """`mask` on another grid, by nearest neighbour, through whatever transforms lie between the two."""
    reslice = vtk.vtkImageReslice()
    reslice.SetInputData(imageOf(mask, np.eye(4)))
    reslice.SetResliceTransform(target.transformTo(source))
    reslice.SetOutputOrigin(0, 0, 0)
    reslice.SetOutputSpacing(1, 1, 1)
    reslice.SetOutputExtent([end for length in target.shape[::-1] for end in (0, length - 1)])
    reslice.Update()
    return arrayOf(reslice.GetOutput()).view(bool)


def reframed(
    mask: np.ndarray, grid: Grid, parent: slicer.vtkMRMLTransformNode | None
) -> tuple[np.ndarray, Grid]:
    """`mask` in the same place in the world, below another transform. Only a warp or a shear resamples it."""
    if parent is grid.parent:
        return mask, grid
    toIndex = grid.transformTo(replace(grid, parent=parent))
    if isinstance(toIndex, vtk.vtkTransform):
        matrix = grid.ijkToRas @ slicer.util.arrayFromVTKMatrix(toIndex.GetMatrix())
        axes = matrix[:3, :3] / np.linalg.norm(matrix[:3, :3], axis=0)
        if np.allclose(axes.T @ axes, np.eye(3), atol=SQUARE_TOLERANCE):
            return mask, Grid(grid.shape, matrix, parent)
    # Slicer's TransformOrientedImage would cut the corners off an oblique image, so find the box here.
    lattice = product(*(np.linspace(-1, length, WARP_SAMPLES) for length in grid.shape[::-1]))
    moved = np.array([toIndex.TransformPoint(point) for point in lattice])[:, ::-1]
    first, last = np.floor(moved.min(axis=0)), np.ceil(moved.max(axis=0))
    target = replace(grid, parent=parent).part(first, tuple(int(n) for n in last - first + 1))
    return resampled(mask, grid, target), target
