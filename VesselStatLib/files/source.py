"""An image whose header has been read, and whose voxels have not."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..errors import VesselStatError
from .grid import Grid


@dataclass(frozen=True)
class Source:
    """What every format's reader returns."""

    path: Path  # as the user gave it
    files: tuple[Path, ...]  # every file that holds a part of it
    grid: Grid
    load: Callable[[Sequence[int]], Iterator[np.ndarray]]  # the given frames, each (z, y, x, channel)
    nbytes: int  # what `load` allocates
    frames: int = 1  # time points
    alpha: bool = False  # a second or fourth channel is transparency
    segments: Mapping[str, Sequence[tuple[int, int]]] = field(default_factory=dict)  # channel and value
    notes: tuple[str, ...] = ()


def damaged(path: Path) -> VesselStatError:
    """The error for a file that cannot be read whole. It quotes nothing from the file."""
    return VesselStatError(f"{path} is cut off (truncated) or damaged: copy or export it again")


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Report as damage whatever a Python decoder raises on `path`: they have no common exception."""
    try:
        yield
    except (VesselStatError, MemoryError, PermissionError):
        raise
    except Exception as error:
        raise damaged(path) from error
