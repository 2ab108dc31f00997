"""The first half of the adaptive method: leave out what is not tissue, and filter the rest for cores."""

from dataclasses import dataclass, replace

import numpy as np

from ..progress import Progress, part
from ..scan import Scan
from ..settings import Settings
from ..stages import bone, hounsfield
from ..stages.cores import Cores, find_cores
from ..stages.field import both, box_of, frame_of
from ..stages.hounsfield import Kind, level
from ..stages.scale_space import normalised

WIDEST = 1 / 8  # of the scan's middle side, as the largest blur: a tube half as wide as the scan
DIAMETER = 3.0  # blurs: the width of the tube that stands out best at a scale
LUNG_SIGMA = 1.4  # times `hounsfield.organ_blur`, about 4 mm: the widest blur for a lung's vessels, or a rib
SAMPLE_FROM = 2.0  # voxels of blur: a thinner tube does not show its true level


@dataclass(frozen=True)
class Survey:
    """A scan made ready, and its cores."""

    box: tuple[slice, ...]  # the part of the scan that the other fields cover
    volume: np.ndarray  # from 0 to 1, vessels bright, without bone
    spacing: tuple[float, ...]
    region: np.ndarray | None  # where the result may be
    kind: Kind
    sigmas: tuple[float, float]  # mm
    cores: tuple[list[Cores], ...] = ()  # those in soft tissue, and those in the lungs
    notes: tuple[str, ...] = ()


def survey(scan: Scan, settings: Settings, progress: Progress) -> Survey:
    """Find the vessel cores of `scan`."""
    progress(0, "Preparing")
    box = box_of(scan.values, scan.region)
    values, region = scan.values[box], None if scan.region is None else scan.region[box]
    kind = Kind.OTHER if settings.dark else hounsfield.kind_of(scan.values)
    low, high = hounsfield.RANGE if kind is Kind.CT else (float(values.min()), float(values.max()))
    volume, notes = normalised(values, low, high, settings.dark), []
    if 1 in volume.shape and (frame := frame_of(volume)).any():
        region = both(region, ~frame)
        notes.append("A frame round the image was left out.")
    elif scan.region is None and values.shape != scan.values.shape:
        notes.append("The padding or frame round the scan was left out.")
    seen = Survey(box, volume, scan.spacing, region, kind, _sigmas(volume.shape, scan.spacing, settings))

    search, lungs = region, None
    if kind is Kind.CT:
        np.clip(volume, 0, 1, out=volume)
        search, lungs = hounsfield.body_and_lungs(volume, scan.spacing, region)
    dense, levels = None, None
    if settings.remove_bone == "on" or (settings.remove_bone == "auto" and kind is not Kind.OTHER):
        cautious = settings.remove_bone == "auto"
        levels = _bone_levels(seen, search, lungs, cautious, part(progress, 0.05, 0.25, "Finding bone"))
        progress = part(progress, 0.3, 1)
    if levels:
        dense = volume > levels.bone
        if dense.any():
            bone.erase(volume, dense, levels.tissue)
            limit = high - levels.bone * (high - low) if settings.dark else low + levels.bone * (high - low)
            unit = " HU" * (kind is Kind.CT)
            notes.append(f"Bone, calcium and metal (beyond {limit:.4g}{unit}) were left out.")

    in_lungs = []
    if lungs is not None:  # first, so that their smoothed scan is gone before the other is made
        in_lungs, progress = _lung_cores(seen, lungs, part(progress, 0, 0.4)), part(progress, 0.4, 1)
    found = _soft_cores(seen, search, lungs, seen.sigmas, progress)
    if levels and dense is not None:
        found = [bone.doubted(cores, dense, levels) for cores in found]
    return replace(seen, cores=(found, in_lungs), notes=tuple(notes))


def _sigmas(shape: tuple[int, ...], spacing: tuple[float, ...], settings: Settings) -> tuple[float, float]:
    sides = sorted(n * step for n, step in zip(shape, spacing, strict=True) if n > 1)
    if settings.diameters is None:
        return 0.0, WIDEST * sides[-2]
    smallest, largest = settings.diameters
    return smallest / DIAMETER, min(largest / DIAMETER * 2**0.5, sides[-1])


def _soft_cores(
    seen: Survey,
    search: np.ndarray | None,
    lungs: np.ndarray | None,
    sigmas: tuple[float, float],
    progress: Progress,
) -> list[Cores]:
    """The cores of a scan; of a CT, those of enhanced blood in soft tissue."""
    if seen.kind is not Kind.CT:
        return find_cores(seen.volume, seen.spacing, search, sigmas, progress)
    found = []
    for cores in find_cores(seen.volume, seen.spacing, search, sigmas, progress, level(hounsfield.FAT)):
        if lungs is not None and cores.sigma <= _lung_sigma(seen):  # in the wall of a lung it may be a rib
            in_wall = lungs[tuple(cores.voxel)] & (cores.background > level(hounsfield.FAT + 20))
            cores = replace(cores, doubt=cores.doubt + in_wall)
        least = hounsfield.ENHANCED if cores.sigma <= _lung_sigma(seen) else hounsfield.WIDE_ENHANCED
        found.append(cores.without(cores.lumen < level(least)))
    return found


def _lung_sigma(seen: Survey) -> float:
    return LUNG_SIGMA * hounsfield.organ_blur(seen.spacing)


def _lung_cores(seen: Survey, lungs: np.ndarray, progress: Progress) -> list[Cores]:
    sigmas = (seen.sigmas[0], min(seen.sigmas[1], _lung_sigma(seen)))
    return [
        # Against air the contrast needs no smoothing, so the smoothed scan need not be kept.
        replace(cores, smooth=seen.volume, smooth_lumen=cores.lumen).without(
            cores.background > level(hounsfield.LUNG[1])
        )
        for cores in find_cores(seen.volume, seen.spacing, lungs, sigmas, progress)
    ]


def _bone_levels(
    seen: Survey, search: np.ndarray | None, lungs: np.ndarray | None, cautious: bool, progress: Progress
) -> bone.Levels | None:
    """The grey levels of bone, from a first look at the wider tubes; None if there is no way to tell."""
    widest = _sigmas(seen.volume.shape, seen.spacing, Settings())[1]
    tubes = _soft_cores(seen, search, lungs, (SAMPLE_FROM * min(seen.spacing) / 2**0.5, widest), progress)
    noise = tubes[0].finest_noise if tubes else 0
    if seen.kind is not Kind.CT:
        sampled = bone.lumen_level(tubes, (0, np.inf), cautious)
        return bone.Levels.above(*sampled, noise) if sampled else bone.Levels.guessed(seen.volume)
    sampled = bone.lumen_level(tubes, (level(hounsfield.LUMEN[0]), level(hounsfield.LUMEN[1])))
    # With no wide vessel to go by, thin ones may be dense; but a chest without one has had no contrast.
    lumen = sampled[1] if sampled else level(hounsfield.USUAL_LUMEN) if lungs is None else 0
    return bone.Levels.above(level(hounsfield.TISSUE), max(lumen, level(hounsfield.LEAST_LUMEN)), noise)
