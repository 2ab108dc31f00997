"""Ridge points linked along their own direction, so that each shares the evidence of its neighbours."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .. import parallel

TOUCH = 1.8  # cells: neighbours, diagonals included
JUMP = 3.2  # cells: over one or two missing points, straight ahead
ALIGNED = 0.8  # the cosine of the sharpest turn from one point to the next, about 37°
LAYER, POINTS = 16, 10_000  # a thread takes at least this many cells of depth, and about this many points


class Chains:
    """The links among points, given their cells, in array order, and unit directions (one row per axis)."""

    def __init__(self, cells: np.ndarray, direction: np.ndarray) -> None:
        count = cells.shape[1]
        first, second = np.hstack(parallel.each(partial(_links, cells, direction), _parts(cells)))
        rows, columns = (np.r_[a, b, :count].astype(np.int32) for a, b in ((first, second), (second, first)))
        self._links = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (count, count))
        self._degree = np.diff(self._links.indptr).astype(np.float32)
        self.labels = _components(self._links)  # the chain of each point, numbered from 0

    def averaged(self, values: np.ndarray, hops: int = 1) -> np.ndarray:
        """Each point's value after `hops` rounds of averaging with its neighbours."""
        for _ in range(hops):
            values = self._links @ values / self._degree
        return values

    def averaged_at(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        """`averaged` for each of `rows`, at a few `points` only."""
        links = self._links[points]
        return np.array([links @ row for row in rows]) / self._degree[points]

    def mean(self, values: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """For each point, the mean over the `counted` points of its whole chain."""
        total = np.bincount(self.labels, np.where(counted, values, 0))
        return (total / np.maximum(np.bincount(self.labels, counted), 1))[self.labels]

    def totals(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """For each of the points `among`, the sum over its chain if there were no other points."""
        labels = _components(self._links[among][:, among])
        return np.bincount(labels, values[among])[labels]

    def lengths(self, cells: np.ndarray, sides: Sequence[int]) -> np.ndarray:
        """For each point, the diagonal of the box round its chain; infinite if it runs from face to face."""
        low, high = np.zeros((2, 3, self.labels.max() + 1), cells.dtype)
        low += max(sides)
        for axis, places in enumerate(cells):
            np.minimum.at(low[axis], self.labels, places)
            np.maximum.at(high[axis], self.labels, places)
        box = high - low
        crosses = (box + 1 == np.array(sides)[:, None]) & (box == box.max(axis=0)) & (box > 0)
        lengths = np.where(crosses.any(axis=0), np.inf, np.linalg.norm(box, axis=0) + 1)
        return lengths.astype(np.float32)[self.labels]


def _parts(cells: np.ndarray) -> list[tuple[int, int, int]]:
    """The points in layers, for threads: where each starts, stops, and stops having neighbours."""
    place = cells[np.argmax(cells[:, -1] > cells[:, 0])]  # along the first axis that they spread over
    thickness = max(LAYER, int(place[-1] + 1) * POINTS // len(place))
    edges = np.arange(0, place[-1] + 1, thickness)
    return list(
        zip(*np.searchsorted(place, [edges, edges + thickness, edges + thickness + JUMP]), strict=True)
    )


def _links(cells: np.ndarray, direction: np.ndarray, part: tuple[int, int, int]) -> np.ndarray:
    """The linked pairs whose first point is in `part`, as two rows."""
    start, stop, beyond = part
    tree = KDTree(cells[:, start:beyond].T, balanced_tree=False, compact_nodes=False)
    pairs = tree.query_pairs(JUMP, output_type="ndarray").T + start
    heading, other = direction.take(pairs[0], axis=1), direction.take(pairs[1], axis=1)
    step = (cells.take(pairs[0], axis=1) - cells.take(pairs[1], axis=1)).astype(np.float32)
    length = np.sqrt((step * step).sum(axis=0))
    ahead = np.maximum(*(np.abs((step * way).sum(axis=0)) for way in (heading, other))) > _over(length)
    aligned = np.abs((heading * other).sum(axis=0)) > _over(1)
    return pairs[:, aligned & ((length < TOUCH) | ahead) & (pairs[0] < stop)].astype(np.int32)


def _over(length: np.ndarray | float) -> np.ndarray | float:
    """`ALIGNED` of `length`, and a little: tabulated directions meet at exactly that angle."""
    return (ALIGNED + 1e-4) * length


def _components(links: sparse.csr_array) -> np.ndarray:
    return connected_components(links, connection="strong")[1]  # links go both ways; this needs no transpose
