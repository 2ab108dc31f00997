"""A DICOM series as a volume. ITK decodes each file; the geometry comes from every slice's position."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import VesselStatError
from .dicom_index import Instance, Series
from .grid import Grid
from .native import grid_of, header_of, voxels_of
from .source import Source, damaged

_IMAGE_IO = "GDCMImageIO"
SAME_SLICE = 1e-3  # mm: closer than this, two images are two moments of one slice
SLICE_TOLERANCE = 0.1  # of a voxel: how far a slice may lie from an even stack, for rounded positions
_DECODING_COPIES = 4  # of a file: its bytes, GDCM's buffer, and the rescaled values at twice the width

Plane = tuple[Instance, int]  # a file, and a frame in it


def open_series(series: Series, path: Path) -> Source:
    """The scan that `series` holds. `path` is what the user called it."""
    for instance in series.instances:
        if not instance.whole:
            raise damaged(instance.path)
    first = series.instances[0]
    planes = [
        (i, frame) for i in sorted(series.instances, key=lambda i: i.order) for frame in range(i.frames)
    ]
    if first.positions and len(planes) > 1:
        grid, frames = _stacked(planes, path)
    else:
        grid = grid_of(header_of(first.path, _IMAGE_IO))
        timed = first.timed or first.frames == 1
        frames = [[plane] for plane in planes] if timed else [planes]
        grid = replace(grid, shape=(len(frames[0]), *first.size))

    def load(chosen: Sequence[int]) -> Iterator[np.ndarray]:
        decoded: dict[Path, np.ndarray] = {}
        return (_volume(frames[index], decoded) for index in chosen)

    nbytes = (
        math.prod(grid.shape) + _DECODING_COPIES * first.frames * math.prod(first.size)
    ) * first.bytes_per_pixel
    return Source(path, series.files, grid, load, nbytes, len(frames))


def _stacked(planes: list[Plane], path: Path) -> tuple[Grid, list[list[Plane]]]:
    """The grid of slices with positions, and the slices of each moment in order."""
    first = planes[0][0]
    across, down = np.reshape(first.cosines, (2, 3))
    normal = np.cross(across, down)
    positions = np.array([instance.positions[frame] for instance, frame in planes])
    order = np.argsort(positions @ normal, kind="stable")
    starts = np.flatnonzero(np.diff(positions[order] @ normal) > SAME_SLICE) + 1
    slices = [np.sort(same) for same in np.split(order, starts)]
    if len({len(same) for same in slices}) > 1:
        raise VesselStatError(
            f"{path} has more images at some slice positions than at others: "
            "files are missing, or two acquisitions are mixed; export one whole acquisition"
        )
    places = positions[[same[0] for same in slices]]
    pixel = first.pixel_spacing
    if len(pixel) != 2:  # other kinds of image keep it under other tags, which ITK knows
        pixel = grid_of(header_of(first.path, _IMAGE_IO)).spacing[1:]
    step = _slice_step(places, normal, min(pixel), path) if len(places) > 1 else normal
    grid = Grid((len(slices), *first.size), np.array([step, down * pixel[0], across * pixel[1]]), places[0])
    return grid, [[planes[index] for index in moment] for moment in zip(*slices, strict=True)]


def _slice_step(places: np.ndarray, normal: np.ndarray, pixel: float, path: Path) -> np.ndarray:
    """The move from each slice to the next. Under a tilted gantry it is not along their normal."""
    step = (places[-1] - places[0]) / (len(places) - 1)
    strays = np.linalg.norm(places - places[0] - np.outer(range(len(places)), step), axis=1)
    if strays.max() > SLICE_TOLERANCE * np.linalg.norm(step):
        gaps = np.linalg.norm(np.diff(places, axis=0), axis=1)
        usual = np.sort(gaps)[(len(gaps) - 1) // 2]
        worst = int(np.abs(gaps - usual).argmax())
        raise VesselStatError(
            f"{path} has a missing slice or uneven slice spacing: slices {worst + 1} and {worst + 2} are "
            f"{gaps[worst]:.3g} mm apart, and most are {usual:.3g} mm; "
            "export the whole series, or resample it"
        )
    upright = normal * (step @ normal) / (normal @ normal)
    tilted = np.linalg.norm(step - upright) * (len(places) - 1) > SLICE_TOLERANCE * pixel
    return step if tilted else upright


def _volume(planes: Sequence[Plane], decoded: dict[Path, np.ndarray]) -> np.ndarray:
    """The planes stacked, in 16 bits where those hold them: GDCM widens all that it rescales."""
    volume = np.empty(0)
    for index, (instance, frame) in enumerate(planes):
        if instance.path not in decoded:
            decoded.clear()
            decoded[instance.path] = voxels_of(instance.path, _IMAGE_IO)[0]
        if decoded[instance.path].shape[:3] != (instance.frames, *instance.size):
            raise damaged(instance.path)
        plane = decoded[instance.path][frame]
        if index == 0:
            volume = np.zeros((len(planes), *plane.shape), plane.dtype if plane.itemsize <= 2 else np.int16)
        with np.errstate(invalid="ignore"):
            volume[index] = plane
        if volume.dtype not in (plane.dtype, np.float32) and not np.array_equal(volume[index], plane):
            volume = volume.astype(np.float32)
            volume[index] = plane
    return volume
