"""The largest scan that is accepted, and whether a job fits in memory."""

import math
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from .errors import VesselStatError
from .settings import ADAPTIVE, MIXTURE_MRF, OTSU_ENSEMBLE

# A whole-body photon-counting CT is about 1024 × 1024 × 2000; flat indices also fit 32 bits up to here.
MAX_VOXELS = 2**31 - 1

# What each method allocates at its peak, besides the scan itself: measured, and rounded up.
_BYTES_PER_VOXEL = {ADAPTIVE: 19, MIXTURE_MRF: 32, OTSU_ENSEMBLE: 4}
_FIXED_BYTES = 100 * 2**20


def check_size(shape: Sequence[int]) -> None:
    """Refuse a scan past the size limit."""
    if math.prod(shape) > MAX_VOXELS:
        size = " × ".join(map(str, shape))
        raise VesselStatError(f"the scan is {size}, over the limit of {MAX_VOXELS:,} voxels: crop it first")


def memory_needed(shape: Sequence[int], method: str) -> int:
    """The bytes that `method` needs for a scan of `shape`, besides the scan itself."""
    return _FIXED_BYTES + _BYTES_PER_VOXEL[method] * math.prod(shape)


def memory_available() -> float:
    """The bytes that this process can still take; infinite if there is no way to tell."""
    if find_spec("psutil") is None:  # Slicer does not bundle it
        return math.inf
    import psutil

    available = psutil.virtual_memory().available
    if sys.platform == "linux":
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            available = min(available, cap - process.memory_info().vms)
    return available


def check_memory(shape: Sequence[int], method: str, extra: int = 0, available: float | None = None) -> None:
    """Refuse a job that cannot fit in the `available` bytes, with the `extra` that the caller will need."""
    needed = memory_needed(shape, method) + extra
    available = memory_available() if available is None else available
    if needed > available:
        raise VesselStatError(
            f"not enough memory: this scan needs {needed / 1e9:.1f} GB and {max(available, 0) / 1e9:.1f} GB "
            "is free; crop the scan or close other programs"
        )
