"""The default method leaves out what is not a vessel."""

import numpy as np
import pytest
import scenes
from scenes import core, followed, grown, share_of, stray

import VesselStatLib as vs
from VesselStatLib.stages.metrics import dice


@pytest.mark.parametrize("air", [True, False], ids=["in air", "cropped to tissue"])
@pytest.mark.parametrize("remove_bone", ["auto", "on"])
@pytest.mark.parametrize("bend", [True, False], ids=["leaving the plate", "on it throughout"])
def test_bone_and_its_rim_are_left_out_and_the_result_says_so(air, remove_bone, bend):
    scene = scenes.bone(air, bend)
    result = vs.segment(scene.image, scene.spacing, remove_bone=remove_bone)
    assert dice(result.mask, scene.truth) >= 0.88
    assert stray(result.mask, scene.truth) < 0.01
    assert share_of(result.mask, scene.parts["bone"]) < 0.02
    assert "bone" in " ".join(result.notes).lower()


def test_bone_is_removed_on_request_from_a_scan_that_is_not_in_hounsfield_units():
    scene = scenes.bone(air=True)
    mask = vs.segment((scene.image + 1024) / 9, scene.spacing, remove_bone="on").mask
    assert dice(mask, scene.truth) >= 0.88
    assert stray(mask, scene.truth) < 0.01


@pytest.mark.parametrize("radius", [0.7, 1.2, 3, 8])
def test_bright_vessels_on_a_background_like_soft_tissues_are_not_taken_for_bone(radius):
    tubes = [
        scenes.Tube([(-4, y, 20), (30, y + 2, 40), (68, y, 30)], radius, (1, 0.5, 1)) for y in (12, 32, 52)
    ]
    scene = scenes.scene(tubes, tissue=50, lumen=2000)
    assert (
        share_of(
            core(scene.truth) | scenes.drawn(list(map(scenes.axis_of, tubes)))[1],
            vs.segment(scene.image, scene.spacing).mask,
        )
        > 0.85
    )


def test_a_vessel_as_dense_as_bone_is_kept_when_bone_removal_is_off():
    scene = scenes.ct_tree()
    rod, inside = scenes.drawn([scenes.Tube([(-4, 58, 50), (68, 54, 56)], 3)], scene.image.shape)
    mask = vs.segment(scene.image + 1200 * rod, scene.spacing, remove_bone="off").mask
    assert share_of(inside, mask) >= 0.9
    assert share_of(scene.truth, mask) >= 0.85


@pytest.mark.parametrize("lumen", [200, 750, 1100])
def test_a_faintly_or_brightly_enhanced_tree_is_not_taken_for_bone(lumen):
    scene = scenes.ct_tree(lumen)
    assert dice(vs.segment(scene.image, scene.spacing).mask, scene.truth) >= 0.93


def test_calcium_is_left_out_and_the_lumen_beside_it_is_kept():
    scene = scenes.calcium()
    mask = vs.segment(scene.image, scene.spacing).mask
    assert share_of(scene.parts["bone"], mask) < 0.1
    assert share_of(core(scene.truth) & ~grown(scene.parts["bone"]), mask) >= 0.99
    assert stray(mask, scene.truth) < 0.005


@pytest.mark.parametrize("lumen", [40, 300], ids=["plain", "enhanced"])
def test_lung_vessels_are_kept_without_pleura_or_ribs(lumen):
    scene = scenes.lung(lumen)
    mask = vs.segment(scene.image, scene.spacing).mask
    assert min(followed(scene.parts[f"radius {radius}"], mask) for radius in (1, 2, 3, 4)) >= 0.95
    assert dice(mask, scene.truth) >= 0.9
    assert not (mask & grown(scene.parts["wall"], 2)).any()


@pytest.mark.parametrize("shell", [True, False], ids=["scalp", "organ"])
@pytest.mark.parametrize("region", [None, "tight", "loose"])
def test_nothing_is_found_along_a_scalp_an_organs_edge_or_a_masks_edge(shell, region):
    scene = scenes.head(shell)
    mask = vs.segment(scene.image, scene.spacing, mask=scene.parts.get(region)).mask
    assert not (mask & ~grown(scene.truth, 2)).any()
    assert dice(mask, scene.truth) >= 0.9


@pytest.mark.parametrize("frame", ["none", "square", "round"])
def test_an_x_ray_frame_is_left_out(frame):
    scene = scenes.x_ray(frame)
    mask = vs.segment(scene.image, scene.spacing, dark=True).mask
    assert not mask[scene.parts["frame"]].any()
    assert stray(mask, scene.truth) < 0.01
    assert dice(mask, scene.truth) >= 0.9


def test_a_limb_in_air_is_not_a_vessel():
    shape = (96, 96, 96)
    limb = 20 + 100 * scenes.ellipsoid(shape, (np.inf, 20, 20))
    scene = scenes.scene([scenes.Tube([(-4, 44, 42), (100, 52, 50)], 2)], shape, tissue=limb)
    assert dice(vs.segment(scene.image, scene.spacing).mask, scene.truth) >= 0.9


def test_a_soft_dark_patch_on_a_vessel_is_left_out():
    scene = scenes.x_ray("none")
    rows, columns = np.indices(scene.image.shape)
    patch = 70 * np.exp(-((rows - 84) ** 2 + (columns - 30) ** 2) / (2 * 14**2))
    assert stray(vs.segment(scene.image - patch, scene.spacing, dark=True).mask, scene.truth) < 0.05


EMPTY = {
    "constant": lambda: np.full(scenes.CUBE, 100, np.int16),
    "zeros": lambda: np.zeros(scenes.CUBE, np.float32),
    "ramp": lambda: scenes.ramp(noise=0).image,
    "noisy ramp": lambda: scenes.ramp().image,
    "noise": lambda: scenes.scene([]).image,
    "noise in 2D": lambda: scenes.scene([], (256, 256)).image,
    "uniform noise": lambda: np.random.default_rng(1).integers(0, 256, scenes.CUBE, np.uint8),
    "magnitude noise": lambda: np.random.default_rng(2).rayleigh(20, scenes.CUBE),
    "smooth noise": lambda: scenes.ndimage.gaussian_filter(scenes.scene([]).image, 0.8, mode="wrap"),
}


@pytest.mark.parametrize("dark", [False, True], ids=["bright", "dark"])
@pytest.mark.parametrize("name", EMPTY)
def test_a_scan_without_vessels_gives_an_empty_mask_and_says_so(name, dark):
    image = EMPTY[name]()
    result = vs.segment(image, (1,) * image.ndim, dark=dark)
    assert not result.mask.any()
    assert "no vessels" in " ".join(result.warnings).lower()
