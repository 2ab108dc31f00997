"""Frangi's multi-scale vesselness filter, as Lu 2016 uses it (eq. 1 and 2)."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .. import parallel
from ..errors import VesselStatError
from ..limits import check_memory
from ..progress import Progress, silent
from ..scan import Scan
from ..settings import MIXTURE_MRF, Settings
from .hessian import TINY, eigenvalues, hessian, is_ridge
from .scale_space import gaussian_matrix, normalised, transform

STAGE = "Filtering"
ROUNDING = 1e-6  # of the image's range: float32 smoothing leaves curvature this large in a flat region


def vesselness(
    array: ArrayLike,
    spacing: Sequence[float],
    sigmas: ArrayLike,
    *,
    dark: bool = False,
    alpha: float = Settings.alpha,
    beta: float = Settings.beta,
    c: float | None = None,
    mask: ArrayLike | None = None,
    progress: Progress | None = None,
) -> np.ndarray:
    """How tube-like each voxel is, from 0 to 1: the largest response over the scales.

    Frangi et al. 1998, doi 10.1007/BFb0056195. The Hessian is in mm and multiplied by σ².

    Args:
        array: A 2D or 3D image. A volume with an axis of length 1 is filtered as 2D.
        spacing: The voxel size in mm along each of the array's axes.
        sigmas: The scales, in mm.
        dark: Look for dark tubes on a bright ground.
        alpha: The width of the term that tells a tube from a plate (3D only).
        beta: The width of the term that tells a tube from a blob.
        c: The width of the contrast term, in grey levels; by default half of the largest Hessian norm.
        mask: Where that largest norm is sought. The response is computed everywhere.
        progress: Called with the fraction done and the stage.

    Returns:
        A float32 array of the input's shape.
    """
    array = np.asarray(array)
    scan = Scan.checked(array, spacing, mask)
    check_memory(array.shape, MIXTURE_MRF)
    Settings(alpha=alpha, beta=beta, c=c)  # checks their ranges
    scales = np.unique(np.asarray(sigmas, float))
    if not scales.size or not 0 < scales[0] <= scales[-1] < np.inf:
        raise VesselStatError(f"sigmas must be positive lengths in mm, not {sigmas!r}")
    report = progress or silent

    low, high = float(scan.values.min()), float(scan.values.max())
    volume = normalised(scan.values, low, high, dark)
    grid = _Grid(volume.shape, scan.spacing)
    region = None if scan.region is None else grid.bordered(scan.region).ravel()
    found, spare, previous = [], None, 0.0
    for index, sigma in enumerate(scales):
        smoothed = transform(volume, grid.smoothing(np.sqrt(sigma**2 - previous**2)), spare)
        spare = volume.base if index else None
        volume, previous = smoothed[grid.interior], sigma
        shapes = partial(_shapes, smoothed.ravel(), grid, sigma, alpha, beta, region)

        def done(fraction: float, index: int = index) -> None:
            report(0.95 * (index + fraction) / len(scales), STAGE)

        found.append(parallel.each(shapes, grid.blocks, done))

    # The contrast term waits until here, since c depends on every scale.
    largest = max(block[0] for scale in found for block in scale)
    c_squared = max(largest / 4, ROUNDING**2) if c is None else (c / ((high - low) or 1)) ** 2
    rate = np.float32(max(-0.5 / c_squared, -1 / float(TINY)))
    response = smoothed.ravel()

    def combine(number: int) -> None:
        best = response[grid.blocks[number]]
        best[:] = 0
        for scale in found:
            _, compact, shape, norm = scale[number]
            where = compact.astype(np.intp)
            best[where] = np.maximum(best.take(where), shape * (1 - np.exp(norm * rate)))

    parallel.each(combine, range(len(grid.blocks)))
    report(1.0, STAGE)
    return np.ascontiguousarray(volume).reshape(array.shape)


class _Grid:
    """A volume inside a one-voxel border, flattened, so that a neighbour is a fixed offset away."""

    def __init__(self, shape: Sequence[int], spacing: Sequence[float]) -> None:
        self.shape, self.spacing = shape, spacing
        self.axes = [axis for axis, length in enumerate(shape) if length > 1]
        self.interior = tuple(slice(1, -1) if length > 1 else slice(None) for length in shape)
        self.real = self.bordered(np.ones(shape, bool))
        self.strides = [self.real.strides[axis] for axis in self.axes]
        first = sum(self.strides)
        spans = parallel.spans(self.real.size - 2 * first, parallel.BLOCK_VOXELS)
        self.blocks = [slice(span.start + first, span.stop + first) for span in spans]

    def bordered(self, mask: np.ndarray) -> np.ndarray:
        return np.pad(np.ascontiguousarray(mask), [(int(length > 1),) * 2 for length in self.shape])

    def smoothing(self, sigma: float) -> list[np.ndarray]:
        return [
            gaussian_matrix(n, sigma / step, np.arange(-1, n + 1) if n > 1 else None)
            for n, step in zip(self.shape, self.spacing, strict=True)
        ]


def _shapes(
    flat: np.ndarray,
    grid: _Grid,
    sigma: float,
    alpha: float,
    beta: float,
    region: np.ndarray | None,
    block: slice,
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """A block's largest S²; and where eq. 1 is not 0, its place, its shape terms and S²."""
    gains = [sigma / grid.spacing[axis] for axis in grid.axes]
    h = hessian(lambda offset: flat[block.start + offset : block.stop + offset], grid.strides, gains)
    norm = np.square(h[-1])
    for entry in h[len(gains) : -1]:
        norm += entry * entry
    norm += norm
    for entry in h[: len(gains)]:
        norm += entry * entry
    norm *= grid.real.ravel()[block]
    largest = float((norm if region is None else norm * region[block]).max())
    where = np.flatnonzero(is_ridge(h) & (norm > ROUNDING**2))
    *across, along = eigenvalues([entry.take(where) for entry in h])
    product = np.abs(across[0] * across[-1]) + TINY
    shape = np.exp(along * along / product * np.float32(-0.5 / beta**2))  # R_B
    if len(across) == 2:
        shape *= 1 - np.exp(np.square(across[1] / across[0]) * np.float32(-0.5 / alpha**2))  # R_A
    return largest, where.astype(np.int32), shape, norm.take(where)
