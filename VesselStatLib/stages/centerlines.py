"""Smooth centerlines and radii, finer than a voxel, from the branches' voxel paths.

Each mask voxel gets a place along its branch. The centerline is a running straight-line fit to the
voxels' positions, and the radius follows from their volume per length. That holds only on a branch's
*shaft*: clear of junctions, of rounded tips and of the image's faces. The ends are extended from there.

Lengths in this module are in units of `Centerlines.unit`, about a voxel; so are the samples' steps.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from .curves import Curves, dot, interpolated, unit
from .skeleton import Skeleton, owners

ROUNDS = 3  # of placing the voxels and fitting to them; a fourth changes lengths by under 0.1 %
STAIR_SMOOTHING = 1.3  # SD in voxels: takes the staircase out of a line one voxel wide
RADIUS_SMOOTHING = 1.2  # SD in voxels: evens out the count of voxels, and still resolves a stenosis
TIP_MARGIN = 1.0  # radii: the length of a rounded tip
JUNCTION_MARGIN = 1.0  # radii of the junction
LONGEST_MARGIN = 6  # radii: a vessel that touches another, or a face, for longer runs along it
SHORTEST_SHAFT = 0.3  # of its branch: margins shrink to leave this much
AIM_LENGTH = 1.5  # radii: the stretch of shaft that gives the direction in which it is extended
ANCHOR = 0.01  # how firmly a junction keeps to the skeleton's: it decides only where branches are parallel
INWARD = np.array((1, -1))  # the way that ranks run from a branch's first end, and from its last


@dataclass(frozen=True)
class Centerlines:
    """Every branch's centerline, in mm."""

    curves: Curves
    points: np.ndarray
    radii: np.ndarray
    mean_radii: np.ndarray  # one per branch
    voxel_counts: np.ndarray  # one per branch


def centerlines(skeleton: Skeleton, paths: list[list[int]]) -> Centerlines:
    """The centerlines along `paths`, which are those of `branch_paths`."""
    fit = _Fit(skeleton, paths)
    for _ in range(ROUNDS):
        fit.place_voxels()
        fit.choose_shafts()
        fit.centre()
        fit.weigh()
        fit.place_junctions()
    fit.place_voxels()
    fit.place_tips()
    return fit.result()


class _Fit:
    """The state of the fit. Arrays run over samples, mask voxels, or branches and their two ends."""

    def __init__(self, skeleton: Skeleton, paths: list[list[int]]) -> None:
        self.voxels = voxels = skeleton.voxels
        self.unit = max(voxels.spacing.min(), voxels.spacing.max() / 4)
        self.spacing, self.axes = voxels.spacing / self.unit, len(voxels.spacing)
        self.grain = max(self.spacing.prod() ** (1 / self.axes), 0.6 * self.spacing.max())
        self.positions = voxels.indices * self.spacing

        steps, on_path = Curves(np.array([len(path) for path in paths])), np.fromiter(chain(*paths), np.intp)
        self.curves, places = steps.resampled(self.positions[on_path], 1)
        line = interpolated(np.c_[self.positions[on_path], skeleton.depth[on_path] / self.unit], places)
        self.depth = self._smoothed(line[:, -1], np.ones(len(line)), 2 * self.grain)
        self.radii = self.depth = np.maximum(self.depth - self.spacing.min() / 3, self.spacing.min() / 2)
        self.points, self.slopes, _ = self.curves.fit(
            self.curves.curve, self.curves.rank, line[:, :-1], self._sigma() + 0.5 * self.radii
        )

        step_of = np.empty(voxels.count, np.intp)
        step_of[on_path] = steps.samples
        step = step_of[owners(skeleton, np.unique(on_path))]
        arcs = steps.arc_lengths(self.positions[on_path])
        self.branch = steps.curve[step]
        self.place = (arcs * ((self.curves.counts - 1) / np.maximum(arcs[steps.last], 1e-9))[steps.curve])[
            step
        ]
        self.touching = self._touching()

        ends = on_path[np.c_[steps.first, steps.last]]
        nodes, self.node, meeting = np.unique(ends, return_inverse=True, return_counts=True)
        self.free = meeting[self.node] == 1
        self.anchors, self.node_radii = self.positions[nodes], skeleton.depth[nodes] / self.unit
        self.ends = self.positions[ends]
        self.rims = np.c_[0 * self.curves.counts, self.curves.counts - 1]  # the ranks of the ends
        self.shaft = self.rims
        self.short = arcs[steps.last] < np.maximum(2 * self.grain, self.node_radii[self.node].max(axis=1))

    def place_voxels(self) -> None:
        """Slide each voxel's place along its branch, to where the centerline passes it squarely."""
        rates = self.slopes / np.maximum(dot(self.slopes, self.slopes), 0.25)[:, None]
        starts = self.curves.rank - dot(self.points, rates)
        for _ in range(2):
            sample = self._samples_at(self.branch, self.place)
            self.place = starts[sample] + dot(self.positions, rates.take(sample, axis=0))

    def choose_shafts(self) -> None:
        """Set the first and last rank at which each branch's cross-section is whole, and its own."""
        outermost = np.c_[self._least(self.place, self.branch), -self._least(-self.place, self.branch)]
        samples = self.curves.first[:, None] + self.shaft
        radii = self.radii[samples]
        junction = self.shaft + dot(self.ends - self.points[samples], unit(self.slopes[samples]))
        start = np.where(self.free, np.clip(outermost, -1e6, 1e6), junction)
        margin = np.where(
            self.free, TIP_MARGIN * radii + self.grain / 2, JUNCTION_MARGIN * self.node_radii[self.node]
        )
        branch, place = self.branch[self.touching], self.place[self.touching]
        side = (place > self.rims[branch, 1] / 2).astype(np.intp)
        inward = (place - start[branch, side]) * INWARD[side]
        near = inward < LONGEST_MARGIN * radii[branch, side]
        np.maximum.at(margin, (branch[near], side[near]), inward[near] + self.grain)
        margin = np.maximum(margin + (start - self.rims) * INWARD, 0)
        room = self.rims[:, 1] - np.maximum(SHORTEST_SHAFT * self.rims[:, 1], 2 * self.grain)
        margin *= np.clip(room / np.maximum(margin.sum(axis=1), 1e-9), 0, 1)[:, None]
        self.shaft = self.rims + np.rint(margin).astype(np.intp) * INWARD
        self.nearest = self.curves.first[self.curves.curve] + np.clip(
            self.curves.rank, *self.shaft[self.curves.curve].T
        )

    def centre(self) -> None:
        """Move each shaft to the middle of its voxels, and continue it straight to the branch's ends."""
        low, high = self.shaft[self.branch].T
        used = np.flatnonzero((self.place > low - 0.5) & (self.place < high + 0.5) & ~self.short[self.branch])
        sigma = self._sigma()
        points, slopes, fitted = self.curves.fit(
            self.branch[used], self.place[used], self.positions[used], sigma
        )
        points[~fitted], slopes[~fitted] = self.points[~fitted], self.slopes[~fitted]
        # Smoothing cuts a bend short, but the bend's outer side holds more voxels: undo the difference.
        ahead, behind = (
            self._samples_at(
                self.curves.curve, np.clip(self.curves.rank + way * sigma, *self.shaft[self.curves.curve].T)
            )
            for way in INWARD
        )
        bend = (unit(slopes[ahead]) - unit(slopes[behind])) / (2 * sigma)[:, None]
        points -= bend * (sigma**2 / 2 - self._spread(self.radii))[:, None]
        self.slopes = slopes[self.nearest]
        self.points = points[self.nearest] + self.slopes * (self.curves.samples - self.nearest)[:, None]

    def weigh(self) -> None:
        """Set the radii from the volume per length, with each voxel spread over its own extent."""
        lengths = np.linalg.norm(np.gradient(self.points, axis=0), axis=1)
        lengths[self.curves.first] = np.linalg.norm(self.slopes[self.curves.first], axis=1)
        lengths[self.curves.last] = np.linalg.norm(self.slopes[self.curves.last], axis=1)
        lengths *= self.nearest == self.curves.samples
        widths = np.linalg.norm(unit(self.slopes) * self.spacing, axis=1) / np.maximum(
            np.linalg.norm(self.slopes, axis=1), 0.5
        )
        width = np.maximum(widths, self.spacing.min())[self._samples_at(self.branch, self.place)]
        low, high = self.shaft[self.branch].T
        change, size = np.zeros(len(lengths) + 2), len(lengths) + 2
        for way in INWARD:
            edge = self.curves.first[self.branch] + np.clip(self.place + 0.5 - way * width / 2, low, high + 1)
            whole = edge.astype(np.intp)
            late = np.bincount(whole, (edge - whole) / width, size)
            change += way * (np.bincount(whole, 1 / width, size) - late + np.roll(late, 1))
        volumes = change.cumsum()[:-2] * self.spacing.prod()
        sections = np.maximum(self._smoothed(volumes, lengths, RADIUS_SMOOTHING * self.grain), 0)[
            self.nearest
        ]
        radii = np.maximum(
            np.sqrt(sections / np.pi) if self.axes == 3 else sections / 2, self.spacing.min() / 2
        )
        self.radii = np.where(self.short[self.curves.curve], self.depth, radii)

    def place_junctions(self) -> None:
        """Put each junction where the axes come closest; the skeleton's lies too far into a fork."""
        points, aims = self._aims()
        across = np.eye(self.axes) - aims[..., None] * aims[..., None, :]
        trust = np.minimum(np.diff(self.shaft) / (2 * self.node_radii[self.node] + 2 * self.grain), 1) ** 2
        across *= (trust * ~self.short[:, None])[..., None, None]
        stiffness = np.tile(ANCHOR * np.eye(self.axes), (len(self.anchors), 1, 1))
        pull = np.zeros_like(self.anchors)
        np.add.at(stiffness, self.node, across)
        np.add.at(pull, self.node, dot(across, (points - self.anchors[self.node])[..., None, :]))
        moves = np.linalg.solve(stiffness, pull[..., None])[..., 0]
        # It stays in the vessel, and leaves each branch some of its length.
        room = np.full(len(moves), np.inf)
        np.minimum.at(room, self.node, np.repeat(0.4 * self.rims[:, 1:], 2, axis=1))
        moves *= np.minimum(room / np.maximum(np.linalg.norm(moves, axis=1), 1e-9), 1)[:, None]
        junctions = self.anchors + moves * self._share_inside(self.anchors, moves)[:, None]
        self.ends = np.where(self.free[..., None], self.ends, junctions[self.node])

    def place_tips(self) -> None:
        """End each branch where its full calibre ends: at a blunt end, or at a round one's centre."""
        points, aims = self._aims()
        radii = self.radii[self.curves.first[:, None] + self.shaft]
        side = (self.place > self.shaft.mean(axis=1)[self.branch]).astype(np.intp)
        end = 2 * self.branch + side
        beyond = np.flatnonzero(
            self.free.take(end) & ((self.shaft.take(end) - self.place) * INWARD[side] > -self.spacing.max())
        )
        end, size = end[beyond], self.free.size
        offsets = self.positions[beyond] - points.reshape(size, -1)[end]
        along = dot(offsets, aims.reshape(size, -1)[end])
        width = np.linalg.norm(aims * self.spacing, axis=-1).take(end)
        volume = (
            np.bincount(end, np.clip(0.5 + along / np.maximum(width, 1e-9), 0, 1), size) * self.spacing.prod()
        )
        blunt = volume.reshape(-1, 2) / (np.pi * radii**2 if self.axes == 3 else 2 * radii)
        # A round end narrows: its outermost voxels lie nearer to the axis than those of a whole section.
        farthest = -self._least(-along, end, size)
        weight = np.exp(4 * (along - farthest[end]) / radii.take(end))
        moment = np.bincount(end, weight * (dot(offsets, offsets) - along**2), size)
        spread = (moment / np.maximum(np.bincount(end, weight, size), 1e-9)).reshape(-1, 2)
        roundness = np.clip((0.9 - spread / ((self.axes - 1) * self._spread(radii))) / 0.2, 0, 1)
        reach = np.minimum(blunt, farthest.reshape(-1, 2) + self.spacing.max() / 2)
        reach = np.maximum(reach - roundness * radii * (2 / 3 if self.axes == 3 else np.pi / 4), 0)
        self.ends = np.where(
            (self.free & ~self.short[:, None])[..., None], points + aims * reach[..., None], self.ends
        )

    def result(self) -> Centerlines:
        """Each shaft with its two ends, sampled evenly."""
        on_shaft = self.nearest == self.curves.samples
        mean_radii = np.bincount(self.curves.curve, self.radii * on_shaft) / np.bincount(
            self.curves.curve, on_shaft
        )
        kept = np.flatnonzero(on_shaft & ~self.short[self.curves.curve])
        whole = Curves(np.bincount(self.curves.curve[kept], minlength=len(self.short)) + 2)
        knots = np.empty((len(whole.curve), self.axes + 1))
        knots[np.arange(len(kept)) + 2 * self.curves.curve[kept] + 1] = np.c_[
            self.points[kept], self.radii[kept]
        ]
        end_radii = self.radii[self.curves.first[:, None] + self.rims]
        knots[np.c_[whole.first, whole.last]] = np.concatenate((self.ends, end_radii[..., None]), axis=-1)
        even, places = whole.resampled(knots[:, :-1], 1)
        knots = interpolated(knots, places) * self.unit
        return Centerlines(
            even,
            knots[:, :-1],
            knots[:, -1],
            mean_radii * self.unit,
            np.bincount(self.branch, minlength=len(mean_radii)),
        )

    def _aims(self) -> tuple[np.ndarray, np.ndarray]:
        """Each shaft's two end points, and the direction in which it points out of them."""
        samples = self.curves.first[:, None] + self.shaft
        back = np.minimum(AIM_LENGTH * self.radii[samples] + 2 * self.grain, np.diff(self.shaft))
        points = self.points[samples]
        return points, unit(points - self.points[samples + np.rint(back).astype(np.intp) * INWARD])

    def _share_inside(self, starts: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """How much of each move can be made without leaving the mask."""
        stops = starts[:, None] + moves[:, None] * np.linspace(0.125, 1, 8)[:, None]
        return (self.voxels.at(stops * self.unit) < self.voxels.count).cumprod(axis=1).mean(axis=1)

    def _touching(self) -> np.ndarray:
        """The voxels that border on another branch, or on a face of the image."""
        indices, everything = self.voxels.indices, np.arange(self.voxels.count)
        faces = np.flatnonzero(np.abs(self.voxels.moves).sum(axis=1) == 1)
        touching = ((indices == 0) | (indices == np.subtract(self.voxels.shape, 1))).any(axis=1)
        for move in faces:
            beside = np.append(self.branch, -1)[self.voxels.around(everything, np.array([move]))[:, 0]]
            touching |= (beside >= 0) & (beside != self.branch)
        return np.flatnonzero(touching)

    def _spread(self, radii: np.ndarray) -> np.ndarray:
        """The variance of a cross-section along one direction across it."""
        return radii**2 / (self.axes + 1)

    def _sigma(self) -> np.ndarray:
        return np.maximum(STAIR_SMOOTHING * self.grain, np.sqrt(2 * self._spread(self.radii)))

    def _smoothed(self, amounts: np.ndarray, weights: np.ndarray, sigma: float) -> np.ndarray:
        amounts, weights = self.curves.blur(np.array([amounts, weights]), np.array(sigma))
        return amounts / np.maximum(weights, 1e-6)

    def _samples_at(self, branch: np.ndarray, place: np.ndarray) -> np.ndarray:
        samples = np.rint(place).astype(np.intp) + self.curves.first[branch]
        return np.minimum(np.maximum(samples, self.curves.first[branch]), self.curves.last[branch])

    def _least(self, values: np.ndarray, group: np.ndarray, size: int | None = None) -> np.ndarray:
        least = np.full(size or len(self.short), np.inf)
        np.minimum.at(least, group, values)
        return least
