"""A head-like angiogram: branching arteries with an aneurysm, in textured tissue under a scalp and skull."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..errors import VesselStatError
from ..limits import check_size
from ..scan import checked_spacing
from . import Phantom
from .growth import grow, trunk_radius
from .shapes import Tube, ball, render

DEFAULT_SHAPE = (96, 176, 160)
DEFAULT_SPACING = (1.0, 0.8, 0.8)
SMALLEST_SIDE = 16  # voxels: less has no room for a skull and a vessel inside it
TIP_RADIUS = 0.6  # voxels: the end branches are about one voxel wide
BLUR = 0.4  # voxels: the scanner's point spread, beyond the averaging over a voxel
SLAB = 2**20  # voxels painted at once, so that memory stays near 8 bytes a voxel

# The head's layers, as shares of the way from its middle to the skin.
BRAIN, SKULL, SCALP = 0.87, 0.94, 1.0
VESSEL_ZONE = 0.8  # tips stay this far in, so that a swinging branch stays inside the skull


@dataclass(frozen=True)
class _Look:
    """The grey levels of one modality."""

    layers: tuple[float, float, float, float]  # brain, skull, scalp, air
    lumen: float
    tip_share: float  # of a wide vessel's contrast, left in the thinnest: slow flow, or less dye
    texture: float  # the SD of the brain's slow variation
    bias: float  # the SD of the multiplying field
    noise: float


_LOOKS = {
    "mra": _Look((120, 35, 280, 0), 640, 0.55, 9, 0.1, 16),  # time of flight: fat is bright, bone dark
    "cta": _Look((35, 1150, -30, -1000), 380, 0.85, 5, 0.0, 15),  # Hounsfield units
    "dsa": _Look((2900, 2840, 2920, 3000), 1300, 0.2, 30, 0.03, 35),  # the skull is not quite subtracted
}


def tree_phantom(
    shape: Sequence[int] = DEFAULT_SHAPE,
    spacing: Sequence[float] | None = None,
    *,
    seed: int = 0,
    modality: str = "mra",
) -> Phantom:
    """A head whose arteries taper to one voxel. A larger `shape` gets more branches and wider trunks.

    Args:
        shape: `(z, y, x)` with z toward the top of the head, or `(y, x)` with the top in the first row.
        spacing: mm along each axis; by default the last of `DEFAULT_SPACING`.
        seed: Picks the tree, the texture and the noise.
        modality: "mra" (bright scalp, bias field), "cta" (Hounsfield units; sets `.bone`), or in 2D
            "dsa" (dark vessels, black frame).
    """
    shape = tuple(shape)
    if len(shape) not in (2, 3) or min(shape) < SMALLEST_SIDE:
        raise VesselStatError(f"a phantom needs 2 or 3 sides of {SMALLEST_SIDE} or more, not {shape}")
    if modality not in _LOOKS or (modality == "dsa" and len(shape) == 3):
        raise VesselStatError(f"modality must be mra, cta or, in 2D, dsa; not {modality!r}")
    check_size(shape)
    steps = checked_spacing(DEFAULT_SPACING[-len(shape) :] if spacing is None else spacing, len(shape))
    look, rng, head = _LOOKS[modality], np.random.default_rng(seed), _Head(shape, steps)

    trees = head.arteries(look.tip_share, rng)
    sac = _aneurysm(trees[0])
    vessels, truth = render(shape, steps, [sac, *(branch for tree in trees for branch in tree)])
    aneurysm = render(shape, steps, [sac])[1]
    ndimage.gaussian_filter(vessels, BLUR, output=vessels, radius=1)
    image, bone = head.paint(vessels, modality, rng)
    if bone is not None:
        _add_skull_base(image, bone, vessels, [tree[0] for tree in trees[:2]], steps)
        bone[truth] = False
    if modality == "dsa":
        frame = np.ones(shape, bool)
        frame[tuple(slice(n // 16, n - n // 16) for n in shape)] = False
        image[frame], truth[frame], aneurysm[frame] = 0, False, False

    def upright(array: np.ndarray) -> np.ndarray:
        return array[::-1].copy() if array.ndim == 2 else array

    bone = None if bone is None else upright(bone)
    return Phantom(upright(image), upright(truth), steps, modality == "dsa", bone, upright(aneurysm))


class _Head:
    """An ellipsoid that fills the array. Arteries enter by its first slice; in 3D it has no crown."""

    def __init__(self, shape: tuple[int, ...], spacing: tuple[float, ...]) -> None:
        self.shape, self.spacing = shape, np.array(spacing)
        extent = (np.array(shape) - 1) * self.spacing
        self.centre = extent * ((0.25, 0.5) if len(shape) == 2 else (0.3, 0.5, 0.5))
        self.radii = extent * ((0.72, 0.47) if len(shape) == 2 else (1.15, 0.47, 0.47))
        self.height = extent[0]

    def arteries(self, tip_share: float, rng: np.random.Generator) -> list[list[Tube]]:
        """One tree in 2D; in 3D, two carotid trees and a basilar one."""
        axes, voxels = len(self.shape), math.prod(self.shape)
        count = max(12, round(voxels**0.5 / 4 if axes == 2 else voxels**0.75 / 300))
        targets = rng.uniform(-1, 1, (20 * count, axes)) * VESSEL_ZONE
        reach = np.linalg.norm(targets, axis=1)
        height = (self.centre[0] + self.radii[0] * targets[:, 0]) / self.height
        targets = targets[(reach < VESSEL_ZONE) & (reach > 0.25) & (height > 0.12) & (height < 0.93)][:count]
        roots: list[tuple[float, ...]]
        if axes == 2:
            roots, territories = [(0.0,)], [targets]
        else:
            back, front = np.split(targets[np.argsort(-targets[:, 1])], [count // 4])
            roots = [(-0.12, -0.2), (-0.12, 0.2), (0.25, 0.0)]
            territories = [*np.array_split(front[np.argsort(front[:, 2])], 2), back]
        tip = TIP_RADIUS * float(np.prod(self.spacing) ** (1 / axes))
        calibres = (tip, trunk_radius(count // 3, tip))
        trees = []
        for root, territory in zip(roots, territories, strict=True):
            start = self.centre + self.radii * (0, *root)
            start[0] = -self.spacing[0]
            tree = grow(start, np.eye(axes)[0], self.centre + self.radii * territory, tip, rng)
            trees.append(
                [
                    replace(b, level=np.interp(np.asarray(b.radius, float), calibres, (tip_share, 1)))
                    for b in tree
                ]
            )
        return trees

    def paint(
        self, vessels: np.ndarray, modality: str, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The int16 image of the head with `vessels` in it and, for CT, its skull."""
        look = _LOOKS[modality]
        texture, bias = _Field(self.shape, 7, rng), _Field(self.shape, max(self.shape) / 2, rng)
        image = np.empty(self.shape, np.int16)
        skull = np.empty(self.shape, bool) if modality == "cta" else None
        rows = max(1, SLAB // math.prod(self.shape[1:]))
        for first in range(0, self.shape[0], rows):
            slab = slice(first, first + rows)
            grain = texture.on(slab)
            brain, in_skull, in_skin = self._layers(slab)
            tissue = look.layers[3] + (look.layers[2] - look.layers[3]) * in_skin
            tissue += (look.layers[1] - look.layers[2]) * in_skull
            tissue += (look.layers[0] - look.layers[1] + look.texture * grain) * brain
            if skull is not None:
                skull[slab] = in_skull - brain >= 0.5
                tissue += 0.1 * look.layers[1] * grain * (in_skull - brain)
            tissue += vessels[slab] * (look.lumen - tissue)
            tissue *= 1 + look.bias * np.clip(bias.on(slab), -2, 2)
            tissue += look.noise * rng.standard_normal(tissue.shape, np.float32)
            if modality == "mra":  # a magnitude image: its noise is Rician
                tissue = np.sqrt(
                    tissue**2 + (look.noise * rng.standard_normal(tissue.shape, np.float32)) ** 2
                )
            image[slab] = np.rint(tissue)
        return image, skull

    def _layers(self, slab: slice) -> list[np.ndarray]:
        """Each voxel's share inside the brain's surface, the skull's and the skin."""
        ticks = [
            ((np.arange(n) * step - centre) / radius).astype(np.float32)
            for n, step, centre, radius in zip(self.shape, self.spacing, self.centre, self.radii, strict=True)
        ]
        grid = np.meshgrid(ticks[0][slab], *ticks[1:], indexing="ij", sparse=True)
        out = np.sqrt(sum(tick**2 for tick in grid))
        slopes = (self.spacing / self.radii).tolist()
        edge = (
            1.5 * np.sqrt(sum((tick * slope) ** 2 for tick, slope in zip(grid, slopes, strict=True))) + 1e-9
        )
        return [np.clip(0.5 + (layer - out) / edge, 0, 1) for layer in (BRAIN, SKULL, SCALP)]


class _Field:
    """Smooth noise of SD 1 that varies over `size` voxels, made slab by slab from a coarse lattice."""

    def __init__(self, shape: Sequence[int], size: float, rng: np.random.Generator) -> None:
        self.weights = []
        for n in shape:
            near = np.exp(-((np.arange(n)[:, None] / size - np.arange(-1, n / size + 1)) ** 2))
            near[near < 1e-6] = 0
            self.weights.append((near / np.linalg.norm(near, axis=1, keepdims=True)).astype(np.float32))
        self.lattice = rng.standard_normal([w.shape[1] for w in self.weights], np.float32)

    def on(self, slab: slice) -> np.ndarray:
        field = self.lattice
        for weights in (self.weights[0][slab], *self.weights[1:]):
            field = np.tensordot(field, weights, (0, 1))
        return field


def _beside(branch: Tube, share: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """A point `share` of the way along a branch, the way that it runs, the way across it, and its radius."""
    points = np.asarray(branch.points)
    index = int(share * (len(points) - 1))
    along = points[index + 1] - points[index]
    along /= np.linalg.norm(along)
    across = -np.eye(len(along))[-1] + along[-1] * along
    return points[index], along, across / np.linalg.norm(across), float(np.asarray(branch.radius)[index])


def _aneurysm(tree: list[Tube]) -> Tube:
    """A sac of about twice the trunk's radius on its wall, a little dimmer for its slow flow."""
    point, _, across, radius = _beside(tree[0], 0.7)
    return ball(point + 2.1 * radius * across, 1.8 * radius, level=0.85)


def _add_skull_base(
    image: np.ndarray, bone: np.ndarray, vessels: np.ndarray, trunks: list[Tube], spacing: Sequence[float]
) -> None:
    """Lay a strut of bone, as tubular as any vessel, against each trunk."""
    struts = []
    for trunk in trunks:
        point, along, across, radius = _beside(trunk, 0.25)
        centre = point - 2.1 * radius * across
        run = np.cross(along, across) if len(along) == 3 else (along - across) / 2
        struts.append(Tube([centre - (len(along) - 2) * 6 * radius * run, centre + 6 * radius * run], radius))
    share, inside = render(image.shape, spacing, struts)
    at = np.nonzero(share)
    brain, dense = _LOOKS["cta"].layers[:2]
    image[at] += np.rint(share[at] * (1 - vessels[at]) * (dense - brain) * ~bone[at]).astype(np.int16)
    bone[inside] = True
