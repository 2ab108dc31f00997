"""The adaptive method's interface, its invariances, and its stages against plain implementations."""

import numpy as np
import pytest
import scenes
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

import VesselStatLib as vs
from VesselStatLib import limits, parallel
from VesselStatLib.phantoms.paper import paper_phantom
from VesselStatLib.phantoms.tree import tree_phantom
from VesselStatLib.stages import hounsfield
from VesselStatLib.stages.hessian import eigenvalues, eigenvector
from VesselStatLib.stages.metrics import dice
from VesselStatLib.stages.morphology import grown
from VesselStatLib.stages.pieces import pieces_of

SAME = 0.999
quick = settings(max_examples=20, derandomize=True, deadline=None)


@pytest.fixture(scope="module", params=["mra", "cta"])
def head(request):
    phantom = tree_phantom((48, 72, 64), (1.0, 0.7, 0.8), modality=request.param)
    mask = vs.segment(phantom.image, phantom.spacing).mask
    assert dice(mask, phantom.truth) > 0.9
    return phantom, mask


@pytest.fixture(scope="module")
def tree():
    scene = scenes.small_tree()
    return scene, vs.analyse(np.rint(scene.image / 2), scene.spacing)


@pytest.mark.parametrize("number", [1, 2])
def test_the_papers_phantoms(number):
    phantom = paper_phantom(number)
    assert dice(vs.segment(phantom.image, phantom.spacing).mask, phantom.truth) >= 0.99


@quick
@given(order=st.permutations(range(3)), flips=st.sets(st.integers(0, 2)).map(tuple))
def test_flips_and_axis_order_do_not_matter(head, order, flips):
    phantom, mask = head
    turned = vs.segment(np.flip(phantom.image, flips).transpose(order), np.take(phantom.spacing, order)).mask
    assert dice(turned, np.flip(mask, flips).transpose(order)) >= SAME


@quick
@given(gain=st.floats(1e-5, 1e5), offset=st.floats(-1e4, 1e4))
def test_intensity_scale_and_offset_do_not_matter(tree, gain, offset):
    scene, analysis = tree
    image = (np.rint(scene.image / 2).astype(float) + offset) * gain
    assert dice(vs.segment(image, scene.spacing).mask, analysis.result().mask) >= SAME


def with_a_nan(image):
    image = image.copy()
    image[24, 32, 31] = image[5, 5, 5] = np.nan
    return image


def read_only(image):
    return np.broadcast_to(image, image.shape)


@pytest.mark.parametrize(
    "form", ["u1", "i2", "u2", "f2", "f8", ">i2", ">f4", np.asfortranarray, read_only, with_a_nan]
)
def test_the_voxel_type_does_not_matter_and_the_input_is_untouched(tree, form):
    scene, analysis = tree
    plain = np.rint(scene.image / 2)
    image = plain.astype(form) if isinstance(form, str) else form(plain)
    before = image.copy()
    assert dice(vs.segment(image, scene.spacing).mask, analysis.result().mask) >= SAME
    np.testing.assert_array_equal(image, before)


@pytest.mark.parametrize("threads, block", [(1, 3000), (7, 3000), (16, 2**20)])
def test_threads_and_blocks_do_not_matter(head, monkeypatch, threads, block):
    phantom, mask = head
    monkeypatch.setenv("VESSELSTAT_THREADS", str(threads))
    monkeypatch.setattr(parallel, "BLOCK_VOXELS", block)
    monkeypatch.setattr("VesselStatLib.stages.chains.POINTS", block // 100)
    assert dice(vs.segment(phantom.image, phantom.spacing).mask, mask) >= SAME


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("thickness", [0.1, 5])
def test_a_single_slices_thickness_and_axis_do_not_matter(axis, thickness):
    image = scenes.x_ray("none").image
    stacked = vs.segment(np.expand_dims(image, axis), np.insert([1.0, 1.0], axis, thickness), dark=True).mask
    assert dice(stacked.squeeze(), vs.segment(image, (1, 1), dark=True).mask) >= SAME


def test_padding_does_not_matter(head):
    phantom, mask = head
    padded = np.pad(phantom.image, ((3, 4), (7, 10), (12, 5)), constant_values=-3024)
    assert dice(vs.segment(padded, phantom.spacing).mask[3:-4, 7:-10, 12:-5], mask) >= SAME


@pytest.mark.parametrize("blur", [0, 1.5])
def test_a_blank_background_is_not_padding(blur):
    scene = scenes.scene([scenes.Tube([(-4, 31, 32), (68, 31, 32)], 9)], noise=0, blur=blur)
    assert dice(vs.segment(scene.image, scene.spacing).mask, scene.truth) >= 0.95


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 6), st.integers(2, 9), st.integers(2, 9)),
        elements=st.sampled_from([-1000, 0, 40, 1e9]),
    ),
    st.sampled_from(["auto", "on"]),
)
def test_tiny_and_degenerate_scans_give_a_mask_of_their_shape(image, remove_bone):
    analysis = vs.analyse(image, (3, 0.5, 1), remove_bone=remove_bone)
    assert analysis.result().mask.shape == image.shape
    assert np.isfinite(analysis.response()).all()


def test_higher_sensitivity_finds_more_and_lowers_the_cut(head):
    phantom, mask = head
    analysis = vs.analyse(phantom.image, phantom.spacing)
    results = [analysis.result(sensitivity) for sensitivity in (0, 0.25, 0.5, 0.75, 1)]
    assert (np.diff([result.mask.sum() for result in results]) > 0).all()
    assert (np.diff([result.fit.threshold for result in results]) < 0).all()
    np.testing.assert_array_equal(results[2].mask, mask)


def test_the_charts_cut_lies_between_its_two_classes(head):
    phantom, _ = head
    fit = vs.segment(phantom.image, phantom.spacing).fit
    background, vessels = fit.components
    assert background.parameters["mean"] < fit.threshold < vessels.parameters["mean"]
    assert background.weight + vessels.weight == pytest.approx(1)
    assert fit.error < 0.3


def test_diameters_choose_the_vessels():
    scene = scenes.calibres((1, 1, 1, 1))
    middles = {
        radius: tuple(np.mean(axis, axis=0).round().astype(int))
        for radius, axis in scenes.CALIBRE_AXES.items()
    }
    thin, wide = (vs.segment(scene.image, scene.spacing, diameters=d).mask for d in ((1, 4), (10, 20)))
    assert [thin[middles[radius]] for radius in (2, 8)] == [True, False]
    assert [wide[middles[radius]] for radius in (2, 8)] == [False, True]


def test_the_response_is_high_on_vessels_only(tree):
    scene, analysis = tree
    response = analysis.response()
    assert response.dtype == np.float32
    assert np.median(response[scenes.core(scene.truth)]) > 2 * response[~scenes.grown(scene.truth, 5)].max()


def test_a_wrong_dark_setting_is_pointed_out():
    phantom = tree_phantom((256, 256), modality="dsa")
    assert vs.segment(phantom.image, phantom.spacing, dark=True).warnings == ()
    assert "look dark" in " ".join(vs.segment(phantom.image, phantom.spacing).warnings)
    assert "look bright" in " ".join(vs.segment(-phantom.image, phantom.spacing, dark=True).warnings)


def test_a_point_off_the_vessels_is_reported(tree):
    scene, _ = tree
    result = vs.segment(scene.image, scene.spacing, points=[(24, 32, 31), (5, 5, 5)])
    assert result.warnings == ("Point 2 is not on a vessel.",)
    with pytest.raises(vs.VesselStatError, match="point 1 is outside"):
        vs.segment(scene.image, scene.spacing, points=[(99, 0, 0)])


def test_progress_rises_to_one_and_can_cancel(head):
    phantom, _ = head
    seen = []
    vs.segment(phantom.image, phantom.spacing, progress=lambda fraction, stage: seen.append(fraction))
    assert (np.diff(seen) > -1e-9).all()
    assert seen[-1] == 1

    def cancel(fraction, stage):
        if fraction > 0.4:
            raise vs.Cancelled

    with pytest.raises(vs.Cancelled):
        vs.segment(phantom.image, phantom.spacing, progress=cancel)


@pytest.mark.parametrize(
    "array, options, cause",
    [
        (np.zeros(9), {}, "2D or 3D"),
        (np.zeros((4, 4, 4), complex), {}, "real numbers"),
        (np.full((4, 4, 4), np.nan), {}, "no finite"),
        (np.broadcast_to(np.uint8(0), (2000, 2000, 2000)), {}, "over the limit"),
        (np.zeros((4, 4, 4)), {"spacing": (1, 0, 1)}, "spacing"),
        (np.zeros((4, 4, 4)), {"mask": np.ones((4, 4))}, "shape"),
        (np.zeros((4, 4, 4)), {"mask": np.zeros((4, 4, 4))}, "mask is empty"),
        (np.zeros((4, 4, 4)), {"method": "best"}, "one of adaptive"),
        (np.zeros((4, 4, 4)), {"diameters": (5, 1)}, "smallest"),
        (np.zeros((4, 4, 4)), {"sensitivity": 2}, "from 0 to 1"),
    ],
)
def test_bad_input_is_refused_with_its_cause(array, options, cause):
    with pytest.raises(vs.VesselStatError, match=cause):
        vs.segment(array, **{"spacing": (1,) * array.ndim, **options})


def test_a_job_that_cannot_fit_is_refused():
    with pytest.raises(vs.VesselStatError, match="not enough memory"):
        limits.check_memory((512, 512, 1200), "adaptive", available=2e9)


def test_only_a_ct_is_taken_for_one(head):
    phantom, _ = head
    assert (hounsfield.kind_of(phantom.image) is hounsfield.Kind.CT) == (phantom.bone is not None)
    assert hounsfield.kind_of(np.random.default_rng(0).normal(0, 700, (40, 40, 40))) is hounsfield.Kind.OTHER


@quick
@given(arrays(bool, st.tuples(*[st.integers(1, 7)] * 3)))
def test_pieces_and_growth_match_scipy(mask):
    expected, count = ndimage.label(mask, np.ones((3, 3, 3)))
    labels = pieces_of(np.flatnonzero(mask), mask.shape)
    assert len(set(labels)) == count == len(set(zip(labels, expected[mask], strict=True)))
    np.testing.assert_array_equal(grown(mask, 2), ndimage.binary_dilation(mask, iterations=2))


def test_the_tubes_direction_is_numpys_eigenvector():
    matrices = np.random.default_rng(5).normal(size=(500, 3, 3))
    matrices += matrices.transpose(0, 2, 1).copy()
    h = [matrices[:, i, j] for i, j in ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))]
    vectors = eigenvector(h, eigenvalues(h)[-1])
    cosines = (vectors * np.linalg.eigh(matrices)[1][:, :, -1].T).sum(axis=0) / np.linalg.norm(
        vectors, axis=0
    )
    np.testing.assert_allclose(np.abs(cosines), 1, atol=1e-4)
