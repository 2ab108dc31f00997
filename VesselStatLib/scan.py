"""The checked input of a method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .errors import VesselStatError
from .limits import check_size
from .orientation import DEFAULT_ORIENTATION, check_orientation
from .stages.morphology import neighbour_mean


@dataclass(frozen=True)
class Scan:
    """A scan as every method sees it: three axes (a 2D image has one of length 1) and finite values."""

    values: np.ndarray  # the caller's voxels, in their own type; never written to
    spacing: tuple[float, ...]
    region: np.ndarray | None  # where to look: the caller's mask, less voxels that were not finite
    orientation: str

    @classmethod
    def checked(
        cls,
        array: ArrayLike,
        spacing: Sequence[float],
        mask: ArrayLike | None = None,
        orientation: str = DEFAULT_ORIENTATION,
    ) -> "Scan":
        """Check what a caller gave, or raise a `VesselStatError` that names the fault."""
        values = np.asarray(array)
        if values.ndim not in (2, 3) or sum(n > 1 for n in values.shape) < 2 or values.size == 0:
            raise VesselStatError(f"the scan must be a 2D or 3D grey image, not one of shape {values.shape}")
        if values.dtype.kind not in "buif":
            raise VesselStatError(f"the scan must hold real numbers, not {values.dtype}")
        check_size(values.shape)
        steps = checked_spacing(spacing, values.ndim)
        region = None if mask is None else np.asarray(mask) != 0
        if region is not None and region.shape != values.shape:
            raise VesselStatError(f"the mask has shape {region.shape}, but the scan has {values.shape}")
        if region is not None and not region.any():
            raise VesselStatError("the mask is empty: it must mark where to look for vessels")
        if values.dtype.kind == "b":
            values = values.view(np.uint8)
        if values.dtype.kind == "f" and not np.isfinite([values.min(), values.max()]).all():
            values, region = _repaired(values, region)
        if values.ndim == 2:
            values, steps = values[None], (min(steps), *steps)
            region = None if region is None else region[None]
        finest = min(step for step, length in zip(steps, values.shape, strict=True) if length > 1)
        # The thickness of a single slice says nothing of what is in it.
        steps = tuple(step if n > 1 else finest for step, n in zip(steps, values.shape, strict=True))
        return cls(values, steps, region, check_orientation(orientation))


def checked_spacing(spacing: Sequence[float], axes: int) -> tuple[float, ...]:
    """`spacing` as one positive float per axis."""
    try:
        steps = tuple(float(step) for step in spacing)
    except (TypeError, ValueError):
        steps = ()
    if len(steps) != axes or not all(0 < step < np.inf for step in steps):
        raise VesselStatError(f"spacing must be {axes} positive numbers, one per axis, not {spacing!r}")
    return steps


def _repaired(values: np.ndarray, region: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """Give lone non-finite voxels their neighbours' mean, and take larger gaps out of the region."""
    known = np.isfinite(values, order="C")
    if not known.any():
        raise VesselStatError("the scan holds no finite value")
    repaired = np.ascontiguousarray(np.where(known, values, values[known].min()))
    holes = np.flatnonzero(~known)
    mean, count = neighbour_mean(repaired, known, holes)
    lone = count > sum(n > 1 for n in values.shape)  # most of its neighbours are known
    repaired.put(holes[lone], mean[lone])
    known.put(holes[lone], True)
    if not known.all():
        region = known if region is None else region & known
    return repaired, region
