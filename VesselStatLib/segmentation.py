"""`segment`: from an array to a vessel mask, by any method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .limits import check_memory
from .orientation import DEFAULT_ORIENTATION
from .progress import Progress, part, silent
from .results import Result
from .scan import Scan
from .settings import Settings
from .stages.pieces import checked_points, connected_to

NO_VESSELS = "No vessels were found."
ANALYSIS_SHARE = 0.85  # of a whole run's progress; the rest is the cut


class Evidence(Protocol):
    """What `analyse(scan, settings, progress)` in a method's module returns. Its arrays have 3 axes."""

    def cut(self, settings: Settings, progress: Progress) -> Result:
        """Decide at `settings.sensitivity`. It may be called many times, and does not change the evidence."""

    def response(self) -> np.ndarray | None:
        """The filter's response as a float32 volume, if the method has a filter."""


@dataclass(frozen=True)
class Analysis:
    """The slow part of a segmentation, kept so that it can be cut at any sensitivity."""

    settings: Settings
    _evidence: Evidence
    _scan: Scan
    _shape: tuple[int, ...]
    _points: np.ndarray | None

    def result(self, sensitivity: float | None = None, *, progress: Progress | None = None) -> Result:
        """The segmentation at `sensitivity`, by default that of the settings."""
        progress = progress or silent
        settings = self.settings if sensitivity is None else replace(self.settings, sensitivity=sensitivity)
        result = self._evidence.cut(settings, progress)
        mask, warnings = result.mask, result.warnings
        if not mask.any():
            warnings = (NO_VESSELS, *warnings)
        elif self._points is not None:
            mask, missed = connected_to(mask, self._scan.spacing, self._points)
            warnings += tuple(f"Point {index + 1} is not on a vessel." for index in missed)
        progress(1.0, "Done")
        return replace(result, mask=mask.reshape(self._shape), warnings=warnings)

    def response(self) -> np.ndarray | None:
        """The filter's response (float32, the input's shape), or None for a method with no filter."""
        response = self._evidence.response()
        return None if response is None else response.reshape(self._shape)


def analyse(
    array: ArrayLike,
    spacing: Sequence[float],
    *,
    mask: ArrayLike | None = None,
    points: ArrayLike | None = None,
    orientation: str = DEFAULT_ORIENTATION,
    progress: Progress | None = None,
    settings: Settings | None = None,
    **changes: Any,
) -> Analysis:
    """Filter and fit once, for trying several sensitivities. The arguments are those of `segment`."""
    settings = replace(settings or Settings(), **changes)
    array = np.asarray(array)
    scan = Scan.checked(array, spacing, mask, orientation)
    check_memory(array.shape, settings.method)
    seeds = checked_points(points, array.shape)
    method = import_module(f"{__package__}.methods.{settings.method.replace('-', '_')}")
    return Analysis(settings, method.analyse(scan, settings, progress or silent), scan, array.shape, seeds)


def segment(
    array: ArrayLike,
    spacing: Sequence[float],
    *,
    mask: ArrayLike | None = None,
    points: ArrayLike | None = None,
    orientation: str = DEFAULT_ORIENTATION,
    progress: Progress | None = None,
    settings: Settings | None = None,
    **changes: Any,
) -> Result:
    """Segment the vessels of a 2D or 3D angiogram.

    Args:
        array: The scan, `(z, y, x)` or `(y, x)`, of any real type. It is not changed.
        spacing: The voxel size in mm along each of the array's axes.
        mask: Where to look, such as a liver; non-zero inside, with the array's shape.
        points: Array indices, one row a point. Only the vessels connected to them are kept.
        orientation: The side of the patient that each axis runs toward; it names the projections.
        progress: Called with the fraction done and the stage. Raise `Cancelled` from it to stop.
        settings: A whole `Settings`, such as one read from a file.
        **changes: Single fields of `Settings`: `method`, `dark`, `sensitivity`, `diameters` and so on.

    Example:
        >>> segment(dsa, (0.3, 0.3), dark=True).mask  # doctest: +SKIP
    """
    progress = progress or silent
    analysis = analyse(
        array,
        spacing,
        mask=mask,
        points=points,
        orientation=orientation,
        progress=part(progress, 0, ANALYSIS_SHARE),
        settings=settings,
        **changes,
    )
    return analysis.result(progress=part(progress, ANALYSIS_SHARE, 1))
