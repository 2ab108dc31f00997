"""The first half of the adaptive method: leave out what is not tissue, and filter the rest for vessel cores."""

from dataclasses import dataclass, replace

import numpy as np

from ..progress import Progress, part
from ..scan import Scan
from ..settings import Settings
from ..stages import bone, hounsfield
from ..stages.cores import Cores, find_cores
from ..stages.field import both, box_round, frame_of
from ..stages.hounsfield import Kind
from ..stages.scale_space import normalised

WIDEST = 1 / 8  # of the scan's middle side, as the largest blur: a tube half as wide as the scan
DIAMETER = 3.0  # in blurs: the tube that stands out best at a scale
WIDEST_IN_LUNG = 4.0  # mm of blur: wider vessels are in the hilum, among soft tissue
LUMEN = (100, 850)  # HU: the range of enhanced blood; solid rods above it are bone
LEAST_BONE = 350  # HU: vessels too thin to show their true level must not be taken for bone


@dataclass(frozen=True)
class Survey:
    box: tuple[slice, ...]  # the part of the scan that the other fields cover
    volume: np.ndarray  # from 0 to 1, vessels bright, without bone
    region: np.ndarray | None  # where the result may be
    cores: list[Cores]
    notes: tuple[str, ...]


def survey(scan: Scan, settings: Settings, progress: Progress) -> Survey:
    """Find the vessel cores of `scan`."""
    box, spacing, notes = box_round(scan.region), scan.spacing, []
    values, region = scan.values[box], None if scan.region is None else scan.region[box]
    kind = Kind.OTHER if settings.dark else hounsfield.kind_of(scan.values)
    low, high = hounsfield.RANGE if kind is Kind.CT else (float(values.min()), float(values.max()))
    volume = normalised(values, low, high, settings.dark)
    sides = sorted(n * step for n, step in zip(values.shape, spacing, strict=True) if n > 1)
    sigmas = (0.0, WIDEST * sides[-2])
    if settings.diameters:
        sigmas = (settings.diameters[0] / DIAMETER, min(settings.diameters[1] / DIAMETER * 1.2, sides[-1]))
    if len(sides) == 2 and (frame := frame_of(volume)).any():
        region = both(region, ~frame)
        notes.append("A frame round the image was left out.")

    search, lungs, floor = region, None, None
    if kind is Kind.CT:
        np.clip(volume, 0, 1, out=volume)
        body, lungs = hounsfield.body_and_lungs(volume, spacing)
        search, floor = both(region, body), hounsfield.level(hounsfield.FAT)

    dense = None
    if settings.remove_bone == "on" or (settings.remove_bone == "auto" and kind is not Kind.OTHER):
        first = 2 * min(s for s, n in zip(spacing, values.shape) if n > 1)
        tubes = find_cores(
            volume, spacing, search, (first, WIDEST * sides[-2]), part(progress, 0, 0.25), floor
        )
        if kind is Kind.CT:
            levels = bone.lumen_levels(tubes, tuple(map(hounsfield.level, LUMEN)), 0.8)
            tissue, least = hounsfield.level(40), hounsfield.level(LEAST_BONE)
            cut = (
                max(bone.bone_level(tissue, levels[1], tubes[0].finest_noise), least)
                if levels
                else hounsfield.level(LUMEN[1])
            )
        else:
            levels = bone.lumen_levels(tubes, (0, np.inf), 0.8 if settings.remove_bone == "on" else 0.99)
            tissue, cut = (
                (levels[0], bone.bone_level(*levels, tubes[0].finest_noise)) if levels else (0, np.inf)
            )
        del tubes
        if (dense := volume > cut).any():
            bone.erase(volume, dense, tissue)
            notes.append(f"Bone, calcium and metal were left out: above {low + cut * (high - low):.0f}.")
            search = both(search, ~dense)
        progress = part(progress, 0.3, 1)

    found = find_cores(volume, spacing, search, sigmas, progress, floor)
    if kind is Kind.CT:
        found = [c.among(c.lumen > hounsfield.level(hounsfield.ENHANCED)) for c in found]
    if dense is not None:
        found = [c.among(~bone.is_marrow(c, dense)) for c in found]
    if lungs is not None and (lungs := both(region, lungs)).any():
        in_lung = find_cores(volume, spacing, lungs, (sigmas[0], min(sigmas[1], WIDEST_IN_LUNG)), progress)
        found += [c.among(c.background < hounsfield.level(hounsfield.LUNG[1])) for c in in_lung]
    return Survey(box, volume, region, found, tuple(notes))
