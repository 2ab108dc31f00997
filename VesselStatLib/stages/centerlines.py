"""Whole centerlines: each branch's shaft, extended to its junctions and its tips."""

from dataclasses import dataclass

import numpy as np

from .curves import Curves, dot, interpolated, norm, unit
from .shafts import Shafts
from .skeleton import Skeleton
from .tips import free_ends
from .voxels import least

ROUNDS = 3  # of fitting shafts and junctions to each other
ANCHOR = 0.01  # how firmly a junction keeps to the skeleton's: it decides only where branches are parallel
JUNCTION_TRAVEL = 0.4  # of the way along a branch, so that two junctions never pass each other
JUNCTION_REACH = 4  # radii: how far the axes of a 30° fork meet before its walls part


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
    ends = np.where((shafts.free & ~shafts.short[:, None])[..., None], free_ends(shafts), shafts.ends)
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
