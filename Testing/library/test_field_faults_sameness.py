"""What should not matter to the default method does not."""

import numpy as np
import pytest
import scenes

import VesselStatLib as vs
from VesselStatLib.stages.metrics import dice

SAME = 0.999  # where only the arithmetic differs
NEARLY_SAME = 0.98  # across padding, polarity and regions


def checked_run(scene):
    """The mask of a plain run, which has to be right for agreement with it to mean anything."""
    mask = vs.segment(scene.image, scene.spacing).mask
    assert dice(mask, scene.truth) >= 0.92
    return scene, mask


@pytest.fixture(scope="module")
def tree():
    return checked_run(scenes.small_tree())


@pytest.fixture(scope="module")
def ct():
    return checked_run(scenes.ct_tree())


@pytest.mark.parametrize("top", [1000, 65535])
def test_the_inverse_of_a_uint16_scan_gives_the_same_mask(tree, top):
    scene, mask = tree
    inverse = np.uint16(top) - np.rint(scene.image).astype(np.uint16)
    assert dice(vs.segment(inverse, scene.spacing, dark=True).mask, mask) >= NEARLY_SAME


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_the_unit_of_length_does_not_matter(tree, unit):
    scene, mask = tree
    assert dice(vs.segment(scene.image, np.multiply(scene.spacing, unit)).mask, mask) >= SAME


@pytest.mark.parametrize("scale, offset", [(1e-6, 0), (1e6, 0), (1, 20000), (0.01, -5)])
def test_the_unit_of_intensity_does_not_matter(tree, scale, offset):
    scene, mask = tree
    assert dice(vs.segment(scene.image.astype(float) * scale + offset, scene.spacing).mask, mask) >= SAME


@pytest.mark.parametrize("padding, metal", [(True, False), (False, True), (True, True)])
def test_padding_and_metal_do_not_upset_the_fit(ct, padding, metal):
    scene, mask = ct
    image = scene.image.copy()
    if padding:
        image[scenes.ellipsoid(image.shape, (np.inf, 43, 43)) < 0.5] = -3024
    if metal:
        image[20, 55, 50] = 30000
    changed = vs.segment(image, scene.spacing).mask
    assert dice(changed, mask) >= NEARLY_SAME
    assert not changed[19:22, 54:57, 49:52].any()


@pytest.mark.parametrize(
    "box",
    [np.s_[:, 12:52, 8:56], np.s_[4:22, 22:41, 20:39], np.s_[30:60, 14:50, 30:58]],
    ids=["all", "trunk", "limb"],
)
def test_a_region_agrees_with_the_full_run(tree, box):
    scene, mask = tree
    region = np.zeros(mask.shape, bool)
    region[box] = True
    inside = vs.segment(scene.image, scene.spacing, mask=region).mask
    assert not inside[~region].any()
    assert dice(inside, mask & region) >= NEARLY_SAME


@pytest.mark.parametrize("margin", [0, 1, 3])
def test_a_region_that_hugs_the_vessels_agrees_with_the_full_run(tree, margin):
    scene, mask = tree
    assert (
        dice(vs.segment(scene.image, scene.spacing, mask=scenes.grown(mask, margin)).mask, mask)
        >= NEARLY_SAME
    )
