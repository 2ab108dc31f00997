"""Where a branch ends: at a blunt tip, or at the centre of a round one."""

import numpy as np

from .curves import dot, norm, unit
from .shafts import INWARD, Shafts
from .voxels import least

OUTERMOST = 0.25  # radii: the depth over which a tip's voxels count as its outermost
SLANTED = 1.05  # their variance across the axis, over a whole section's: 1 if blunt, more if cut at a slant
CUT_SHARE = 0.7  # of its section: a vessel with this much on a face is cut by it
THIN = 1.3  # radius in voxels: a thinner vessel's tip has no shape, and is taken as round
WALL_DOUBT = 0.15  # voxels: how far off a fitted wall may be
ROUND_PRIOR = 0.7  # log-odds: two to one that a tip is round, where its voxels fit both shapes


def free_ends(shafts: Shafts) -> np.ndarray:
    """Where each branch's full calibre ends, laid out as `shafts.ends`. Only free ends mean anything."""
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
        """How far each voxel is past the shaft, and its share past it; each tip's farthest reach."""
        along = dot(offsets, aims[end])
        shares = np.clip(0.5 + along / np.maximum(norm(aims * shafts.spacing), 1e-9)[end], 0, 1)
        return along, shares, -least(-along, end, size)

    sections = shafts.section(radii) / shafts.spacing.prod()  # voxels per length
    along, shares, farthest = outline(aims)
    weights = np.exp((along - farthest[end]) / (OUTERMOST * radii[end]))
    spread = total(weights * (dot(offsets, offsets) - along**2)) / (total(weights) + 1e-9)
    cut = spread > SLANTED * (shafts.axes - 1) * shafts.variance(radii)
    cut |= total(shafts.on_face[cap]) > CUT_SHARE * sections * shafts.spacing.min()
    # A tip that curves away is followed to its centroid; one that is cut at a slant must not be.
    centroids = np.array([total(shares * offset) for offset in offsets.T]).T / (total(shares) + 1e-9)[:, None]
    aims = np.where(cut[:, None], aims, unit(centroids + aims * shafts.voxel))
    _, shares, farthest = outline(aims)
    blunt = np.minimum(total(shares) / sections, np.maximum(farthest, 0) + shafts.spacing.max() / 2)

    half_ball = radii * (2 / 3 if shafts.axes == 3 else np.pi / 4)  # the length of tube with its volume
    roundness = _roundness(shafts, cap, end, points + aims * blunt[:, None], aims, radii, half_ball)
    roundness = np.where(radii < THIN * shafts.voxel, 1, roundness) * ~cut
    reach = np.maximum(blunt - roundness * half_ball, 0)
    return (points + aims * reach[:, None]).reshape(shafts.ends.shape)


def _roundness(
    shafts: Shafts,
    cap: np.ndarray,
    end: np.ndarray,
    flat_ends: np.ndarray,
    aims: np.ndarray,
    radii: np.ndarray,
    half_ball: np.ndarray,
) -> np.ndarray:
    """The chance that each tip is round and not blunt, from how well each shape's wall parts its voxels.

    Voxel `cap[i]` is in tip `end[i]`. Both shapes have the tip's volume: the blunt one stops at `flat_ends`.
    """
    voxels = shafts.voxels
    faces = np.flatnonzero(np.abs(voxels.moves).sum(axis=1) == 1)
    row, face = np.nonzero(voxels.around(cap, faces) == voxels.count)
    end = end[row]
    inside = shafts.positions[cap[row]] - flat_ends[end]
    pairs = np.stack([inside, inside + (voxels.moves[faces] * shafts.spacing)[face]])
    along = dot(pairs, aims[end])
    across = np.sqrt(np.maximum(dot(pairs, pairs) - along**2, 0))

    def misfit(beyond_wall: np.ndarray) -> np.ndarray:
        wrong_side = beyond_wall * INWARD[:, None] / (WALL_DOUBT * shafts.voxel)
        return np.bincount(end, np.logaddexp(0, wrong_side).sum(axis=0), len(radii))

    as_round = misfit(np.hypot(np.maximum(along + half_ball[end], 0), across) - radii[end])
    as_blunt = misfit(np.maximum(along, across - radii[end]))
    return (1 + np.tanh((as_blunt - as_round + ROUND_PRIOR) / 2)) / 2
