"""The part of a scan that is worth searching."""

import numpy as np

from .morphology import bounds, grown

CONTEXT = 32  # voxels round a region: the background of the vessels at its edge lies outside it
FRAME_LEVEL = 0.95  # of the range, vessels being bright: a frame is as black as an X-ray gets
FRAME_BLUR = 1  # pixels


def box_round(region: np.ndarray | None) -> tuple[slice, ...]:
    """The slices that hold `region` and its surroundings."""
    if region is None:
        return (slice(None),) * 3
    return tuple(slice(max(start - CONTEXT, 0), stop + CONTEXT) for start, stop in bounds(region))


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
