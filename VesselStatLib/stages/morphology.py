"""Small neighbourhood operations by slicing, which is several times faster than `scipy.ndimage`."""

import numpy as np


def grown(mask: np.ndarray, steps: int = 1) -> np.ndarray:
    """`mask` with the voxels that share a face with it, `steps` times over."""
    for _ in range(steps):
        source, mask = mask, mask.copy()
        for axis in range(mask.ndim):
            into, beside = mask.swapaxes(0, axis), source.swapaxes(0, axis)
            into[:-1] |= beside[1:]
            into[1:] |= beside[:-1]
    return mask


def bounds(mask: np.ndarray) -> list[tuple[int, int]]:
    """The first and one past the last index of a 3D mask that is not empty, along each axis."""
    plane = np.asarray(mask.any(axis=0))
    lines = map(np.flatnonzero, (mask.any(axis=(1, 2)), plane.any(axis=1), plane.any(axis=0)))
    return [(int(line[0]), int(line[-1]) + 1) for line in lines]


def neighbour_mean(values: np.ndarray, known: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the number of the known face neighbours of the voxels at the flat indices `at`."""
    total, count = np.zeros(len(at), np.result_type(values, np.float32)), np.zeros(len(at), np.uint8)
    for stride, index, length in zip(
        known.strides, np.unravel_index(at, known.shape), known.shape, strict=True
    ):
        for beside in (at - stride * (index > 0), at + stride * (index < length - 1)):
            usable = known.take(beside)
            total += values.take(beside) * usable
            count += usable
    return total / np.maximum(count, 1), count
