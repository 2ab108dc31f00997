"""A scan's intensity projections, turned as a radiologist expects them, with the result on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ..appearance import VESSEL_COLOUR
from ..orientation import DEFAULT_ORIENTATION, plane_across
from ..stages.morphology import bounds

WINDOW = (1, 99.8)  # percentiles shown as black and white: a few metal voxels must not dim the rest
GAMMA = 0.75  # lifts faint vessels out of the black, so that those missed can be seen
MARGIN = 8  # voxels shown round a region
OPACITY = 0.7  # of the result: the scan still shows through it
_DOWN_AND_RIGHT = {"axial": "PL", "coronal": "IL", "sagittal": "IP"}
_OPPOSITE = dict(zip("LRPASI", "RLAPIS", strict=True))


@dataclass(frozen=True)
class View:
    """One projection, with its first row at the top."""

    title: str
    grey: np.ndarray  # uint8
    vessels: np.ndarray  # bool
    size: tuple[float, float]  # width and height, mm
    sides: str  # the patient's sides at the left, right, top and bottom; empty if they are not known

    def picture(self, scale: float, *, overlay: bool = True) -> Image.Image:
        """The view at `scale` pixels a mm."""
        picture = Image.fromarray(self.grey)
        if overlay:
            colour = Image.new("RGB", picture.size, tuple(round(255 * part) for part in VESSEL_COLOUR))
            opacity = Image.fromarray(self.vessels * np.uint8(255 * OPACITY))
            picture = Image.composite(colour, picture.convert("RGB"), opacity)
        width, height = (max(round(length * scale), 1) for length in self.size)
        return picture.resize((width, height), Image.Resampling.BILINEAR)


def views_of(
    array: np.ndarray,
    spacing: Sequence[float],
    vessels: np.ndarray,
    *,
    dark: bool = False,
    orientation: str | None = None,
    region: np.ndarray | None = None,
) -> list[View]:
    """The axial, coronal and sagittal projections of a volume, or the one view of a 2D image.

    They are of the minimum if vessels are `dark`, and only of `region` if there is one.
    """
    if array.ndim == 2:
        array, vessels, spacing = array[None], vessels[None], (1, *spacing)
        region = None if region is None else region[None]
    letters, flat = orientation or DEFAULT_ORIENTATION, 1 in array.shape
    if region is not None and region.any():
        box = tuple(slice(max(first - MARGIN, 0), end + MARGIN) for first, end in bounds(region))
        array, vessels, region = array[box], vessels[box], region[box]
    axes = {plane_across(letter): axis for axis, letter in enumerate(letters)}
    views = []
    for plane, wanted in _DOWN_AND_RIGHT.items():
        axis = axes[plane]
        if flat and array.shape[axis] > 1:
            continue
        layers = np.stack([_grey(array, axis, dark, region), vessels.any(axis)])
        shown = [other for other in range(3) if other != axis]
        if letters[shown[0]] not in (wanted[0], _OPPOSITE[wanted[0]]):
            layers, shown = layers.swapaxes(1, 2), shown[::-1]
        layers = np.flip(layers, tuple(1 + n for n in range(2) if letters[shown[n]] != wanted[n]))
        height, width = (array.shape[other] * spacing[other] for other in shown)
        down, right = wanted[0], wanted[1]
        sides = _OPPOSITE[right] + right + _OPPOSITE[down] + down if orientation and not flat else ""
        title = "Image" if flat else f"{plane.capitalize()} {'MinIP' if dark else 'MIP'}"
        views.append(View(title, layers[0].copy(), layers[1] > 0, (width, height), sides))
    return views


def strip(views: Sequence[View], pixels: int) -> Image.Image:
    """The views side by side at one scale, the longest side `pixels` long."""
    scale = pixels / max(max(view.size) for view in views)
    pictures = [view.picture(scale) for view in views]
    height = max(picture.height for picture in pictures)
    gap = pixels // 32
    joined, left = Image.new("RGB", (sum(picture.width + gap for picture in pictures) - gap, height)), 0
    for picture in pictures:
        joined.paste(picture, (left, (height - picture.height) // 2))
        left += picture.width + gap
    return joined


def _grey(array: np.ndarray, axis: int, dark: bool, region: np.ndarray | None) -> np.ndarray:
    extreme, opposite = (np.fmin, np.fmax) if dark else (np.fmax, np.fmin)
    if region is None:
        values = extreme.reduce(array, axis).astype(float)
    else:
        values = extreme.reduce(array, axis, where=region, initial=opposite.reduce(array, None)).astype(float)
        values[~region.any(axis)] = np.nan
    known = np.isfinite(values)
    lowest = values.min(where=known, initial=np.inf)  # often padding
    known &= values > lowest
    if not known.any():
        return np.zeros(values.shape, np.uint8)
    low, high = np.percentile(values[known], WINDOW, overwrite_input=True)
    if high - low < 0.01 * (high - lowest) or high == low:  # there was little else: a clean phantom
        low = lowest
    values -= low  # in place from here on: a 2D image's copies would outweigh its segmentation's
    values /= high - low
    np.minimum(np.fmax(values, 0, out=values), 1, out=values)
    values **= 1 if dark else GAMMA
    values *= 255
    return values.astype(np.uint8)
