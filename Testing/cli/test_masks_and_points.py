"""Regions, points, and the commands that take masks."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from cli.samples import (
    ON_FORK,
    ON_LONE_TUBE,
    ORIGIN,
    SHAPE,
    flat_vessels,
    image_of,
    load,
    position,
    save,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scenes import Tube, render

from VesselStatLib.files.grid import Grid
from VesselStatLib.files.images import Volume, read_image
from VesselStatLib.files.masks import read_mask, resampled

MRF = ("--method", "mixture-mrf")


def box():
    mask = np.zeros(SHAPE, bool)
    mask[4:24, 6:30, 8:32] = True
    return mask


def figures(ran):
    return {
        name.strip(): float(value)
        for name, value in (line.rsplit(" ", 1) for line in ran.out.splitlines() if "Wrote" not in line)
    }


def point_list(path, *points, **markup):
    controls = [point if isinstance(point, dict) else {"position": list(point)} for point in points]
    Path(path).write_text(
        json.dumps({"markups": [{"type": "Fiducial", "controlPoints": controls, **markup}]})
    )
    return path


@pytest.mark.parametrize(
    "regrid",
    [
        lambda image: image[8:32, 6:30, 4:24],
        lambda image: sitk.DICOMOrient(image, "SRA"),
        lambda image: sitk.Expand(image, [3, 1, 3], sitk.sitkNearestNeighbor),
    ],
    ids=["cropped", "reordered", "finer"],
)
def test_a_mask_on_another_grid_is_resampled(run, scan, regrid):
    sitk.WriteImage(regrid(image_of(box())), "mask.nrrd")
    assert np.array_equal(read_mask("mask.nrrd", read_image(scan).grid), box())
    run("segment", scan, "-o", "out.nrrd", "--mask", "mask.nrrd", *MRF)
    assert load("out.nrrd")[ON_FORK] and not load("out.nrrd")[~box()].any()


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(st.permutations(range(3)), st.lists(st.booleans(), min_size=3, max_size=3), st.integers(0, 99))
def test_resampling_undoes_any_flip_and_axis_order(order, flips, seed):
    random = np.random.default_rng(seed)
    mask = random.random((4, 5, 6)) > 0.5
    grid = Grid(
        mask.shape,
        np.diag(random.uniform(0.3, 3, 3)) + random.uniform(-0.1, 0.1, (3, 3)),
        random.normal(0, 99, 3),
    )
    moved = np.flip(mask, np.flatnonzero(flips)).transpose(order)
    steps = (grid.steps * np.where(flips, -1, 1)[:, None])[order]
    other = Grid(moved.shape, steps, grid.positions(np.where(flips, np.array(mask.shape) - 1, 0)))
    assert np.array_equal(resampled(Volume(moved, other), grid), mask)


def test_masks_that_cannot_be_meant_are_refused(refused, scan):
    def why(mask, *options):
        return refused("segment", scan, "-o", "out.nrrd", "--mask", mask, *options)

    assert "do not overlap" in why(save(Path("far.nrrd"), box(), origin=(900, 0, 0)))
    assert "empty" in why(save(Path("empty.nrrd"), np.zeros(SHAPE, bool)))
    assert "not a mask" in why(scan)
    assert "same size" in why(save(Path("small.tif"), box()[1:]))
    assert "no voxel with the label 5" in why(save(Path("box.nrrd"), box()), "--label", 5)
    assert "does not exist" in why("absent.nrrd")


def test_a_label_chooses_part_of_a_mask(scan):
    labels = np.where(box(), 2, 1).astype(np.uint16)
    assert np.array_equal(read_mask(save(Path("a.nrrd"), labels), read_image(scan).grid, "2"), box())


@pytest.mark.parametrize("form", ["1.png", "RGB.png", "P.gif", "L.jpg", "painted.png"])
def test_a_picture_is_laid_on_pixel_for_pixel(form):
    truth, mode = flat_vessels()[1], form.split(".")[0]
    grid = read_image(save(Path("a.nrrd"), flat_vessels()[0][None])).grid
    picture = Image.fromarray(truth * np.uint8(255))
    if mode == "painted":
        Image.merge("LA", [Image.new("L", picture.size, 255), picture]).save(form)
    else:
        picture.convert(mode).save(form, dpi=(300, 300))
    assert np.array_equal(read_mask(form, grid)[0], truth)


@pytest.mark.parametrize("way", ["lps", "ras", "list", "list in ras and micrometres"])
def test_points_keep_only_their_vessels(run, scan, way):
    lps = np.array(position(ON_LONE_TUBE))
    ras, unplaced = lps * (-1, -1, 1), {"position": "", "positionStatus": "undefined"}
    options = {
        "lps": ("--point", *lps),
        "ras": ("--point-ras", *ras),
        "list": ("--points", point_list("a.mrk.json", lps, unplaced)),
    }.get(way) or ("--points", point_list("b.json", ras * 1000, coordinateSystem="RAS", coordinateUnits="um"))
    run("segment", scan, "-o", "out.nrrd", *options, *MRF)
    assert load("out.nrrd")[ON_LONE_TUBE] and not load("out.nrrd")[ON_FORK]


def test_several_points_add_up(run, scan):
    points = ("--point", *position(ON_FORK), "--points", point_list("a.json", position(ON_LONE_TUBE)))
    ran = run("segment", scan, "-o", "out.nrrd", *points, "--point", *position((3, 44, 52)), *MRF)
    assert load("out.nrrd")[ON_LONE_TUBE] and load("out.nrrd")[ON_FORK]
    assert "Point 2 is not on a vessel" in ran.err


def test_bad_points_are_refused(refused, scan):
    assert "--point-ras" in refused("segment", scan, "-o", "out.nrrd", "--point", 500, 0, 0)
    assert "outside" in refused("segment", scan, "-o", "out.nrrd", "--point", "nan", 0, 0)
    assert "no placed point" in refused("segment", scan, "-o", "out.nrrd", "--points", point_list("a.json"))
    assert "point list" in refused(
        "segment", scan, "-o", "out.nrrd", "--points", point_list("a.json", (1, 2))
    )
    assert "point list" in refused("segment", scan, "-o", "out.nrrd", "--points", scan)


def test_evaluate_prints_the_scores_of_two_boxes(run):
    ran = run("evaluate", save(Path("a.nrrd"), np.roll(box(), 6, axis=2)), save(Path("b.nii.gz"), box()))
    scores = figures(ran)
    assert scores["Dice"] == scores["Precision"] == scores["Recall"] == 0.75
    assert scores["Error ratio (%)"] == pytest.approx(100 * 0.5 * box().mean(), abs=1e-4)
    assert scores["95 % surface distance (mm)"] == pytest.approx(6 * 0.8, abs=1e-3)
    assert 0 <= scores["clDice"] <= 1


def test_a_cropped_reference_hides_no_false_positive(run):
    sitk.WriteImage(image_of(box())[8:32, 6:30, 4:24], "reference.nrrd")
    result = box()
    result[24:34, 6:30, 8:32] = True
    save(Path("result.nrrd"), result)
    assert figures(run("evaluate", "result.nrrd", "reference.nrrd"))["Dice"] == 0.8
    assert figures(run("evaluate", "result.nrrd", "reference.nrrd", "--mask", "reference.nrrd"))["Dice"] == 1


def test_masks_of_different_scans_are_not_compared(refused):
    far = save(Path("far.nrrd"), box(), origin=(900, 0, 0))
    assert "do not overlap" in refused("evaluate", far, save(Path("b.nrrd"), box()))


@pytest.mark.parametrize("shear", [0, 0.4])
def test_measure_gives_a_tubes_size_and_place(run, shear):
    """A tube of radius 4 mm, on a square grid and on a tilted one."""
    start, end = np.array([8, 12, 15]), np.array([48, 42, 15])
    upright = image_of(render((112, 112, 60), (0.5,) * 3, [Tube([start, end], 4)])[1], np.eye(3), (0.5,) * 3)
    direction = np.array([[1, 0, 0], [0, 1, shear], [0, 0, 1]]) / (1, 1, np.hypot(1, shear))
    stored = image_of(np.zeros((90, 110, 40), bool), direction, (0.75,) * 3, np.add(ORIGIN, (0, -20, 0)))
    sitk.WriteImage(sitk.Resample(upright, stored, interpolator=sitk.sitkNearestNeighbor), "tube.nrrd")
    totals = figures(run("measure", "tube.nrrd", "-o", "table.csv"))
    with Path("table.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert totals["Volume (mm³)"] == pytest.approx(np.pi * 16 * (50 + 16 / 3), rel=0.03)
    assert 48 < float(row["length_mm"]) < 59  # its round ends add up to a radius each
    assert float(row["mean_radius_mm"]) == pytest.approx(4, rel=0.05)
    middle = [float(row[f"middle_{side}_mm"]) for side in "lps"]
    assert middle == pytest.approx(ORIGIN + (start + end)[::-1] / 2, abs=1.5)


def test_measure_refuses_a_scan_and_warns_of_an_empty_mask(run, refused, scan):
    assert "not a mask" in refused("measure", scan, "-o", "table.csv")
    assert "empty" in run("measure", save(Path("a.nrrd"), np.zeros(SHAPE, bool)), "-o", "table.csv").err


def test_a_flat_mask_has_an_area_in_the_given_pixel_size(run):
    truth = flat_vessels()[1]
    Image.fromarray(truth).save("a.png")
    totals = figures(run("measure", "a.png", "--spacing", 0.5, 0.5))
    assert (totals["Area (mm²)"], totals["Branches"]) == (truth.sum() / 4, 3)
