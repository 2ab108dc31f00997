"""Where EM starts: the peaks of a histogram, and K-means on one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from .mixture import Histogram

PEAK_SMOOTHING = 0.01  # of the histogram's range: enough to hide the gaps between whole grey levels
_MAX_STEPS = 1000  # a guard only: K-means on a histogram ends by itself, in far fewer


class Cluster(NamedTuple):
    weight: float
    mean: float
    sd: float


def peaks(histogram: Histogram) -> np.ndarray:
    """The values at the local maxima of the smoothed histogram, from low to high."""
    counts = histogram.counts.astype(float)
    smooth = ndimage.gaussian_filter1d(counts, PEAK_SMOOTHING * len(counts), mode="constant")
    rising = np.diff(smooth, prepend=0, append=0) > 0
    return histogram.centres[rising[:-1] & ~rising[1:]]


def k_means(histogram: Histogram, start: ArrayLike) -> list[Cluster]:
    """Lloyd's algorithm from the centroids `start`. The clusters rise in mean; empty ones are left out."""
    values, counts = histogram.centres, histogram.counts
    means = np.sort(np.asarray(start, float))
    for _ in range(_MAX_STEPS):
        nearest = np.searchsorted((means[:-1] + means[1:]) / 2, values)
        sizes, sums = (np.bincount(nearest, weights, len(means)) for weights in (counts, counts * values))
        before, means = means, np.divide(sums, sizes, out=means.copy(), where=sizes > 0)
        if np.array_equal(before, means):
            break
    # A bin's own width counts, so that a cluster of one bin still has a spread.
    squares = counts * ((values - means[nearest]) ** 2 + np.diff(histogram.edges) ** 2 / 12)
    return [
        Cluster(float(size / counts.sum()), float(mean), float(np.sqrt(square / size)))
        for size, mean, square in zip(sizes, means, np.bincount(nearest, squares, len(means)), strict=True)
        if size
    ]
