"""Whole centerlines: each branch's shaft, extended to its junctions and its tips."""

from dataclasses import dataclass

import numpy as np

from .curves import Curves, dot, interpolated, norm, unit
from .shafts import INWARD, Shafts
from .skeleton import Skeleton
from .voxels import least

ROUNDS = 3  # of fitting shafts and junctions to each other
ANCHOR = 0.01  # how firmly a junction keeps to the skeleton's: it decides only where branches are parallel
JUNCTION_TRAVEL = 0.4  # of the way along a branch, so that two junctions never pass each other
JUNCTION_REACH = 4  # radii: how far the axes of a 30° fork meet before its walls part
OUTERMOST = 0.25  # radii: the depth over which a tip's voxels count as its outermost
# The outermost voxels' variance across the axis, over a whole section's: 0.55 if round, 1 if blunt,
# and more if cut at a slant.
ROUND, BLUNT, SLANTED = 0.6, 0.85, 1.05
POKE = 0.15  # what a tip that pokes out takes off that figure: about its scatter on thin vessels
CUT_SHARE = 0.7  # of its section: a vessel with this much on a face is cut by it
THIN = 1.3  # radius in voxels: a thinner vessel's tip has no shape, and is taken as round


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
    shafts = Shafts(skeleton, paths)
    for _ in range(ROUNDS):
        shafts.refine()
        shafts.ends = np.where(shafts.free[..., None], shafts.ends, _junctions(shafts)[shafts.node])
    ends = np.where((shafts.free & ~shafts.short[:, None])[..., None], _free_ends(shafts), shafts.ends)
    if (lumps := shafts.short & shafts.free.all(axis=1)).any():
        ends[lumps] = _long_axes(shafts, lumps)

    curves, on_shaft, count = shafts.curves, shafts.on_shaft, len(paths)
    kept = np.flatnonzero(on_shaft & ~shafts.short[curves.curve])
    whole = Curves(np.bincount(curves.curve[kept], minlength=count) + 2)
    knots = np.empty((len(whole.curve), shafts.axes + 1))
    knots[np.arange(len(kept)) + 2 * curves.curve[kept] + 1] = np.c_[shafts.points[kept], shafts.radii[kept]]
    knots[np.c_[whole.first, whole.last]] = np.dstack((ends, shafts.radii[np.c_[curves.first, curves.last]]))
    knots[:, :-1] = np.clip(
        knots[:, :-1], -shafts.spacing / 2, np.subtract(skeleton.voxels.shape, 0.5) * shafts.spacing
    )
    even, places = whole.resampled(knots[:, :-1], 1)
    knots = interpolated(knots, places) * shafts.unit
    mean_radii = np.bincount(curves.curve, shafts.radii * on_shaft) / np.bincount(curves.curve, on_shaft)
    sizes = np.bincount(shafts.branch, minlength=count)
    return Centerlines(even, knots[:, :-1], knots[:, -1], mean_radii * shafts.unit, sizes)


def _junctions(shafts: Shafts) -> np.ndarray:
    """Where the axes at each node come closest. The skeleton's junction lies too far into a fork."""
    points, _, aims = shafts.tips()
    node, anchors, identity = shafts.node, shafts.anchors, np.eye(shafts.axes)
    trust = np.minimum(np.diff(shafts.limits) / (2 * shafts.node_radii[node] + 2 * shafts.voxel), 1) ** 2
    trust[shafts.short] = 0
    across = (identity - aims[..., None] * aims[..., None, :]) * trust[..., None, None]
    stiffness, pull = np.tile(ANCHOR * identity, (len(anchors), 1, 1)), np.zeros_like(anchors)
    np.add.at(stiffness, node, across)
    np.add.at(pull, node, dot(across, (points - anchors[node])[..., None, :]))
    moves = np.linalg.solve(stiffness, pull[..., None])[..., 0]
    room = JUNCTION_TRAVEL * (shafts.curves.counts[:, None] - 1)
    shortening = -dot(moves[node], unit(anchors[node] - anchors[node[:, ::-1]]))
    moves *= least((room / np.maximum(shortening, room)).ravel(), node.ravel(), len(anchors))[:, None]
    reach = JUNCTION_REACH * shafts.node_radii
    moves *= (reach / np.maximum(norm(moves), reach))[:, None]
    stops = anchors[:, None] + moves[:, None] * np.linspace(0, 1, 9)[1:, None]
    return anchors + moves * shafts.in_vessel(stops).cumprod(axis=1).mean(axis=1, keepdims=True)


def _long_axes(shafts: Shafts, lumps: np.ndarray) -> np.ndarray:
    """The ends of pieces too stubby for a shaft: of the line that, thickened evenly, has their spread."""
    members = np.flatnonzero(lumps[shafts.branch])
    lump, positions = (lumps.cumsum() - 1)[shafts.branch[members]], shafts.positions[members]

    def means(columns: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(lump, column) for column in columns.T]).T / np.bincount(lump)[:, None]

    centres = means(positions)
    offsets = positions - centres[lump]
    variances, ways = np.linalg.eigh(np.dstack([means(offsets * row[:, None]) for row in offsets.T]))
    half = ways[..., -1] * np.sqrt(3 * (variances[:, -1:] - variances[:, -2:-1]))
    return np.stack((centres - half, centres + half), axis=1)


def _free_ends(shafts: Shafts) -> np.ndarray:
    """Where each branch's full calibre ends: at a blunt end, or at the centre of a round one."""
    size = shafts.free.size
    points, radii, aims = (values.reshape(size, *values.shape[2:]) for values in shafts.tips())
    side = (shafts.place > shafts.limits.mean(axis=1)[shafts.branch]).astype(np.intp)
    end = 2 * shafts.branch + side
    past = (shafts.limits.take(end) - shafts.place) * INWARD[side]
    cap = np.flatnonzero(shafts.free.take(end) & (past > -shafts.spacing.max()))
    end, offsets = end[cap], shafts.positions[cap] - points[end[cap]]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(end, values, size)

    def outline(aims: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each voxel's share past the shaft; each tip's farthest reach, and its outermost voxels' spread."""
        along = dot(offsets, aims[end])
        shares = np.clip(0.5 + along / np.maximum(norm(aims * shafts.spacing), 1e-9)[end], 0, 1)
        farthest = -least(-along, end, size)
        weights = np.exp((along - farthest[end]) / (OUTERMOST * radii[end]))
        spread = total(weights * (dot(offsets, offsets) - along**2)) / (total(weights) + 1e-9)
        return shares, farthest, spread / ((shafts.axes - 1) * shafts.variance(radii))

    sections = shafts.section(radii) / shafts.spacing.prod()  # voxels per length
    shares, _, spread = outline(aims)
    cut = (total(shafts.on_face[cap]) > CUT_SHARE * sections * shafts.spacing.min()) | (spread > SLANTED)
    # A tip that curves away is followed to its centroid; one that is cut at a slant must not be.
    centroids = np.array([total(shares * offset) for offset in offsets.T]).T / (total(shares) + 1e-9)[:, None]
    aims = np.where(cut[:, None], aims, unit(centroids + aims * shafts.voxel))
    shares, farthest, spread = outline(aims)
    blunt = np.minimum(total(shares) / sections, np.maximum(farthest, 0) + shafts.spacing.max() / 2)

    # A round tip also pokes a third of its radius past a blunt one of the same volume.
    spread -= POKE * np.clip(3 * (np.maximum(farthest, 0) - blunt) / radii, 0, 1)
    roundness = np.clip((BLUNT - spread) / (BLUNT - ROUND), 0, 1)
    roundness = np.where(radii < THIN * shafts.voxel, 1, roundness) * ~cut
    half_ball = radii * (2 / 3 if shafts.axes == 3 else np.pi / 4)  # the length of tube with its volume
    reach = np.maximum(blunt - roundness * half_ball, 0)
    return (points + aims * reach[:, None]).reshape(shafts.ends.shape)
