"""The renderer against analytic volumes, and the tree phantom against its description."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from VesselStatLib import VesselStatError
from VesselStatLib.phantoms import tree
from VesselStatLib.phantoms.shapes import Tube, ball, render
from VesselStatLib.phantoms.tree import tree_phantom

positions = st.tuples(*[st.floats(7, 25)] * 3)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(positions, positions, st.floats(1, 4), st.sampled_from([(1, 1, 1), (2, 0.5, 0.5), (0.5, 1, 0.8)]))
def test_a_tube_has_its_analytic_volume(start, end, radius, spacing):
    image, _ = render(np.divide(32, spacing).astype(int), spacing, [Tube([start, end], radius)])
    volume = np.pi * radius**2 * (np.linalg.norm(np.subtract(end, start)) + 4 / 3 * radius)
    assert image.sum() * np.prod(spacing) == pytest.approx(volume, rel=0.04)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(positions, positions, positions)
def test_the_thinnest_tube_is_one_piece(a, b, c):
    assert ndimage.label(render((32,) * 3, (1, 1, 1), [Tube([a, b, c], 0.1)])[1], np.ones((3, 3, 3)))[1] == 1


def test_a_disc_has_its_area_its_place_and_its_level():
    image, mask = render((40, 80), (1, 0.5), [ball((20.3, 15), 8, level=3)])
    assert image.sum() * 0.5 == pytest.approx(3 * np.pi * 64, rel=0.005)
    assert ndimage.center_of_mass(image) == pytest.approx((20.3, 30), abs=0.02)
    assert mask.sum() * 0.5 == pytest.approx(np.pi * 64, rel=0.02)


@pytest.mark.parametrize(
    "shape, modality",
    [((64, 64, 64), "mra"), ((48, 96, 80), "cta"), ((200, 240), "dsa"), ((16, 16, 16), "cta")],
)
def test_vessels_stand_out_and_the_parts_are_consistent(shape, modality):
    phantom = tree_phantom(shape, modality=modality)
    assert phantom.image.shape == phantom.truth.shape == shape
    around = ndimage.binary_dilation(phantom.truth, iterations=2) & ~phantom.truth
    contrast = np.median(phantom.image[phantom.truth]) - np.median(phantom.image[around])
    assert (-contrast if phantom.dark else contrast) > 100
    assert phantom.aneurysm.any()
    assert phantom.truth[phantom.aneurysm].all()
    assert (phantom.bone is not None) == (modality == "cta")


def test_a_cta_is_in_hounsfield_units_and_has_bone_against_an_artery():
    phantom = tree_phantom(modality="cta")
    assert np.median(phantom.image[-1, :8, :8]) == pytest.approx(-1000, abs=10)
    assert np.median(phantom.image[phantom.bone]) > 900
    assert not phantom.truth[phantom.bone].any()
    assert phantom.truth[ndimage.binary_dilation(phantom.bone)].any()


def test_the_seed_fixes_the_phantom():
    first, again, other = (tree_phantom((32, 48, 48), seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.image, again.image)
    assert not np.array_equal(first.truth, other.truth)


def test_slabs_leave_no_seams(monkeypatch):
    whole = tree_phantom((32, 48, 48), modality="cta")
    monkeypatch.setattr(tree, "SLAB", 5000)
    assert np.abs(tree_phantom((32, 48, 48), modality="cta").image - whole.image).max() <= 1


@pytest.mark.parametrize("options", [{"shape": (8, 64, 64)}, {"modality": "pet"}, {"modality": "dsa"}])
def test_what_cannot_be_made_is_refused(options):
    with pytest.raises(VesselStatError):
        tree_phantom(**options)
