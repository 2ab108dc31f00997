"""A mask as a list of voxels with their neighbours. Vessels fill about 1 % of a scan, so this is quick."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..errors import VesselStatError
from ..limits import check_size

BATCH = 4096  # voxels handled at once: their neighbours then fit in the cache
PAGE_BITS = 5  # a page is 32 voxels of a row: the table of numbers is then a tenth of a full one


def checked_mask(mask: ArrayLike, name: str = "mask") -> np.ndarray:
    """`mask` as a boolean array, true where it is a number other than zero."""
    array = np.asarray(mask)
    if array.ndim not in (2, 3) or array.size == 0 or array.dtype.kind not in "buif":
        raise VesselStatError(
            f"the {name} must be a 2D or 3D array of numbers, not {array.dtype} of shape {array.shape}"
        )
    check_size(array.shape)
    return array if array.dtype.kind == "b" else (array > 0) | (array < 0)


def image_axes(shape: Sequence[int]) -> list[int]:
    """The axes that a mask extends along: one slice of a volume is a 2D image."""
    axes = list(range(len(shape)))
    if len(shape) == 3 and 1 in shape:
        del axes[list(shape).index(1)]
    return axes


class Voxels:
    """The voxels of a mask that is not empty, numbered in the array's order, along `image_axes` only.

    Number `count` stands for the background, so that an array of one value per voxel, with one more
    appended, can be indexed by any neighbour.
    """

    def __init__(self, flat: np.ndarray, shape: tuple[int, ...], spacing: np.ndarray) -> None:
        self.flat, self.shape, self.spacing = flat, shape, spacing
        self.count = len(self.flat)
        self.indices = np.array(np.unravel_index(self.flat, self.shape), np.int32).T
        self._corner = self.indices.min(axis=0) - 1
        self._box = self.indices.max(axis=0) + 2 - self._corner
        self._strides = np.array([self._box[axis + 1 :].prod(dtype=np.intp) for axis in range(len(shape))])
        self._places = (self.indices - self._corner) @ self._strides
        self._size = int(self._box.prod(dtype=np.intp))
        # The numbers are kept only for the pages of the box that hold a voxel. All others share page 0.
        used = np.zeros((self._size >> PAGE_BITS) + 1, bool)
        used[self._places >> PAGE_BITS] = True
        self._shifts = (used.cumsum() * used - np.arange(len(used))) << PAGE_BITS
        self._table = np.full((np.count_nonzero(used) + 1) << PAGE_BITS, self.count, np.int32)
        self._table[self._places + self._shifts[self._places >> PAGE_BITS]] = np.arange(self.count)
        moves = np.indices((3,) * len(shape)).reshape(len(shape), -1).T - 1
        self.moves = moves[moves.any(axis=1)]  # the second half leads to later voxels
        self.steps = np.linalg.norm(self.moves * self.spacing, axis=1).astype(np.float32)

    @classmethod
    def of(cls, mask: np.ndarray, spacing: Sequence[float]) -> "Voxels":
        """The voxels of a boolean array."""
        axes = image_axes(mask.shape)
        return cls(np.flatnonzero(mask), tuple(mask.shape[a] for a in axes), np.array(spacing, float)[axes])

    def filled(self, largest: float) -> "Voxels":
        """These voxels, and those of each enclosed hole that has at most `largest`."""
        # The background is a series of gaps between runs of voxels. The first and last are outside.
        places = np.r_[-1, self._places, self._size]
        after = np.flatnonzero(np.diff(places) > 1)
        starts, stops = places[after] + 1, places[after + 1]
        in_row = starts // self._box[-1] == stops // self._box[-1]
        gaps, links = np.flatnonzero(in_row), []
        for stride in (*self._strides[:-1], *-self._strides[:-1]):
            first = np.searchsorted(stops, starts[gaps] + stride, "right")
            counts = np.searchsorted(starts, stops[gaps] + stride) - first
            links.append((np.repeat(gaps, counts), ranges(first, counts)))
        space = groups(len(starts), *np.concatenate(links, axis=1))
        enclosed = (np.bincount(space, ~in_row) == 0) & (np.bincount(space, stops - starts) <= largest)
        if not len(holes := np.flatnonzero(enclosed[space])):
            return self
        added = ranges(self.flat[after[holes] - 1] + 1, (stops - starts)[holes])
        return Voxels(np.sort(np.r_[self.flat, added], kind="stable"), self.shape, self.spacing)

    def positions(self, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The centres of voxels, in mm."""
        return self.indices[which] * self.spacing

    def around(self, which: np.ndarray, moves: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The numbers of each voxel's neighbours, one column for each of `self.moves[moves]`."""
        return self._numbers(self._places[which, None] + self.moves[moves] @ self._strides)

    def at(self, positions: np.ndarray) -> np.ndarray:
        """The numbers of the voxels that hold `positions` (mm, along the last axis)."""
        indices = np.clip(np.rint(positions / self.spacing).astype(np.intp) - self._corner, 0, self._box - 1)
        return self._numbers(indices @ self._strides)

    def _numbers(self, places: np.ndarray) -> np.ndarray:
        """The numbers of the voxels at `places` in the box. It uses `places` up."""
        places += self._shifts.take(places >> PAGE_BITS)
        return self._table.take(places)

    def cropped(self) -> np.ndarray:
        """The mask, cut down to one voxel beyond its bounds."""
        box = np.zeros(self._box, bool)
        box.ravel()[self._places] = True
        return box

    def in_box(self) -> np.ndarray:
        """Each voxel's index in `cropped`, a row each."""
        return self.indices - self._corner

    def wall_distance(self) -> np.ndarray:
        """For each voxel that shares a face with the background, the step to it in mm; else infinity."""
        distance = np.full(self.count, np.inf, np.float32)
        for step, beside in self._across_faces():
            np.minimum(distance, step, out=distance, where=beside == self.count)
        return distance

    def bordering(self, labels: np.ndarray) -> np.ndarray:
        """Whether each voxel shares a face with one that has another of `labels`."""
        bordering = np.zeros(self.count, bool)
        for _, beside in self._across_faces():
            bordering |= (beside < self.count) & (labels.take(beside, mode="clip") != labels)
        return bordering

    def _across_faces(self) -> Iterator[tuple[float, np.ndarray]]:
        """For each face of a voxel: the step across it, and every voxel's neighbour there."""
        for step, stride in zip(self.spacing.tolist(), self._strides, strict=True):
            for way in (-stride, stride):
                yield step, self._numbers(self._places + way)

    def links(self, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pair of neighbours among the voxels `which`, once, as places in `which`."""
        place = np.full(self.count + 1, -1, np.int32)
        place[which] = np.arange(len(which))
        firsts, seconds = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for batch in _batches(which):
            near = place[self.around(batch, slice(len(self.moves) // 2, None))]
            firsts.append(place[batch[np.nonzero(near >= 0)[0]]])
            seconds.append(near[near >= 0])
        return np.concatenate(firsts), np.concatenate(seconds)

    def flood(self, front: np.ndarray, cost: np.ndarray, parent: np.ndarray, toll: np.ndarray) -> None:
        """Spread from the voxels `front` by the cheapest paths, updating `cost` and `parent` in place.

        A step costs its length times the `toll` of the voxel that it leaves. `cost` ends with -inf.
        """
        changed = np.zeros(self.count, bool)
        while len(front):
            for batch in _batches(front):
                changed[batch] = False
                near = self.around(batch)
                offers = toll[batch, None] * self.steps
                offers += cost[batch, None]
                better = np.flatnonzero(offers < cost.take(near))
                to, offer = near.take(better), offers.take(better)
                np.minimum.at(cost, to, offer)
                won = np.flatnonzero(offer == cost.take(to))
                to = to.take(won)
                parent[to], changed[to] = batch.take(better.take(won) // len(self.steps)), True
            front = np.flatnonzero(changed)


def groups(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The connected group of each of `count` things, numbered from 0, given the pairs that are linked."""
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def greatest(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Where each group, numbered from 0, has its greatest value."""
    return np.lexsort((values, group))[np.bincount(group).cumsum() - 1]


def least(values: np.ndarray, group: np.ndarray, count: int) -> np.ndarray:
    """The least value in each of `count` groups; infinity for one with none."""
    lowest = np.full(count, np.inf)
    np.minimum.at(lowest, group, values)
    return lowest


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`counts[i]` numbers on from each `starts[i]`, one range after another."""
    return np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())


def _batches(which: np.ndarray) -> Iterator[np.ndarray]:
    return (which[first : first + BATCH] for first in range(0, len(which), BATCH))
