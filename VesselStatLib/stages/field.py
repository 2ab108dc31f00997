"""The part of a scan that is worth searching, and whether it is the right way round."""

import numpy as np
from scipy import ndimage

from .morphology import bounds, grown
from .pyramid import lattice

CONTEXT = 32  # voxels round a region: the background of the vessels at its edge lies outside it
LEAST_SIDE = 16  # voxels: a smaller box between blank slices is an object, not a scan
PAD_INSIDE = 0.05  # the most of a padded scan's own voxels that have the padding's value
PAD_STEP = 0.005  # of the range: the least step from the padding to a scan's darker voxels
FRAME_LEVEL = 0.95  # of the range, vessels being bright: a frame is as black as an X-ray gets
INVERTED = 1.07  # dark over bright curvature: 1 in noise, and 0.7 to 0.9 in an angiogram the right way round
FRAME_BLUR = 1  # pixels


def box_of(values: np.ndarray, region: np.ndarray | None) -> tuple[slice, ...]:
    """The slices that hold the scan without its padding, and of that only `region` and its surroundings."""
    box = _unpadded(values)
    if region is not None and region[box].any():
        box = tuple(
            slice(side.start + max(start - CONTEXT, 0), min(side.start + stop + CONTEXT, side.stop))
            for side, (start, stop) in zip(box, bounds(region[box]), strict=True)
        )
    return box


def _unpadded(values: np.ndarray) -> tuple[slice, ...]:
    """All of `values` but the outer slices of one value, if that is padding and not a blank background."""
    whole = [slice(0, length) for length in values.shape]
    box, pads = whole.copy(), []
    for axis, length in enumerate(values.shape):
        planes, start, stop = values[tuple(box)].swapaxes(0, axis), 0, length
        while start < stop - 1 and (planes[start] == planes[0].flat[0]).all():
            start += 1
        while start < stop - 1 and (planes[stop - 1] == planes[-1].flat[0]).all():
            stop -= 1
        if stop - start < min(length, LEAST_SIDE):
            return tuple(whole)
        pads += [planes[0].flat[0]] * (start > 0) + [planes[-1].flat[0]] * (stop < length)
        box[axis] = slice(start, stop)
    inner = values[tuple(box)]
    sample = inner[np.ix_(*lattice(inner.shape))].astype(float)
    # A blank background shows inside the box too, or what stands on it is even, or fades into it.
    blank = np.isin(sample, pads).mean() > PAD_INSIDE or np.mean(sample == np.median(sample)) > 0.5
    fades = any(abs(np.quantile(sample, 0.25) - pad) < PAD_STEP * np.ptp(sample) for pad in pads)
    return tuple(whole if blank or fades else box)


def frame_of(volume: np.ndarray) -> np.ndarray:
    """The collimator's shadow round a normalised 2D image: it runs out to the border along both axes.

    A vessel that is as black, and runs into the frame, does so along one axis only.
    """
    black = volume > FRAME_LEVEL
    frame = black.copy()
    for axis in np.flatnonzero(np.array(volume.shape) > 1).tolist():
        ahead = np.logical_and.accumulate(black, axis)
        frame &= ahead | np.flip(np.logical_and.accumulate(np.flip(black, axis), axis), axis)
    return grown(frame, FRAME_BLUR)


def both(first: np.ndarray | None, second: np.ndarray) -> np.ndarray:
    """The part that two regions share. None is everywhere."""
    return second if first is None else first & second


def looks_inverted(volume: np.ndarray) -> bool:
    """Whether the sharpest lines of a 2D image are dark ones, although vessels should be bright in it."""
    valleys, crests = np.quantile(-ndimage.gaussian_laplace(volume.squeeze(), 2), (0.01, 0.99))
    return bool(-valleys > INVERTED * crests > 0)
