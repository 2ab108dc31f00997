"""NRRD, MetaImage and every other format that is left to ITK."""

import gzip
import math
import re
from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from os import SEEK_END
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import VesselStatError
from .native import bytes_of, grid_of, header_of, voxels_of
from .nifti import halves
from .source import Source, damaged, decoding

# ITK reads these without noticing a short file. With each, the size of its header, if that is fixed.
_UNCHECKED = {"GiplImageIO": 256, "MRCImageIO": 1024, "VTKImageIO": 0}
_VTK_HEADER = re.compile(rb"# vtk.*?\n(LOOKUP_TABLE|COLOR_SCALARS|VECTORS)[^\n]*\n", re.DOTALL)
_DATA_FILE = re.compile(r"^(?:ElementDataFile *=|data ?file:) *(.+?) *$", re.MULTILINE)


def open_volume(path: Path, image_io: str) -> Source:
    """A file that `image_io` recognises."""
    files = (path, *data_files(path))
    header = header_of(path, image_io)
    if "complex" in sitk.GetPixelIDValueAsString(header.GetPixelID()):
        raise VesselStatError(f"{path} does not hold real numbers: save its magnitude and use that")
    nbytes = bytes_of(header)
    if image_io in _UNCHECKED and _bytes_after_header(path, image_io) < nbytes:
        raise damaged(path)

    def load(chosen: Sequence[int]) -> Iterator[np.ndarray]:
        values = voxels_of(path, image_io)
        return (values[index] for index in chosen)

    frames = math.prod(header.GetSize()[3:])
    return Source(path, files, grid_of(header), load, nbytes, frames, segments=_segments(header))


def data_files(path: Path) -> list[Path]:
    """The other files that hold the image in `path`, for formats that keep header and voxels apart."""
    if path.suffix.lower() not in (".mhd", ".nhdr"):
        return [half for half in halves(path) if half != path]
    names = _DATA_FILE.findall(path.read_text("utf-8", "replace"))
    files = [path.parent / name for name in names if not re.match(r"LOCAL$|LIST\b|.*%", name)]
    if files and not files[0].exists():
        raise VesselStatError(f"{path} is only a header, and the data file that it names is missing")
    return files


def _bytes_after_header(path: Path, image_io: str) -> float:
    """How much a file has for its voxels; infinite if they are text, whose length says nothing."""
    with decoding(path), gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
        start = stream.read(1024)
        header = _VTK_HEADER.match(start)
        size = stream.seek(0, SEEK_END) - (header.end() if header else _UNCHECKED[image_io])
    return math.inf if b"\nASCII" in start else size


def _segments(header: sitk.ImageFileReader) -> dict[str, list[tuple[int, int]]]:
    """The layers and label values under each name in a segmentation that Slicer saved."""

    def field(index: int, name: str, default: int) -> str:
        key = f"Segment{index}_{name}"
        return header.GetMetaData(key) if header.HasMetaDataKey(key) else str(default)

    segments: dict[str, list[tuple[int, int]]] = {}
    for index in takewhile(lambda index: header.HasMetaDataKey(f"Segment{index}_ID"), count()):
        place = (int(field(index, "Layer", index)), int(field(index, "LabelValue", 1)))
        segments.setdefault(field(index, "Name", index), []).append(place)
    return segments
