"""Random windows on a 2D image, and sums over many of them at once.

A window is a row `(top, bottom, left, right)`, and holds `image[top:bottom, left:right]`.
"""

import math
from collections.abc import Iterator

import numpy as np

_BATCH_CELLS = 2**18  # of histograms handed over at once, so that work on them stays in the cache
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
    """For each pixel, how many of the windows that hold it have a threshold below its level."""
    total = np.zeros(levels.shape, np.int32)
    rows = np.c_[windows, thresholds].tolist()
    for first in range(0, len(rows), 255):  # bytes add several times faster than wider integers
        count = np.zeros(levels.shape, np.uint8)
        for top, bottom, left, right, threshold in rows[first : first + 255]:
            held = count[top:bottom, left:right]
            held += (levels[top:bottom, left:right] > threshold).view(np.uint8)
        total += count
    return total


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
