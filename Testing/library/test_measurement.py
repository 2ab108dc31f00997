"""`measure` against tubes of known size."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from tubes import KINDS, Known, known, length_of

import VesselStatLib as vs
from VesselStatLib.phantoms.growth import grow
from VesselStatLib.phantoms.shapes import Tube, ball, render


def measured(tubes, shape=(64, 64, 64), spacing=(1, 1, 1)):
    return vs.measure(render(shape, spacing, tubes)[1], spacing)


def counts(tree):
    return len(tree.branches), tree.junctions, tree.ends, tree.pieces, tree.loops


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_length_and_radius_on_each_kind_of_voxel(kind, seed):
    case = known(kind, 3, seed)
    tree = vs.measure(case.mask, case.spacing)
    graphs = {"ring": (1, 0, 0, 1, 1), "fork": (3, 1, 3, 1, 0), "side": (3, 1, 3, 1, 0)}
    assert counts(tree) == graphs.get(kind, (1, 0, 2, 1, 0))
    assert (np.abs(case.errors(tree)) <= (0.03, 0.05)).all()
    assert tree.volume == pytest.approx(case.mask.sum() * case.spacing.prod())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("radii", [(2, 5), (10, 14)])
@pytest.mark.parametrize("seed", range(4))
def test_length_and_radius_in_2d(kind, radii, seed):
    case = known(kind, 2, seed, radii)
    tree = vs.measure(case.mask, case.spacing)
    assert (tree.dimensions, len(tree.branches)) == (2, len(case.tubes))
    assert not case.missed(tree).any()


@pytest.mark.parametrize("kind", ["straight", "blunt", "aligned", "leaving", "helix", "ring", "fork", "side"])
def test_many_more_thin_2d_vessels_are_as_true(kind):
    for case in (known(kind, 2, seed) for seed in range(4, 30)):
        assert not case.missed(vs.measure(case.mask, case.spacing)).any()


def test_nine_in_ten_short_thin_2d_arcs_are_as_true():
    cases = [known("arc", 2, seed) for seed in range(30)]
    errors = np.concatenate([case.errors(vs.measure(case.mask, case.spacing)) for case in cases])
    assert (np.quantile(np.abs(errors), 0.9, axis=0) <= (0.03, 0.05)).all()


def test_leeway_is_half_a_pixel_along_an_axis_and_little_on_a_slant():
    def radii(end):
        tube = Tube(np.array([(20.0, 10), end]), 2.5)
        case = Known(render((64, 64), (1, 1), [tube])[1], np.ones(2), [tube])
        return 2.5 * (1 + case.leeway()[:, 0, 1])

    assert radii((20, 55)) == pytest.approx((2, 3))
    assert radii((37, 55)) == pytest.approx((2.5, 2.5), abs=0.03)


@pytest.mark.parametrize("degrees", [45, 60, 90])
@pytest.mark.parametrize("axes", [2, 3])
def test_the_length_of_a_thin_branch_of_a_wide_trunk(axes, degrees):
    def ray(degrees):
        return np.array((0, np.cos(np.radians(degrees)), np.sin(np.radians(degrees))))[-axes:]

    root = np.array((16.3, 40.6, 30.2))[-axes:]
    tubes = [
        Tube([root - 99 * ray(12), root + 99 * ray(12)], 13),
        Tube([root, root + 42 * ray(12 + degrees)], 2),
    ]
    tree = measured(tubes, (32, 100, 84)[-axes:], (1,) * axes)
    assert min(tree.branches, key=lambda branch: branch.mean_radius).length == pytest.approx(42, rel=0.03)


@pytest.mark.parametrize("seed", range(6))
def test_bumps_make_no_branches_in_2d(seed):
    case = known("bumpy", 2, seed)
    assert counts(vs.measure(case.mask, case.spacing)) == (1, 0, 2, 1, 0)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("width", [4, 5, 6])
def test_a_bar_of_even_or_odd_width(axis, width):
    bar = np.moveaxis(np.pad(np.ones((50, width, width)), 4), 0, axis)
    (branch,) = vs.measure(bar, (0.5, 0.5, 0.5)).branches
    assert branch.length == pytest.approx(25, rel=0.01)
    assert branch.mean_radius == pytest.approx(0.5 * width / np.sqrt(np.pi), rel=0.01)


def test_limbs_whose_axes_lie_between_voxels_are_kept():
    middle = np.full(3, 31.5)
    tree = measured([Tube([middle - 25 * way, middle + 25 * way], 3) for way in np.eye(3)])
    assert counts(tree) == (6, 1, 6, 1, 0)
    assert [branch.length for branch in tree.branches] == pytest.approx([25] * 6, rel=0.03)


def test_a_line_one_voxel_wide_is_not_measured_along_its_staircase():
    line = Tube(np.array([(4, 5, 6), (58, 33, 20)]), 0)
    assert measured([line]).length == pytest.approx(length_of(line), rel=0.03)


def test_the_total_length_of_curving_trees_whose_branches_touch():
    errors = []
    for rng in map(np.random.default_rng, range(6)):
        targets = rng.uniform((50, 15, 15), (150, 145, 145), (8, 3))
        tubes = list(grow(np.array((10.0, 80, 80)), np.array((1.0, 0, 0)), targets, 2, rng))
        errors.append(measured(tubes, (160, 160, 160)).length / sum(map(length_of, tubes)) - 1)
    assert np.abs(errors).max() < 0.03


def test_a_slanting_cut_through_thick_slices_is_one_end():
    case = known("leaving", 3, 5094)
    assert counts(vs.measure(case.mask, case.spacing)) == (1, 0, 2, 1, 0)


def test_points_are_mm_along_the_arrays_axes():
    ends = np.array([(10, 8, 6), (50, 20, 30)])
    (branch,) = measured([Tube(ends, 3)], (40, 60, 80), (1.5, 0.5, 0.5)).branches
    assert np.sort(branch.points[[0, -1]], axis=0) == pytest.approx(ends, abs=0.5)
    assert branch.middle == pytest.approx(ends.mean(axis=0), abs=0.6)
    assert branch.radii == pytest.approx(np.full(len(branch.points), 3), rel=0.05)


def test_tortuosity_of_a_line_a_half_circle_and_a_ring():
    def arc(turn):
        angle = np.linspace(0, turn, 80)
        return measured([Tube(np.c_[30 + angle * 0, 32 + 22 * np.cos(angle), 32 + 22 * np.sin(angle)], 3)])

    assert measured([Tube([(6, 8, 9), (55, 40, 30)], 3)]).branches[0].tortuosity == pytest.approx(
        1, abs=0.005
    )
    assert arc(np.pi).branches[0].tortuosity == pytest.approx(np.pi / 2, rel=0.02)
    assert np.isnan(arc(2 * np.pi).branches[0].tortuosity)


def test_smallest_and_largest_radius_show_a_stenosis():
    z = np.arange(-4.0, 69)
    radii = np.interp(z, (20, 28, 36, 44), (5, 2.2, 2.2, 5))
    (branch,) = measured([Tube(np.c_[z, 26 + z / 7, 24 + z / 5], radii)]).branches
    assert (branch.min_radius, branch.max_radius) == pytest.approx((2.2, 5), rel=0.05)
    assert branch.points[branch.radii.argmin(), 0] == pytest.approx(32, abs=4)


def test_a_thin_branch_of_a_wide_trunk_keeps_its_own_radius():
    trunk, twig = Tube([(-30, 30, 26), (130, 32, 28)], 13), Tube([(50, 31, 27), (66, 38, 70)], 2)
    tree = measured([trunk, twig], (100, 64, 80))
    thin = min(tree.branches, key=lambda branch: branch.mean_radius)
    assert counts(tree) == (3, 1, 3, 1, 0)
    assert thin.mean_radius == pytest.approx(2, rel=0.05)
    assert thin.max_radius < 2.2


def test_a_loop_between_two_junctions():
    angle = np.linspace(0, 2 * np.pi, 80)
    ring = Tube(np.c_[20 + np.sin(angle), 50 + 20 * np.cos(angle), 32 + 20 * np.sin(angle)], 2.5)
    stems = [Tube([(20, 30, 32), (20, 6, 32)], 2.5), Tube([(20, 70, 32), (20, 94, 32)], 2.5)]
    tree = measured([ring, *stems], (40, 100, 64))
    assert counts(tree) == (4, 2, 2, 1, 1)
    assert tree.length == pytest.approx(length_of(ring) + 48, rel=0.03)
    assert sorted(tree.branches[0].nodes) == sorted(tree.branches[1].nodes)
    assert [branch.free_ends for branch in tree.branches] == [0, 0, 1, 1]


@pytest.mark.parametrize("axes", [2, 3])
def test_a_flaw_inside_a_vessel_makes_no_loop(axes):
    ends = np.array([(6, 8, 20), (56, 52, 44)])[:, :axes]
    mask = render((64,) * axes, (1,) * axes, [Tube(ends, 5)])[1]
    whole = vs.measure(mask, (1,) * axes)
    mask[np.s_[30:32, 30:32, 31:33][:axes]] = False
    flawed = vs.measure(mask, (1,) * axes)
    assert counts(flawed) == (1, 0, 2, 1, 0)
    assert flawed.length == pytest.approx(whole.length)
    assert flawed.volume == whole.volume - 2**axes


def test_pieces_are_numbered_by_size_and_a_ball_is_one_too():
    tree = measured([ball((10, 10, 10), 0), Tube([(8, 40, 40), (56, 50, 44)], 3), ball((40, 14, 14), 5)])
    assert counts(tree) == (3, 0, 6, 3, 0)
    assert [(branch.number, branch.piece) for branch in tree.branches] == [(1, 1), (2, 2), (3, 3)]
    assert tree.branches[1].middle == pytest.approx((40, 14, 14), abs=0.5)
    assert tree.branches[1].mean_radius == pytest.approx(5, abs=0.5)
    assert tree.branches[2].length == 0


@pytest.mark.parametrize("axis", range(3))
def test_one_slice_is_measured_as_a_2d_image(axis):
    case = known("fork", 2, 1)
    flat = vs.measure(case.mask, case.spacing)
    tree = vs.measure(np.expand_dims(case.mask, axis), np.insert(case.spacing, axis, 7))
    assert (tree.dimensions, tree.volume, tree.length) == (2, flat.volume, pytest.approx(flat.length))
    assert tree.branches[0].points == pytest.approx(np.insert(flat.branches[0].points, axis, 0, axis=1))


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_any_unit_of_length(unit):
    case = known("arc", 3, 1)
    plain, scaled = (vs.measure(case.mask, case.spacing * scale).branches[0] for scale in (1, unit))
    assert scaled.length == pytest.approx(plain.length * unit, rel=1e-3)
    assert scaled.mean_radius == pytest.approx(plain.mean_radius * unit, rel=1e-3)


def test_an_empty_mask():
    tree = vs.measure(np.zeros((8, 8, 8)), (1, 1, 1))
    assert (*counts(tree), tree.volume, tree.length) == (0,) * 7


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    sides=st.lists(st.tuples(st.integers(1, 18), st.floats(0.2, 5)), min_size=2, max_size=3),
    smoothness=st.floats(0, 2),
    level=st.floats(0, 1),
    seed=st.integers(0, 1000),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_mask_gives_a_sound_graph_with_every_piece(sides, smoothness, level, seed):
    shape, spacing = zip(*sides, strict=True)
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), smoothness)
    mask = np.asfortranarray(field >= np.quantile(field, level))
    mask.flags.writeable = False
    tree = vs.measure(mask, spacing)
    assert tree.pieces == ndimage.label(mask, np.ones((3,) * mask.ndim))[1]
    assert {branch.piece for branch in tree.branches} == set(range(1, tree.pieces + 1))
    places = {}
    for branch in tree.branches:
        assert 0 < branch.min_radius <= branch.mean_radius <= branch.max_radius < np.inf
        assert branch.length == pytest.approx(length_of(branch), abs=1e-6)
        assert (
            np.abs(branch.points / spacing - np.subtract(shape, 1) / 2) <= np.divide(shape, 2) + 1e-6
        ).all()
        for node, point in zip(branch.nodes, branch.points[[0, -1]], strict=True):
            assert places.setdefault(node, point) == pytest.approx(point, abs=1e-6)


@pytest.mark.parametrize(
    "mask, spacing, cause",
    [
        (np.ones(5), (1,), "2D or 3D"),
        (np.ones((2, 2, 2, 2)), (1, 1, 1, 1), "2D or 3D"),
        (np.full((4, 4), "a"), (1, 1), "numbers"),
        (np.ones((4, 4)), (1, 1, 1), "spacing"),
        (np.ones((4, 4)), (1, 0), "spacing"),
    ],
)
def test_bad_input_names_its_cause(mask, spacing, cause):
    with pytest.raises(vs.VesselStatError, match=cause):
        vs.measure(mask, spacing)


def test_progress_rises_to_one_and_can_cancel():
    case, fractions = known("fork", 3, 0), []
    vs.measure(case.mask, case.spacing, progress=lambda fraction, stage: fractions.append(fraction))
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)

    def cancel(fraction, stage):
        raise vs.Cancelled

    with pytest.raises(vs.Cancelled):
        vs.measure(case.mask, case.spacing, progress=cancel)


def test_a_tree_opens_where_there_is_no_scikit_image():
    code = "import pickle, sys; sys.modules['skimage'] = None; print(pickle.load(sys.stdin.buffer).ends)"
    tree = pickle.dumps(vs.measure(np.eye(9), (1, 1)))
    assert int(subprocess.run([sys.executable, "-c", code], input=tree, capture_output=True).stdout) == 2
