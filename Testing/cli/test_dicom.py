"""DICOM as archives export it."""

import shutil
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from cli.samples import (
    OBLIQUE,
    ORIGIN,
    QUICK,
    SHAPE,
    SPACING,
    cut,
    decimals,
    dicom_file,
    dicom_series,
    flat_vessels,
    image_of,
    load,
    position,
    same_geometry,
    vessels,
)
from pydicom import uid

from VesselStatLib.files.images import open_image, read_image, read_volume

FOLDER = Path("dicom")
FEW = np.s_[8:14]  # slices enough for most tests


def item(**tags):
    dataset = pydicom.Dataset()
    dataset.update(tags)
    return [dataset]


def enhanced(path, frames, heights):
    """A multi-frame file in which each frame says where it lies."""
    shared = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
        PixelMeasuresSequence=item(PixelSpacing=list(SPACING[1:]), SliceThickness=9),
    )
    each = [item(PlanePositionSequence=item(ImagePositionPatient=decimals((1, 2, z))))[0] for z in heights]
    groups = {"SharedFunctionalGroupsSequence": shared, "PerFrameFunctionalGroupsSequence": each}
    return dicom_file(path, frames, kind=uid.EnhancedMRImageStorage, Modality="MR", **groups)


def test_a_shuffled_oblique_series_lies_where_itk_puts_it(run):
    dicom_series(FOLDER)
    assert np.array_equal(read_image(FOLDER).array, vessels()[0])
    run("segment", FOLDER, "-o", "out.seg.nrrd", *QUICK)
    by_itk = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(FOLDER)))
    assert same_geometry(sitk.ReadImage("out.seg.nrrd"), by_itk)


@pytest.mark.parametrize("modality", ["MR", "OT"])
def test_a_series_that_itk_wrote(modality):
    image = image_of(vessels()[0][FEW].astype(np.uint16), np.eye(3))
    writer = sitk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    FOLDER.mkdir()
    for index in range(6):
        plane, place = image[:, :, index], "\\".join(decimals(position((index, 0, 0), image)))
        tags = {"0008|0060": modality, "0020|000e": "1.2", "0020|0032": place, "0020|0037": r"1\0\0\0\1\0"}
        for tag, value in tags.items():
            plane.SetMetaData(tag, value)
        writer.SetFileName(str(FOLDER / f"{index}.dcm"))
        writer.Execute(plane)
    volume = read_image(FOLDER)
    assert np.array_equal(volume.array, vessels()[0][FEW])
    assert volume.grid.positions((5, 4, 3)) == pytest.approx(position((5, 4, 3), image))


def test_one_file_stands_for_its_series(run):
    files = dicom_series(FOLDER, vessels()[0][FEW])
    dicom_series(FOLDER, vessels()[0][:3], number=3)
    assert "6 files" in run("segment", files[2], "-o", "out.nrrd", *QUICK).out
    assert np.array_equal(read_image(files[2]).array, vessels()[0][FEW])


def test_nested_folders_strays_and_copies_change_nothing():
    files = dicom_series(FOLDER / "Pätient 患者" / "STUDY" / "1", vessels()[0][FEW])
    shutil.copy(files[0], files[0].with_name("copy of first"))
    (FOLDER / "Pätient 患者" / "STUDY" / "2").mkdir()
    files[-1].rename(FOLDER / "Pätient 患者" / "STUDY" / "2" / "last")
    (FOLDER / "README.TXT").write_text("Insert the disc")
    files[0].with_name("._IM1.dcm").write_bytes(b"\0\5\26\7")
    dicom_file(files[0].with_name("report"), np.zeros((2, 2), np.uint8), kind=uid.BasicTextSRStorage)
    dicom_series(files[0].parent, vessels()[0][:1], direction=np.eye(3), prefix="lines")
    assert np.array_equal(read_image(FOLDER).array, vessels()[0][FEW])


def test_several_series_are_listed_and_one_can_be_chosen(run, refused):
    dicom_series(FOLDER, vessels()[0][:3, :20], number=1, SeriesDescription="Scout")
    dicom_series(FOLDER, vessels()[0][FEW], number=7, SeriesDescription="TOF angio")
    (FOLDER / "notes.txt").write_text("stray")
    listed = '1 (CT, 56 × 20 × 3, "Scout"); 7 (CT, 56 × 48 × 6, "TOF angio")'
    assert listed in refused("segment", FOLDER, "-o", "out.nrrd")
    assert listed in refused("segment", FOLDER, "-o", "out.nrrd", "--series", 2)
    for choice in ("7", "tof", "1.2.3.7"):
        run("segment", FOLDER, "-o", "out.nrrd", "--series", choice, *QUICK)
        assert load("out.nrrd").shape == (6, 48, 56)


@pytest.mark.parametrize("extension", ["seg.nrrd", "nii.gz", "mha"])
def test_gantry_tilt_keeps_every_slice_in_its_place(run, extension):
    tilt = np.radians(20)
    direction = np.array([[1, 0, 0], [0, np.cos(tilt), 0], [0, -np.sin(tilt), 0]])
    dicom_series(FOLDER, vessels()[0][FEW], direction=direction, step=(0, 0, 1.5))
    run("segment", FOLDER, "-o", f"out.{extension}", *QUICK)
    wanted = ORIGIN + direction @ (50 * SPACING[2], 40 * SPACING[1], 0) + (0, 0, 5 * 1.5)
    assert read_image(f"out.{extension}").grid.positions((5, 40, 50)) == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize("lost", [1, 20, 38])
def test_a_missing_slice_is_refused(refused, lost):
    dicom_series(FOLDER)[lost].unlink()
    message = refused("segment", FOLDER, "-o", "out.nrrd")
    assert "missing slice" in message and f"slices {lost} and {lost + 1} are 2 mm apart" in message


@pytest.mark.parametrize("keep", [0.9, 0.1, 0.03])
def test_a_cut_off_last_slice_is_refused(refused, keep):
    last = cut(dicom_series(FOLDER, vessels()[0][FEW])[-1], keep)
    assert f"{last} is cut off" in refused("segment", FOLDER, "-o", "out.nrrd")


def test_a_cut_off_file_of_another_series_does_not_block_this_one():
    dicom_series(FOLDER, vessels()[0][FEW])
    (scout,) = dicom_series(FOLDER, vessels()[0][:1], number=5)
    cut(scout, -(vessels()[0][0].nbytes + 120))  # in its header, after its series' UID
    assert open_image(FOLDER, "1.2.3.2").grid.shape[0] == 6


def test_compressed_slices_are_read_and_a_cut_off_one_is_refused(refused):
    files = dicom_series(FOLDER, vessels()[0][FEW])
    for file in files:
        header = pydicom.dcmread(file)
        header.compress(uid.RLELossless)
        header.save_as(file)
    assert np.array_equal(read_image(FOLDER).array, vessels()[0][FEW])
    assert f"{cut(files[-1], 0.8)} is cut off" in refused("segment", FOLDER, "-o", "out.nrrd")


def test_a_header_that_claims_more_pixels_than_it_has_is_refused(refused):
    file = dicom_file(Path("a.dcm"), vessels()[0][0], Rows=40_000, Columns=40_000)
    assert "damaged" in refused("segment", file, "-o", "out.nrrd")


def test_hounsfield_units_stay_in_16_bits():
    dicom_series(FOLDER, vessels()[0][FEW].astype(np.uint16), RescaleSlope=1, RescaleIntercept=-1024)
    array = read_image(FOLDER).array
    assert array.dtype == np.int16 and np.array_equal(array, vessels()[0][FEW] - 1024)


def test_each_slice_has_its_own_rescaling():
    files = dicom_series(FOLDER, vessels()[0][FEW], RescaleSlope=1, RescaleIntercept=0)
    header = pydicom.dcmread(files[3])
    header.RescaleSlope = 300.5
    header.save_as(files[3])
    slopes = np.array([1, 1, 1, 300.5, 1, 1])[:, None, None]
    assert np.array_equal(read_image(FOLDER).array, vessels()[0][FEW] * slopes)


def test_monochrome1_is_read_as_it_is_displayed():
    stored = flat_vessels()[0].astype(np.uint8)
    kind = uid.ComputedRadiographyImageStorage
    file = dicom_file(Path("a.dcm"), stored, kind=kind, PhotometricInterpretation="MONOCHROME1")
    assert np.array_equal(read_image(file).array[0], 255 - stored)


def test_an_enhanced_file_is_sorted_by_position():
    volume = read_image(enhanced(Path("a.dcm"), vessels()[0][::-1], np.arange(SHAPE[0])[::-1] * 0.7 + 3))
    assert np.array_equal(volume.array, vessels()[0])
    assert volume.grid.positions((10, 10, 10)) == pytest.approx((9, 11, 10))


def test_a_multi_frame_file_that_itk_wrote():
    sitk.WriteImage(sitk.GetImageFromArray(vessels()[0].astype(np.uint16)), "a.dcm")
    assert np.array_equal(read_image("a.dcm").array, vessels()[0])


def test_an_enhanced_file_with_a_gap_is_refused(refused):
    file = enhanced(Path("a.dcm"), vessels()[0][:5], [0, 1, 2, 4, 5])
    assert "missing slice" in refused("segment", file, "-o", "out.nrrd")


def test_an_x_ray_run_is_time_not_space(run, refused):
    whole = (255 - flat_vessels()[0]).astype(np.uint8)
    frames = np.full((3, *whole.shape), 255, np.uint8)
    frames[1, :30], frames[2, 30:] = whole[:30], whole[30:]  # the contrast passes
    tags = {"Modality": "XA", "FrameTime": 250, "ImagerPixelSpacing": [0.3, 0.3]}
    file = dicom_file(Path("run"), frames, kind=uid.XRayAngiographicImageStorage, **tags)
    assert "3 frames" in refused("segment", file, "-o", "out.png", "--dark")
    assert np.array_equal(read_volume(open_image(file), frame="min").array[0], whole)
    assert (
        "90 × 72 pixels of 0.3 × 0.3 mm" in run("segment", file, "-o", "a.png", "--frame", "min", *QUICK).out
    )


def test_phases_in_one_series_are_frames(refused):
    phases = [vessels()[0][FEW] // 2, vessels()[0][FEW]]
    for number, phase in enumerate(phases):
        files = dicom_series(FOLDER, phase, prefix=f"{9 - number}", TemporalPositionIdentifier=number + 1)
    assert "2 frames" in refused("segment", FOLDER, "-o", "out.nrrd")
    assert np.array_equal(read_volume(open_image(FOLDER), frame=2).array, phases[1])
    files[2].unlink()
    assert "files are missing" in refused("segment", FOLDER, "-o", "out.nrrd", "--frame", 1)


def test_positions_rounded_to_two_decimals_are_an_even_stack():
    for file in dicom_series(FOLDER, step=np.cross(*OBLIQUE.T[:2]) * 0.3125):
        header = pydicom.dcmread(file)
        header.ImagePositionPatient = [f"{part:.2f}" for part in header.ImagePositionPatient]
        header.save_as(file)
    grid = read_image(FOLDER).grid
    assert not grid.sheared and grid.spacing[0] == pytest.approx(0.3125, abs=1e-3)


def test_a_folder_without_dicom_is_refused(refused, scan):
    assert "no DICOM" in refused("segment", scan.parent, "-o", "out.nrrd")
