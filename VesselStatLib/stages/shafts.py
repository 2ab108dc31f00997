"""Smooth centerlines and radii, finer than a voxel, along the branches' voxel paths.

Each mask voxel gets a place along its branch. The centerline is a running straight-line fit to the
voxels' positions, and the radius follows from their volume per length. That holds only on a branch's
*shaft*: clear of junctions, of rounded tips and of the image's faces.
"""

from itertools import chain

import numpy as np

from .curves import Curves, dot, interpolated, norm, unit
from .graph import nodes_of
from .skeleton import Skeleton, owners
from .voxels import least

STAIR_SMOOTHING = 1.8  # SD in voxels: takes the staircase out of a line one voxel wide
RADIUS_SMOOTHING = 1.2  # SD in voxels: evens out the count of voxels, and still resolves a stenosis
LONGEST_CONTACT = 4  # radii past a slanting end: a vessel that touches another, or a face, runs along it
SHORTEST_SHAFT = 0.3  # of a branch's length outside its junctions: the margins shrink to leave this much
WIDEST = 2  # times the depth: an oval of 4 to 1; a wider radius would be that of a sheet or a lump
# The stretch that gives a shaft's direction: past the staircase, short of a bend.
AIM_RADII, AIM_VOXELS = 1, 5
LONGER_AIMS = (2, 4)  # times that stretch, each used if the shaft is straight for so long
STRAIGHT = 0.25  # voxels, RMS: the staircase leaves a straight shaft this close to a line
AIM_SAMPLES = 12  # along a stretch: about one for each independent point of the longest
INWARD = np.array((1, -1))  # the way that ranks run from a branch's first end, and from its last


class Shafts:
    """The state of the fit. Lengths are in units of `unit` mm, which is about the step between samples.

    Attributes:
        points, slopes, radii: Per sample of `curves`. Beyond a shaft they continue it, straight.
        positions, branch, place: Per mask voxel. The place is a fractional rank on the branch's curve.
        node, free, ends, limits: Per branch and end. The limits are the shaft's first and last rank.
        anchors, node_radii: Per node, as the skeleton has them.
        short: Per branch: it is too short to have a shaft, and keeps the radius of the skeleton's depth.
    """

    def __init__(self, skeleton: Skeleton, paths: list[list[int]]) -> None:
        self.voxels = voxels = skeleton.voxels
        self.unit = max(voxels.spacing.min(), voxels.spacing.max() / 4)
        self.spacing, self.axes = voxels.spacing / self.unit, len(voxels.spacing)
        self.voxel = max(self.spacing.prod() ** (1 / self.axes), 0.6 * self.spacing.max())
        self.positions = voxels.indices * self.spacing
        steps, on_path = Curves(np.array([len(path) for path in paths])), np.fromiter(chain(*paths), np.intp)
        path_points, depth = self.positions[on_path], skeleton.depth / self.unit

        ends = on_path[np.c_[steps.first, steps.last]]
        self.node, meeting = nodes_of(paths)
        nodes = np.empty(len(meeting), np.intp)
        nodes[self.node] = ends
        self.free, self.ends = meeting[self.node] == 1, self.positions[ends]
        self._ring = meeting[self.node] == 2
        self.anchors, self.node_radii = self.positions[nodes], depth[nodes]
        arcs = steps.arc_lengths(path_points)
        self.short = arcs[steps.last] < np.maximum(2 * self.voxel, depth[ends].max(axis=1))

        # The skeleton stops short of a free end, so the curve gets spare samples there.
        even, places = steps.resampled(path_points, 1)
        spare = np.rint(2 * depth[ends] * self.free).astype(np.intp)
        self.curves = curves = Curves(even.counts + spare.sum(axis=1))
        self.limits = spare[:, :1] + np.c_[0 * even.counts, even.counts - 1]
        line = interpolated(np.c_[path_points, depth[on_path]], places)
        depths = even.blur(np.array([line[:, -1], np.ones(len(line))]), np.array(2 * self.voxel))
        source = self._within(self.limits) - (curves.first + spare[:, 0] - even.first)[curves.curve]
        thinnest = self.spacing.min() / 2
        self.radii = self._depths = np.maximum((depths[0] / depths[1])[source] - thinnest / 2, thinnest)
        ranks, sigma = even.rank + spare[even.curve, 0], self._sigma() + self.radii / 2
        self._continue(*curves.fit(even.curve, ranks, line[:, :-1], sigma)[:2])

        step_of = np.empty(voxels.count, np.intp)
        step_of[on_path] = steps.samples
        step = step_of[owners(skeleton, np.unique(on_path))]
        rates = (even.counts - 1) / np.maximum(arcs[steps.last], 1e-9)
        self.branch, self.place = steps.curve[step], (spare[steps.curve, 0] + arcs * rates[steps.curve])[step]
        self._on_ring = np.flatnonzero(self._ring[self.branch, 0])
        self.on_face = ((voxels.indices == 0) | (voxels.indices == np.subtract(voxels.shape, 1))).any(axis=1)
        self._touching = np.flatnonzero(self.on_face | voxels.bordering(self.branch))
        self._slide()

    def refine(self) -> None:
        """One round: cut the shafts back from `ends`, centre them, and weigh their cross-sections."""
        self._choose_limits()
        self._centre()
        self._slide()
        self._weigh()

    @property
    def on_shaft(self) -> np.ndarray:
        """Whether each sample is on its branch's shaft."""
        return self._within(self.limits) == self.curves.samples

    def tips(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each shaft's two end points, its radius near them, and the way that it points out of them."""
        samples, span = self.curves.first[:, None] + self.limits, np.diff(self.limits)
        back, shares = (
            AIM_RADII * self.radii[samples] + AIM_VOXELS * self.voxel,
            np.linspace(0, 1, AIM_SAMPLES),
        )

        def stretch(times: float) -> np.ndarray:
            steps = np.multiply.outer(shares, np.minimum(times * back, span) * INWARD)
            return samples + np.rint(steps).astype(np.intp)

        points, radii = self.points[samples], self.radii[stretch(1)].mean(axis=0)
        aims = unit(points - self.points[stretch(1)[-1]])
        # Where the shaft is straight and even, a longer stretch averages out more of the staircase.
        for longer in map(stretch, LONGER_AIMS):
            line, widths = self.points[longer], self.radii[longer]
            middle, width = line.mean(axis=0), widths.mean(axis=0)
            way = unit(np.tensordot(0.5 - shares, line, 1))
            feet = middle + way * dot(line - middle, way)[..., None]
            straight = dot(line - feet, line - feet).mean(axis=0) < (STRAIGHT * self.voxel) ** 2
            even = straight & (np.abs(width - radii) < STRAIGHT * self.voxel)
            points[straight], aims[straight], radii[even] = feet[0][straight], way[straight], width[even]
        return points, radii, aims

    def in_vessel(self, points: np.ndarray) -> np.ndarray:
        """Whether each point is in a voxel of the mask."""
        return self.voxels.at(points * self.unit) < self.voxels.count

    def section(self, radii: np.ndarray) -> np.ndarray:
        """The area of a round cross-section, or in 2D its width."""
        return np.pi * radii**2 if self.axes == 3 else 2 * radii

    def variance(self, radii: np.ndarray) -> np.ndarray:
        """Of the positions in a round cross-section, along one direction."""
        return radii**2 / (self.axes + 1)

    def _slide(self) -> None:
        """Move each voxel's place along its branch, to where the centerline passes it squarely."""
        rates = self.slopes / np.maximum(dot(self.slopes, self.slopes), 0.25)[:, None]
        starts = self.curves.rank - dot(self.points, rates)
        for _ in range(2):
            self.place[self._on_ring] %= (self.curves.counts - 1)[self.branch[self._on_ring]]
            self._sample = self.curves.sample_at(self.branch, self.place)
            self.place = starts.take(self._sample) + dot(self.positions, rates.take(self._sample, axis=0))

    def _choose_limits(self) -> None:
        """A shaft starts a radius from a tip or junction, and past its contact with neighbours or faces."""
        count, samples = len(self.short), self.curves.first[:, None] + self.limits
        radii, last = self.radii[samples], self.curves.counts - 1
        outermost = np.c_[least(self.place, self.branch, count), -least(-self.place, self.branch, count)]
        steps = np.maximum(norm(self.slopes[samples]), 0.5)
        junction = self.limits + dot(self.ends - self.points[samples], self.slopes[samples]) / steps**2
        start = np.where(self.free & np.isfinite(outermost), outermost, junction)
        margin = np.where(self.free, radii + self.voxel / 2, self.node_radii[self.node]) / steps
        margin[self._ring] /= 2
        branch, place = self.branch[self._touching], self.place[self._touching]
        side = (2 * place > (start + margin * INWARD).sum(axis=1)[branch]).astype(np.intp)
        inward = (place - start[branch, side]) * INWARD[side]
        near = inward < (2 * margin + LONGEST_CONTACT * radii)[branch, side]
        np.maximum.at(margin, (branch[near], side[near]), inward[near] + self.voxel)
        whole = np.c_[0 * last, last]
        margin = np.maximum(margin + (start - whole) * INWARD, 0)
        open_length = last - (self.node_radii[self.node] * ~self.free).sum(axis=1)
        room = last - np.maximum(SHORTEST_SHAFT * open_length, 2 * self.voxel)
        margin *= np.clip(room / np.maximum(margin.sum(axis=1), 1e-9), 0, 1)[:, None]
        self.limits = whole + np.rint(margin).astype(np.intp) * INWARD

    def _centre(self) -> None:
        curves, sigma = self.curves, self._sigma()
        low, high = self.limits.take(self.branch, axis=0).T
        used = np.flatnonzero((self.place > low - 0.5) & (self.place < high + 0.5) & ~self.short[self.branch])
        points, slopes, fitted = curves.fit(self.branch[used], self.place[used], self.positions[used], sigma)
        # In a lump that is no tube the fit can run astray.
        fitted &= self.in_vessel(points) | (norm(points - self.points) < self.voxel)
        points[~fitted], slopes[~fitted] = self.points[~fitted], self.slopes[~fitted]
        # Smoothing cuts a bend short, but the bend's outer side holds more voxels: undo the difference.
        ways, reach = unit(slopes), np.rint(sigma).astype(np.intp)
        turn = ways[self._within(self.limits, reach)] - ways[self._within(self.limits, -reach)]
        self._continue(
            points - turn * ((sigma**2 / 2 - self.variance(self.radii)) / (2 * reach))[:, None], slopes
        )

    def _continue(self, points: np.ndarray, slopes: np.ndarray) -> None:
        nearest = self._within(self.limits)
        self.slopes = slopes[nearest]
        self.points = points[nearest] + self.slopes * (self.curves.samples - nearest)[:, None]

    def _weigh(self) -> None:
        """Each voxel's volume is spread over its own extent along the shaft, so that slices do not ripple."""
        curves, size = self.curves, len(self.radii) + 2
        ahead, behind = (curves.sample_at(curves.curve, curves.rank + way) for way in INWARD)
        lengths = norm(self.points[ahead] - self.points[behind]) / (ahead - behind)
        extents = norm(unit(self.slopes) * self.spacing) / np.maximum(lengths, 0.5)
        extent = np.maximum(extents, self.spacing.min()).take(self._sample)
        low, high = (curves.first[:, None] + self.limits + (0, 1)).take(self.branch, axis=0).T
        middle, change = curves.first.take(self.branch) + self.place + 0.5, np.zeros(size)
        for way in INWARD:  # the volume per sample steps up where a voxel begins, and down where it ends
            edge = np.minimum(np.maximum(middle - way / 2 * extent, low), high)
            sample = edge.astype(np.intp)
            late = np.bincount(sample, (edge - sample) / extent, size)
            change += way * (np.bincount(sample, 1 / extent, size) - late + np.roll(late, 1))
        sums = np.array([change.cumsum()[:-2] * self.spacing.prod(), lengths * self.on_shaft])
        volume, length = curves.blur(sums, np.array(RADIUS_SMOOTHING * self.voxel))[
            :, self._within(self.limits)
        ]
        sections = np.maximum(volume, 0) / np.maximum(length, 1e-6)
        radii = (sections / self.section(np.array(1))) ** (1 / (self.axes - 1))
        self.radii = np.where(
            self.short[curves.curve],
            self._depths,
            np.clip(radii, self.spacing.min() / 2, WIDEST * self._depths + self.voxel),
        )

    def _within(self, limits: np.ndarray, shift: np.ndarray | int = 0) -> np.ndarray:
        """For each sample, moved by `shift`, the nearest one within its branch's `limits`."""
        low, high = (self.curves.first[:, None] + limits).take(self.curves.curve, axis=0).T
        return np.minimum(np.maximum(self.curves.samples + shift, low), high)

    def _sigma(self) -> np.ndarray:
        return np.maximum(STAIR_SMOOTHING * self.voxel, np.sqrt(2 * self.variance(self.radii)))
