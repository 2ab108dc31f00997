"""Small scans, saved as users save them."""

from functools import cache

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid
from scenes import Tube, fork, scene
from scipy.spatial.transform import Rotation

SHAPE, SPACING = (40, 48, 56), (1.0, 0.9, 0.8)  # (z, y, x)
ORIGIN = (-31.5, 12.25, 104.0)
# Turned 30° about an oblique axis, with one axis flipped.
OBLIQUE = Rotation.from_rotvec(np.radians(30) * np.array([1, 2, 2]) / 3).as_matrix() * (1, -1, 1)
ON_FORK, ON_LONE_TUBE = (10, 16, 19), (30, 41, 28)  # array indices
SECRETS = {
    "PatientName": "Hidden^Surname",
    "PatientID": "MRN7654321",
    "PatientBirthDate": "19470923",
    "AccessionNumber": "ACC998877",
    "InstitutionName": "Nowhere General",
    "SeriesDescription": "Angio of Hidden",
}
QUICK = ("--method", "otsu-ensemble", "--windows", "100")  # where the method is not what is tested


@cache
def vessels():
    """An asymmetric fork and a separate tube, as whole numbers that fit 8 bits, and their mask."""
    tubes = fork((-2, 14, 15), (16, 15, 15), [(34, 8, 32), (28, 24, 6)], 2.6, 1.8)
    made = scene(
        [*tubes, Tube([(30, 37, 4), (30, 37, 40)], 2)], SHAPE, SPACING, tissue=40, lumen=200, noise=6
    )
    return _frozen(made.image), made.truth


@cache
def flat_vessels():
    made = scene(
        fork((-2, 30), (30, 34), [(70, 10), (60, 85)], 3, 2), (72, 90), tissue=40, lumen=200, noise=6
    )
    return _frozen(made.image), made.truth


def _frozen(image):
    values = np.rint(image).clip(0, 255).astype(np.int16)
    values.flags.writeable = False
    return values


def image_of(array, direction=OBLIQUE, spacing=SPACING, origin=ORIGIN):
    image = sitk.GetImageFromArray(array.view(np.uint8) if array.dtype == bool else array)
    if image.GetDimension() == 3:
        image.SetSpacing(spacing[::-1])
        image.SetOrigin(origin)
        image.SetDirection(np.ravel(direction).tolist())
    return image


def save(path, array=None, *, compress=False, **geometry):
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(image_of(vessels()[0] if array is None else array, **geometry), str(path), compress)
    return path


def load(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(str(path)))


def position(index, image=None):
    """A (z, y, x) index in LPS mm, by ITK."""
    image = image or image_of(vessels()[0])
    return image.TransformContinuousIndexToPhysicalPoint([float(part) for part in index[::-1]])


def same_geometry(one, other):
    names = ("GetSize", "GetSpacing", "GetOrigin", "GetDirection")
    return all(np.allclose(getattr(one, name)(), getattr(other, name)(), atol=1e-4) for name in names)


def cut(path, keep=0.5):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * keep) if keep > 0 else keep])
    return path


def patch(path, offset, values, dtype):
    data, new = bytearray(path.read_bytes()), np.asarray(values, dtype).tobytes()
    data[offset : offset + len(new)] = new
    path.write_bytes(data)
    return path


def dicom_file(path, pixels, *, kind=CTImageStorage, **tags):
    """One file of one or several frames, with a patient's details in it."""
    header = pydicom.Dataset()
    header.file_meta = pydicom.dataset.FileMetaDataset()
    header.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    header.SOPClassUID, header.Modality = kind, "CT"
    header.StudyInstanceUID, header.SeriesInstanceUID = "1.2.3", "1.2.3.4"
    header.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", 8 * pixels.itemsize)
    header.update({**SECRETS, "SOPInstanceUID": generate_uid(), **tags})
    path.parent.mkdir(parents=True, exist_ok=True)
    header.save_as(path, enforce_file_format=True)
    return path


def decimals(numbers):
    return [f"{number:.6f}" for number in numbers]


def dicom_series(folder, array=None, *, number=2, direction=OBLIQUE, step=None, prefix="IM", **tags):
    """One file a slice, named and numbered out of order. Returns them in the array's order."""
    array = vessels()[0] if array is None else array
    across, down = direction[:, 0], direction[:, 1]
    step = np.cross(across, down) * SPACING[0] if step is None else np.asarray(step)
    names = np.random.default_rng(number).permutation(len(array))
    shared = {
        "SeriesInstanceUID": f"1.2.3.{number}",
        "SeriesNumber": number,
        "ImageOrientationPatient": decimals([*across, *down]),
        "PixelSpacing": list(SPACING[1:]),
        "SliceThickness": 3,
    }
    return [
        dicom_file(
            folder / f"{prefix}{number}_{name:03}",
            pixels,
            ImagePositionPatient=decimals(ORIGIN + index * step),
            **{**shared, "InstanceNumber": int(name), **tags},
        )
        for index, (name, pixels) in enumerate(zip(names, array, strict=True))
    ]
