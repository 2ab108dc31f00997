"""PNG, JPEG, BMP and GIF. Pillow decodes them: ITK refuses grey with alpha, and pads a cut-off file."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import VesselStatError
from .grid import picture_grid
from .native import format_of, grid_of, header_of, voxels_of
from .source import Source, decoding

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif")
_GREY_MODES = ("L", "LA", "I", "I;16")
_BYTES_PER_PIXEL = 12  # three copies of RGBA

Image.MAX_IMAGE_PIXELS = None  # our own size limit applies


def open_picture(path: Path) -> Source:
    """A 2D picture."""
    with decoding(path), Image.open(path) as picture:
        shape = (1, picture.height, picture.width)
        if picture.format in ("GIF", "PNG") and getattr(picture, "is_animated", False):
            raise VesselStatError(f"{path} is an animation: save one frame, or a TIFF stack")
    grid = picture_grid(shape)
    with suppress(VesselStatError):  # the pixel size is ITK's, and so Slicer's, wherever ITK has one
        grid = picture_grid(shape, grid_of(header_of(path, format_of(path))).spacing)

    def load(chosen: Sequence[int]) -> Iterator[np.ndarray]:
        with decoding(path), Image.open(path) as picture:
            if picture.format == "PNG" and picture.mode == "RGB":  # Pillow keeps only 8 of its 16 bits
                values = voxels_of(path, "PNGImageIO")
            else:
                values = np.asarray(picture if picture.mode in _GREY_MODES else picture.convert("RGBA"))
        yield values.reshape(*shape, -1)

    return Source(path, (path,), grid, load, _BYTES_PER_PIXEL * math.prod(shape), alpha=True)
