"""Recognising a CT by its grey levels, and finding the body and the lungs in it."""

from collections.abc import Sequence
from enum import Enum

import numpy as np
from scipy import ndimage

from .field import both
from .morphology import grown
from .pyramid import lattice, level_at

RANGE = (-1024.0, 3072.0)  # HU: below is padding, above is metal
AIR, BETWEEN, SOFT = (-1100, -750), (-650, -250), (-150, 120)  # HU: a CT has a peak, a valley and a peak
FAT = -100  # HU: darker than this counts as fat, so that lung beside the aorta does not move its wall
ENHANCED = 80  # HU: outside the lungs, anything darker is muscle, gland or blood without contrast
WIDE_ENHANCED = 140  # HU: the same for something wide, which partial volume does not dim: a liver is less
TISSUE = 40  # HU: muscle and brain
POOL = 200  # HU: above the liver and the spleen at their brightest
LUMEN = (100, 800)  # HU: the usual range of enhanced blood; a solid rod above it is more likely bone
USUAL_LUMEN = 430  # HU: a good arterial phase
LEAST_LUMEN = 240  # HU: nothing under about 350 HU is taken for bone, whatever the vessels show
DENSE = 700  # HU: bone
LUNG = (-950, -500)  # HU, blurred by `ORGAN_BLUR`: darker is air, brighter is the body
ORGAN_BLUR = 3.0  # mm: removes small vessels, the table's shell and cables, and keeps organs
LUNG_MARGIN = 6  # cells of that blur: wide enough to take in the lung's larger vessels and the ribs
LEAST_LUNG = 2000  # cells of that blur (about 50 mL), or a tenth of the scan: more than a sinus or a mastoid


class Kind(Enum):
    OTHER = 0
    CT = 1
    CROPPED_CT = 2  # soft tissue and something dense, but no air to confirm the units


def kind_of(values: np.ndarray) -> Kind:
    """Whether `values` look like Hounsfield units."""
    sample = values[np.ix_(*lattice(values.shape))].ravel()
    air, between, soft = (np.mean((sample > low) & (sample < high)) for low, high in (AIR, BETWEEN, SOFT))
    if min(air, soft) > max(between, 0.005):
        return Kind.CT
    if soft > 0.5 and 20 < np.median(sample) < 80 and np.mean(sample > DENSE) > 0.002:
        return Kind.CROPPED_CT
    return Kind.OTHER


def level(hounsfield: float) -> float:
    """`hounsfield` in a volume that was normalised to `RANGE`."""
    return (hounsfield - RANGE[0]) / (RANGE[1] - RANGE[0])


def organ_blur(spacing: Sequence[float]) -> float:
    """`ORGAN_BLUR`, within what it is in clinical voxels: the spacing may be in another unit, or missing."""
    return float(np.clip(ORGAN_BLUR, 2 * min(spacing), 12 * min(spacing)))


def body_and_lungs(
    volume: np.ndarray, spacing: Sequence[float], region: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Within `region`: the soft tissue and bone; and the lungs with their vessels and wall, if any."""
    coarse = level_at(volume, spacing, organ_blur(spacing))
    body = coarse.values > level(LUNG[1])
    deep = ~grown(body | (coarse.values < level(LUNG[0])))  # not the thin layer between skin and air
    labels, _ = ndimage.label(deep)
    large = np.bincount(labels.ravel()) > min(LEAST_LUNG, deep.size / 10)
    large[0] = False
    lungs = both(region, coarse.enlarged(grown(large[labels], LUNG_MARGIN))) if large.any() else None
    return both(region, coarse.enlarged(body)), lungs if lungs is not None and lungs.any() else None
