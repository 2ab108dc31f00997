"""Sorting DICOM files into series, from their headers alone."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import VesselStatError

if TYPE_CHECKING:
    from pydicom import Dataset

ROUNDING = 1e-3  # direction cosines and pixel sizes are rounded afresh in each slice's header
_RUN_TAGS = ("FrameTime", "FrameTimeVector", "CineRate")
_RUN_MODALITIES = ("XA", "RF", "US")
_FIRST_GROUPS = (b"\x02\x00", b"\x08\x00")  # how a file with no preamble starts


@dataclass(frozen=True, slots=True)
class Instance:
    """What is needed of one file. It holds no name, date or patient number."""

    path: Path
    series_uid: str = ""
    study_uid: str = ""
    uid: str = ""
    series_number: str = ""
    description: str = ""
    modality: str = ""
    scout: bool = False
    whole: bool = False
    size: tuple[int, ...] = ()  # rows, columns
    frames: int = 1
    bytes_per_pixel: int = 0
    timed: bool = False  # its frames are moments, unless they have positions
    order: tuple[int, ...] = ()  # among the files at one position
    positions: tuple[tuple[float, ...], ...] = ()  # one a frame, if it has any
    cosines: tuple[float, ...] = ()
    pixel_spacing: tuple[float, ...] = ()


@dataclass(frozen=True)
class Series:
    """Files that make one scan."""

    instances: tuple[Instance, ...]
    label: str = ""  # what `--series` calls it

    @property
    def files(self) -> tuple[Path, ...]:
        """Its files, in no particular order."""
        return tuple(instance.path for instance in self.instances)

    @property
    def folder(self) -> Path:
        """The deepest folder that holds all of it."""
        folders = {instance.path.parent for instance in self.instances}
        first = self.instances[0].path
        return next(p for p in first.parents if all(folder.is_relative_to(p) for folder in folders))

    def __str__(self) -> str:
        first = self.instances[0]
        if not first.size:
            return f"{self.label} (damaged)"
        count = sum(instance.frames for instance in self.instances)
        size = " × ".join(map(str, (*first.size[::-1], count)))
        described = f'"{first.description}"' if first.description else ""
        return f"{self.label} ({', '.join(filter(None, (first.modality, size, described)))})"


def is_dicom(path: Path) -> bool:
    """Whether `path` starts as a DICOM file does, or is named as one."""
    with path.open("rb") as file:
        start = file.read(132)
    bare = start[:2] in _FIRST_GROUPS and start[3:4] == b"\0" and path.suffix.lower() not in (".raw", ".img")
    return start[128:] == b"DICM" or bare or path.suffix.lower() == ".dcm"


def find_series(files: Iterable[Path]) -> list[Series]:
    """The image series among `files`, which are all DICOM, in the order of their numbers."""
    with warnings.catch_warnings(action="ignore"):  # pydicom's quote the header
        instances = [instance for instance in map(_read_instance, files) if instance]
    by_uid = defaultdict(list)
    for instance in instances:
        by_uid[instance.series_uid].append(instance)
    groups = [group for members in by_uid.values() for group in _scans_of([i for i in members if i.size])]
    for broken in (instance for instance in instances if not instance.size):
        # It may be a slice of any series beside it that fits what is left of its UID.
        beside = (group for group in groups if group[0].path.parent == broken.path.parent)
        owners = [group for group in beside if group[0].series_uid.startswith(broken.series_uid)]
        for group in owners:
            group.append(broken)
        if not owners:
            groups.append([broken])
    groups.sort(key=lambda group: (group[0].series_number.zfill(12), group[0].series_uid, group[0].path))
    numbers = [group[0].series_number for group in groups]
    if "" in numbers or len(set(numbers)) < len(numbers):
        numbers = [str(index + 1) for index in range(len(groups))]
    return [Series(tuple(group), number) for group, number in zip(groups, numbers, strict=True)]


def series_of(path: Path) -> Series:
    """The scan that one file belongs to: a slice stands for its series, as it does in Slicer."""
    alone = find_series([path])
    if not alone:
        raise VesselStatError(
            f"{path} is DICOM but not a scan; export a DICOM segmentation as .seg.nrrd first"
        )
    if len(alone[0].instances[0].positions) != 1:
        return alone[0]
    beside = (file for file in path.parent.iterdir() if file.is_file() and not file.name.startswith("."))
    every = find_series([*sorted(file for file in beside if file != path and is_dicom(file)), path])
    return next((series for series in every if path in series.files), alone[0])


def matching(series: Sequence[Series], wanted: str) -> list[Series]:
    """The series with that number or UID or, if there is none, with those words in their description."""
    exact = [one for one in series if wanted in (one.label, one.instances[0].series_uid)]
    if exact or wanted.isdecimal():
        return exact
    return [one for one in series if wanted.casefold() in one.instances[0].description.casefold()]


def choose(series: Sequence[Series], wanted: str | None, folder: Path) -> Series:
    """The one series that the user means, or an error that lists them."""
    found = series if wanted is None else matching(series, wanted)
    if len(found) == 1:
        return found[0]
    problem = f"holds {len(found)} DICOM series" if found else "has no such series"
    listed = "; ".join(map(str, found or series))
    raise VesselStatError(f"{folder} {problem}; choose one with --series NUMBER: {listed}")


def _scans_of(instances: list[Instance]) -> list[list[Instance]]:
    """One series' files, split where they cannot be one scan."""
    runs = [[instance] for instance in instances if instance.frames > 1]
    stacks: list[list[Instance]] = []
    for instance in (instance for instance in instances if instance.frames == 1):
        stack = next((stack for stack in stacks if _alike(stack[0], instance)), None)
        if stack is None:
            stacks.append([instance])
        else:
            stack.append(instance)
    if any(len(stack) > 1 for stack in stacks):  # scanners add a lone picture of where the slices lie
        stacks = [stack for stack in stacks if len(stack) > 1]
    return runs + [_without_copies(part) for stack in stacks for part in _by_folder(stack)]


def _alike(first: Instance, other: Instance) -> bool:
    ours, theirs = (
        (*instance.size, *instance.cosines, *instance.pixel_spacing) for instance in (first, other)
    )
    return len(ours) == len(theirs) and all(abs(a - b) < ROUNDING for a, b in zip(ours, theirs, strict=True))


def _by_folder(stack: list[Instance]) -> list[list[Instance]]:
    """Folders that repeat each other's slices hold separate scans; others hold parts of one."""
    folders = defaultdict(list)
    for instance in stack:
        folders[instance.path.parent].append(instance)
    places = Counter(place for part in folders.values() for place in {i.positions for i in part})
    return list(folders.values()) if max(places.values()) > 1 else [stack]


def _without_copies(stack: list[Instance]) -> list[Instance]:
    return list({(i.uid or i.path, i.positions, i.order): i for i in stack}.values())


def _read_instance(path: Path) -> Instance | None:
    """None for a file that holds no scan, such as a report; one with no size if it is damaged."""
    import pydicom  # large, and a batch of other formats also loads this module
    from pydicom.uid import UID

    try:
        with path.open("rb") as file:
            header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
            left = path.stat().st_size - file.tell()
        kind = UID(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID") or "")
        if kind.type == "SOP Class" and "Image Storage" not in kind.name:
            return None
        if not header.get("Rows"):
            private = left == 0 and kind.is_private and "SeriesInstanceUID" in header
            return None if private else Instance(path, str(header.get("SeriesInstanceUID", "")))
        return _described(path, header, left)
    except Exception:  # pydicom raises whatever a damaged header happens to cause
        return Instance(path)


def _described(path: Path, header: "Dataset", bytes_left: int) -> Instance:
    frames = int(header.get("NumberOfFrames") or 1)
    size = (int(header.Rows), int(header.Columns))
    bits = int(header.BitsAllocated) * int(header.get("SamplesPerPixel") or 1)
    syntax = header.file_meta.get("TransferSyntaxUID")
    packed = syntax is not None and (syntax.is_private or syntax.is_compressed or syntax.is_deflated)
    packed = packed or header.get("PhotometricInterpretation") == "YBR_FULL_422"
    modality = str(header.get("Modality") or "")
    instance = Instance(
        path,
        series_uid=str(header.get("SeriesInstanceUID") or ""),
        study_uid=str(header.get("StudyInstanceUID") or ""),
        uid=str(header.get("SOPInstanceUID") or ""),
        series_number=str(header.get("SeriesNumber") or ""),
        description=str(header.get("SeriesDescription") or "").strip(),
        modality=modality,
        scout="LOCALIZER" in (header.get("ImageType") or ()),
        whole=packed or bytes_left * 8 >= frames * size[0] * size[1] * bits,
        size=size,
        frames=frames,
        bytes_per_pixel=-(-bits // 8),
        timed=modality in _RUN_MODALITIES or any(tag in header for tag in _RUN_TAGS),
        order=tuple(int(header.get(tag) or 0) for tag in ("TemporalPositionIdentifier", "InstanceNumber")),
    )
    positions = tuple(
        _numbers(header, "PlanePositionSequence", "ImagePositionPatient", n) for n in range(frames)
    )
    cosines = _numbers(header, "PlaneOrientationSequence", "ImageOrientationPatient", 0)
    spacing = _numbers(header, "PixelMeasuresSequence", "PixelSpacing", 0)
    one_each = frames == 1 or "PerFrameFunctionalGroupsSequence" in header
    if not one_each or any(len(position) != 3 for position in positions) or len(cosines) != 6:
        return instance
    return replace(instance, positions=positions, cosines=cosines, pixel_spacing=spacing)


def _numbers(header: "Dataset", group: str, tag: str, frame: int) -> tuple[float, ...]:
    """A frame's value of `tag`, wherever a classic or an enhanced file keeps it."""
    holders: list[Any] = [
        *header.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1],
        *header.get("SharedFunctionalGroupsSequence", []),
    ]
    for item in (*(item for holder in holders for item in holder.get(group, [])), header):
        if item.get(tag):
            return tuple(np.ravel(item.get(tag)).astype(float).tolist())
    return ()
