"""NIfTI-1 and Analyze.

ITK gives the geometry, so that results lie where Slicer shows the scan. The voxels are read here,
because ITK pads a cut-off file with zeros, and takes those of `scan.nii` when asked for `scan.nii.gz`.
"""

import gzip
import io
import math
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import VesselStatError
from .grid import RAS_FLIP, Grid
from .native import grid_of, header_of
from .source import Source, damaged

IMAGE_IO = "NiftiImageIO"
_HEADER_BYTES, _NIFTI_2_BYTES = 348, 540
# The fields that are used, with their offsets. None of them holds text.
_FIELDS = {
    "size": ("i4", 0),
    "dim": ("8i2", 40),
    "datatype": ("i2", 70),
    "pixdim": ("4f4", 76),
    "offset": ("f4", 108),
    "slope": ("f4", 112),
    "intercept": ("f4", 116),
    "units": ("u1", 123),
    "qform_code": ("i2", 252),
    "sform_code": ("i2", 254),
    "qform": ("6f4", 256),
    "sform": ("(3,4)f4", 280),
    "magic": ("S4", 344),
}
_HEADER = np.dtype(_FIELDS)  # type: ignore[call-overload]
_PLACEMENT = ("pixdim", "units", "qform_code", "sform_code", "qform", "sform")
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8"}
_TYPES |= {1280: "u8", 128: "3u1", 2304: "4u1"}
_MM_PER_UNIT = {1: 1e3, 3: 1e-3}  # metres and micrometres
_SCANNER = 1  # the code of a transform to the scanner's own coordinates
_SQUARE_TO_ITK = 3e-5  # a cosine between axes that is always within its test of right angles
_CHUNK_BYTES = 2**20


def open_nifti(path: Path) -> Source:
    """A `.nii`, or either file of a `.hdr` and `.img` pair; any of them may be gzipped."""
    header_file, data_file = halves(path)
    header = _read_header(header_file)
    if int(header["datatype"]) not in _TYPES:
        raise VesselStatError(f"{path} does not hold real numbers: save its magnitude and use that")
    stored = np.dtype(_TYPES[int(header["datatype"])]).newbyteorder(header.dtype["size"].byteorder)
    sizes = [*(max(int(n), 1) for n in header["dim"][1 : header["dim"][0] + 1]), *[1] * 7]
    shape, frames, planes = tuple(sizes[2::-1]), sizes[3], math.prod(sizes[4:])
    is_nifti = header["magic"] in (b"n+1", b"ni1")  # Analyze has other fields where the rest would be
    grid = (is_nifti and _sheared_grid(header, shape)) or grid_of(header_of(header_file, IMAGE_IO))
    grid = replace(grid, shape=shape, nifti_header=header if is_nifti else None)
    slope, intercept = 1.0, 0.0
    if is_nifti and np.isfinite(header["slope"]) and header["slope"] != 0:
        slope, intercept = float(header["slope"]), float(np.nan_to_num(header["intercept"]))
    scaled = (slope, intercept) != (1, 0)

    def load(chosen: Sequence[int]) -> Iterator[np.ndarray]:
        values = np.empty((planes, frames, *shape), stored)
        _fill(values, data_file, max(int(header["offset"]), _HEADER_BYTES * (data_file == header_file)))
        if not values.dtype.isnative:
            values = values.byteswap(inplace=True).view(values.dtype.newbyteorder())
        for index in chosen:
            frame = np.moveaxis(values[:, index], 0, -1).reshape(*shape, -1)
            if scaled:
                frame = frame.astype(np.promote_types(frame.dtype, np.float32))
                frame *= slope
                frame += intercept
            yield frame

    nbytes = math.prod(shape) * planes * (frames * stored.itemsize + 4 * scaled)
    return Source(path, tuple({header_file, data_file}), grid, load, nbytes, frames)


def finish_nifti(plain: Path, path: Path, grid: Grid) -> None:
    """Move the `.nii` that ITK wrote to `path`, with the transforms that ITK drops.

    ITK writes one transform, in mm and with right angles. Readers differ in which of an input's two
    they prefer, so only a copy of both lies over the input in all of them.
    """
    header = np.memmap(plain, _HEADER, "r+", shape=())
    if grid.nifti_header is not None:
        for name in _PLACEMENT:
            header[name] = grid.nifti_header[name]
    elif grid.sheared:
        header["sform"] = grid.ijk_to_ras
        header["qform_code"] = 0
    header.flush()
    del header  # Windows cannot move a file that is mapped
    if _zipped(path):
        with plain.open("rb") as source, gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) as stream:
            shutil.copyfileobj(source, stream, _CHUNK_BYTES)
        plain.unlink()
    else:
        plain.replace(path)


def halves(path: Path) -> tuple[Path, Path]:
    """The files with the header and with the voxels. Both are `path`, unless it is one of a pair."""
    return _half(path, "hdr"), _half(path, "img")


def _half(path: Path, extension: str) -> Path:
    pair = re.fullmatch(r"(.*\.)(hdr|img)(\.gz)?", path.name, re.IGNORECASE)
    if not pair or pair[2].lower() == extension:
        return path
    name = pair[1] + (extension.upper() if pair[2].isupper() else extension)
    found = [file for file in (path.with_name(name), path.with_name(f"{name}.gz")) if file.exists()]
    if not found:
        raise VesselStatError(f"{path} needs {name} beside it")
    return found[0]


def _zipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _read_header(path: Path) -> np.ndarray:
    header = np.empty(1, _HEADER)
    _fill(header, path, 0, whole=False)
    orders = (header, header.view(_HEADER.newbyteorder()))
    for ordered in orders:
        if ordered["size"] == _HEADER_BYTES:
            return ordered.reshape(())
    if any(ordered["size"] == _NIFTI_2_BYTES for ordered in orders):
        raise VesselStatError(f"{path} is NIfTI-2: save it as NIfTI-1")
    raise damaged(path)


def _fill(values: np.ndarray, path: Path, offset: int, *, whole: bool = True) -> None:
    buffer = values.reshape(-1).view(np.uint8)
    stream: io.BufferedIOBase = gzip.open(path) if _zipped(path) else path.open("rb")  # noqa: SIM115
    try:
        with stream:
            stream.seek(offset)
            for start in range(0, len(buffer), _CHUNK_BYTES):
                chunk = buffer[start : start + _CHUNK_BYTES]
                if stream.readinto(chunk.data) < len(chunk):
                    raise EOFError
            if whole:
                stream.seek(0, io.SEEK_END)  # where gzip checks its checksum
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise damaged(path) from error


def _sheared_grid(header: np.ndarray, shape: tuple[int, ...]) -> Grid | None:
    """The sform, if it is the scanner's own geometry and is sheared: ITK ignores or refuses that."""
    if header["sform_code"] != _SCANNER and (header["qform_code"] > 0 or header["sform_code"] <= 0):
        return None
    columns = header["sform"].astype(float) * RAS_FLIP * _MM_PER_UNIT.get(int(header["units"]) & 7, 1)
    if not np.isfinite(columns).all() or np.linalg.matrix_rank(columns[:, :3]) < 3:
        return None
    grid = Grid(shape, columns.T[2::-1], columns[:, 3])
    return None if np.allclose(grid.directions @ grid.directions.T, np.eye(3), atol=_SQUARE_TO_ITK) else grid
