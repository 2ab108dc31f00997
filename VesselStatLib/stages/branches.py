"""Faint branches beside bright vessels: what the ensemble's second round looks at, and what it keeps."""

import numpy as np
from scipy import ndimage

THIN = 5  # pixels: only a vessel narrower than this is dimmed by partial volume
SHORTEST = 2 * THIN  # pixels: a shorter piece could be a blob
GAP = 3  # pixels: in its parent's glow a branch does not stand out, so it starts this far off


def thin_detail(image: np.ndarray, region: np.ndarray) -> np.ndarray:
    """How far thin things stand above their surroundings. A bright vessel's blurred edge does not."""
    return ndimage.white_tophat(np.where(region, image, image[region].max()), THIN)


def branches_of(vessels: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """Those of the connected `pieces` that are long, and start beside `vessels`."""
    labels, count = ndimage.label(pieces, np.ones((3, 3)))
    boxes = ndimage.find_objects(labels)
    kept = np.zeros(count + 1, bool)
    for label in np.unique(labels[pieces & ndimage.maximum_filter(vessels, 2 * GAP + 1)]):
        kept[label] = np.hypot(*(side.stop - side.start for side in boxes[label - 1])) >= SHORTEST
    return kept[labels]
