"""The default method's accuracy on the project's own phantoms may not fall."""

import pytest
from scenes import share_of

import VesselStatLib as vs
from VesselStatLib.phantoms.tree import tree_phantom


def run(phantom):
    mask = vs.segment(phantom.image, phantom.spacing, dark=phantom.dark).mask
    return mask, vs.evaluate(mask, phantom.truth, phantom.spacing)


@pytest.mark.parametrize("seed", [0, 1])
def test_mra(seed):
    phantom = tree_phantom(seed=seed)
    mask, scores = run(phantom)
    assert scores.dice >= 0.93
    assert scores.cl_dice >= 0.91  # its tips are one voxel wide, and a voxel to the side is a miss
    assert share_of(phantom.aneurysm, mask) >= 0.9


@pytest.mark.parametrize("seed", [0, 1])
def test_cta(seed):
    phantom = tree_phantom(seed=seed, modality="cta")
    mask, scores = run(phantom)
    assert scores.dice >= 0.92
    assert scores.cl_dice >= 0.92
    assert share_of(mask, phantom.bone) < 0.02


def test_dsa():
    _, scores = run(tree_phantom((512, 512), modality="dsa"))
    assert scores.dice >= 0.88
    assert scores.cl_dice >= 0.9
