"""Reading a mask, and laying it on another grid."""

import os
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import VesselStatError
from ..limits import check_size
from .grid import Grid
from .images import Volume, check_fits, open_image
from .native import array_of, guarded, image_of, placement
from .source import Source

# More values than this, changing from voxel to voxel, are a scan's or a probability map's, not labels.
MOST_SCATTERED_LABELS = 16
_SAMPLED_ROWS = 2000


def read_mask(path: str | os.PathLike[str], grid: Grid, label: str | None = None) -> np.ndarray:
    """The mask in a file, as booleans on `grid`."""
    return laid_on(read_labels(open_image(Path(path)), label), grid, Path(path))


def read_labels(source: Source, label: str | None = None) -> Volume:
    """A mask on its own grid: all that is above zero, or only `label`, a value or a segment's name."""
    check_fits(source)
    mask = np.zeros(source.grid.shape, bool)
    for layers in source.load(range(source.frames)):
        if source.alpha and layers.shape[-1] in (2, 4):  # a layer painted over the scan, or plain colours
            layers = layers[..., -1:] if np.ptp(layers[..., -1]) else layers[..., :-1]
        if source.path.suffix.lower() in (".jpg", ".jpeg"):  # lossy, so its zeros are not zero
            layers = layers > layers.max() // 2
        if label is None and _looks_like_a_scan(layers[..., 0]):
            raise VesselStatError(f"{source.path} is not a mask: it has the grey levels of a scan")
        for layer, value in _wanted(source, label, layers.shape[-1]):
            mask |= layers[..., layer] > 0 if value is None else layers[..., layer] == value
    if label is not None and label not in source.segments and not mask.any():
        raise VesselStatError(f"{source.path} has no voxel with the label {label}")
    return Volume(mask, source.grid)


def mask_notes(mask: Source | None, label: str | None) -> tuple[str, ...]:
    """A word of caution if a mask is several segments taken as one."""
    if mask is None or label is not None or len(mask.segments) < 2:
        return ()
    return (f"The mask's {len(mask.segments)} segments were taken together; choose one with --label.",)


def laid_on(mask: Volume, grid: Grid, path: Path) -> np.ndarray:
    """`mask` on `grid`, by nearest neighbour. `path` is its file, for errors."""
    if not _comparable(mask.grid, grid):
        if mask.grid.shape != grid.shape:
            ours, theirs = (" × ".join(map(str, one.shape[::-1])) for one in (mask.grid, grid))
            raise VesselStatError(
                f"{path} is {ours} and the other image is {theirs}: pictures have no position to line them "
                "up by, so they must be the same size"
            )
        return mask.array
    moved = resampled(mask, grid)
    if not moved.any() and mask.array.any():
        raise VesselStatError(f"{path} lies outside the other image: the two do not overlap in the patient")
    return moved


def on_one_grid(result: Volume, reference: Volume, path: Path) -> tuple[np.ndarray, np.ndarray, Grid]:
    """Both masks on the reference's lattice, extended so that cropping hides nothing of either."""
    if not _comparable(result.grid, reference.grid):
        grid = result.grid if result.grid.placed and not reference.grid.placed else reference.grid
        return laid_on(result, reference.grid, path), reference.array, grid
    # Slicer saves an empty segmentation as one voxel, anywhere.
    grid = reference.grid.covering(result.grid) if result.array.any() else reference.grid
    if not grid.matches(reference.grid):
        laid_on(Volume(np.ones_like(result.array), result.grid), reference.grid, path)  # they must overlap
    return resampled(result, grid), resampled(reference, grid), grid


def _comparable(one: Grid, other: Grid) -> bool:
    """Whether both say where they lie, in the same terms."""
    return one.placed and other.placed and not (one.planar != other.planar and one.shape == other.shape)


def resampled(mask: Volume, grid: Grid) -> np.ndarray:
    """`mask` at the voxels of `grid`; false outside its own."""
    if grid.matches(mask.grid):
        return mask.array
    check_size(grid.shape)
    origin, spacing, direction = placement(grid)
    with guarded(VesselStatError("the mask cannot be resampled: its geometry is not valid")):
        image = image_of(mask.array.view(np.uint8), mask.grid)
        size, nearest = grid.shape[::-1], sitk.sitkNearestNeighbor
        moved = sitk.Resample(image, size, sitk.Transform(), nearest, origin, spacing, direction)
    return array_of(moved).view(bool)


def squared(mask: Volume) -> Volume:
    """`mask` on a grid with right angles, which lengths and distances need."""
    if not mask.grid.sheared:
        return mask
    grid = mask.grid.squared()
    return Volume(resampled(mask, grid), grid)


def _wanted(source: Source, label: str | None, layers: int) -> list[tuple[int, int | None]]:
    if label is not None and label in source.segments:
        return [(layer, value) for layer, value in source.segments[label] if layer < layers]
    if label is None or label.isdecimal():
        return [(layer, None if label is None else int(label)) for layer in range(layers)]
    names = ", ".join(map(repr, source.segments)) or "none, so give a label value"
    raise VesselStatError(f"{source.path} has no segment {label!r}; it has {names}")


def _looks_like_a_scan(values: np.ndarray) -> bool:
    rows = values.reshape(-1, values.shape[-1])
    rows = rows[:: len(rows) // _SAMPLED_ROWS | 1]
    inside = (rows[:, 1:] > 0) & (rows[:, :-1] > 0)
    here, beside = rows[:, 1:][inside], rows[:, :-1][inside]
    return len(np.unique(here)) > MOST_SCATTERED_LABELS and bool(np.mean(here != beside) > 0.5)
