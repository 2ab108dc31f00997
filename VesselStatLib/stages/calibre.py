"""The range of vessel diameters to filter for, when the user gives none."""

import numpy as np

from ..progress import Progress
from ..scan import Scan
from .frangi import vesselness
from .scale_space import gaussian_matrix, normalised, transform

THINNEST = 3.0  # of the finest voxel side: narrower scales see little but noise
WIDEST = 1 / 3  # of the second longest side of the scan: anything wider is an organ, not a vessel in one
# By dimension: the σ, in diameters, at which a flat-topped tube's squared Hessian norm is half its peak.
HALF_POWER_SIGMA = {2: 1.04, 3: 0.57}
_FIRST_SIGMA = 2.0  # of the finest voxel side: finer probes would cost as much as the filter itself
_SAMPLES_PER_SIGMA = 1.2  # of a probe's grid; fewer would miss the axis of a tube
_PYRAMID_SHARE, _FILTER_SHARE = 0.8, 0.6  # of a probe's σ, before and after resampling; the squares sum to 1


def automatic_diameters(scan: Scan, dark: bool, progress: Progress) -> tuple[float, float]:
    """From a few voxels to the width of the most conspicuous tubes, in mm.

    The response to a tube spills past its wall at any scale that is too large for it, so the range has to
    end near the scan's own widest vessel. The filter probes a pyramid of ever coarser copies for the scale
    past which its strongest response has fallen to half.
    """
    axes = [axis for axis, length in enumerate(scan.values.shape) if length > 1]
    finest = min(scan.spacing)
    widest = WIDEST * sorted(scan.values.shape[axis] * scan.spacing[axis] for axis in axes)[-2]
    last = HALF_POWER_SIGMA[len(axes)] * widest
    sigmas = (
        _FIRST_SIGMA * finest * 2 ** np.arange(0, max(np.log2(last / _FIRST_SIGMA / finest), 0) + 0.5, 0.5)
    )
    power = _strongest_responses(scan, dark, sigmas, progress)
    half = power.max() / 2
    strong = np.flatnonzero(power >= half)[-1]
    if strong + 1 < len(sigmas):
        sigma = np.interp(half, power[[strong + 1, strong]], sigmas[[strong + 1, strong]])
        widest = min(widest, float(sigma) / HALF_POWER_SIGMA[len(axes)])
    return THINNEST * finest, max(widest, THINNEST * finest)


def _strongest_responses(scan: Scan, dark: bool, sigmas: np.ndarray, progress: Progress) -> np.ndarray:
    """The filter's largest response in the region at each scale, with c so high that it does not saturate."""
    volume = normalised(scan.values, float(scan.values.min()), float(scan.values.max()), dark)
    region = None if scan.region is None else np.ascontiguousarray(scan.region, np.float32)
    steps, blur, power = list(scan.spacing), 0.0, []
    for done, sigma in enumerate(sigmas):
        progress(done / len(sigmas), "Choosing the scales")
        more, blur = np.sqrt((_PYRAMID_SHARE * sigma) ** 2 - blur**2), _PYRAMID_SHARE * sigma
        matrices = []
        for axis, (length, step) in enumerate(zip(volume.shape, steps, strict=True)):
            stride = max(sigma / _SAMPLES_PER_SIGMA / step, 1)
            count = min(max(round(length / stride), 2), length)
            centred = (np.arange(count) - (count - 1) / 2) * stride + (length - 1) / 2  # so flips agree
            matrices.append(gaussian_matrix(length, more / step, centred))
            steps[axis] *= stride
        volume = transform(volume, matrices)
        response = vesselness(volume, steps, [_FILTER_SHARE * sigma], c=_FILTER_SHARE**2)
        if region is not None:
            region = transform(region, matrices)
            response *= region > 0.5
        power.append(response.max())
    return np.array(power, float)
