"""Dropping the pieces of a result that have too little evidence in all."""

import numpy as np
from scipy.spatial import KDTree

from .pieces import pieces_of

LEAST = 25  # the support that any piece needs: that of a tube 25 voxels long, at twice the cut
APART = 2.5  # times the root of the best piece's support: more anatomy has more things that look like tubes
SURE = 250  # a piece with this much is a vessel, whatever else is in the scan
NEAR = 6.1  # voxels: a piece this close to a vessel is a part of it that a flow void or a bone has cut off


def keep_supported(mask: np.ndarray, voxels: np.ndarray, support: np.ndarray, cropped: bool) -> None:
    """Clear each piece of `mask` that has too little `support`, which is given at `voxels` (a row per axis).

    In a mask that was `cropped` to a region, a piece may be apart only because its trunk is outside.
    """
    flat, held = np.flatnonzero(mask), mask[tuple(voxels)]
    labels, voxels = pieces_of(flat, mask.shape), voxels[:, held]
    owner = labels[np.searchsorted(flat, np.ravel_multi_index(tuple(voxels), mask.shape))]
    totals = np.bincount(owner, support[held], labels.max(initial=0) + 1)
    kept = totals >= (LEAST if cropped else np.clip(APART * np.sqrt(totals.max(initial=0)), LEAST, SURE))
    if (unsure := (~kept & (totals >= LEAST))[owner]).any():
        accepted = KDTree(voxels[:, kept[owner]].T, balanced_tree=False, compact_nodes=False)
        near = np.isfinite(accepted.query(voxels[:, unsure].T, distance_upper_bound=NEAR)[0])
        kept[owner[unsure][near]] = True
    mask.put(flat[~kept[labels]], False)
