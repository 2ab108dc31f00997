"""Files as users save them are read whole and in place, or refused."""

import gzip
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from cli.samples import (
    ORIGIN,
    QUICK,
    SHAPE,
    SPACING,
    cut,
    flat_vessels,
    image_of,
    load,
    patch,
    position,
    same_geometry,
    save,
    vessels,
)
from PIL import Image

from VesselStatLib.files.images import open_image, read_image, read_volume

VOLUMES = ["nii", "nii.gz", "hdr", "nrrd", "nhdr", "mha", "mhd"]
DATA_FILES = {"hdr": "img", "nhdr": "raw", "mhd": "raw"}
TILTED = np.array([[1, 0, 0], [0, np.cos(0.3), 0], [0, -np.sin(0.3), 1]])


@pytest.mark.parametrize("extension", VOLUMES)
def test_a_volume_keeps_its_type_and_place(extension):
    volume = read_image(save(Path(f"scan.{extension}")))
    assert volume.array.dtype == np.int16 and np.array_equal(volume.array, vessels()[0])
    assert volume.spacing == pytest.approx(SPACING)
    assert volume.grid.positions((30, 20, 10)) == pytest.approx(position((30, 20, 10)), abs=1e-4)


@pytest.mark.parametrize("extension", ["seg.nrrd", "nrrd", "nhdr", "nii", "nii.gz", "mha", "mhd"])
def test_the_output_has_the_inputs_geometry(run, scan, extension):
    run("segment", scan, "-o", f"out.{extension}", *QUICK)
    assert same_geometry(sitk.ReadImage(f"out.{extension}"), sitk.ReadImage(scan))
    assert np.unique(load(f"out.{extension}")).tolist() == [0, 1]
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize(("extension", "axes"), [("png", 2), ("tif", 2), ("nii.gz", 2), ("seg.nrrd", 3)])
def test_a_picture_gives_a_flat_mask(run, extension, axes):
    run("segment", save(Path("a.png"), flat_vessels()[0].astype(np.uint8)), "-o", f"b.{extension}", *QUICK)
    assert sitk.ReadImage(f"b.{extension}").GetSize() == (90, 72, 1)[:axes]
    assert load(f"b.{extension}").max() == (255 if extension in ("png", "tif") else 1)


def test_a_coronal_slice_can_be_written_as_a_picture(run):
    save(Path("a.nrrd"), flat_vessels()[0][None], direction=[[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    run("segment", "a.nrrd", "-o", "b.png", *QUICK)
    assert load("b.png").shape == (72, 90)


@pytest.mark.parametrize("extension", ["nii.gz", "nrrd", "mha", "mhd", "tif", "NII.GZ", "MHA"])
def test_paths_with_spaces_accents_and_other_scripts(run, extension):
    folder = Path("Ünïcode 患者 данные (1)")
    scan = save(folder / f"é 血管.{extension.lower()}").rename(folder / f"é 血管.{extension}")
    run("segment", scan, "-o", folder / f"μάσκα.{extension}", *QUICK)
    assert read_image(folder / f"μάσκα.{extension}").array.any()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_unicode_is_refused(refused, scan):
    latin = os.fsdecode(b"caf\xe9.nii.gz")
    assert "rename it" in refused("segment", scan, "-o", latin)
    assert "rename it" in refused("segment", scan.rename(latin), "-o", "out.nrrd")


@pytest.mark.parametrize("keep", [0.5, -60, 0.001])
@pytest.mark.parametrize(
    ("extension", "compress"),
    [
        *((extension, False) for extension in [*VOLUMES, "tif", "vtk", "gipl", "mrc", "png", "jpg", "bmp"]),
        *((extension, True) for extension in ["nrrd", "mha", "tif"]),
    ],
)
def test_a_cut_off_file_is_refused(refused, extension, compress, keep):
    array = flat_vessels()[0].astype(np.uint8) if extension in ("png", "jpg", "bmp") else vessels()[0]
    path = save(Path(f"scan.{extension}"), array, compress=compress, direction=np.eye(3))
    cut(Path(f"scan.{DATA_FILES.get(extension, extension)}"), keep)
    message = refused("segment", path, "-o", "out.nrrd")
    assert path.stem[:4] in message
    assert "cut off" in message or keep == 0.001


def test_a_cut_off_imagej_stack_is_refused(refused):
    tifffile.imwrite("stack.tif", vessels()[0].astype(np.uint16), imagej=True)
    assert "cut off" in refused("segment", cut(Path("stack.tif")), "-o", "out.nrrd")


def test_a_gzip_with_a_changed_byte_is_refused(refused):
    Path("scan.nii.gz").write_bytes(gzip.compress(save(Path("plain.nii")).read_bytes(), compresslevel=0))
    assert "damaged" in refused("segment", patch(Path("scan.nii.gz"), 90_001, 77, "u1"), "-o", "out.nrrd")


@pytest.mark.parametrize("extension", DATA_FILES)
def test_a_header_without_its_data_is_refused(refused, extension):
    path = save(Path(f"scan.{extension}"))
    path.with_suffix(f".{DATA_FILES[extension]}").unlink()
    message = refused("segment", path, "-o", "out.nrrd")
    assert "missing" in message or "needs scan.img" in message


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.nii.gz", b"", "empty"),
        ("a.nii.gz", b"<html>Please sign in</html>", "damaged"),
        ("a.png", b"<html>Please sign in</html>", "damaged"),
        ("a.docx", b"PK words", "not an image"),
    ],
)
def test_what_is_no_image_is_refused(refused, name, content, cause):
    Path(name).write_bytes(content)
    assert cause in refused("segment", name, "-o", "out.nrrd")


@pytest.mark.parametrize("extension", ["nii", "nrrd"])
def test_complex_voxels_are_refused(refused, extension):
    path = save(Path(f"a.{extension}"), np.ones((4, 5, 6), np.complex64))
    assert "magnitude" in refused("segment", path, "-o", "out.nrrd")


# NIfTI


def test_a_zipped_nifti_is_not_confused_with_its_unzipped_namesake(scan):
    save(Path("scan.nii"), np.zeros(SHAPE, np.int16))
    assert np.array_equal(read_image(scan).array, vessels()[0])


def test_nifti_scaling_is_applied_as_itk_does():
    path = patch(save(Path("scan.nii")), 112, (2.5, -1024), "f4")
    assert np.array_equal(read_image(path).array, load(path))
    assert read_image(path).array.min() < -900


def test_big_endian_nifti():
    data = save(Path("little.nii")).read_bytes()
    layout = "i4,V36,8i2,3f4,4i2,11f4,i2,V2,4f4,2i4,V104,2i2,18f4,V24"
    header = np.frombuffer(data[:352], layout).astype(np.dtype(layout).newbyteorder(">"))
    Path("big.nii").write_bytes(header.tobytes() + vessels()[0].astype(">i2").tobytes())
    volume = read_image("big.nii")
    assert np.array_equal(volume.array, vessels()[0]) and volume.array.dtype.isnative
    assert volume.grid.matches(read_image("little.nii").grid)


@pytest.mark.parametrize(("code", "mm"), [(1, 1000), (3, 0.001)])
def test_nifti_in_metres_or_micrometres(run, code, mm):
    path = patch(save(Path("scan.nii")), 123, code, "u1")
    assert read_image(path).spacing == pytest.approx(np.multiply(SPACING, mm))
    run("segment", path, "-o", "out.nii", *QUICK)
    assert Path("out.nii").read_bytes()[123] == code
    assert read_image("out.nii").grid.matches(read_image(path).grid)


def test_both_transforms_of_a_registered_nifti_are_kept(run):
    path = patch(save(Path("scan.nii")), 280, [2, 0.1, 0, 5, 0, 2, 0, 6, 0, 0, 2, 7], "f4")
    patch(path, 254, 4, "i2")  # to a template's space, while the qform stays the scanner's
    assert read_image(path).grid.positions((3, 2, 1)) == pytest.approx(position((3, 2, 1)), abs=1e-4)
    run("segment", path, "-o", "out.nii.gz", *QUICK)
    assert gzip.decompress(Path("out.nii.gz").read_bytes())[252:328] == path.read_bytes()[252:328]


@pytest.mark.parametrize("qform_code", [0, 1])
@pytest.mark.parametrize("extension", ["nii.gz", "seg.nrrd"])
def test_a_sheared_sform_is_kept(run, qform_code, extension):
    to_ras = np.column_stack([TILTED * SPACING[::-1], ORIGIN]) * [[-1], [-1], [1]]
    path = patch(patch(save(Path("scan.nii"), direction=np.eye(3)), 280, to_ras, "f4"), 252, qform_code, "i2")
    run("segment", path, "-o", f"out.{extension}", *QUICK)
    wanted = position((30, 40, 50), image_of(vessels()[0], TILTED))
    assert read_image(f"out.{extension}").grid.positions((30, 40, 50)) == pytest.approx(wanted, abs=1e-4)


# Colour and time


@pytest.mark.parametrize(
    ("mode", "extension"),
    [
        *((mode, "png") for mode in ("L", "LA", "P", "RGB", "RGBA")),
        *((mode, "tif") for mode in ("L", "LA", "RGB", "RGBA")),
        ("RGB", "bmp"),
        ("P", "gif"),
    ],
)
def test_a_grey_picture_in_any_mode(mode, extension):
    grey = flat_vessels()[0].astype(np.uint8)
    Image.fromarray(grey).convert(mode).save(f"a.{extension}")
    assert np.array_equal(read_image(f"a.{extension}").array, grey[None])


def test_a_grey_jpeg_saved_as_rgb():
    Image.fromarray(flat_vessels()[0].astype(np.uint8)).convert("RGB").save("a.jpg", quality=95)
    assert np.abs(read_image("a.jpg").array - flat_vessels()[0]).mean() < 2


@pytest.mark.parametrize("channels", [1, 3])
def test_a_16_bit_png_keeps_its_bits(channels):
    deep = flat_vessels()[0].astype(np.uint16) * 3
    sitk.WriteImage(sitk.Compose([image_of(deep)] * 3) if channels == 3 else image_of(deep), "a.png")
    assert np.array_equal(read_image("a.png").array[0], deep)


def test_true_colour_needs_a_channel(run, refused):
    green = flat_vessels()[0].astype(np.uint8)
    Image.fromarray(np.dstack([np.full_like(green, 90), green, green // 9])).save("a.png")
    assert "--channel" in refused("segment", "a.png", "-o", "b.png")
    assert "no channel 4" in refused("segment", "a.png", "-o", "b.png", "--channel", 4)
    run("segment", "a.png", "-o", "b.png", "--channel", 2, *QUICK)
    assert (load("b.png")[flat_vessels()[1]] > 0).mean() > 0.8


@pytest.mark.parametrize("extension", ["nii.gz", "nrrd", "mha"])
def test_4d_with_one_frame_is_a_volume(extension):
    sitk.WriteImage(sitk.JoinSeries([image_of(vessels()[0])]), f"a.{extension}")
    volume = read_image(f"a.{extension}")
    assert np.array_equal(volume.array, vessels()[0])
    assert volume.grid.positions((3, 2, 1)) == pytest.approx(position((3, 2, 1)), abs=1e-4)


@pytest.mark.parametrize("extension", ["nii.gz", "mha"])
def test_a_time_series_needs_a_frame(refused, extension):
    frames = np.stack([vessels()[0] // 2, vessels()[0], vessels()[0][::-1]])
    sitk.WriteImage(sitk.JoinSeries([image_of(frame) for frame in frames]), path := Path(f"a.{extension}"))
    assert "--frame" in refused("segment", path, "-o", "b.nrrd")
    assert "no frame 4" in refused("segment", path, "-o", "b.nrrd", "--frame", 4)
    for choice, wanted in ((2, frames[1]), ("max", frames.max(0)), ("min", frames.min(0))):
        assert np.array_equal(read_volume(open_image(path), frame=choice).array, wanted)


# TIFF


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"compression": "zlib"}, {"bigtiff": True}])
def test_a_16_bit_tiff_stack(options):
    stack = vessels()[0].astype(np.uint16) * 200
    tifffile.imwrite("a.tif", stack, **options)
    assert np.array_equal(read_image("a.tif").array, stack)


@pytest.mark.parametrize("truncate", [False, True])
def test_an_imagej_stack_has_its_voxel_size(truncate):
    stack, said = vessels()[0].astype(np.uint16), {"axes": "ZYX", "spacing": 3, "unit": "micron"}
    tifffile.imwrite("a.tif", stack, imagej=True, resolution=(2, 4), metadata=said, truncate=truncate)
    assert read_image("a.tif").spacing == pytest.approx((0.003, 0.00025, 0.0005))
    assert np.array_equal(read_image("a.tif").array, stack)


@pytest.mark.parametrize(("kind", "axes"), [("imagej", "TZCYX"), ("ome", "CTZYX")])
def test_channels_and_frames_of_a_tiff_are_not_slices(refused, kind, axes):
    stack = np.random.default_rng(0).integers(0, 999, (2, 5, 2, 8, 9)).astype(np.uint16)
    stored = stack.transpose(["TZCYX".index(axis) for axis in axes])
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2} if kind == "ome" else {}
    tifffile.imwrite("a.tif", stored, metadata={"axes": axes, **sizes}, **{kind: True})
    assert "--frame" in refused("segment", "a.tif", "-o", "b.nrrd")
    assert "--channel" in refused("segment", "a.tif", "-o", "b.nrrd", "--frame", 1)
    volume = read_volume(open_image(Path("a.tif")), frame=2, channel=1)
    assert np.array_equal(volume.array, stack[1, :, 0])
    assert volume.spacing == pytest.approx((0.002, 0.0005, 0.0005) if sizes else (1, 1, 1))


def test_spacing_can_be_given(run, refused):
    tifffile.imwrite("a.tif", vessels()[0])
    assert "--spacing" in run("segment", "a.tif", "-o", "b.nrrd", *QUICK).out
    assert "--spacing" not in run("segment", "a.tif", "-o", "b.nrrd", "--spacing", 0.2, 0.3, 2, *QUICK).out
    assert sitk.ReadImage("b.nrrd").GetSpacing() == pytest.approx((0.2, 0.3, 2))
    assert "three numbers" in refused("segment", "a.tif", "-o", "b.nrrd", "--spacing", 0.2, 0.3)
