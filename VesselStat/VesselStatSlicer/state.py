"""The panel's choices, in a parameter node, so that they come back with the scene."""

from __future__ import annotations

from dataclasses import dataclass, field

import slicer

from VesselStatLib.errors import VesselStatError
from VesselStatLib.settings import Settings

FORMAT_VERSION = "1"
_CLASS, _TAG = "vtkMRMLScriptedModuleNode", "VesselStat"
_NODES = ("volume", "region", "points", "output")
_FLAGS = ("vesselness", "projections")


def parameterNode(scene: slicer.vtkMRMLScene) -> slicer.vtkMRMLScriptedModuleNode:
    """The scene's one parameter node. Closing the scene empties it, and loading one overwrites it."""
    node = scene.GetSingletonNode(_TAG, _CLASS)
    if node is None:
        node = slicer.vtkMRMLScriptedModuleNode()
        node.SetSingletonTag(_TAG)
        node.SetName(_TAG)
        node = scene.AddNode(node)
    return node


@dataclass(frozen=True)
class State:
    """Everything that Apply reads."""

    settings: Settings = field(default_factory=Settings)
    volume: slicer.vtkMRMLScalarVolumeNode | None = None
    region: slicer.vtkMRMLNode | None = None
    regionSegmentId: str | None = None
    points: slicer.vtkMRMLMarkupsNode | None = None
    output: slicer.vtkMRMLSegmentationNode | None = None
    vesselness: bool = False
    projections: bool = False

    @classmethod
    def read(cls, node: slicer.vtkMRMLScriptedModuleNode) -> State:
        if node.GetParameter("formatVersion") not in ("", FORMAT_VERSION):
            raise VesselStatError("this scene's settings come from a later VesselStat: update the extension")
        return cls(
            settings=Settings.from_json(node.GetParameter("settings") or "{}"),
            regionSegmentId=node.GetParameter("regionSegmentId") or None,
            **{name: node.GetNodeReference(name) for name in _NODES},
            **{name: node.GetParameter(name) == str(True) for name in _FLAGS},
        )

    def write(self, node: slicer.vtkMRMLScriptedModuleNode) -> None:
        with slicer.util.NodeModify(node):
            node.SetAttribute("ModuleName", _TAG)
            node.SetParameter("formatVersion", FORMAT_VERSION)
            node.SetParameter("settings", self.settings.to_json())
            node.SetParameter("regionSegmentId", self.regionSegmentId or "")
            for name in _NODES:
                chosen = getattr(self, name)
                node.SetNodeReferenceID(name, chosen.GetID() if chosen else None)
            for name in _FLAGS:
                node.SetParameter(name, str(getattr(self, name)))
