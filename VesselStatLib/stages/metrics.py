"""How well a mask agrees with a reference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from ..errors import VesselStatError
from ..scan import checked_spacing
from .skeleton import trace
from .voxels import Voxels, checked_mask


@dataclass(frozen=True)
class Scores:
    """A result against a reference; `tables.SCORE_COLUMNS` describes each. Two empty masks agree fully."""

    dice: float
    cl_dice: float
    precision: float
    recall: float
    centerline_precision: float
    centerline_recall: float
    surface_distance_95: float  # mm; infinite when just one mask is empty
    error_ratio: float  # a share, 0 to 1


def evaluate(
    result: ArrayLike, reference: ArrayLike, spacing: Sequence[float], *, mask: ArrayLike | None = None
) -> Scores:
    """Score a segmentation.

    Args:
        result: The mask to score, 2D or 3D; non-zero is vessel.
        reference: The right answer, with the same shape.
        spacing: The voxel size in mm along each axis.
        mask: Where to score, such as where the reference is complete. Everywhere by default.
    """
    found, wanted = _checked_pair(result, reference)
    steps, scored = checked_spacing(spacing, found.ndim), found.size
    if mask is not None:
        region = _checked_pair(mask, wanted, "mask")[0]
        found, wanted, scored = found & region, wanted & region, int(np.count_nonzero(region))
        if not scored:
            raise VesselStatError("the mask is empty: it must mark where to score")
    sizes = int(np.count_nonzero(found)), int(np.count_nonzero(wanted))
    if not all(sizes):
        same = float(not any(sizes))
        return Scores(same, same, same, same, same, same, 0.0 if same else np.inf, sum(sizes) / scored)
    shared = int(np.count_nonzero(wanted[found]))
    voxels = Voxels.of(found, steps), Voxels.of(wanted, steps)
    on_reference, on_result = _centerline_share(voxels[0], wanted), _centerline_share(voxels[1], found)
    return Scores(
        dice=2 * shared / sum(sizes),
        cl_dice=_harmonic_mean(on_reference, on_result),
        precision=shared / sizes[0],
        recall=shared / sizes[1],
        centerline_precision=on_reference,
        centerline_recall=on_result,
        surface_distance_95=_surface_distance(*voxels),
        error_ratio=(sum(sizes) - 2 * shared) / scored,
    )


def dice(a: ArrayLike, b: ArrayLike) -> float:
    """Twice the overlap of two masks over the sum of their sizes; 1 if both are empty."""
    a, b = _checked_pair(a, b)
    total = np.count_nonzero(a) + np.count_nonzero(b)
    return float(2 * np.count_nonzero(b[a]) / total) if total else 1.0


def cl_dice(a: ArrayLike, b: ArrayLike, spacing: Sequence[float] | None = None) -> float:
    """The harmonic mean of the share of each mask's skeleton that lies in the other (Shit et al. 2021)."""
    a, b = _checked_pair(a, b)
    steps = (1.0,) * a.ndim if spacing is None else checked_spacing(spacing, a.ndim)
    if not (a.any() and b.any()):
        return float(a.any() == b.any())
    return _harmonic_mean(
        _centerline_share(Voxels.of(a, steps), b), _centerline_share(Voxels.of(b, steps), a)
    )


def _checked_pair(
    mask: ArrayLike, reference: ArrayLike, name: str = "result"
) -> tuple[np.ndarray, np.ndarray]:
    mask, reference = checked_mask(mask, name), checked_mask(reference, "reference")
    if mask.shape != reference.shape:
        raise VesselStatError(f"the {name} has shape {mask.shape}, but the reference has {reference.shape}")
    return mask, reference


def _centerline_share(voxels: Voxels, other: np.ndarray) -> float:
    return float(other.flat[voxels.flat[trace(voxels).members]].mean())


def _harmonic_mean(a: float, b: float) -> float:
    return 2 * a * b / (a + b) if a + b else 0.0


def _surface_distance(*masks: Voxels) -> float:
    """The larger of the two 95th percentiles of the distance from one mask's wall voxels to the other's."""
    a, b = (voxels.positions(np.isfinite(voxels.wall_distance())) for voxels in masks)
    return max(
        float(np.percentile(KDTree(to, balanced_tree=False, compact_nodes=False).query(start)[0], 95))
        for start, to in ((a, b), (b, a))
    )
