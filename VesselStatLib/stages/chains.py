"""Ridge points linked along their own direction, so that each shares the evidence of its neighbours."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

TOUCH = 1.8  # cells: neighbours, diagonals included
JUMP = 2.3  # cells: over one missing point, straight ahead
ALIGNED = 0.8  # the cosine of the sharpest turn from one point to the next, about 37°


class Chains:
    """The links among points, given their cells and unit directions (one row per axis)."""

    def __init__(self, cells: np.ndarray, direction: np.ndarray) -> None:
        count = cells.shape[1]
        tree = KDTree(cells.T, balanced_tree=False, compact_nodes=False)
        first, second = tree.query_pairs(JUMP, output_type="ndarray").T
        heading, other = direction.take(first, axis=1), direction.take(second, axis=1)
        step = cells.take(first, axis=1) - cells.take(second, axis=1)
        length = np.sqrt((step * step).sum(axis=0))
        ahead = np.maximum(*(np.abs((step * way).sum(axis=0)) for way in (heading, other))) > ALIGNED * length
        linked = (np.abs((heading * other).sum(axis=0)) > ALIGNED) & ((length < TOUCH) | ahead)
        rows = np.r_[first[linked], second[linked], :count]
        columns = np.r_[second[linked], first[linked], :count]
        self._links = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (count, count))
        self._degree = np.diff(self._links.indptr).astype(np.float32)

    def averaged(self, values: np.ndarray, hops: int = 1) -> np.ndarray:
        """Each point's value after `hops` rounds of averaging with its neighbours."""
        for _ in range(hops):
            values = self._links @ values / self._degree
        return values

    def labels(self, among: np.ndarray | None = None) -> np.ndarray:
        """The chain of each point, numbered from 0; or of the points `among`, as if there were no others."""
        links = self._links if among is None else self._links[among][:, among]
        return connected_components(links, connection="strong")[1]
