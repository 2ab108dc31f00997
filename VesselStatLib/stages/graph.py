"""From a skeleton's voxels to a graph of branches, without those that the thinning made up."""

import heapq
import math
from collections import defaultdict
from itertools import count, pairwise, starmap

import numpy as np

from .skeleton import Skeleton
from .voxels import greatest, groups

BUMP_VOXELS = 3  # a twig must stand out from the wall by this much more than its own radius,
BUMP_SHARE = 0.75  # and by this share of its parent's radius: the rim of a blunt end stands out 0.41
CUT_SHARE = 1.5  # the same, where a face of the image cuts the parent: a slanting cut has a longer rim
RIM = 1.5  # radii: the rim of a blunt end is within this distance of the axis's last deep voxel
FULL_DEPTH = 0.8  # of the greatest depth nearby: a path that gets shallower has left the axis


def branch_paths(skeleton: Skeleton) -> list[list[int]]:
    """Each branch as the voxels along it. Branches that meet share their end voxel.

    A ring starts and ends at the same voxel. A piece that thins to one voxel is that voxel, twice.
    """
    graph = _Graph(skeleton)
    graph.prune()
    graph.cut_false_loops()
    graph.merge_close_junctions()
    graph.cut_false_loops()
    return [graph.without_tails(path) for path in graph.paths.values()]


def nodes_of(paths: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the nodes at each path's two ends, and how many ends meet at each node."""
    ends = np.array([(path[0], ~path[0] if path[0] == path[1] else path[-1]) for path in paths])
    return np.unique(ends, return_inverse=True, return_counts=True)[1:]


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
        members, spacing = skeleton.members, skeleton.voxels.spacing
        self.at = dict(
            zip(members.tolist(), map(tuple, skeleton.voxels.positions(members).tolist()), strict=True)
        )
        self.depth = dict(zip(members.tolist(), skeleton.depth[members].tolist(), strict=True))
        self.voxel, self.coarsest = float(spacing.prod() ** (1 / len(spacing))), float(spacing.max())
        self.last = (np.subtract(skeleton.voxels.shape, 1) * spacing).tolist()  # the far corner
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
        """Remove the twigs that lead to bumps: the shortest first, so one prong of a forked end stays."""
        while self.queue:
            key = heapq.heappop(self.queue)[1]
            if (path := self.paths.get(key)) is None:
                continue
            root, tip = sorted((path[0], path[-1]), key=lambda node: -len(self.meeting[node]))
            if len(self.meeting[root]) > 2 and len(self.meeting[tip]) == 1:
                parent = [v for k in self.meeting[root] if k != key for v in self._from(root, k)[: len(path)]]
                step = math.dist(self.at[root], self.at[tip]) / (len(path) - 1)
                cut = self._on_face(root) and self._on_face(tip)
                if self._buried([tip], parent, step, CUT_SHARE if cut else BUMP_SHARE):
                    self._remove(key)
                    self._join_at(root)

    def cut_false_loops(self) -> None:
        """Cut, at its thinnest, each loop that is too tight to have a hole: a rough wall makes these."""
        for key in sorted(self.paths, key=lambda k: min(map(self.depth.__getitem__, self.paths[k]))):
            path = self.paths.get(key)
            if path is None or min(len(self.meeting[path[0]]), len(self.meeting[path[-1]])) < 2:
                continue
            if path[0] == path[-1] and len(self.meeting[path[0]]) == 2:
                continue
            widest = max(self.depth[path[0]], self.depth[path[-1]])
            rest = self._way_round(key, 2 * math.pi * (widest + self.voxel) - self._length(path))
            if rest and self._buried(path, rest, self._length(path) / (len(path) - 1)):
                self._remove(key)
        for node in list(self.meeting):
            self._join_at(node)
        self.prune()

    def merge_close_junctions(self) -> None:
        """Make one junction of two that lie inside one another, as where vessels cross."""
        for key, path in list(self.paths.items()):
            kept, gone = sorted((path[0], path[-1]), key=lambda node: -self.depth[node])
            inner = kept != gone and min(len(self.meeting[kept]), len(self.meeting[gone])) > 2
            if inner and self._length(path) < self.depth[kept]:
                self._remove(key)
                for other in self.meeting.pop(gone):
                    moved = self.paths[other]
                    moved.insert(0 if moved[0] == gone else len(moved), kept)
                    self.meeting[kept].append(other)

    def without_tails(self, path: list[int]) -> list[int]:
        """`path`, less the stretch at a free end where it leaves the axis for a bump or for the rim."""
        free = [len(self.meeting[path[0]]) == 1, len(self.meeting[path[-1]]) == 1]
        for here, there in (free, free[::-1]):
            path = (path[self._tail(path, 0 if there else self.depth[path[-1]]) :] if here else path)[::-1]
        return path

    def _tail(self, path: list[int], parent_radius: float) -> int:
        """How many of the first voxels of `path` lead from a wider part of it to that part's wall."""
        at, depth = self.at, self.depth
        tip, root = at[path[0]], at[path[-1]]
        wider = [
            depth[v]
            for v in path
            if math.dist(tip, at[v]) < max(RIM * depth[v], depth[v] + BUMP_VOXELS * self.coarsest)
            and math.dist(root, at[v]) >= parent_radius
        ]
        full = FULL_DEPTH * max(wider, default=0)
        return min(next(i for i, v in enumerate(path) if depth[v] >= full), len(path) - 2)

    def _buried(self, voxels: list[int], parent: list[int], step: float, share: float = BUMP_SHARE) -> bool:
        """Whether none of `voxels` stands out from the vessel round `parent` as a branch would."""
        at, depth = self.at, self.depth
        widest = max(map(depth.__getitem__, parent))
        return all(
            min(math.dist(at[v], at[p]) - depth[p] for p in parent)
            < max(BUMP_VOXELS * max(step, self.voxel), share * widest - depth[v])
            for v in voxels
        )

    def _on_face(self, voxel: int) -> bool:
        """Whether the vessel round `voxel` reaches a face of the image."""
        gap = min(min(at, last - at) for at, last in zip(self.at[voxel], self.last, strict=True))
        return gap < self.depth[voxel] + self.coarsest

    def _way_round(self, key: int, longest: float) -> list[int]:
        """The voxels of the shortest other way between a path's ends; none if it is over `longest`."""
        start, goal = self.paths[key][0], self.paths[key][-1]
        ways, seen = [(0.0, [start])], set()
        while ways and ways[0][0] < longest:
            length, way = heapq.heappop(ways)
            if (node := way[-1]) == goal:
                return way
            if node not in seen:
                seen.add(node)
                for other in set(self.meeting[node]) - {key}:
                    onward = self._from(node, other)
                    if (
                        onward[-1] not in seen
                        and length + math.dist(self.at[node], self.at[onward[-1]]) < longest
                    ):
                        heapq.heappush(ways, (length + self._length(onward), way + onward[1:]))
        return []

    def _length(self, path: list[int]) -> float:
        return sum(starmap(math.dist, pairwise(map(self.at.__getitem__, path))))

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
