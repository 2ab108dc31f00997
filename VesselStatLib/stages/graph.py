"""From a skeleton's voxels to a graph of branches, without those that the thinning made up."""

import heapq
from collections import defaultdict
from itertools import count

import numpy as np

from .skeleton import Skeleton
from .voxels import greatest, groups

BUMP_VOXELS = 2.5  # a twig must stand out from the wall by this much more than its own radius,
BUMP_SHARE = 0.75  # and by this share of its parent's radius: the rim of a blunt end stands out 0.41
SMALLEST_LOOP = 8  # voxels: a shorter ring is a knot in the skeleton, with no room for a hole


def branch_paths(skeleton: Skeleton) -> list[list[int]]:
    """Each branch as the voxels along it. Branches that meet share their end voxel.

    A ring starts and ends at the same voxel, and so does a piece that is too round to have a direction.
    """
    graph = _Graph(skeleton)
    graph.prune()
    graph.merge_close_junctions()
    return list(graph.paths.values())


def _chains(skeleton: Skeleton) -> list[list[int]]:
    """The runs of voxels between ends and junctions. A clump of junction voxels is its deepest one."""
    members = skeleton.members
    first, second = skeleton.voxels.links(members)
    start, end = np.r_[first, second], np.r_[second, first]
    degree = np.bincount(start, minlength=len(members))
    clumped = (degree[first] > 2) & (degree[second] > 2)
    clump = groups(len(members), first[clumped], second[clumped])
    node = members[greatest(skeleton.depth[members], clump)[clump]].tolist()
    both_neighbours = np.bincount(start, end, len(members)).astype(int).tolist()
    unwalked, chains = (degree == 2).tolist(), []

    def walk(previous: int, here: int) -> None:
        chain = [node[previous]]
        while unwalked[here]:
            unwalked[here] = False
            chain.append(node[here])
            previous, here = here, both_neighbours[here] - previous
        chains.append([*chain, node[here]])

    leaving = (degree[start] != 2) & (clump[start] != clump[end])
    for a, b, direct in np.c_[start, end, degree[end] != 2][leaving].tolist():
        if unwalked[b] or (direct and a < b):
            walk(a, b)
    for a, b in np.c_[start, end][np.array(unwalked)[start]].tolist():
        if unwalked[a]:  # a ring with no junction
            unwalked[a] = False
            walk(a, b)
    lone = set(np.array(node)[degree != 2].tolist()) - {chain[at] for chain in chains for at in (0, -1)}
    return chains + [[voxel, voxel] for voxel in sorted(lone)]


class _Graph:
    def __init__(self, skeleton: Skeleton) -> None:
        self.voxels, self.depth = skeleton.voxels, skeleton.depth
        self.paths: dict[int, list[int]] = {}
        self.meeting: dict[int, list[int]] = defaultdict(
            list
        )  # the paths at each node; a loop is there twice
        self.queue: list[tuple[int, int]] = []  # the paths that are yet to be judged, the shortest first
        self.keys = count()
        for chain in _chains(skeleton):
            self._add(chain)
        for node in list(self.meeting):
            self._join_at(node)

    def prune(self) -> None:
        """Remove bumps and knots. The shortest goes first, so that of a forked end one prong stays."""
        while self.queue:
            key = heapq.heappop(self.queue)[1]
            if (path := self.paths.get(key)) is None:
                continue
            if len(self.meeting[path[0]]) < len(self.meeting[path[-1]]):
                path.reverse()
            root, tip = path[0], path[-1]
            if len(self.meeting[root]) < 3:
                continue
            if (
                len(path) <= SMALLEST_LOOP
                if root == tip
                else len(self.meeting[tip]) == 1 and self._is_bump(key)
            ):
                self._remove(key)
                self._join_at(root)

    def merge_close_junctions(self) -> None:
        """Make one junction of two that lie inside one another, as where vessels cross."""
        inner = [k for k, path in self.paths.items() if min(len(self.meeting[path[i]]) for i in (0, -1)) > 2]
        if not inner:
            return
        ends = np.array([(self.paths[key][0], self.paths[key][-1]) for key in inner])
        gaps = np.linalg.norm(np.diff(self.voxels.positions(ends), axis=1)[:, 0], axis=1)
        for key in np.array(inner)[gaps < self.depth[ends].max(axis=1)].tolist():
            path = self.paths[key]
            kept, gone = sorted((path[0], path[-1]), key=lambda node: -self.depth[node])
            length = np.linalg.norm(np.diff(self.voxels.positions(np.array(path)), axis=0), axis=1).sum()
            if kept != gone and length < self.depth[kept]:
                self._remove(key)
                for other in self.meeting.pop(gone):
                    moved = self.paths[other]
                    moved.insert(0 if moved[0] == gone else len(moved), kept)
                    self.meeting[kept].append(other)
        self.queue = sorted((len(path), key) for key, path in self.paths.items() if path[0] == path[-1])
        self.prune()

    def _is_bump(self, key: int) -> bool:
        path = self.paths[key]
        root, tip = path[0], path[-1]
        others = [v for k in self.meeting[root] if k != key for v in self._from(root, k)[: len(path)]]
        near = np.array([tip, *others])
        offsets = self.voxels.positions(near)
        offsets -= offsets[0]
        distances = np.sqrt((offsets[1:] ** 2).sum(axis=1))
        clear = (distances - self.depth[near[1:]]).min()  # from the tip to the wall of the other branches
        step = distances[0] / (len(path) - 1)
        return clear < max(BUMP_VOXELS * step, BUMP_SHARE * self.depth[root] - self.depth[tip])

    def _from(self, node: int, key: int) -> list[int]:
        path = self.paths[key]
        return path if path[0] == node else path[::-1]

    def _add(self, path: list[int]) -> None:
        key = next(self.keys)
        self.paths[key] = path
        self.meeting[path[0]].append(key)
        self.meeting[path[-1]].append(key)
        heapq.heappush(self.queue, (len(path), key))

    def _remove(self, key: int) -> None:
        path = self.paths.pop(key)
        self.meeting[path[0]].remove(key)
        self.meeting[path[-1]].remove(key)

    def _join_at(self, node: int) -> None:
        """If just two branches meet at `node`, they are one; if one is left, it may now be a bump."""
        keys = list(self.meeting[node])
        if len(keys) == 1:
            heapq.heappush(self.queue, (len(self.paths[keys[0]]), keys[0]))
        elif len(keys) == 2 and keys[0] != keys[1]:
            whole = self._from(node, keys[0])[:0:-1] + self._from(node, keys[1])
            for key in keys:
                self._remove(key)
            self._add(whole)
