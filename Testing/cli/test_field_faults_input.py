"""The default method gives one result however the scan is stored. Each test runs the whole command."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from cli.samples import SPACING, flat_vessels, image_of, load, save, vessels

import VesselStatLib as vs
from VesselStatLib.stages.metrics import dice

SAME_MASK = 0.999


@cache
def library_mask():
    mask = vs.segment(vessels()[0], SPACING).mask
    assert dice(mask, vessels()[1]) > 0.85
    return mask


def segmented(run, path, *options):
    before = Path(path).read_bytes()
    run("segment", path, "-o", "out.seg.nrrd", *options)
    assert Path(path).read_bytes() == before
    return load("out.seg.nrrd") > 0


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "float32", "float64"])
def test_voxel_type_does_not_matter(run, dtype):
    assert (
        dice(segmented(run, save(Path("a.nii.gz"), vessels()[0].astype(dtype))), library_mask()) >= SAME_MASK
    )


def test_byte_order_does_not_matter(run):
    header = "NRRD0004\ntype: short\ndimension: 3\nsizes: 56 48 40\nspacings: 0.8 0.9 1\nendian: big\n"
    Path("a.nrrd").write_bytes(f"{header}encoding: raw\n\n".encode() + vessels()[0].astype(">i2").tobytes())
    assert dice(segmented(run, "a.nrrd"), library_mask()) >= SAME_MASK


@pytest.mark.parametrize("extension", ["nii.gz", "nrrd"])
def test_a_nan_in_a_vessel_leaves_no_hole(run, extension):
    array = vessels()[0].astype(np.float32)
    array[10, 16, 19] = np.nan
    mask = segmented(run, save(Path(f"a.{extension}"), array))
    assert mask[10, 16, 19] and dice(mask, library_mask()) >= SAME_MASK


@pytest.mark.parametrize("slices", [1, 2, 3])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_one_slice_and_thin_stacks(run, axis, slices):
    image, truth = (np.stack([flat] * slices, axis) for flat in flat_vessels())
    image = image + np.random.default_rng(0).integers(-5, 6, image.shape)
    assert (
        dice(segmented(run, save(Path("a.nii.gz"), image.astype(np.int16), spacing=(1, 1, 1))), truth) > 0.85
    )


@pytest.mark.parametrize("orientation", ["RAS", "SLA", "PIR"])
def test_flips_and_axis_order_give_the_same_result_in_the_patient(run, orientation):
    original = image_of(vessels()[0])
    sitk.WriteImage(sitk.DICOMOrient(original, orientation), "a.nii.gz")
    segmented(run, "a.nii.gz")
    back = sitk.Resample(sitk.ReadImage("out.seg.nrrd"), original, interpolator=sitk.sitkNearestNeighbor)
    assert dice(sitk.GetArrayFromImage(back) > 0, library_mask()) >= SAME_MASK


def test_dark_vessels(run):
    assert dice(segmented(run, save(Path("a.nrrd"), 4000 - vessels()[0]), "--dark"), library_mask()) >= 0.98


def test_a_constant_scan_gives_an_empty_mask_and_says_so(run):
    scan = save(Path("a.nrrd"), np.full((20, 24, 28), 7, np.int16))
    ran = run("segment", scan, "-o", "b.seg.nrrd", "--plot", "b.png", "--report", "b.html")
    assert "No vessels" in ran.err and "No vessels" in Path("b.html").read_text("utf-8")
    assert not load("b.seg.nrrd").any()
