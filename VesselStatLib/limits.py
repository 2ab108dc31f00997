"""The largest scan that is accepted."""

import math
from collections.abc import Sequence

from .errors import VesselStatError

# A whole-body photon-counting CT is about 1024 × 1024 × 2000; flat indices also fit 32 bits up to here.
MAX_VOXELS = 2**31 - 1


def check_size(shape: Sequence[int]) -> None:
    """Refuse a scan past the size limit."""
    if math.prod(shape) > MAX_VOXELS:
        size = " × ".join(map(str, shape))
        raise VesselStatError(f"the scan is {size}, over the limit of {MAX_VOXELS:,} voxels: crop it first")
