"""Histograms of whole volumes, a slab at a time, so that they take no memory to speak of."""

import numpy as np

from .. import parallel
from .mixture import Histogram

INTENSITY_BINS = 256  # the usual number, and one a grey level for 8-bit images


def value_range(values: np.ndarray, region: np.ndarray | None) -> tuple[float, float]:
    """The lowest and the highest voxel of `region`."""
    inside = values if region is None else values[region]
    return float(inside.min()), float(inside.max())


def count_voxels(
    values: np.ndarray, region: np.ndarray | None, bins: int, start: float, end: float
) -> np.ndarray:
    """How many voxels of `region` equal `start`, then how many are in each of `bins` bins to `end`."""

    def count(slab: slice) -> np.ndarray:
        inside = values[slab].ravel() if region is None else values[slab][region[slab]]
        steps = np.subtract(inside, start, dtype=np.result_type(values.dtype, np.float32))
        steps *= bins / (end - start)
        return np.bincount(np.minimum(np.ceil(steps), bins).astype(np.intp), minlength=bins + 1)

    return np.sum(parallel.each(count, parallel.slabs(values.shape, 2)), axis=0)


def intensity_histogram(
    values: np.ndarray, region: np.ndarray | None, low: float, high: float, dark: bool
) -> Histogram:
    """Of how far each voxel is above `low` or, for dark vessels, below `high`."""
    counts = count_voxels(values, region, INTENSITY_BINS, *((high, low) if dark else (low, high)))
    counts[1] += counts[0]
    return Histogram(np.linspace(0, high - low, INTENSITY_BINS + 1), counts[1:])
