"""Random windows on a 2D image, and sums over many of them at once.

A window is a row `(top, bottom, left, right)`, and holds `image[top:bottom, left:right]`.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..parallel import spans

_BATCH_CELLS = 2**18  # of histograms handed over at once, so that work on them stays in the cache
_STRIP_PIXELS = 2**15  # likewise for the words of votes
_TABLE_CELLS = 2**23  # the table of tile histograms stays within 32 MB


def random_windows(shape: tuple[int, ...], count: int, seed: int) -> np.ndarray:
    """Windows with a uniform centre and a uniform height and width, cut to the image (Chang 2019)."""
    # Drawn as shares of the image, so that a few more rows or columns move each window only a little.
    draws = np.random.default_rng(seed).random((count, 2, 2))
    centres, sizes = (draws[:, 0] * shape).astype(int), (draws[:, 1] * shape).astype(int) + 1
    starts = centres - sizes // 2
    return np.stack([np.maximum(starts, 0), np.minimum(starts + sizes, shape)], axis=2).reshape(count, 4)


def coverage(shape: tuple[int, ...], windows: np.ndarray) -> np.ndarray:
    """How many windows hold each pixel."""
    corners = np.zeros((shape[0] + 1, shape[1] + 1), np.int32)
    np.add.at(corners, (windows[:, [0, 0, 1, 1]], windows[:, [2, 3, 2, 3]]), np.array([1, -1, -1, 1]))
    return corners.cumsum(0, np.int32).cumsum(1, np.int32)[:-1, :-1]


def coherence(image: np.ndarray, counted: np.ndarray, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In each window, the correlation between `counted` pixels that touch, and how many such pairs it has.

    `image` is 0 where it is not counted.
    """
    # Each window less its rim, whose pixels have neighbours outside it.
    top, left = (windows[:, ::2] + 1).T
    bottom, right = np.maximum(windows[:, 1::2].T - 1, (top, left))
    table = np.zeros(np.add(image.shape, 1))

    def sums(values: np.ndarray) -> np.ndarray:
        np.cumsum(values, 1, out=table[1:, 1:])
        for above, row in pairwise(table):  # several times quicker than a cumulative sum down the columns
            row += above
        return table[bottom, right] - table[top, right] - table[bottom, left] + table[top, left]

    def neighbours(values: np.ndarray) -> np.ndarray:
        padded = np.pad(values, 1)
        rows = padded[:-2] + padded[1:-1] + padded[2:]
        return (rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] - values) * counted

    pairs, beside = neighbours(counted.astype(np.uint8)), neighbours(image)
    count = np.maximum(sums(pairs), 1)
    mean = sums(image * pairs) / count
    variance = sums(image * image * pairs) / count - mean**2
    covariance = (sums(image * beside) - mean * sums(beside)) / count
    return np.divide(covariance, variance, out=np.zeros_like(mean), where=variance > 0), count / 2


def histograms(levels: np.ndarray, bins: int, windows: np.ndarray) -> Iterator[np.ndarray]:
    """The histogram of `levels` (whole numbers below `bins`) in each window, a batch of rows at a time.

    The whole tiles inside a window come from a summed-area table of histograms; only its rim is counted.
    """
    # The table's cost falls with the square of the tile's side, and that of the rims rises with the side.
    balanced = (4 * math.sqrt(levels.size) * bins / len(windows)) ** (1 / 3)
    tile = math.ceil(max(balanced, math.sqrt(levels.size * bins / _TABLE_CELLS)))
    table = _tile_table(levels, bins, tile)
    columns = np.ascontiguousarray(levels.T)  # a narrow strip is read far faster along its length
    batch = max(_BATCH_CELLS // bins, 1)
    for first in range(0, len(windows), batch):
        outer = windows[first : first + batch]
        ends = outer[:, 1::2] // tile
        starts = np.minimum(-(-outer[:, ::2] // tile), ends)
        (y0, x0), (y1, x1) = starts.T, ends.T
        counts = table[y1, x1] - table[y0, x1] - table[y1, x0] + table[y0, x0]
        inner = np.maximum(np.c_[y0, y1, x0, x1] * tile, outer[:, [0, 0, 2, 2]])
        for row, (top, bottom, left, right, a, b, c, d) in zip(
            counts, np.c_[outer, inner].tolist(), strict=True
        ):
            rim = (
                levels[top:a, left:right],
                levels[b:bottom, left:right],
                columns[left:c, a:b],
                columns[d:right, a:b],
            )
            row += np.bincount(np.concatenate(rim, axis=None), minlength=bins)
        yield counts


def count_above(levels: np.ndarray, windows: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """For each pixel, how many of the windows that hold it have a threshold below its level.

    Each window is one bit of a word, set for the rows, the columns and the levels that it accepts.
    """
    total, top_level = np.zeros(levels.shape, np.int32), int(levels.max())
    strips = spans(len(levels), _STRIP_PIXELS // levels.shape[1])
    for word in spans(len(windows), 64):
        top, bottom, left, right = windows[word].T
        rows, columns = _bits(top, bottom, levels.shape[0]), _bits(left, right, levels.shape[1])
        passed = _bits(np.minimum(thresholds[word], top_level) + 1, top_level + 1, top_level + 1)
        for strip in strips:
            votes = passed.take(levels[strip])
            votes &= columns
            votes &= rows[strip, None]
            total[strip] += np.bitwise_count(votes)
    return total


def _bits(starts: np.ndarray, stops: np.ndarray | int, length: int) -> np.ndarray:
    """A word for each of `range(length)`, with bit `i` set from `starts[i]` up to `stops[i]`."""
    flips, bits = np.zeros(length + 1, np.uint64), 1 << np.arange(len(starts), dtype=np.uint64)
    for places in np.broadcast_arrays(starts, stops):
        np.bitwise_xor.at(flips, places, bits)
    return np.bitwise_xor.accumulate(flips[:-1])


def _tile_table(levels: np.ndarray, bins: int, tile: int) -> np.ndarray:
    """`table[y, x]` is the histogram of `levels[: y * tile, : x * tile]`."""
    rows, columns = (length // tile for length in levels.shape)
    table = np.zeros((rows + 1, columns + 1, bins), np.int32)
    offsets = np.repeat(np.arange(columns) * bins, tile)
    for row in range(rows):
        strip = levels[row * tile : (row + 1) * tile, : columns * tile] + offsets
        counts = np.bincount(strip.ravel(), minlength=columns * bins).reshape(columns, bins)
        np.add(table[row, 1:], counts, out=table[row + 1, 1:], casting="unsafe")
    for column in range(columns):
        table[:, column + 1] += table[:, column]
    return table
