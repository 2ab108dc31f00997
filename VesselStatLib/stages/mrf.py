"""Smoothing a mask with the 3×3×3 Potts field of Lu et al. 2016 (eq. 12 to 18)."""

from itertools import product

import numpy as np

from ..progress import Progress, silent

MAX_STRENGTH = 2.0  # a perfectly smooth mask would ask for infinity; by here the neighbours decide alone


def icm(
    mask: np.ndarray,
    candidates: np.ndarray,
    log_ratio: np.ndarray,
    strength: float,
    iterations: int = 10,
    progress: Progress | None = None,
) -> np.ndarray:
    """Iterated conditional modes: give each candidate the label that its data and neighbours favour.

    A pass switches on every candidate that should be on, and then switches off every one that should be off.
    Changes in one direction only encourage each other, so making them together is the same as making them
    one by one: the energy falls at every step, and the result does not depend on how the array is laid out.

    Args:
        mask: The starting labels. It is not changed.
        candidates: The distinct C-order flat indices of the voxels that may change.
        log_ratio: For each candidate, the log-likelihood of vessel less that of background. May be infinite.
        strength: The energy that each agreeing neighbour takes away (β of eq. 14).
        iterations: The most passes. It stops sooner when nothing changes.
        progress: Called once a pass.
    """
    progress = progress or silent
    support = _support(mask)
    at = _padded_indices(candidates, mask.shape)
    steps = product(*((-step, 0, step) for step in support.strides))
    offsets = [offset for offset in map(sum, steps) if offset]
    support, labels = support.ravel(), mask.flat[candidates]
    for done in range(iterations):
        progress(done / iterations, "Smoothing")
        changes = 0
        for sign in (1, -1):
            gain = sign * (log_ratio + np.float32(strength) * support[at])  # eq. 18
            switched = np.flatnonzero((gain > 0) & (labels != (sign > 0)))
            labels[switched] = sign > 0
            changes += len(switched)
            centres = at[switched]
            for offset in offsets:
                support[centres + offset] += 2 * sign
        if not changes:
            break
    smoothed = np.array(mask, order="C")
    smoothed.ravel()[candidates] = labels
    return smoothed


def estimate_strength(mask: np.ndarray) -> float:
    """The strength under which `mask` is likeliest, by maximum pseudo-likelihood."""
    edge, support = near_boundary(mask), _support(mask)
    neighbours = 3**support.ndim - 1
    agreement = support.ravel()[_padded_indices(edge, mask.shape)] * np.where(mask.flat[edge], 1, -1)
    counts = np.bincount(agreement + neighbours, minlength=2 * neighbours + 1)
    counts[-1] += mask.size - len(edge)
    strengths = np.linspace(0, MAX_STRENGTH, 2001)
    surprise = np.logaddexp(0, -np.outer(strengths, np.arange(-neighbours, neighbours + 1)))
    return float(strengths[(surprise * counts).sum(axis=1).argmin()])


def contested(mask: np.ndarray, strength: float, log_ratio: float) -> np.ndarray:
    """Candidates for `icm`: the mask's rim, and the voxels beside it that the first pass could switch on.

    `log_ratio` is the most that a voxel outside the mask has. Unlike `near_boundary`, this stays few when the
    mask is speckled with noise.
    """
    cube = 3 ** sum(length > 1 for length in mask.shape)
    needed = (
        (cube - 1 - log_ratio / strength) / 2 if strength else 0
    )  # vessel neighbours, to outweigh the rest
    counts = _over_cube(np.add, np.ascontiguousarray(mask).view(np.uint8))
    return np.flatnonzero((mask | (counts > int(np.clip(needed, 0, cube)))) & (counts < cube))


def near_boundary(mask: np.ndarray) -> np.ndarray:
    """The flat indices of the voxels that touch one with the other label, diagonals included."""
    return np.flatnonzero(_over_cube(np.logical_or, mask) != _over_cube(np.logical_and, mask))


def _support(mask: np.ndarray) -> np.ndarray:
    """Each voxel's vessel neighbours less its background ones: int8, padded by one, without flat axes."""
    spins = np.pad(np.ascontiguousarray(np.squeeze(mask), np.int8) * 2 - 1, 1)
    support = _over_cube(np.add, spins)
    support -= spins
    return support


def _padded_indices(flat: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Where the voxels at `flat` are in the result of `_support`."""
    lengths = [length for length in shape if length > 1]
    inner = [index + 1 for index in np.unravel_index(flat, lengths)]
    return np.ravel_multi_index(inner, [length + 2 for length in lengths])


def _over_cube(combine: np.ufunc, values: np.ndarray) -> np.ndarray:
    """`combine` over the part of each voxel's 3×3×3 cube that is inside the array."""
    for axis in range(values.ndim):
        before, after = ((slice(None),) * axis + (side,) for side in (slice(-1), slice(1, None)))
        source, values = values, values.copy()
        combine(values[before], source[after], out=values[before])
        combine(values[after], source[before], out=values[after])
    return values
