"""Random masks of tubes whose lengths and radii are known, for the tests and the benchmark of `measure`."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from VesselStatLib.phantoms.shapes import Tube, ball, render

SPACINGS = {3: ((1, 1, 1), (0.8, 0.5, 0.5), (2, 0.7, 0.7), (0.5, 1, 0.7)), 2: ((1, 1), (0.3, 0.5))}
KINDS = ("straight", "blunt", "aligned", "leaving", "arc", "helix", "ring", "fork", "side", "bumpy", "rough")


@dataclass(frozen=True)
class Known:
    mask: np.ndarray
    spacing: np.ndarray
    tubes: list  # one per branch

    def errors(self, tree):
        """For each tube, the relative error of its branch's length and of its mean radius."""
        errors = []
        for tube in self.tubes:
            middle = (tube.points[len(tube.points) // 2 - 1] + tube.points[len(tube.points) // 2]) / 2
            branch = min(tree.branches, key=lambda b: np.linalg.norm(b.points - middle, axis=1).min())
            errors.append((branch.length / length_of(tube) - 1, branch.mean_radius / tube.radius - 1))
        return np.array(errors)

    def leeway(self):
        """The least and the greatest of those errors that a 2D mask leaves open, as `[bound, tube, error]`.

        A tube's walls can move until they meet a pixel's centre, and a free tip can be round or
        blunt, and be anywhere, as long as it covers the same pixels.
        """
        bounds, inside = np.zeros((2, len(self.tubes), 2)), self.mask.ravel()
        pixels = np.argwhere(np.ones_like(self.mask)) * self.spacing
        for number, tube in enumerate(self.tubes):
            (along, across), length, radius = _unrolled(pixels, tube.points), length_of(tube), tube.radius
            near = np.abs(across) < radius + self.spacing.max()
            for other in self.tubes[:number] + self.tubes[number + 1 :]:
                near &= ~render(self.mask.shape, self.spacing, [other])[1].ravel()
            shaft = near & (along > 0) & (along < length)
            walls = [
                np.linspace(side[shaft & inside].max(), side[shaft & ~inside & (side > 0)].min(), 12)
                for side in (across, -across)
            ]
            if any(wall[0] > wall[-1] for wall in walls):  # rough or bumpy: no strip has these pixels
                continue
            for left, right in product(*walls):
                half, off_axis = (left + right) / 2, np.abs(across - (left - right) / 2)
                tips = (along - length, -along)[: 2 if len(self.tubes) == 1 else 1]
                moves = [_tip_moves(past[near], off_axis[near], inside[near], half) for past in tips]
                for bound, pick in zip(bounds, (min, max), strict=True):
                    moved = sum(map(pick, moves)) if all(moves) else 0
                    bound[number] = list(map(pick, bound[number], (moved / length, half / radius - 1)))
        return bounds

    def missed(self, tree):
        """For each tube, whether its length is off by over 3 % and its radius by over 5 %, leeway apart."""
        errors, limits = self.errors(tree), np.array((0.03, 0.05))
        if self.mask.ndim == 3 or (np.abs(errors) <= limits).all():
            return np.abs(errors) > limits
        low, high = self.leeway()
        return (errors < np.minimum(low, -limits)) | (errors > np.maximum(high, limits))


def _unrolled(pixels, points):
    """How far each pixel is along a line, which runs straight on past its ends, and how far to its left."""
    lengths = np.linalg.norm(np.diff(points, axis=0), axis=1)
    ways, starts = np.diff(points, axis=0) / lengths[:, None], lengths.cumsum() - lengths
    nearest = KDTree((points[1:] + points[:-1]) / 2).query(pixels)[1]
    (dy, dx), (wy, wx) = (pixels - points[nearest]).T, ways[nearest].T
    return starts[nearest] + dy * wy + dx * wx, dx * wy - dy * wx


def _tip_moves(past, off_axis, inside, radius):
    """The extreme places of a blunt end, and of a round one's centre, that cover just the pixels `inside`."""
    tip, moves = (off_axis <= radius) & (past > -3 * radius), []
    for needed in (past[tip], past[tip] - np.sqrt(radius**2 - off_axis[tip] ** 2)):
        least, most = needed[inside[tip]].max(), needed[~inside[tip]].min(initial=np.inf)
        moves += [least, most] if least < most < np.inf else []
    return moves


def length_of(tube):
    return np.linalg.norm(np.diff(tube.points, axis=0), axis=1).sum()


def known(kind, axes, seed, radii=(2, 5)):
    """A shape of `kind`, turned at random. `radii` bounds its radii, in the coarsest side of a voxel."""
    rng = np.random.default_rng([seed, axes, KINDS.index(kind)])
    spacing = np.array(SPACINGS[axes][seed % len(SPACINGS[axes])], float)
    voxel = spacing.max()
    radius = rng.uniform(*radii) * voxel
    turn = _turn(kind, axes, rng)
    tubes = [
        Tube(points[:, :axes] @ turn, r) for points, r in _axes(kind, axes, radius, radii[0] * voxel, rng)
    ]
    points = np.concatenate([tube.points for tube in tubes])
    margin = radius + 4 * voxel
    corner = points.min(axis=0) - margin - rng.random(axes) * spacing
    shape = np.ceil((points.max(axis=0) + margin - corner) / spacing).astype(int)
    tubes = [Tube(tube.points - corner, tube.radius) for tube in tubes]
    if kind == "leaving":
        return _leaving(shape, spacing, turn[0], radius)
    if kind == "blunt":
        start, end = tubes[0].points
        mask = render(shape, spacing, [Tube([start - radius * turn[0], end + radius * turn[0]], radius)])[1]
        along = (np.argwhere(mask) * spacing - start) @ turn[0]
        mask[mask] = (along >= 0) & (along <= length_of(tubes[0]))
        return Known(mask, spacing, tubes)
    share, mask = render(shape, spacing, tubes + (_bumps(tubes[0], spacing, rng) if kind == "bumpy" else []))
    if kind == "rough":  # as a threshold leaves a noisy wall
        noisy = share + rng.normal(0, 0.3, shape) * ((share > 0) & (share < 1)) > 0.5
        labels = ndimage.label(noisy, np.ones((3,) * axes))[0]
        mask = labels == np.bincount(labels[noisy]).argmax()
    return Known(mask, spacing, tubes)


def _turn(kind, axes, rng):
    if kind == "aligned":
        return np.eye(axes)[rng.permutation(axes)]
    if axes == 2:
        return Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix()[:2, :2]
    return Rotation.from_quat(rng.normal(size=4)).as_matrix()


def _axes(kind, axes, radius, thinnest, rng):
    """Each branch's points and radius, before it is turned. Flat shapes lie in the first two axes."""
    length, t = rng.uniform(15, 25) * thinnest + 4 * radius, np.linspace(0, 1, 100)

    def ray(degrees):
        return np.outer((0, length), (np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), 0))

    def daughter():
        return max(radius * rng.uniform(0.55, 1), thinnest)

    if kind in ("arc", "ring"):
        angle = t * (2 * np.pi if kind == "ring" else rng.uniform(2.5, 4.5))
        return [(rng.uniform(4, 8) * radius * np.c_[np.cos(angle), np.sin(angle), 0 * t], radius)]
    if kind == "helix":  # in 2D, a wave
        angle, coil = 11 * t, rng.uniform(2, 4) * radius
        helix = np.c_[coil * np.cos(angle), coil * np.sin(angle), angle * radius * rng.uniform(0.8, 2)]
        return [(helix if axes == 3 else np.c_[1.3 * coil * angle, helix[:, 1:]], radius)]
    if kind == "fork":
        left, right = rng.uniform(20, 60, 2)
        return [(ray(180), radius), (ray(left), daughter()), (ray(-right), daughter())]
    if kind == "side":
        return [(ray(180), radius), (ray(0), radius), (ray(rng.uniform(40, 90)), daughter())]
    return [(ray(0), radius)]


def _leaving(shape, spacing, heading, radius):
    """A tube that crosses the whole image, between the two faces that it points at most."""
    across = np.abs(heading).argmax()
    shape = shape + np.where(np.arange(len(shape)) == across, 0, 6 * radius / spacing).astype(int)
    centre, half = (
        (shape - 1) * spacing / 2 + 0.3,
        heading * shape[across] * spacing[across] / heading[across] / 2,
    )
    mask = render(shape, spacing, [Tube([centre - 2 * half, centre + 2 * half], radius)])[1]
    return Known(mask, spacing, [Tube(np.array([centre - half, centre + half]), radius)])


def _bumps(tube, spacing, rng):
    """Three knobs and three spikes, each standing out up to two of the finest voxels from the wall."""
    bumps, run = [], np.diff(tube.points, axis=0)[0]
    for number in range(6):
        out = rng.normal(size=len(run))
        out -= out @ run / (run @ run) * run
        out /= np.linalg.norm(out)
        foot = tube.points[0] + run * rng.uniform(0.05, 0.95) + out * tube.radius
        height = rng.uniform(1, 2) * spacing.min()
        bumps.append(
            ball(foot, height) if number % 2 else Tube([foot - out * height, foot + out * height], 0)
        )
    return bumps
