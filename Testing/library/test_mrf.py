import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from VesselStatLib.stages.mrf import contested, estimate_strength, icm, near_boundary

shapes = st.sampled_from([(6, 7, 8), (1, 9, 10), (9, 1, 6), (2, 8, 5)])
quick = settings(derandomize=True, max_examples=20, deadline=None)


def smoothed(ratio, strength, iterations=100):
    return icm(ratio > 0, np.arange(ratio.size), ratio.ravel(), strength, iterations)


def support(mask):
    spins = 2 * mask.astype(int) - 1
    return ndimage.convolve(spins, np.ones((3, 3, 3), int), mode="constant") - spins


@quick
@given(shapes, st.integers(0, 99), st.floats(0, 1))
def test_the_energy_falls_at_each_pass_until_every_voxel_is_at_its_mode(shape, seed, strength):
    ratio = np.random.default_rng(seed).normal(0, 2, shape)
    masks = [smoothed(ratio, strength, passes) for passes in (0, 1, 2, 3, 100)]
    energies = [-ratio[mask].sum() - strength / 4 * (support(mask) * (2 * mask - 1)).sum() for mask in masks]
    assert (np.diff(energies) <= 1e-9).all()
    assert np.array_equal(masks[-1], ratio + strength * support(masks[-1]) > 0)


@quick
@given(shapes, st.integers(0, 99), st.permutations(range(3)), st.sets(st.integers(0, 2)))
def test_flips_and_axis_order_change_nothing(shape, seed, order, flips):
    ratio = np.random.default_rng(seed).normal(0, 2, shape)

    def turned(array):
        return np.flip(array, tuple(flips)).transpose(order)

    assert np.array_equal(smoothed(turned(ratio), 0.3, 2), turned(smoothed(ratio, 0.3, 2)))


@pytest.mark.parametrize(("evidence", "survives"), [(2.45, True), (2.15, False)])
def test_a_thin_line_needs_evidence_against_its_background_neighbours(evidence, survives):
    ratio = np.full((7, 7, 9), -5.0)
    ratio[3, 3, 1:-1] = evidence  # 22 net neighbours oppose its middle, and 24 its ends
    assert smoothed(ratio, 0.1)[3, 3, 4] == survives


def test_only_candidates_change_and_the_input_is_kept():
    mask = np.zeros((5, 5, 9), bool)
    mask[2, 2, [2, 6]] = True
    result = icm(mask, np.flatnonzero(mask)[:1], np.ones(1), 1.0)
    assert np.argwhere(result).tolist() == [[2, 2, 6]]
    assert mask.sum() == 2


@quick
@given(shapes, st.integers(0, 99))
def test_near_boundary_is_the_morphological_gradient(shape, seed):
    mask = np.random.default_rng(seed).random(shape) < (0.02, 0.98)[seed % 2]
    gradient = ndimage.morphological_gradient(mask.astype(np.uint8), 3, mode="nearest")
    assert np.array_equal(near_boundary(mask), np.flatnonzero(gradient))


def test_the_strength_of_a_sampled_field_is_recovered():
    rng, strength = np.random.default_rng(0), 0.25
    mask = rng.random((1, 200, 200)) < 0.5
    for _ in range(30):  # Gibbs sampling, a parity class at a time
        for y, x in np.ndindex(2, 2):
            drawn = rng.logistic(size=mask.shape) < strength * support(mask)
            mask[:, y::2, x::2] = drawn[:, y::2, x::2]
    assert estimate_strength(mask) == pytest.approx(strength, abs=0.02)


@pytest.mark.parametrize("strength", [0.2, 0.5, 2])
def test_contested_voxels_include_all_that_the_first_pass_switches_on(strength):
    ratio = np.random.default_rng(0).normal(1, 2, (14, 15, 16))
    mask, inner = ratio > 2, (slice(1, -1),) * 3
    listed = np.zeros(mask.shape, bool)
    listed.flat[contested(mask, strength, 2)] = True
    switched = (~mask & (ratio + strength * support(mask) > 0))[inner]
    assert switched.any()
    assert listed[inner][switched].all()
    assert listed[mask].all()
    assert listed[~mask].mean() < 0.8
