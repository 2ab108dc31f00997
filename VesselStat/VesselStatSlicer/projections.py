"""The Otsu ensemble's MIPs, vote maps and 2D segmentations, each as one slice in its own plane."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import slicer

from VesselStatLib.results import Projection

from .grid import Grid
from .nodes import fillVolume, findOwned, owned
from .segments import writeSegment

PLANES = ("axial", "coronal", "sagittal")
_NODES = (
    ("vtkMRMLScalarVolumeNode", "MIP"),
    ("vtkMRMLScalarVolumeNode", "votes"),
    ("vtkMRMLSegmentationNode", "vessels"),
)


@dataclass(frozen=True)
class ProjectionNodes:
    image: slicer.vtkMRMLScalarVolumeNode
    votes: slicer.vtkMRMLScalarVolumeNode
    segmentation: slicer.vtkMRMLSegmentationNode


def placeProjections(
    volume: slicer.vtkMRMLVolumeNode, projections: Mapping[str, Projection]
) -> dict[str, ProjectionNodes]:
    """Put each projection through the middle of `volume`, across the axis that it looks along."""
    whole, placed = Grid.ofVolume(volume), {}
    for plane, projection in projections.items():
        along = np.arange(3) == projection.axis
        shape = tuple(np.where(along, 1, whole.shape).tolist())
        grid = whole.part(along * (np.array(whole.shape) // 2), shape)
        nodes = placed[plane] = ProjectionNodes(
            *(owned(volume, kind, f"{plane} {role}") for kind, role in _NODES)
        )
        fillVolume(nodes.image, projection.image.reshape(shape), grid)
        fillVolume(nodes.votes, projection.votes.reshape(shape), grid)
        if not nodes.segmentation.GetDisplayNode():  # over the scan's middle slice it would mislead
            nodes.segmentation.CreateDefaultDisplayNodes()
            nodes.segmentation.SetDisplayVisibility(False)
        writeSegment(nodes.segmentation, projection.mask.reshape(shape), nodes.image, surface=False)
    return placed


def findProjections(volume: slicer.vtkMRMLVolumeNode) -> dict[str, ProjectionNodes]:
    """What `placeProjections` left in the scene."""
    found = {plane: [findOwned(volume, kind, f"{plane} {role}") for kind, role in _NODES] for plane in PLANES}
    return {plane: ProjectionNodes(*nodes) for plane, nodes in found.items() if all(nodes)}
