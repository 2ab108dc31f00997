"""Maximum intensity projections, and the way back from a projection's mask into the volume."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

_BATCH_VOXELS = 2**21  # of rays handled at once, to bound the memory


@dataclass(frozen=True)
class Rays:
    """A volume seen along its last axis."""

    values: np.ndarray
    region: np.ndarray | None
    dark: bool

    def project(self) -> tuple[np.ndarray, np.ndarray]:
        """The brightest (or darkest) voxel of each ray within the region, and which rays meet the region."""
        extreme = np.min if self.dark else np.max
        if self.region is None:
            return extreme(self.values, axis=-1), np.ones(self.values.shape[:-1], bool)
        floor = self.values.max() if self.dark else self.values.min()
        return extreme(self.values, axis=-1, where=self.region, initial=floor), np.asarray(
            self.region.any(-1)
        )

    def bright(self, values: np.ndarray) -> np.ndarray:
        """`values` as floats in which vessels are bright."""
        return np.multiply(values, -1 if self.dark else 1, dtype=float)

    def lift(self, pixels: np.ndarray, levels: np.ndarray, mask: np.ndarray) -> None:
        """Mark in `mask` the maximum on each pixel's ray, with the run round it that reaches `levels`."""
        rows, columns = np.nonzero(pixels)
        batch = max(_BATCH_VOXELS // self.values.shape[-1], 1)
        for first in range(0, len(rows), batch):
            at = rows[first : first + batch], columns[first : first + batch]
            rays = self.bright(self.values[at])
            if self.region is not None:
                rays[~self.region[at]] = -np.inf
            peaks = rays.max(axis=1, keepdims=True)
            runs, count = ndimage.label(
                rays >= np.minimum(levels[at][:, None], peaks), [[0] * 3, [1] * 3, [0] * 3]
            )
            kept = np.zeros(count + 1, bool)
            kept[runs[rays == peaks]] = True  # every one of equal maxima, so that the ray has no direction
            mask[at] |= kept[runs]


def half_heights(image: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Half-way from each pixel to the nearest `background` pixel: the level of its vessel's wall."""
    nearest = ndimage.distance_transform_edt(~background, return_distances=False, return_indices=True)
    return (image + image[tuple(nearest)]) / 2
