"""Otsu's threshold, for many histograms at once."""

import numpy as np

MOST_WHOLE_LEVELS = 2**16  # whole numbers keep a level each, as long as they fit 16 bits
FRACTIONAL_LEVELS = 2**12  # other values are rounded to 12 bits, the depth that scanners record
_BLOCK = 32  # levels that are ruled out together


def grey_levels(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the occupied grey levels from 0 up: each value's level, and each level's mean value."""
    values = np.asarray(values, float)
    steps = values - values.min()
    span = steps.max()
    if span >= MOST_WHOLE_LEVELS or not np.array_equal(steps, np.rint(steps)):
        steps = np.rint(steps * ((FRACTIONAL_LEVELS - 1) / span))
    index = steps.astype(np.intp)
    counts = np.bincount(index)
    occupied = counts > 0
    return (occupied.cumsum() - 1)[index], np.bincount(index, values)[occupied] / counts[occupied]


def otsu(counts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The last bin of the lower class in each histogram (row); the last of all if there is nothing to split.

    `values` are the bins' grey values, rising. The between-class variance is convex in the lower class's
    count and sum, so within a block of bins it is at most its value at the block's ends or at one corner.
    Only the few blocks whose bound reaches the best end are searched, and the result is still exact.
    """
    rows, bins = counts.shape
    greys = np.r_[values, values[-1] + np.arange(1, -bins % _BLOCK + 1)].reshape(-1, _BLOCK)
    blocks = np.zeros((rows, *greys.shape))
    blocks.reshape(rows, -1)[:, :bins] = counts
    # The first axis of what follows holds a count of pixels and the sum of their values.
    powers = np.stack([np.ones_like(greys), greys])
    within = np.ascontiguousarray((blocks.transpose(1, 0, 2) @ powers.transpose(1, 2, 0)).T)
    ends = within.cumsum(-1)
    starts, whole = ends - within, ends[..., -1:]
    lowest = (within[0] * greys[:, -1] - within[1]) / (greys[:, -1] - greys[:, 0])
    at_ends, bound = _between(ends, whole), _between(starts + lowest * powers[:, None, :, 0], whole)
    bound = np.maximum(bound, at_ends)
    bound[:, 1:] = np.maximum(bound[:, 1:], at_ends[:, :-1])
    row, block = np.nonzero((bound >= 0.9999 * at_ends.max(-1, keepdims=True)) & (within[0] > 0))
    lower = starts[:, row, block, None] + (blocks[row, block] * powers[:, block]).cumsum(-1)
    fine = _between(lower, whole[:, row]) * (blocks[row, block] > 0)
    best, split = np.zeros(bound.shape), np.zeros(bound.shape, np.intp)
    best[row, block], split[row, block] = fine.max(-1), block * _BLOCK + fine.argmax(-1)
    return np.where(best.any(-1), split[np.arange(rows), best.argmax(-1)], bins - 1)


def _between(lower: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """The between-class variance, up to a factor, from the count and sum of the lower class and of both."""
    (below, sum_below), (above, sum_above) = lower, whole - lower
    # Rounded to single precision, as in scikit-image, so that near ties fall the same way as there.
    pairs = (below * above).astype(np.float32)
    return (sum_below / np.maximum(below, 1e-9) - sum_above / np.maximum(above, 1e-9)) ** 2 * pairs
