"""Calls into SimpleITK, with its errors turned into ours and its messages kept off the terminal."""

import locale
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import VesselStatError
from .grid import Grid
from .source import damaged

if sys.platform == "win32":
    # SimpleITK hands UTF-8 paths to the C runtime, which by default reads them in the ANSI code page.
    with suppress(locale.Error):
        locale.setlocale(locale.LC_CTYPE, ".UTF-8")

_STDERR = 2


@contextmanager
def guarded(failure: Exception) -> Iterator[None]:
    """Raise `failure` if SimpleITK fails. Its own text is dropped: it can quote a patient's header."""
    terminal = os.dup(_STDERR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)  # the codecs print there, past ITK's logger
        yield
    except RuntimeError as error:
        if "Failed to allocate memory" in str(error) or "bad_alloc" in str(error):
            raise MemoryError from error
        raise failure from error
    finally:
        os.dup2(terminal, _STDERR)
        os.close(terminal)


def name_for_itk(path: Path) -> str:
    """`path` as text. SimpleITK aborts the process on a name that is not valid Unicode."""
    try:
        return str(path).encode().decode()
    except UnicodeError as error:
        raise VesselStatError(f"{path} has a name in an old encoding, not UTF-8: rename it") from error


def format_of(path: Path) -> str:
    """The name of the ImageIO that recognises `path`, or "" if none does."""
    with guarded(damaged(path)):
        return sitk.ImageFileReader.GetImageIOFromFileName(name_for_itk(path))


def header_of(path: Path, image_io: str) -> sitk.ImageFileReader:
    """A reader that has read only the header."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(name_for_itk(path))
    with guarded(damaged(path)):
        reader.ReadImageInformation()
    return reader


def grid_of(header: sitk.ImageFileReader) -> Grid:
    """The spatial axes of a header."""
    axes = header.GetDimension()
    kept = min(axes, 3)
    spacing, origin = header.GetSpacing()[:kept], np.zeros(3)
    steps = np.eye(3) * min(spacing)
    steps[:kept, :kept] = (np.reshape(header.GetDirection(), (axes, axes))[:kept, :kept] * spacing).T
    origin[:kept] = header.GetOrigin()[:kept]
    return Grid((*header.GetSize(), 1)[2::-1], steps[::-1], origin, planar=axes == 2)


def bytes_of(header: sitk.ImageFileReader) -> int:
    """The size of the voxels that a header declares."""
    voxel = sitk.Image([1, 1], header.GetPixelID(), header.GetNumberOfComponents())
    return sitk.GetArrayViewFromImage(voxel).nbytes * int(np.prod(header.GetSize(), dtype=object))


def voxels_of(path: Path, image_io: str) -> np.ndarray:
    """The file's voxels as `(frame, z, y, x, channel)`, in ITK's own buffer."""
    with guarded(damaged(path)):
        image = sitk.ReadImage(name_for_itk(path), imageIO=image_io)
    shape = (*image.GetSize(), 1)[2::-1]
    return array_of(image).reshape(-1, *shape, image.GetNumberOfComponentsPerPixel())


def array_of(image: sitk.Image) -> np.ndarray:
    """A read-only view that keeps `image` alive, which `GetArrayViewFromImage` does not promise."""
    return np.asarray(_Owner(image))


class _Owner:
    def __init__(self, image: sitk.Image) -> None:
        self.image = image
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__


def placement(grid: Grid, axes: int = 3) -> tuple[list[float], list[float], list[float]]:
    """The origin, spacing and direction of `grid` as ITK takes them."""
    direction = grid.directions[::-1].T[:axes, :axes]
    return grid.origin[:axes].tolist(), list(grid.spacing[::-1][:axes]), direction.ravel().tolist()


def image_of(values: np.ndarray, grid: Grid, axes: int = 3) -> sitk.Image:
    """A new image on `grid`, with no metadata."""
    image = sitk.GetImageFromArray(values.reshape(grid.shape[-axes:]), isVector=False)
    origin, spacing, direction = placement(grid, axes)
    image.SetOrigin(origin)
    image.SetSpacing(spacing)
    image.SetDirection(direction)
    return image
