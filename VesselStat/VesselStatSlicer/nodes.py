"""Finding and making the nodes that VesselStat owns, so that a new run reuses the last one's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from .grid import Grid

ROLE = "VesselStat.Role"
_OWNER = "VesselStatOwner"


def findOwned(owner: slicer.vtkMRMLNode, className: str, role: str) -> slicer.vtkMRMLNode | None:
    """The node that `owned` made for `owner` in this role, if it is still in the scene."""
    for node in nodesOfClass(owner.GetScene(), className):
        if node.GetAttribute(ROLE) == role and node.GetNodeReference(_OWNER) is owner:
            return node
    return None


def owned(owner: slicer.vtkMRMLNode, className: str, role: str) -> slicer.vtkMRMLNode:
    """The one node that `owner` has in this role. It is made if need be, and filed beside its owner."""
    node = findOwned(owner, className, role)
    if node is None:
        scene = owner.GetScene()
        node = scene.AddNewNodeByClass(className, scene.GenerateUniqueName(f"{owner.GetName()} {role}"))
        node.SetAttribute(ROLE, role)
        node.SetNodeReferenceID(_OWNER, owner.GetID())
        if isinstance(node, slicer.vtkMRMLStorableNode) and not node.GetHideFromEditors():
            fileBeside(node, owner)
    return node


def nodesOfClass(scene: slicer.vtkMRMLScene, className: str) -> list[slicer.vtkMRMLNode]:
    return [scene.GetNthNodeByClass(n, className) for n in range(scene.GetNumberOfNodesByClass(className))]


def inScene(node: slicer.vtkMRMLNode | None, scene: slicer.vtkMRMLScene) -> bool:
    return node is not None and bool(scene.IsNodePresent(node))


def fileBeside(node: slicer.vtkMRMLNode, sibling: slicer.vtkMRMLNode) -> None:
    """Put `node` in the subject hierarchy under the study or folder that `sibling` is in."""
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    siblingItem = hierarchy.GetItemByDataNode(sibling)
    parent = hierarchy.GetItemParent(siblingItem) if siblingItem else hierarchy.GetSceneItemID()
    # The application makes an item for each new node by itself; a bare scene does not.
    hierarchy.SetItemParent(hierarchy.GetItemByDataNode(node) or hierarchy.CreateItem(parent, node), parent)


def setParent(node: slicer.vtkMRMLTransformableNode, parent: slicer.vtkMRMLTransformNode | None) -> None:
    node.SetAndObserveTransformNodeID(parent.GetID() if parent else None)


def fillVolume(volume: slicer.vtkMRMLScalarVolumeNode, array: np.ndarray, grid: Grid) -> None:
    """Give `volume` these voxels, and show them from the darkest to the brightest."""
    slicer.util.updateVolumeFromArray(volume, array.astype(np.float32, copy=False))
    volume.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(grid.ijkToRas))
    setParent(volume, grid.parent)
    volume.CreateDefaultDisplayNodes()
    volume.GetDisplayNode().AutoWindowLevelOff()
    volume.GetDisplayNode().SetWindowLevelMinMax(*volume.GetImageData().GetScalarRange())


def fillTable(node: slicer.vtkMRMLTableNode, columns: Mapping[str, np.ndarray | Sequence[str]]) -> None:
    """Replace a table's columns. Arrays become numbers; other sequences, text."""
    table = vtk.vtkTable()
    for name, values in columns.items():
        if isinstance(values, np.ndarray):
            column = numpy_to_vtk(values.astype(np.int32 if values.dtype.kind in "iu" else float), deep=True)
        else:
            column = vtk.vtkStringArray()
            for value in values:
                column.InsertNextValue(value)
        column.SetName(name)
        table.AddColumn(column)
    with slicer.util.NodeModify(node):
        node.SetAndObserveTable(table)
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)  # the next run would overwrite an edit
