"""Thinning by tiles against scikit-image on the whole array."""

import numpy as np
import pytest
from skimage.morphology import skeletonize

from VesselStatLib.phantoms.tree import tree_phantom
from VesselStatLib.progress import silent
from VesselStatLib.stages import thinning
from VesselStatLib.stages.skeleton import trace
from VesselStatLib.stages.voxels import Voxels


def tree():
    return tree_phantom((64, 96, 96), seed=3).truth


def ladder():
    """Bars of even width, which thinning eats from any end that a tile cuts."""
    mask = np.zeros((40, 90, 90), bool)
    mask[4:8, 4:8, 4:86] = mask[4:8, 60:64, 4:86] = mask[4:8, 4:86, 4:9] = mask[4:8, 4:86, 81:86] = True
    mask[4:36, 4:9, 4:9] = True
    return mask


@pytest.mark.parametrize("shape", [tree, ladder])
@pytest.mark.parametrize("spare, most_work", [(3, 4), (1, np.inf), (3, 0)])
def test_tiles_give_the_skeleton_of_the_whole(monkeypatch, shape, spare, most_work):
    mask = shape()
    voxels = Voxels.of(mask, (1, 1, 1))
    depth = trace(voxels).depth
    limits = {"TILE": 20, "FEWEST_TILES": 1, "DENSEST": 1, "SPARE": spare, "MOST_WORK": most_work}
    for name, value in limits.items():
        monkeypatch.setattr(thinning, name, value)
    found = voxels.flat[thinning.thinned(voxels, depth, silent)]
    assert np.array_equal(found, np.flatnonzero(skeletonize(mask)))
