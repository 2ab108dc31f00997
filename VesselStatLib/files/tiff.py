"""TIFF. tifffile gives the layout: ITK takes every page for a slice, and stops quietly at a cut."""

import logging
from collections.abc import Iterator, Sequence
from operator import add
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile

from .grid import picture_grid
from .native import bytes_of, grid_of, header_of, voxels_of
from .source import Source, damaged, decoding

_IMAGE_IO = "TIFFImageIO"
_STACK_AXES = "TZC"  # time, depth and channel, in tifffile's letters
_MM_PER_UNIT = {"nm": 1e-6, "mm": 1.0, "cm": 10.0}
_MM_PER_UNIT |= dict.fromkeys(("micron", "microns", "um", "µm", "μm", "\\u00B5m"), 1e-3)

logging.getLogger("tifffile").addHandler(logging.NullHandler())


def open_tiff(path: Path) -> Source:
    """A picture, a plain stack, or an ImageJ or OME stack with its channels, frames and voxel size."""
    with decoding(path), tifffile.TiffFile(path) as tiff:
        if not _whole(tiff):
            raise damaged(path)
        pages, first = len(tiff.pages), tiff.pages.first
        sizes = {}
        if tiff.is_imagej or tiff.is_ome:
            sizes = dict(zip(tiff.series[0].axes, tiff.series[0].shape, strict=True))
        spacing = _microscope_spacing(tiff)
    header = header_of(path, _IMAGE_IO)
    grid = grid_of(header)
    stored = [axis for axis in sizes if axis in _STACK_AXES]
    frames, slices, channels = (
        (sizes.get(axis, 1) for axis in _STACK_AXES) if stored else (1, grid.shape[0], 1)
    )
    shape = (slices, *grid.shape[1:])
    # ITK has more codecs, but misreads grey with alpha, and ImageJ's form for stacks over 4 GB.
    beyond_itk = first.samplesperpixel == 2 or (stored and pages != frames * slices * channels)

    def load(chosen: Sequence[int]) -> Iterator[np.ndarray]:
        with decoding(path):
            values = tifffile.imread(path) if beyond_itk else voxels_of(path, _IMAGE_IO)
        order = [*(axis for axis in _STACK_AXES if axis not in stored), *stored]
        counts = dict(zip(_STACK_AXES, (frames, slices, channels), strict=True))
        values = values.reshape(*(counts[axis] for axis in order), *shape[1:], -1)
        values = np.moveaxis(values, [order.index(axis) for axis in _STACK_AXES], [0, 1, -2])
        return (values[index].reshape(*shape, -1) for index in chosen)

    nbytes = bytes_of(header) // grid.shape[0] * frames * slices * channels
    grid = picture_grid(shape, spacing or grid.spacing)
    return Source(path, (path,), grid, load, nbytes, frames, alpha=channels == 1)


def _whole(tiff: tifffile.TiffFile) -> bool:
    """Whether the chain of pages has its end mark, and the last page has all its data."""
    last, file = tiff.pages[len(tiff.pages) - 1], tiff.filehandle
    file.seek(tiff.pages.next_page_offset or 0)
    ended = file.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize)
    return ended and max(map(add, last.dataoffsets, last.databytecounts)) <= file.size


def _microscope_spacing(tiff: tifffile.TiffFile) -> tuple[float, ...] | None:
    if tiff.ome_metadata:
        pixels = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
        said = {} if pixels is None else pixels.attrib
        if "PhysicalSizeX" in said:
            names = [f"PhysicalSize{axis if f'PhysicalSize{axis}' in said else 'X'}" for axis in "ZYX"]
            return tuple(float(said[n]) * _MM_PER_UNIT.get(said.get(f"{n}Unit", "µm"), 1) for n in names)
    elif (said := tiff.imagej_metadata or {}).get("unit") in _MM_PER_UNIT:
        across, down = tiff.pages.first.resolution
        steps = (abs(float(said.get("spacing", 1))), 1 / down, 1 / across)
        return tuple(step * _MM_PER_UNIT[said["unit"]] for step in steps)
    return None
