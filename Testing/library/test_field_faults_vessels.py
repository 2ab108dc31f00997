"""The default method finds every vessel, whole, and puts its wall where it is."""

import numpy as np
import pytest
import scenes
from scenes import core, followed, joined, pieces, radius_between, share_of, stray

import VesselStatLib as vs
from VesselStatLib.stages.metrics import dice


def found(scene, **options):
    return vs.segment(scene.image, scene.spacing, **options).mask


def point_on(axis, share):
    return np.add(axis[0], share * np.subtract(axis[1], axis[0]))


def test_thin_dim_branches_are_found_at_every_radius():
    scene = scenes.tapering_tree()
    assert np.median(scene.image[scene.parts["radius 0.6"]] - scenes.TISSUE) < 3.1 * scenes.NOISE
    mask = found(scene)
    recalls = {name: followed(axis, mask) for name, axis in scene.parts.items()}
    assert recalls.pop("radius 0.6") >= 0.8
    assert min(recalls.values()) >= 0.95, recalls
    assert stray(mask, scene.truth) < 0.02


def test_most_of_a_branch_two_noise_sd_bright_is_found():
    scene = scenes.tapering_tree(tip=3)
    mask = found(scene)
    assert followed(scene.parts["radius 0.6"], mask) > 0.6
    assert stray(mask, scene.truth) < 0.02


def test_great_vessels_that_touch_are_solid_and_the_spine_is_left_out():
    scene = scenes.chest()
    mask = found(scene)
    assert share_of(core(scene.parts["great"]), mask) >= 0.995
    assert dice(mask, scene.truth) >= 0.97
    assert not mask[scene.parts["bone"] & ~scenes.grown(scene.truth)].any()


@pytest.mark.parametrize("radius, level", [(6, 0.5), (16, 1), (22, 0.7)])
def test_a_sac_is_solid_however_large_or_dim(radius, level):
    sac = scenes.ball((48, 22 + 0.75 * radius, 21 + 0.75 * radius), radius, level)
    scene = scenes.scene([scenes.Tube([(-4, 20, 20), (100, 24, 22)], 3), sac], (96, 96, 96), sac=[sac])
    assert share_of(scene.parts["sac"], found(scene)) >= 0.9


def test_a_dip_in_contrast_does_not_break_a_vessel():
    scene = scenes.dipping_tube()
    mask = found(scene)
    assert pieces(mask) == 1
    assert followed(scene.parts["axis"], mask) >= 0.95


@pytest.mark.parametrize("kind", ["Y", "T", "aneurysm"])
def test_junctions_and_aneurysms_are_solid(kind):
    scene = scenes.junction(kind)
    mask, middle = found(scene), scene.truth & scene.parts["middle"]
    assert mask[core(scene.truth) & middle].all()
    assert share_of(middle, mask) >= 0.9
    assert dice(mask, scene.truth) >= 0.93


@pytest.mark.parametrize("levels", [(1, 1, 1, 1), (5, 5, 5, 5), (1, 5, 1, 5), (5, 1, 5, 1)], ids=str)
@pytest.mark.parametrize("diameters", [None, (2, 16), (2, 40)], ids=str)
def test_radius_is_true_whatever_the_contrast_and_the_largest_scale(levels, diameters):
    scene = scenes.calibres(levels)
    mask = found(scene, diameters=diameters)
    radii = [
        radius_between(mask, scene.spacing, point_on(axis, 0.2), point_on(axis, 0.8), radius + 6)
        for radius, axis in scenes.CALIBRE_AXES.items()
    ]
    assert radii == pytest.approx(list(scenes.CALIBRE_AXES), abs=0.5)


def test_radius_is_the_same_in_every_direction_on_thick_slices():
    radii = []
    for direction, axis in scenes.THICK_SLICE_AXES.items():
        scene = scenes.thick_slices(direction)
        radii.append(
            radius_between(found(scene), scene.spacing, point_on(axis, 0.25), point_on(axis, 0.75), 8)
        )
    assert radii == pytest.approx([2, 2, 2], abs=0.25)  # half of the finest voxel


def test_a_tube_reaches_the_faces_that_it_leaves_through():
    scene = scenes.leaving_tube()
    mask = found(scene)
    assert dice(mask[0], scene.truth[0]) >= 0.85
    assert dice(mask[:, :, -1], scene.truth[:, :, -1]) >= 0.85
    assert stray(mask, scene.truth) == 0


def test_both_of_two_separate_trees_are_returned():
    scene = scenes.two_trees()
    mask = found(scene)
    assert min(share_of(tree, mask) for tree in scene.parts.values()) >= 0.85
    assert pieces(mask) == 2


@pytest.mark.parametrize("kept, dropped", [("first", "second"), ("second", "first")])
def test_a_point_keeps_only_the_tree_that_it_is_on(kept, dropped):
    scene = scenes.two_trees()
    mask = found(scene, points=np.argwhere(core(scene.parts[kept]))[100])
    assert share_of(scene.parts[kept], mask) >= 0.85
    assert share_of(scene.parts[dropped], mask) == 0


@pytest.mark.parametrize("radius", [1.2, 3, 6])
def test_an_occlusion_is_not_bridged(radius):
    scene = scenes.occlusion(radius)
    mask = found(scene)
    assert not mask[31:33].any()
    assert pieces(mask) == 2
    assert share_of(scene.truth, mask) >= 0.85


def test_a_stenosis_is_neither_widened_nor_closed():
    scene = scenes.stenosis()
    mask = found(scene)

    def radius(low, high):
        ends = (point_on(scenes.STENOSIS_AXIS, (z + 4) / 72) for z in (low, high))
        return radius_between(mask, scene.spacing, *ends, 10)

    assert radius(28.5, 35.5) == pytest.approx(1.5, abs=0.3)
    assert radius(4.5, 16.5) == pytest.approx(4, abs=0.3)
    assert pieces(mask) == 1


@pytest.mark.parametrize("radii", [(1.5, 1.5), (4, 4), (7, 1.5)], ids=str)
def test_neighbours_are_not_fused(radii):
    scene = scenes.neighbours(radii)
    mask = found(scene)
    assert min(share_of(tube, mask) for tube in scene.parts.values()) >= 0.85
    assert not joined(mask, *scene.parts.values())


def test_an_aorta_is_solid_and_keeps_its_one_voxel_branches():
    scene = scenes.aorta()
    mask, trunk = found(scene), scene.parts["trunk"]
    assert mask[core(trunk)].all()
    assert followed(scene.parts["twigs"] & ~trunk, mask) >= 0.9
    assert dice(mask, scene.truth) >= 0.98
    assert pieces(mask) == 1
