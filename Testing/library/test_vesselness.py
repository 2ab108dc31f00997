"""The filter against analytic tubes, NumPy's eigenvalues and SimpleITK."""

import numpy as np
import pytest
from benchmarks.peer import itk_vesselness
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import VesselStatLib as vs
from VesselStatLib import parallel
from VesselStatLib.stages.hessian import eigenvalues, is_ridge
from VesselStatLib.stages.scale_space import gaussian_matrix, transform


def gaussian_tube(shape, spacing, direction, width):
    axes = [(np.arange(n) - n // 2) * step for n, step in zip(shape, spacing, strict=True)]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), -1)
    unit = np.divide(direction, np.linalg.norm(direction))
    return 100 * np.exp(-((points**2).sum(-1) - (points @ unit) ** 2) / (2 * width**2))


def tangle(seed, shape=(24, 30, 36)):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5) * 1000


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 0, 1), (1, 1, 1), (1, 2, 3)])
@pytest.mark.parametrize("sigma", [1.5, 2.5])
def test_the_axis_of_a_gaussian_tube_has_the_analytic_response(direction, sigma):
    width, c, spacing = 2.0, 40, (0.8, 0.5, 0.5)
    curvature = 100 * sigma**2 * width**2 / (sigma**2 + width**2) ** 2
    expected = (1 - np.exp(-2)) * (1 - np.exp(-(curvature**2) / c**2))
    response = vs.vesselness(gaussian_tube((41, 61, 61), spacing, direction, width), spacing, [sigma], c=c)
    assert response.dtype == np.float32
    assert response[20, 30, 30] == pytest.approx(expected, rel=0.05)


def test_a_2d_line_has_the_analytic_response():
    curvature = 100 * 2**2 * 2 / (2**2 + 2**2) ** 1.5
    response = vs.vesselness(gaussian_tube((81, 61), (0.3, 0.5), (1, 1), 2), (0.3, 0.5), [2], c=40)
    assert response[40, 30] == pytest.approx(1 - np.exp(-(curvature**2) / (2 * 40**2)), rel=0.03)


def test_c_is_half_the_largest_norm():
    response = vs.vesselness(gaussian_tube((21, 41, 41), (1, 1, 1), (1, 0, 0), 3), (1, 1, 1), [1, 2, 3])
    assert response.max() == pytest.approx((1 - np.exp(-2)) ** 2, rel=1e-3)


def test_it_agrees_with_simpleitk():
    image, spacing, sigmas = tangle(0, (48, 64, 64)), (0.8, 0.5, 0.5), (0.8, 1.2, 1.8)
    inner = (slice(8, -8),) * 3
    ours = vs.vesselness(image, spacing, sigmas, c=30)[inner]
    theirs = itk_vesselness(image, spacing, sigmas, c=30)[inner]
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.995
    assert np.abs(ours - theirs).sum() < 0.05 * theirs.sum()


def test_dark_tubes_need_dark():
    tube = gaussian_tube((21, 31, 31), (1, 1, 1), (1, 0, 0), 2)
    assert vs.vesselness(-tube, (1, 1, 1), [2])[10, 15, 15] == 0
    assert vs.vesselness(-tube, (1, 1, 1), [2], dark=True)[10, 15, 15] > 0.7


def test_a_face_adds_no_response_to_an_edge_near_it():
    image = np.zeros((120, 120))
    image[:8] = 100
    assert vs.vesselness(image, (1, 1), [2, 5, 10, 20], c=50).max() < 0.2


def test_a_constant_has_no_response():
    assert not vs.vesselness(np.full((9, 9, 9), 7.0), (1, 1, 1), [1, 2]).any()


@pytest.mark.parametrize("sigmas", [[], [0], [-1, 1], [np.nan]])
def test_bad_scales_are_refused(sigmas):
    with pytest.raises(vs.VesselStatError, match="sigmas"):
        vs.vesselness(tangle(0), (1, 1, 1), sigmas)


def test_threads_and_blocks_do_not_matter(monkeypatch):
    expected = vs.vesselness(tangle(1), (1, 1, 1), [1, 2])
    monkeypatch.setattr(parallel, "BLOCK_VOXELS", 999)
    monkeypatch.setenv("VESSELSTAT_THREADS", "5")
    assert np.abs(vs.vesselness(tangle(1), (1, 1, 1), [1, 2]) - expected).mean() < 1e-5


def test_it_can_be_cancelled():
    def cancel(fraction, stage):
        raise vs.Cancelled

    with pytest.raises(vs.Cancelled):
        vs.vesselness(tangle(1), (1, 1, 1), [1], progress=cancel)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.permutations(range(3)), st.integers(0, 2), st.floats(1e-6, 1e6), st.floats(1e-3, 1e3))
def test_axis_order_flips_and_units_do_not_matter(order, flipped, gain, unit):
    image, spacing, sigmas = tangle(2), np.array([1.3, 0.7, 0.5]), np.array([0.7, 1.5])
    expected = np.flip(vs.vesselness(image, spacing, sigmas), flipped).transpose(order)
    changed = (np.flip(image, flipped).transpose(order) + 5000) * gain
    assert np.abs(vs.vesselness(changed, spacing[order] * unit, sigmas * unit) - expected).mean() < 1e-4


@pytest.mark.parametrize("size", [2, 3])
def test_eigenvalues_and_the_sign_test_match_numpy(size):
    matrices = np.random.default_rng(3).normal(size=(2000, size, size)).astype(np.float32)
    matrices += matrices.transpose(0, 2, 1).copy()
    rows, columns = np.triu_indices(size, 1)
    h = [matrices[:, i, i] for i in range(size)] + list(matrices[:, rows, columns].T)
    expected = np.linalg.eigvalsh(matrices)
    np.testing.assert_allclose(np.transpose(eigenvalues(h)), expected, atol=1e-3)
    by_size = np.take_along_axis(expected, np.abs(expected).argsort(axis=1), 1)
    np.testing.assert_array_equal(is_ridge(h), (by_size[:, 1:] < 0).all(axis=1))


def test_smoothing_matches_scipy():
    image, sigmas = tangle(4).astype(np.float32), (0.8, 2.0, 9.0)
    smoothed = transform(image, [gaussian_matrix(n, s) for n, s in zip(image.shape, sigmas, strict=True)])
    expected = ndimage.gaussian_filter(image, sigmas, mode="nearest", truncate=3.5)
    np.testing.assert_allclose(smoothed, expected, atol=0.05)
