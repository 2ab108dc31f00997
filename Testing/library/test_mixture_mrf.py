from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

import VesselStatLib as vs
from VesselStatLib.phantoms.paper import paper_phantom, with_noise
from VesselStatLib.phantoms.shapes import Tube, render
from VesselStatLib.progress import silent
from VesselStatLib.scan import Scan
from VesselStatLib.stages.calibre import automatic_diameters
from VesselStatLib.stages.clusters import k_means, peaks
from VesselStatLib.stages.metrics import dice
from VesselStatLib.stages.mixture import Histogram
from VesselStatLib.stages.response_model import starting_centroids

quick = settings(derandomize=True, max_examples=10, deadline=None)
ALONG = np.linspace(0, 1, 40)
SPACING = (1.0, 0.7, 0.8)
SHAPES = {
    "thin and oblique": [Tube([(-5, 10, 20), (75, 60, 50)], 2)],
    "along an axis": [Tube([(-5, 36, 36), (80, 36, 36)], 4)],
    "wide": [Tube([(-5, 25, 30), (80, 45, 40)], 8)],
    "tapering": [
        Tube(np.c_[72 * ALONG, 36 + 14 * np.cos(5 * ALONG), 36 + 14 * np.sin(6 * ALONG)], 2 + 4 * ALONG)
    ],
    "forked": [
        Tube([(4, 36, 36), (36, 36, 36), (68, 14, 30)], [5, 4.5, 3]),
        Tube([(36, 36, 36), (68, 60, 46)], [4, 2.5]),
    ],
}


def segment(array, spacing=None, **options):
    return vs.segment(array, spacing or (1,) * array.ndim, method="mixture-mrf", **options)


@pytest.fixture(scope="module")
def scan():
    """A clear and a faint tube, with partial-volume edges, as uint8 on anisotropic voxels."""
    tubes = [Tube([(-3, 10, 9), (44, 17, 14)], 3, 150), Tube([(8, 28, -3), (30, 25, 45)], 2, [120, 25])]
    image, truth = render((40, 51, 48), SPACING, tubes)
    return np.rint(np.random.default_rng(0).normal(50 + image, 6)).astype(np.uint8), truth


@pytest.fixture(scope="module")
def plain(scan):
    return segment(scan[0], SPACING)


@pytest.mark.parametrize(
    ("number", "side", "least_dice", "most_error"), [(1, 128, 0.9474, 0.0021), (2, 240, 0.9694, 0.0011)]
)
def test_the_papers_figures_are_reached_on_its_phantoms(number, side, least_dice, most_error):
    phantom = paper_phantom(number)
    assert phantom.image.shape == (side,) * 3
    assert 0.018 < phantom.truth.mean() < 0.025  # a smaller share would flatter the error ratio
    result = segment(phantom.image)
    assert dice(result.mask, phantom.truth) >= least_dice
    assert (result.mask != phantom.truth).mean() <= most_error
    assert result.warnings == ()


def test_the_phantom_has_the_printed_grey_levels_and_follows_its_seed():
    phantom = paper_phantom(1, seed=1)
    assert phantom.image[phantom.truth].mean() == pytest.approx(810, abs=1)
    assert phantom.image[~phantom.truth].mean() == pytest.approx(
        (148 * 0.4 + 187 * 0.4 + 228 * 0.24) / 1.04, abs=0.2
    )
    assert np.array_equal(phantom.image, paper_phantom(1, seed=1).image)
    assert dice(phantom.truth, paper_phantom(1, seed=2).truth) < 0.9
    with pytest.raises(vs.VesselStatError, match="1 and 2"):
        paper_phantom(3)


@pytest.mark.parametrize("noise", [1, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_other_tube_shapes(shape, noise):
    truth = render((72,) * 3, (1, 1, 1), SHAPES[shape])[1]
    assert dice(segment(with_noise(truth, noise, np.random.default_rng(noise))).mask, truth) > 0.94


@pytest.mark.parametrize("shape", ["thin and oblique", "tapering", "forked"])
def test_a_background_with_no_noise(shape):
    truth = render((72,) * 3, (1, 1, 1), SHAPES[shape])[1]
    assert dice(segment(truth).mask, truth) > 0.94


@pytest.mark.parametrize("flat", range(3))
def test_one_slice_with_dark_vessels(flat):
    image, truth = render((110, 128), (1, 1), [Tube([(-5, 20), (120, 90)], 4)])
    image = np.random.default_rng(0).normal(200 - 100 * image, 5)
    assert dice(segment(np.expand_dims(image, flat), dark=True).mask.squeeze(), truth) > 0.94


@pytest.mark.parametrize("shape", [(70, 70, 70), (200, 200)])
@pytest.mark.parametrize("radius", [1.5, 2.5, 4])
def test_the_widest_diameter_follows_the_vessel(shape, radius):
    spacing = (0.5,) * len(shape)
    ends = np.array([(0, 0.3, 0.4), (1, 0.6, 0.5)])[:, : len(shape)] * shape * spacing
    image = render(shape, spacing, [Tube(ends, radius)])[0]
    assert automatic_diameters(Scan.checked(image, spacing), False, silent) == pytest.approx(
        (1.5, 2 * radius), rel=0.15
    )


def test_the_result_carries_the_fit_that_made_the_decision(scan):
    analysis = vs.analyse(scan[0], SPACING, method="mixture-mrf", mrf_iterations=0)
    result, response = analysis.result(), analysis.response()
    fit = result.fit
    assert [component.kind for component in fit.components] == ["exponential", "exponential", "gaussian"]
    assert fit.counts.sum() == np.count_nonzero(response)
    assert fit.error == pytest.approx(np.abs(fit.counts - fit.total).sum() / fit.counts.sum() / 2, abs=0.005)
    assert fit.iterations > 1
    assert dice(result.mask, response * (np.ptp(scan[0]) / response.max()) > fit.threshold) > 0.9999
    *background, vessels = fit.components
    densities = [
        c.weight * stats.expon.pdf(fit.threshold, scale=1 / c.parameters["rate"]) for c in background
    ]
    density = stats.norm.pdf(fit.threshold, vessels.parameters["mean"], vessels.parameters["sd"])
    assert vessels.weight * density == pytest.approx(sum(densities), rel=1e-3)  # eq. 11


def test_the_mrf_improves_on_the_map_decision():
    truth = render((72,) * 3, (1, 1, 1), SHAPES["forked"])[1]
    image = with_noise(truth, 1, np.random.default_rng(0))
    without, smoothed, weak = (
        segment(image, **options).mask for options in ({"mrf_iterations": 0}, {}, {"mrf_strength": 0})
    )
    assert (smoothed != truth).sum() < 0.6 * (without != truth).sum()
    assert (weak >= without).all()  # eq. 16 and 17 drop the weights, which favoured the background


def test_higher_sensitivity_only_adds_vessels(scan, plain):
    analysis = vs.analyse(scan[0], SPACING, method="mixture-mrf")
    results = [analysis.result(sensitivity) for sensitivity in (0, 0.25, 0.5, 0.75, 1)]
    assert np.array_equal(results[2].mask, plain.mask)
    assert results[0].mask.any()
    for lower, higher in pairwise(results):
        assert (lower.mask <= higher.mask).all()
        assert higher.mask.sum() > 1.05 * lower.mask.sum()
        assert higher.fit.threshold < lower.fit.threshold


@quick
@given(st.permutations(range(3)), st.sets(st.integers(0, 2)))
def test_flips_and_axis_order_do_not_matter(scan, plain, order, flips):
    def turned(array):
        return np.flip(array, tuple(flips)).transpose(order)

    assert dice(segment(turned(scan[0]), [SPACING[axis] for axis in order]).mask, turned(plain.mask)) >= 0.999


@quick
@given(
    st.sampled_from(["i2", ">u2", "f4", "f8"]), st.floats(1e-3, 1e3), st.floats(-2000, 2000), st.booleans()
)
def test_type_scale_offset_polarity_and_unit_do_not_matter(scan, plain, kind, scale, offset, dark):
    array = (255 - scan[0] if dark else scan[0]).astype(kind)
    if array.dtype.kind == "f":
        array = (array + offset) * scale
    array.flags.writeable = False
    assert dice(segment(array, [step * scale for step in SPACING], dark=dark).mask, plain.mask) >= 0.999


def test_metal_outside_the_region_has_no_effect(scan):
    array, region = scan[0].astype(np.int16), np.zeros(scan[0].shape, bool)
    region[:, :32] = True
    clean = segment(array, SPACING, mask=region).mask
    array[20, 49, 20] = 30000
    assert not clean[~region].any()
    assert dice(clean, scan[1] & region) > 0.9
    assert dice(segment(array, SPACING, mask=region).mask, clean) >= 0.98


def test_the_filter_gets_its_settings(scan):
    shape = {"alpha": 0.7, "beta": 0.3, "c": 20}
    analysis = vs.analyse(scan[0], SPACING, method="mixture-mrf", diameters=(2.5, 10), scales=3, **shape)
    assert np.allclose(analysis.response(), vs.vesselness(scan[0], SPACING, [0.5, 1, 2], **shape), atol=1e-5)


@pytest.mark.parametrize("shape", [(40, 40, 40), (3, 60, 60), (150, 150)])
def test_noise_has_no_vessel_class(shape):
    result = segment(np.random.default_rng(0).normal(100, 10, shape), sensitivity=1)
    assert not result.mask.any()
    assert "no vessel class" in result.warnings[1]
    assert result.fit.threshold == np.inf


def test_a_constant_has_nothing_to_fit():
    result = segment(np.full((9, 10, 11), 7))
    assert not result.mask.any()
    assert result.fit is None
    assert "Nothing in the scan" in result.warnings[1]


def test_a_fit_that_fails_says_so():
    bar = np.zeros((30, 40))
    bar[15] = 1
    assert any("fit" in warning for warning in segment(bar).warnings)


@settings(quick, max_examples=40)
@given(
    arrays(
        np.int16,
        array_shapes(min_dims=2, max_dims=3, min_side=2, max_side=9),
        elements=st.sampled_from([0, 1, 30000]),
    )
)
@pytest.mark.parametrize("method", ["mixture-mrf", "otsu-ensemble"])
@pytest.mark.filterwarnings("error")
def test_degenerate_images_give_a_mask_or_a_reason(method, array):
    result = vs.segment(array, (1,) * array.ndim, method=method, windows=30)
    assert result.mask.shape == array.shape
    assert result.mask.any() or result.warnings
    assert result.fit is None or np.isfinite(result.fit.total).all()


def test_progress_rises_and_names_the_stages(scan):
    calls = []
    segment(scan[0], SPACING, progress=lambda *call: calls.append(call))
    fractions, stages = zip(*calls, strict=True)
    assert (np.diff(fractions) >= 0).all()
    assert {"Filtering", "Fitting the mixture", "Smoothing"} <= set(stages)


def humps(*centres):
    x = np.arange(200) + 0.5
    return Histogram(np.arange(201.0), np.rint(sum(1000 * np.exp(-(((x - c) / 4) ** 2)) for c in centres)))


def test_k_means_starts_from_the_first_three_of_four_peaks_and_otherwise_from_eq_6():
    assert peaks(humps(20.5, 60.5, 170.5)).tolist() == [20.5, 60.5, 170.5]
    assert starting_centroids(humps(20.5, 60.5, 170.5)).tolist() == [0, 100, 200]
    assert starting_centroids(humps(20.5, 60.5, 110.5, 170.5)).tolist() == [20.5, 60.5, 110.5]


def test_k_means_sorts_its_clusters_and_drops_empty_ones():
    expected = [(1 / 3, centre, 4 / 2**0.5) for centre in (20, 70, 170)]
    assert np.array(k_means(humps(20, 70, 170), [200, 100, 0])) == pytest.approx(np.array(expected), rel=0.01)
    assert len(k_means(humps(20, 170), [0, 100, 200])) == 2
