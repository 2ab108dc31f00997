"""The Hessian by central differences, and its eigenvalues in closed form, in 2D and 3D.

A Hessian is a list of arrays: the diagonal, then the entries (0, 1), (0, 2), (1, 2) as far as they exist.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

TINY = np.float32(1e-30)  # keeps 0 / 0 at 0


def hessian(
    at: Callable[[int], np.ndarray], strides: Sequence[int], gains: Sequence[float]
) -> list[np.ndarray]:
    """Second derivatives of an image, of which `at(offset)` gives the voxels that far on in memory.

    `strides` has the offset of the next voxel along each axis, and `gains` scales a derivative along it.
    """
    twice = at(0) * np.float32(2)
    entries = []
    for stride, gain in zip(strides, gains, strict=True):
        entry = at(stride) + at(-stride)
        entry -= twice
        entry *= np.float32(gain * gain)
        entries.append(entry)
    for (a, gain_a), (b, gain_b) in combinations(zip(strides, gains, strict=True), 2):
        entry = at(a + b) - at(a - b)
        entry -= at(b - a)
        entry += at(-a - b)
        entry *= np.float32(gain_a * gain_b / 4)
        entries.append(entry)
    return entries


def is_ridge(h: Sequence[np.ndarray]) -> np.ndarray:
    """Where all eigenvalues but the smallest in magnitude are negative, without finding them.

    That holds when every two eigenvalues have a negative sum. In 3D those sums are the eigenvalues of
    trace − H, which Sylvester's criterion tests for being negative definite.
    """
    if len(h) == 3:
        return h[0] + h[1] < 0
    aa, bb, cc, ab, ac, bc = h
    first, second, third = bb + cc, aa + cc, aa + bb
    second *= first
    second -= ab * ab
    third *= first
    third -= ac * ac
    mixed = bc * first
    mixed += ab * ac
    mixed *= mixed
    third *= second
    return (first < 0) & (second > 0) & (third > mixed)


def eigenvalues(h: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The eigenvalues, most negative first. In 3D they are a cubic's roots, by the cosine formula."""
    if len(h) == 3:
        mean, half = (h[0] + h[1]) / 2, (h[0] - h[1]) / 2
        spread = np.sqrt(half * half + h[2] * h[2])
        return [mean - spread, mean + spread]
    ab, ac, bc = h[3:]
    mean = (h[0] + h[1] + h[2]) * np.float32(1 / 3)
    aa, bb, cc = (entry - mean for entry in h[:3])
    ab2, ac2, bc2 = ab * ab, ac * ac, bc * bc
    square = (aa * aa + bb * bb + aa * bb + ab2 + ac2 + bc2) * np.float32(1 / 3)
    spread = np.sqrt(square)
    determinant = aa * (bb * cc - bc2) - bb * ac2 - cc * ab2 + 2 * ab * ac * bc
    cosine = np.clip(determinant / (2 * square * spread + TINY), -1, 1)
    angle = np.arccos(cosine) * np.float32(1 / 3)
    along, aside = spread * np.cos(angle), spread * np.sin(angle) * np.float32(3**0.5)
    middle = mean - along
    return [middle - aside, middle + aside, mean + 2 * along]


def eigenvector(h: Sequence[np.ndarray], value: np.ndarray) -> np.ndarray:
    """A vector (one row per axis, any length) along the eigenvector of `value`: a row of adj(H − value)."""
    if len(h) == 3:
        rows = np.array([[h[1] - value, -h[2]], [-h[2], h[0] - value]])
    else:
        (aa, bb, cc), (ab, ac, bc) = (entry - value for entry in h[:3]), h[3:]
        first, second, third = ac * bc - ab * cc, ab * bc - ac * bb, ab * ac - aa * bc
        rows = np.array(
            [
                [bb * cc - bc * bc, first, second],
                [first, aa * cc - ac * ac, third],
                [second, third, aa * bb - ab * ab],
            ]
        )
    longest = np.abs(np.diagonal(rows)).argmax(axis=1)
    return rows[longest, :, np.arange(len(value))].T
