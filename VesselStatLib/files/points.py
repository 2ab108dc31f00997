"""Points in the patient: from Slicer's point lists, and into array indices."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import VesselStatError
from .grid import Grid

Point = tuple[float, ...]  # LPS mm
_MM_PER_UNIT = {"mm": 1.0, "um": 1e-3}


def from_ras(point: Sequence[float]) -> Point:
    """A point as Slicer displays it, in LPS."""
    right, anterior, superior = point
    return (-right, -anterior, superior)


def read_points(path: Path) -> list[Point]:
    """The placed points of a `.mrk.json` file."""
    text, points = path.read_bytes(), []
    try:
        for markup in json.loads(text)["markups"]:
            convert = {"LPS": tuple, "RAS": from_ras}[markup.get("coordinateSystem", "LPS")]
            unit = markup.get("coordinateUnits", "mm")
            scale = _MM_PER_UNIT[unit if isinstance(unit, str) else unit[0]]
            for point in markup.get("controlPoints", []):
                if point.get("positionStatus", "defined") == "defined":
                    x, y, z = (float(number) * scale for number in point["position"])
                    points.append(convert((x, y, z)))  # type: ignore[operator]
    except json.JSONDecodeError as error:
        raise VesselStatError(
            f"{path} is not a .mrk.json point list: line {error.lineno}: {error.msg}"
        ) from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise VesselStatError(f"{path} is not a point list as Slicer saves it (.mrk.json)") from error
    if not points:
        raise VesselStatError(f"{path} holds no placed point")
    return points


def indices_of(points: Sequence[Point], grid: Grid) -> np.ndarray | None:
    """The points as array indices. In a single slice, each is moved onto the slice."""
    if not points:
        return None
    indices = grid.indices(points) * (np.array(grid.shape) > 1)
    for number, (point, index) in enumerate(zip(points, np.rint(indices), strict=True), 1):
        if not ((index >= 0) & (index < grid.shape)).all():
            where = ", ".join(f"{part:g}" for part in point)
            raise VesselStatError(
                f"point {number}, at LPS ({where}), is outside the scan; "
                "coordinates read off Slicer's display are RAS and go with --point-ras"
            )
    return indices
