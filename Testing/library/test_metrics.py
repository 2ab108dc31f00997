"""Skeletons and scores, against answers that can be counted."""

import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import VesselStatLib as vs
from VesselStatLib.phantoms.shapes import Tube, render
from VesselStatLib.stages.metrics import cl_dice, dice
from VesselStatLib.stages.skeleton import skeleton
from VesselStatLib.stages.voxels import Voxels

masks = st.builds(
    lambda shape, seed, share: np.random.default_rng(seed).random(shape) < share,
    st.lists(st.integers(2, 12), min_size=2, max_size=3),
    st.integers(0, 1000),
    st.floats(0.05, 0.95),
).filter(np.any)


def tube(radius, start=-9, centre=15):
    return render((60, 30, 30), (1, 1, 1), [Tube([(start, centre, centre), (70, centre, centre)], radius)])[1]


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("radius", [1, 2, 5])
def test_a_tube_whose_axis_is_between_voxels_has_a_centred_skeleton(axis, radius):
    line = np.moveaxis(skeleton(np.moveaxis(tube(radius, centre=14.5), 0, axis)), axis, 0)
    assert line[:, 14:16, 14:16].sum() == line.sum()
    assert (line[radius:-radius].sum(axis=(1, 2)) == 1).all()


@settings(derandomize=True, deadline=None)
@given(masks)
def test_each_piece_holds_one_connected_skeleton(mask):
    lines, touching = skeleton(mask), np.ones((3,) * mask.ndim)
    labels, count = ndimage.label(mask, touching)
    assert set(labels[lines]) == set(range(1, count + 1))
    assert ndimage.label(lines, touching)[1] == count


@settings(derandomize=True, deadline=None)
@given(masks)
def test_holes_are_filled_as_scipy_fills_them(mask):
    filled = Voxels.of(mask, (1,) * mask.ndim).filled(np.inf)
    assert np.array_equal(filled.flat, np.flatnonzero(ndimage.binary_fill_holes(mask)))


def test_scores_of_two_boxes():
    result, reference = np.zeros((2, 20, 20, 40), bool)
    result[5:10, 5:10, 5:25], reference[5:10, 5:10, 5:35] = True, True
    scores = vs.evaluate(result, reference, (1, 1, 0.5))
    assert (scores.dice, scores.precision, scores.recall) == pytest.approx((0.8, 1, 2 / 3))
    assert scores.error_ratio == 250 / result.size
    assert scores.centerline_precision == 1
    assert scores.centerline_recall == pytest.approx(2 / 3, abs=0.04)
    assert (scores.dice, scores.cl_dice) == (dice(result, reference), cl_dice(result, reference, (1, 1, 0.5)))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(masks)
def test_surface_distance_agrees_with_a_distance_transform(mask):
    other, spacing = np.flip(mask), (2, 0.5, 0.7)[: mask.ndim]
    a, b = (m & ~ndimage.binary_erosion(m) for m in (mask, other))
    wanted = max(
        np.percentile(ndimage.distance_transform_edt(~q, spacing)[p], 95) for p, q in ((a, b), (b, a))
    )
    assert vs.evaluate(mask, other, spacing).surface_distance_95 == pytest.approx(wanted)


def test_cl_dice_forgives_calibre_but_not_a_missing_stretch():
    assert cl_dice(tube(2, centre=14.5), tube(4, centre=14.5)) == 1
    assert cl_dice(tube(2, start=30), tube(2)) == pytest.approx(2 / 3, abs=0.03)


def test_scoring_inside_a_mask():
    region = np.zeros((60, 30, 30), bool)
    region[35:] = True
    scores = vs.evaluate(tube(3, start=30), tube(3), (1, 1, 1), mask=region)
    assert (scores.dice, scores.cl_dice, scores.surface_distance_95, scores.error_ratio) == (1, 1, 0, 0)


def test_empty_masks():
    full = tube(2)
    empty = np.zeros_like(full)
    for pair in (empty, full), (full, empty):
        scores = vs.evaluate(*pair, (1, 1, 1))
        assert (scores.dice, scores.cl_dice, scores.surface_distance_95) == (0, 0, np.inf)
        assert dice(*pair) == cl_dice(*pair) == 0
    assert vs.evaluate(empty, empty, (1, 1, 1)).dice == dice(empty, empty) == cl_dice(empty, empty) == 1


def test_any_number_but_zero_is_vessel():
    assert dice([[0, 2, -1, np.nan]], [[False, True, True, False]]) == 1


def test_masks_of_different_shapes_are_refused():
    with pytest.raises(vs.VesselStatError, match=r"\(4, 4\).*\(4, 5\)"):
        vs.evaluate(np.ones((4, 4)), np.ones((4, 5)), (1, 1))


def test_without_scikit_image_dice_works_and_skeletons_say_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "skimage.morphology", None)
    assert dice(tube(2), tube(2)) == 1
    with pytest.raises(vs.VesselStatError, match="pip install scikit-image"):
        vs.measure(tube(2), (1, 1, 1))
