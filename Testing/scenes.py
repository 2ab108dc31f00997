"""Small scans that each show one fault of vessel segmentation, and the yardsticks that the tests use.

Positions are (z, y, x) in mm; voxels are 1 mm unless a scene says otherwise.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage

from VesselStatLib.phantoms.shapes import Tube, ball, render

CUBE = (64, 64, 64)
TISSUE, CONTRAST, NOISE = 100, 200, 10


@dataclass(frozen=True)
class Scene:
    image: np.ndarray
    truth: np.ndarray
    spacing: tuple
    parts: dict = field(default_factory=dict)  # named masks that a test looks at


def scene(tubes, shape=CUBE, spacing=None, *, tissue=TISSUE, lumen=None, noise=NOISE, blur=0, **parts):
    """Tubes over `tissue` (a number or an image), with noise. A part is a mask, or a list of tubes."""
    spacing = spacing or (1.0,) * len(shape)
    share, truth = render(shape, spacing, tubes)
    image = tissue + share * (CONTRAST if lumen is None else lumen - tissue)
    image = ndimage.gaussian_filter(image, blur) + np.random.default_rng(7).normal(0, noise, shape)
    parts = {k: render(shape, spacing, p)[1] if isinstance(p, list) else p for k, p in parts.items()}
    return Scene(image.astype(np.float32), truth, spacing, parts)


def drawn(tubes, shape=CUBE):
    """The partial-volume shares of `tubes`, and their mask."""
    return render(shape, (1,) * len(shape), tubes)


def axis_of(tube):
    return Tube(tube.points, 0)


def ellipsoid(shape, radii, centre=None):
    """The partial-volume shares of an ellipsoid, by default in the middle. A radius may be infinite."""
    centre = (np.array(shape) - 1) / 2 if centre is None else centre
    grid = np.ogrid[tuple(map(slice, shape))]
    out = np.sqrt(sum(((g - c) / r) ** 2 for g, c, r in zip(grid, centre, radii, strict=True)))
    return np.clip(0.5 + (1 - out) * min(radii), 0, 1)


def fork(root, middle, tips, radius, daughter):
    return [Tube([root, middle], radius), *(Tube([middle, tip], daughter) for tip in tips)]


# Yardsticks


def grown(mask, voxels=1):
    return ndimage.maximum_filter(mask, 2 * voxels + 1)


def core(mask):
    """The voxels that are wholly inside, whatever their partial volume."""
    return ndimage.binary_erosion(mask, border_value=1)


def share_of(part, mask):
    return np.count_nonzero(mask & part) / np.count_nonzero(part)


def stray(mask, truth):
    """The voxels of `mask` that do not even touch `truth`, as a share of its size."""
    return np.count_nonzero(mask & ~grown(truth)) / np.count_nonzero(truth)


def followed(axis, mask):
    """Centerline recall: the share of `axis` that is within one voxel of `mask`."""
    return share_of(axis, grown(mask))


def pieces(mask):
    return ndimage.label(mask, np.ones((3,) * mask.ndim))[1]


def joined(mask, a, b):
    """Whether one piece of `mask` reaches both `a` and `b`."""
    labels = ndimage.label(mask, np.ones((3,) * mask.ndim))[0]
    return bool(np.intersect1d(labels[a & mask], labels[b & mask]).size)


def radius_between(mask, spacing, start, end, reach):
    """The radius of the cylinder from `start` to `end` that holds as much as `mask` has within `reach`."""
    offsets, axis = np.argwhere(mask) * spacing - start, np.subtract(end, start)
    along = offsets @ axis / (axis @ axis)
    near = (along >= 0) & (along < 1) & (np.linalg.norm(offsets - np.outer(along, axis), axis=1) < reach)
    return np.sqrt(near.sum() * np.prod(spacing) / np.linalg.norm(axis) / np.pi)


# Vessels alone


def small_tree(shape=CUBE, **options):
    """An asymmetric tree that enters through the first slice."""
    tubes = fork((-4, 30, 27), (24, 32, 31), [(44, 24, 18), (46, 40, 44)], 3.5, 2.5)
    tubes += [Tube([(44, 24, 18), (56, 30, 16)], 1.5), Tube([(35, 36, 37.5), (42, 20, 46)], 1.3)]
    return scene(tubes, shape, **options)


def tapering_tree(tip=4.1):
    """Five generations from radius 4 to 0.6, under a 30 % ramp. Their blood falls from 20 noise SD to `tip`.

    The last generation fills only a part of its voxels, so the default leaves it 3 SD in the image.
    """
    radii, contrasts = (4, 2.5, 1.5, 1, 0.6), np.array((20, 13, 8, 5, tip)) * NOISE
    shape, tubes, axes, tips = (96, 96, 96), [], {}, [(np.array((-4.0, 47.3, 48.4)), np.array((1.0, 0, 0)))]
    for generation, (radius, contrast) in enumerate(zip(radii, contrasts, strict=True)):
        length = (26, 22, 19, 16, 15)[generation]
        turn = np.array((0, 0.2, 0.75) if generation % 2 else (0, 0.75, -0.2))
        level = contrast / CONTRAST
        branches = [Tube([start, start + length * heading], radius, level) for start, heading in tips]
        tubes += branches
        axes[f"radius {radius}"] = [axis_of(branch) for branch in branches]
        headings = [
            (branch.points[1], 0.6 * heading + (0.4, 0, 0) + side * turn)
            for branch, (_, heading) in zip(branches, tips, strict=True)
            for side in (-1, 1)
        ]
        tips = [(start, heading / np.linalg.norm(heading)) for start, heading in headings]
    clean = scene(tubes, shape, noise=0, **axes)
    image = clean.image * np.linspace(0.85, 1.15, shape[2]) + np.random.default_rng(7).normal(0, NOISE, shape)
    return replace(clean, image=image.astype(np.float32))


def dipping_tube():
    """A thin diagonal tube whose contrast is 40 % for three voxels of its run along each axis."""
    along = np.array((4, 29.5, 30, 33, 33.5, 59))[:, None]
    points = along + np.array((0, 0.3, -0.2))
    tube = Tube(points, 1, (1, 1, 0.4, 0.4, 1, 1))
    whole = drawn([Tube(points, 1)])
    position = np.indices(CUBE).mean(axis=0)
    level = np.interp(position, along[:, 0], tube.level)
    plain = scene([], tissue=TISSUE + CONTRAST * whole[0] * level, axis=[axis_of(tube)])
    return replace(plain, truth=whole[1])


def junction(kind):
    middle = (32, 31.6, 32.3)
    if kind == "Y":
        tubes = fork((-4, 31, 32), middle, [(68, 34, 8), (68, 29, 56)], 4, 3.3)
    elif kind == "T":
        tubes = fork((-4, 31, 32), middle, [(32, 30, -4), (32, 33, 68)], 4, 4)
    else:
        tubes = [Tube([(-4, 30, 23), (68, 33, 25)], 3), ball((32, 31.6, 31.5), 6)]
    return scene(tubes, middle=[ball(middle, 7)])


CALIBRE_AXES = {
    1: ((-8, 14, 14), (88, 19, 17)),
    2: ((-8, 16, 52), (88, 13, 58)),
    4: ((-8, 57, 14), (88, 53, 18)),
    8: ((-8, 52, 56), (88, 56, 52)),
}


def calibres(levels):
    """Radii 1, 2, 4 and 8, each at its level. Level 1 is ten noise SD."""
    pairs = zip(CALIBRE_AXES.items(), levels, strict=True)
    return scene([Tube(axis, radius, level / 2) for (radius, axis), level in pairs], (80, 72, 72))


THICK_SLICE_AXES = {
    "x": ((31.3, 23.6, -4), (31.3, 23.6, 52)),
    "z": ((-4, 23.6, 24.2), (68, 23.6, 24.2)),
    "diagonal": ((3, -4, -4), (59, 52, 52)),
}


def thick_slices(direction):
    """A tube 4 mm wide in voxels of 2 × 0.5 × 0.5 mm."""
    return scene([Tube(THICK_SLICE_AXES[direction], 2)], (32, 96, 96), (2.0, 0.5, 0.5))


def ramp(noise=NOISE, tubes=()):
    return scene(tubes, tissue=TISSUE + np.indices(CUBE).T @ (1.0, 2.0, 3.0), noise=noise)


def leaving_tube():
    """It enters one face squarely and leaves another at a slant, over a ramp."""
    return ramp(tubes=[Tube([(-6, 30, 30), (24, 30, 30), (50, 36, 72)], 3)])


def two_trees():
    """The second is thinner, and has half the contrast."""
    first = fork((-4, 18, 18), (30, 18, 20), [(56, 8, 10), (56, 24, 30)], 3.5, 2.5)
    second = fork((6, 48, 46), (30, 46, 46), [(56, 54, 36), (54, 40, 56)], 2, 1.5)
    second = [replace(tube, level=0.5) for tube in second]
    return scene(first + second, first=first, second=second)


def occlusion(radius):
    """A vessel with nothing in it for 4 voxels. Its stumps are in line, and blunt."""
    share, truth = drawn([Tube([(-4, 30, 29), (68, 34, 35)], radius)])
    share[30:34], truth[30:34] = 0, False
    return replace(scene([], tissue=TISSUE + CONTRAST * share), truth=truth)


STENOSIS_AXIS = np.array(((-4, 30, 30), (68, 34, 35)))


def stenosis():
    """Radius 4, narrowed to 1.5 between z = 28 and 36."""
    z = np.arange(-4, 69)
    points = STENOSIS_AXIS[0] + np.outer((z + 4) / 72, np.diff(STENOSIS_AXIS, axis=0))
    return scene([Tube(points, np.interp(z, (19, 28, 36, 45), (4, 1.5, 1.5, 4)))])


def neighbours(radii):
    """Two parallel vessels with two voxels of tissue between their walls."""
    xs = 31.2 - 1 - radii[0], 31.2 + 1 + radii[1]
    first, second = ([Tube([(-4, 28, x), (68, 36, x)], r)] for x, r in zip(xs, radii, strict=True))
    return scene(first + second, first=first, second=second)


def aorta():
    """Radius 16, with branches one voxel wide."""
    trunk = [Tube([(-20, 40, 38), (116, 44, 42)], 16)]
    twigs = [
        Tube([(20, 42, 40), (32, 50, 90)], 0.6),
        Tube([(48, 42, 40), (54, 90, 58)], 0.6),
        Tube([(68, 42, 40), (88, 84, 84)], 0.6),
    ]
    return scene(trunk + twigs, (96, 96, 96), trunk=trunk, twigs=[axis_of(twig) for twig in twigs])


# Vessels among other things


def bone(air, bend=True):
    """A 350 HU tube on a 1000 HU plate, and a rod with marrow, in 40 HU tissue, blurred as by a scanner."""
    shape, rod = (64, 80, 80), [(-9, 50, 52), (73, 54, 48)]
    body = ellipsoid(shape, (np.inf, 38, 38)) if air else 1
    plate = np.zeros(shape)
    plate[:, 20:25, 16:64] = 1
    shell, marrow = drawn([Tube(rod, 6)], shape)[0], drawn([Tube(rod, 3.5)], shape)[0]
    tissue = -1000 + 1040 * body + 960 * (plate + shell) - 750 * marrow
    tube = Tube([(-4, 27.5, 28), (36, 27.5, 34), (68, 44 if bend else 27.5, 26)], 3)
    return scene([tube], shape, tissue=tissue, lumen=350, blur=0.6, bone=plate + shell >= 0.5)


def calcium():
    """A 350 HU artery with a 1100 HU plaque in its wall, and a calcification apart from it."""
    shape = (64, 72, 72)
    share, plaque = drawn([Tube([(26, 34, 35.5), (38, 34.6, 36)], 2), ball((20, 50, 46), 2.5)], shape)
    lumen, truth = drawn([Tube([(-4, 33, 30), (68, 36, 32)], 4.5)], shape)
    tissue = -1000 + 1040 * ellipsoid(shape, (np.inf, 34, 34)) + 310 * lumen
    plain = scene([], shape, tissue=tissue + share * (1100 - tissue), blur=0.5, bone=plaque)
    return replace(plain, truth=truth & ~plaque)


def lung(lumen):
    """Radii 1 to 4 in -850 HU lung, inside a chest wall with ribs, with air outside."""
    shape = (64, 96, 96)
    inside, turn = ellipsoid(shape, (np.inf, 32, 32)), np.linspace(0.3, 2 * np.pi - 0.3, 30)
    rings = [
        np.c_[z + 3 * np.cos(turn), 47.5 + 38 * np.cos(turn), 47.5 + 38 * np.sin(turn)] for z in (10, 32, 54)
    ]
    ribs = drawn([Tube(ring, 3) for ring in rings], shape)
    tissue = -1000 + 1040 * ellipsoid(shape, (np.inf, 45, 45)) - 890 * inside + 760 * ribs[0]
    starts = {1: (34, 34), 2: (33, 58), 3: (58, 33), 4: (57, 56)}
    tubes = {r: Tube([(-6, y, x), (70, y + 5, x + 3)], r) for r, (y, x) in starts.items()}
    axes = {f"radius {radius}": [axis_of(tube)] for radius, tube in tubes.items()}
    return scene(list(tubes.values()), shape, tissue=tissue, lumen=lumen, noise=20, wall=inside < 0.5, **axes)


def chest():
    """Great vessels that lie against each other and a heart chamber, between two lungs and on a spine."""
    shape = (110, 130, 170)
    body = ellipsoid(shape, (np.inf, 62, 82))
    lungs = sum(ellipsoid(shape, (np.inf, 46, 24), (0, 62, x)) for x in (34, 136))
    spine = [(-20, 104, 85), (130, 104, 85)]
    cortex, marrow = (drawn([Tube(spine, radius)], shape)[0] for radius in (13, 11.5))
    tissue = -1000 + 1040 * body - 890 * lungs + 560 * cortex - 400 * marrow
    great = [
        Tube([(20, 42, 78), (70, 40, 76), (92, 52, 80), (92, 72, 88), (70, 79, 94), (-20, 79, 94)], 11),
        Tube([(22, 32, 98), (60, 40, 99), (68, 58, 100)], 10),
        Tube([(30, 50, 62), (130, 50, 62)], 6),
        ball((14, 42, 86), 25),
    ]
    branches = [
        Tube([(68, 58, 100), (66, 62, 128), (50, 70, 146)], (7, 4.5, 2)),
        Tube([(66, 62, 128), (92, 48, 142)], (3.5, 1.5)),
        Tube([(94, 58, 82), (130, 58, 90)], 4),
    ]
    return scene(
        great + branches, shape, tissue=tissue, lumen=380, noise=20, blur=0.7, great=great, bone=cortex > 0.5
    )


def head(shell=True):
    """Tubes in an ellipsoid: a head with a scalp as bright as they are, or a plain bright organ."""
    shape, radii = (72, 88, 80), np.array((33, 41, 37))
    outer, inner = ellipsoid(shape, radii), ellipsoid(shape, radii - 3)
    tissue = 30 + (TISSUE + CONTRAST - 30) * outer - CONTRAST * inner if shell else 30 + 170 * outer
    tubes = fork((16, 42, 38), (34, 44, 40), [(52, 34, 28), (50, 56, 50)], 3, 2)
    tubes.append(Tube([(28, 24, 34), (38, 26, 54)], 1.2))
    tight, loose = ellipsoid(shape, radii - 6) > 0.5, ellipsoid(shape, radii - 1.5) > 0.5
    return scene(tubes, shape, tissue=tissue, tight=tight, loose=loose)


def ct_tree(lumen=350):
    """`small_tree` in Hounsfield units, in a body that has air round it."""
    shape = (64, 88, 88)
    body = ellipsoid(shape, (np.inf, 37, 37), (0, 40, 40))
    return small_tree(shape, tissue=-1000 + 1040 * body, lumen=lumen)


def x_ray(frame):
    """A dark 2D tree that runs up to a black "square" or "round" frame, or "none"."""
    shape = (192, 192)
    tubes = fork((200, 92), (120, 98), [(64, 60), (70, 136)], 4, 2.6)
    tubes += [*fork((70, 136), (56, 130), [(34, 108), (44, 146)], 1.6, 1), Tube([(64, 60), (84, 34)], 1.3)]
    lit = {
        "none": np.ones(shape),
        "square": np.pad(np.ones((160, 160)), 16),
        "round": ellipsoid(shape, (86, 86)),
    }
    picture = scene(tubes, shape, tissue=np.linspace(170, 210, 192) * np.ones(shape), lumen=80, noise=4)
    image = np.rint(picture.image * lit[frame]).astype(np.uint8)
    return Scene(image, picture.truth & (lit[frame] > 0.5), picture.spacing, {"frame": lit[frame] == 0})
