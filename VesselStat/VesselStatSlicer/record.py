"""How each segment was made, kept with the scene: its settings, its fit and the method's remarks."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import slicer

from VesselStatLib.results import Component, Fit, Result
from VesselStatLib.settings import Settings

from .inputs import Guides

FORMAT_VERSION = 1
_ATTRIBUTE = "VesselStat.Result.{}"
_SOURCE = "VesselStatSource.{}"
_REGION = "VesselStatRegion.{}"


def store(
    node: slicer.vtkMRMLSegmentationNode,
    segmentId: str,
    volume: slicer.vtkMRMLVolumeNode,
    guides: Guides,
    result: Result,
) -> None:
    """Keep all of `result` but its images, and which volume and region it came from."""
    node.SetNodeReferenceID(_SOURCE.format(segmentId), volume.GetID())
    node.SetNodeReferenceID(_REGION.format(segmentId), guides.region.GetID() if guides.region else None)
    record = {
        "format_version": FORMAT_VERSION,
        "settings": result.settings.to_json(),
        "fit": result.fit and asdict(result.fit),
        "warnings": result.warnings,
        "notes": result.notes,
        "region_segment": guides.regionSegmentId,
    }
    node.SetAttribute(_ATTRIBUTE.format(segmentId), json.dumps(record, default=lambda array: array.tolist()))


def load(node: slicer.vtkMRMLSegmentationNode, segmentId: str) -> Result | None:
    """What `store` kept, with an empty mask. None for a segment that this release did not make."""
    record = _read(node, segmentId)
    if record.get("format_version") != FORMAT_VERSION:
        return None
    fit = record["fit"]
    if fit:
        components = tuple(
            Component(**{**each, "curve": np.array(each["curve"])}) for each in fit["components"]
        )
        arrays = {name: np.array(fit[name]) for name in ("centres", "counts")}
        fit = Fit(**{**fit, **arrays, "components": components})
    settings = Settings.from_json(record["settings"])
    return Result(np.zeros(0, bool), settings, fit, tuple(record["warnings"]), tuple(record["notes"]))


def sourceVolume(node: slicer.vtkMRMLSegmentationNode, segmentId: str) -> slicer.vtkMRMLVolumeNode | None:
    """The volume that a segment was made from, if it is still in the scene."""
    return node.GetNodeReference(_SOURCE.format(segmentId))


def sourceRegion(node: slicer.vtkMRMLSegmentationNode, segmentId: str) -> Guides:
    """The region that was searched, if there was one and it is still in the scene."""
    return Guides(
        node.GetNodeReference(_REGION.format(segmentId)), _read(node, segmentId).get("region_segment")
    )


def _read(node: slicer.vtkMRMLSegmentationNode, segmentId: str) -> dict[str, Any]:
    return json.loads(node.GetAttribute(_ATTRIBUTE.format(segmentId)) or "{}")
