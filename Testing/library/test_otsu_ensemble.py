import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.filters import threshold_otsu

import VesselStatLib as vs
from VesselStatLib.stages.metrics import dice
from VesselStatLib.stages.otsu import otsu
from VesselStatLib.stages.windows import random_windows

quick = settings(derandomize=True, max_examples=12, deadline=None)


@pytest.fixture(scope="module")
def picture():
    """A bright, wide vessel on the left and a faint, thin one on the right."""
    wide, thin = np.zeros((2, 120, 160), bool)
    wide[:, 20:32], thin[10:110, 115:117] = True, True
    noise = np.random.default_rng(0).normal(0, 6, wide.shape)
    return np.rint(100 + 400 * wide + 130 * thin + noise).astype(np.int16), wide, thin


@pytest.fixture(scope="module")
def volume():
    z, y, x = np.ogrid[:30, :44, :56]
    truth = ((z - 9) ** 2 + (y - 12) ** 2 <= 9) | ((z - 21) ** 2 + (x - 40 + y / 4) ** 2 <= 5)
    noise = np.random.default_rng(1).normal(0, 8, truth.shape)
    return np.rint(50 + 150 * truth + noise).clip(0, 255).astype(np.uint8), truth


def segment(array, **options):
    return vs.segment(array, (1,) * array.ndim, method="otsu-ensemble", **{"windows": 300, **options})


@quick
@given(st.integers(2, 90), st.integers(2, 90), st.sampled_from([1, 3, 200, 5000]), st.integers(0, 99))
def test_votes_are_those_of_a_plain_loop_over_scikit_image(height, width, levels, seed):
    image = (np.random.default_rng(seed).random((height, width)) ** 3 * levels).astype(np.int16) - 7
    ensemble = vs.otsu_ensemble(image, ptile=0.95, windows=300, seed=seed)
    votes, coverage = np.zeros((2, height, width), int)
    for top, bottom, left, right in ensemble.windows:
        window = image[top:bottom, left:right]
        votes[top:bottom, left:right] += window > threshold_otsu(window)
        coverage[top:bottom, left:right] += 1
    assert np.array_equal(ensemble.votes, votes)
    assert np.array_equal(ensemble.coverage, coverage)
    assert np.array_equal(
        ensemble.mask, votes > np.sort(votes, axis=None)[int(np.ceil(0.95 * votes.size)) - 1]
    )


@quick
@given(st.integers(0, 99), st.floats(0.02, 1))
def test_otsu_finds_the_best_split_of_sparse_and_uneven_histograms(seed, density):
    rng = np.random.default_rng(seed)
    values = rng.exponential(1, 300).cumsum()
    counts = (rng.pareto(1, (20, 300)) + 1).astype(int) * (rng.random((20, 300)) < density)
    counts[:, [0, -1]] += 1
    expected = [threshold_otsu(hist=(row, values)) for row in counts]
    assert values[otsu(counts, values)] == pytest.approx(expected)


def test_windows_are_cut_to_the_image_with_independent_sides():
    top, bottom, left, right = random_windows((50, 200), 20_000, 0).T
    assert (top.min(), bottom.max(), left.min(), right.max()) == (0, 50, 0, 200)
    assert (bottom > top).all()
    assert (right > left).all()
    assert (right - left).mean() == pytest.approx(200 * 5 / 12, rel=0.02)  # a half, less what is cut off
    assert abs(np.corrcoef(bottom - top, right - left)[0, 1]) < 0.03


def test_it_keeps_a_thin_branch_that_global_otsu_loses(picture):
    image, wide, thin = picture
    assert not (image > threshold_otsu(image))[thin].any()
    mask = vs.otsu_ensemble(image).mask
    assert mask[thin].mean() > 0.95
    assert dice(mask, wide | thin) > 0.98


@pytest.mark.parametrize("windows", [1000, 30_000])
def test_it_keeps_a_faint_branch_between_bright_vessels(windows):
    bright, faint, blob = np.zeros((3, 100, 100), bool)
    bright[np.arange(100) % 30 < 6], faint[37:59, 50:52], blob[68:72, 20:24] = True, True, True
    image = ndimage.gaussian_filter(100.0 + 800 * bright + 90 * (faint | blob), 0.7)
    mask = vs.otsu_ensemble(image + np.random.default_rng(0).normal(0, 6, image.shape), windows=windows).mask
    assert mask[faint].mean() > 0.8
    assert not mask[~ndimage.binary_dilation(bright | faint | blob, iterations=2)].any()


@pytest.mark.parametrize("count", [0.003, 0.05, 0.3, 1, 5])
def test_photon_noise_gives_no_specks(picture, count):
    noise, wide = np.random.default_rng(0).poisson(count, picture[0].shape), picture[1]
    assert not vs.otsu_ensemble(noise).mask.any()
    assert dice(vs.otsu_ensemble(noise + 40 * wide).mask, wide) > 0.98


def test_flat_padding_does_not_turn_tissue_into_vessel(picture):
    image, wide, thin = picture
    assert dice(vs.otsu_ensemble(np.pad(image, 25)).mask, np.pad(wide | thin, 25)) > 0.98


def test_noisy_air_does_not_turn_tissue_into_vessel(picture):
    image, wide, thin = picture
    air = np.pad(np.zeros(image.shape, bool), 25, constant_values=True)
    image = np.where(air, np.random.default_rng(0).normal(15, 4, air.shape), np.pad(image, 25))
    assert dice(vs.otsu_ensemble(image).mask, np.pad(wide | thin, 25)) > 0.98


def test_vessels_on_a_zeroed_background_are_found(picture):
    image, wide, thin = picture
    assert np.array_equal(vs.otsu_ensemble(image * (wide | thin)).mask, wide | thin)


def test_the_seed_decides_the_votes(picture):
    first, again, other = (vs.otsu_ensemble(picture[0], seed=seed).votes for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("shape", [(70, 70), (24, 40, 40), (2, 2), (2, 30, 30)])
@pytest.mark.parametrize("noise", [0, 10])
def test_noise_and_constants_give_nothing(shape, noise):
    result = segment(np.random.default_rng(0).normal(100, noise, shape))
    assert not result.mask.any()
    assert "No vessels" in result.warnings[0]


def test_a_volume_gives_solid_vessels_and_three_named_projections(volume):
    array, truth = volume
    result = segment(array, orientation="RSA")
    assert dice(result.mask, truth) > 0.97
    assert {name: p.axis for name, p in result.projections.items()} == {
        "sagittal": 0,
        "axial": 1,
        "coronal": 2,
    }
    for projection in result.projections.values():
        assert np.array_equal(projection.image, array.max(projection.axis))
        assert dice(projection.mask, truth.any(projection.axis)) > 0.95
        assert result.mask.any(projection.axis)[projection.mask].all()
        assert projection.votes[projection.mask].all()
    assert result.fit.counts.sum() == sum(p.mask.size for p in result.projections.values())


@pytest.mark.parametrize(("axis", "plane"), [(0, "axial"), (1, "coronal"), (2, "sagittal")])
def test_a_single_slice_is_its_own_projection(picture, axis, plane):
    result = segment(np.expand_dims(picture[0], axis))
    assert list(result.projections) == [plane]
    assert np.array_equal(result.mask.squeeze(), vs.otsu_ensemble(picture[0], windows=300).mask)


@quick
@given(st.permutations(range(3)), st.sets(st.integers(0, 2)), st.sampled_from([None, 0.9]))
def test_a_flipped_or_reordered_file_gives_the_same_result(volume, order, flips, ptile):
    def turned(array):
        return np.flip(array, tuple(flips)).transpose(order)

    orientation = "".join(("IAR" if axis in flips else "SPL")[axis] for axis in order)
    plain, other = (
        segment(volume[0], ptile=ptile),
        segment(turned(volume[0]), orientation=orientation, ptile=ptile),
    )
    assert np.array_equal(other.mask, turned(plain.mask))
    for name, projection in plain.projections.items():
        expected = turned(np.expand_dims(projection.votes, projection.axis)).squeeze()
        assert np.array_equal(other.projections[name].votes, expected)


@quick
@given(st.sampled_from(["i2", ">u2", "f4", "f8"]), st.floats(1e-3, 1e3), st.floats(-50, 50), st.booleans())
def test_type_scale_offset_and_polarity_do_not_matter(volume, kind, scale, offset, dark):
    array = (255 - volume[0] if dark else volume[0]).astype(kind)
    if array.dtype.kind == "f":
        array = (array + offset) * scale
    assert dice(segment(array, dark=dark).mask, segment(volume[0]).mask) >= 0.999


@pytest.mark.parametrize("dark", [False, True])
def test_what_lies_outside_the_region_has_no_effect(volume, dark):
    array, truth = volume
    region = np.zeros(array.shape, bool)
    region[:16, 2:] = True
    array = np.where(region, array, 255)
    mask = segment(255 - array if dark else array, mask=region, dark=dark).mask
    assert not mask[~region].any()
    assert dice(mask, truth & region) > 0.97


@pytest.mark.parametrize("ptile", [None, 0.95])
def test_higher_sensitivity_only_adds_vessels(ptile):
    z, y, x = np.ogrid[:20, :90, :90]
    fading = sum(300 * 0.7**n * np.exp(-((z - 4 - 2 * n) ** 2 + (y - 8 - 15 * n) ** 2) / 5) for n in range(6))
    array = fading + 0 * x + np.random.default_rng(0).normal(0, 4, (20, 90, 90))
    analysis = vs.analyse(array, (1, 1, 1), method="otsu-ensemble", ptile=ptile)
    low, own, high = (analysis.result(sensitivity) for sensitivity in (0.1, 0.5, 0.9))
    assert (low.mask <= own.mask).all()
    assert (own.mask <= high.mask).all()
    assert 0 < low.mask.sum() < own.mask.sum() < high.mask.sum()
    assert low.fit.threshold > own.fit.threshold > high.fit.threshold


def test_a_callback_can_cancel(picture):
    def cancel(fraction, stage):
        raise vs.Cancelled

    with pytest.raises(vs.Cancelled):
        vs.otsu_ensemble(picture[0], progress=cancel)


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.ones((3, 4, 5)), {}, "2D"),
        (np.ones((4, 5)), {"ptile": 97}, "ptile"),
        (np.eye(4), {"windows": 0}, "windows"),
    ],
)
def test_bad_input_is_named(image, options, cause):
    with pytest.raises(vs.VesselStatError, match=cause):
        vs.otsu_ensemble(image, **options)
