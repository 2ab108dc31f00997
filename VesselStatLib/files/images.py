"""From a path to a grey volume."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import VesselStatError
from ..limits import check_memory, check_size, memory_available
from . import nifti, pictures
from .channels import grey_of
from .grid import Grid
from .native import format_of
from .source import Source
from .volumes import open_volume

NO_VOXEL_SIZE = "A picture's voxel size is often a placeholder; if it matters, give it with --spacing."
# Named here because ITK knows some of these only in lower case.
_IMAGE_IO = {
    **dict.fromkeys((".nii", ".nii.gz", ".hdr", ".hdr.gz"), nifti.IMAGE_IO),
    **dict.fromkeys((".nrrd", ".nhdr"), "NrrdImageIO"),
    **dict.fromkeys((".mha", ".mhd"), "MetaImageIO"),
    ".gipl": "GiplImageIO",
    ".lsm": "LSMImageIO",
    ".mnc": "MINCImageIO",
    ".mrc": "MRCImageIO",
}
_TIFF_SUFFIXES = (".tif", ".tiff")
SUFFIXES = (*_IMAGE_IO, *_TIFF_SUFFIXES, *pictures.SUFFIXES)  # of files that are images for certain


@dataclass(frozen=True)
class Volume:
    """One grey frame of an image."""

    array: np.ndarray  # (z, y, x), in the file's own type; it may be read-only
    grid: Grid

    @property
    def spacing(self) -> tuple[float, ...]:
        """The voxel size in mm along each of the array's axes."""
        return self.grid.spacing

    @property
    def orientation(self) -> str:
        """The side of the patient that each axis runs toward."""
        return self.grid.orientation


def read_image(path: str | os.PathLike[str]) -> Volume:
    """A grey image file, or a folder with one DICOM series."""
    return read_volume(open_image(Path(path)))


def open_image(path: Path, series: str | None = None) -> Source:
    """Read only the headers of a file or a DICOM folder. `series` chooses among several."""
    if not path.exists():
        raise VesselStatError(f"{path} does not exist")
    try:
        return _open_dicom(path, series) if path.is_dir() else _open_file(path)
    except OSError as error:
        raise VesselStatError(f"cannot read {error.filename or path}: {error.strerror}") from error


def read_volume(
    source: Source, *, frame: int | str | None = None, channel: int | None = None, method: str | None = None
) -> Volume:
    """The voxels of `source`.

    Args:
        frame: Of a time series: a number from 1, or "min" or "max" over all frames.
        channel: Of a colour image: a number from 1.
        method: What will run on it. If that cannot fit in memory, nothing is read.
    """
    if frame is None and source.frames > 1:
        raise VesselStatError(
            f"{source.path} is a time series (4D) of {source.frames} frames: choose one with --frame NUMBER, "
            "or combine them with --frame max (bright vessels) or --frame min (dark)"
        )
    if isinstance(frame, int) and not 1 <= frame <= source.frames:
        raise VesselStatError(f"{source.path} has no frame {frame}: it has {source.frames}")
    check_fits(source, method)
    chosen = range(source.frames) if isinstance(frame, str) else [(frame or 1) - 1]
    frames = (_grey(values, source, channel) for values in source.load(chosen))
    array = next(frames)
    if source.frames > 1 or not array.flags.c_contiguous:
        array = array.copy()  # which lets the other frames and channels go
    for other in frames:
        array = (np.fmin if frame == "min" else np.fmax)(array, other)
    return Volume(array, source.grid)


def check_fits(source: Source, method: str | None = None) -> None:
    """Refuse, from its header, an image past the size limit or the free memory."""
    check_size(source.grid.shape)
    if method is not None:
        check_memory(source.grid.shape, method, extra=source.nbytes)
    elif source.nbytes > memory_available():
        raise VesselStatError(f"not enough memory: {source.path} needs {source.nbytes / 1e9:.1f} GB")


def files_under(folder: Path, skipped: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file below `folder`, in order, but hidden ones such as the `._` twins that macOS leaves."""
    visited = set(skipped)
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(Path(parent).resolve())
        shown = (name for name in sorted(folders) if not name.startswith("."))
        folders[:] = [name for name in shown if Path(parent, name).resolve() not in visited]
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (path for path in paths if path.is_file())


def _open_file(path: Path) -> Source:
    with path.open("rb") as file:
        if not file.read(1):
            raise VesselStatError(f"{path} is an empty file")
    if path.suffix.lower() in pictures.SUFFIXES:
        return pictures.open_picture(path)
    if path.suffix.lower() in _TIFF_SUFFIXES:
        from .tiff import open_tiff

        return open_tiff(path)
    image_io = next((io for suffix, io in _IMAGE_IO.items() if path.name.lower().endswith(suffix)), "")
    if not image_io:
        from .dicom_index import is_dicom

        if is_dicom(path):
            return _open_dicom(path, None)
        image_io = format_of(path)
    if image_io:
        return nifti.open_nifti(path) if image_io == nifti.IMAGE_IO else open_volume(path, image_io)
    raise VesselStatError(
        f"{path} is not an image that can be read: use DICOM, NIfTI, NRRD, MHA, PNG or TIFF"
    )


def _open_dicom(path: Path, wanted: str | None) -> Source:
    from .dicom import open_series
    from .dicom_index import choose, find_series, is_dicom, series_of

    if path.is_dir():
        found = find_series(filter(is_dicom, files_under(path)))
        if not found:
            raise VesselStatError(
                f"{path} is a folder with no DICOM images: name one file, or use `vesselstat batch`"
            )
        return open_series(choose(found, wanted, path), path)
    source = open_series(series_of(path), path)
    if len(source.files) > 1:
        return replace(
            source, notes=(f"Read the whole series that the file is part of: {len(source.files)} files.",)
        )
    return source


def _grey(values: np.ndarray, source: Source, channel: int | None) -> np.ndarray:
    """The chosen channel, or the only one that there is to choose."""
    channels = values.shape[-1]
    if channel is not None:
        if not 1 <= channel <= channels:
            raise VesselStatError(f"{source.path} has no channel {channel}: it has {channels}")
        return values[..., channel - 1]
    grey = grey_of(values, alpha=source.alpha)
    if grey is None:
        colour = channels in (3, 4) and values.dtype.kind == "u"
        raise VesselStatError(
            f"{source.path} is in colour (RGB): convert it to grey, or choose --channel 1, 2 or 3"
            if colour
            else f"{source.path} has {channels} channels or frames (4D): choose one with --channel NUMBER"
        )
    return grey
