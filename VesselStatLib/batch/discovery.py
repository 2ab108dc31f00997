"""The scans among a user's files and folders."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import VesselStatError
from ..failures import cause_of, one_line
from ..files.dicom import open_series
from ..files.dicom_index import Series, find_series, is_dicom, matching, series_of
from ..files.images import SUFFIXES, files_under, open_image
from ..files.source import Source
from ..files.volumes import data_files
from ..files.writing import SEGMENTATION
from ..progress import Progress


@dataclass(frozen=True)
class Entry:
    """One scan, or an input that gave none. Only paths name it: headers hold patients' data."""

    path: Path  # a file, or a DICOM folder
    series: Series | None = None
    qualifier: str = ""  # tells it from the other series of its folder
    problem: str = ""

    @property
    def title(self) -> str:
        """For the summary."""
        return one_line(f"{self.path} ({self.qualifier})" if self.qualifier else str(self.path))

    @property
    def stem(self) -> str:
        """Its name without the format's extension."""
        name = self.path.resolve().name if self.path.name in ("", "..") else self.path.name
        suffixes = (suffix for suffix in (*SUFFIXES, ".dcm") if name.lower().endswith(suffix))
        return name[: len(name) - len(next(suffixes, ""))] or "scan"

    @property
    def identity(self) -> str:
        """The same for two entries only if they are one scan, however the paths were spelled."""
        file = min(self.series.files) if self.series else self.path
        return f"{file.parent.resolve() / file.name}{self.problem and self.qualifier}"

    def files(self) -> tuple[Path, ...]:
        """The files that a change to the scan would show in."""
        return self.series.files if self.series else (self.path, *data_files(self.path))

    def open(self) -> Source:
        """Read its header."""
        return open_series(self.series, self.path) if self.series else open_image(self.path)


def find_scans(
    inputs: Sequence[Path], skipped: frozenset[Path], wanted: str | None, progress: Progress
) -> list[Entry]:
    """Each scan once, in order. The folders in `skipped` are not searched; `wanted` chooses DICOM series."""
    entries: dict[str, Entry] = {}
    in_a_series: set[Path] = set()
    for path in inputs:
        if path in in_a_series:  # a shell's *.dcm names every slice
            continue
        try:
            found = list(_in_folder(path, skipped, wanted, progress)) if path.is_dir() else [_of_file(path)]
        except (VesselStatError, OSError) as error:
            found = [Entry(path, problem=cause_of(error))]
        for entry in found or [Entry(path, problem="the folder holds no scan")]:
            entries.setdefault(entry.identity, entry)
            in_a_series.update(entry.series.files if entry.series else ())
    return list(entries.values())


def _of_file(path: Path) -> Entry:
    if not path.exists():
        return Entry(path, problem=f"{path} does not exist")
    if path.name.lower().endswith(SUFFIXES) or not is_dicom(path):
        return Entry(path)
    return Entry(path, series_of(path))


def _in_folder(
    folder: Path, skipped: frozenset[Path], wanted: str | None, progress: Progress
) -> Iterator[Entry]:
    others = []
    for path in files_under(folder, skipped):
        if not path.name.lower().endswith(SUFFIXES):
            others.append(path)
        elif not path.name.lower().endswith(SEGMENTATION):
            yield Entry(path)
    unreadable = []

    def dicom_files() -> Iterator[Path]:
        for number, path in enumerate(others):
            progress(number / len(others), "Finding scans")
            try:
                if is_dicom(path):
                    yield path
            except OSError as error:
                unreadable.append(Entry(path, problem=cause_of(error)))

    studies = defaultdict(list)
    for series in find_series(dicom_files()):
        first = series.instances[0]
        studies[first.study_uid or series.folder].append(replace(series, label=first.series_number))
    chosen = []
    for number, study in enumerate(studies.values(), 1):
        scans = matching(study, wanted) if wanted else [s for s in study if not s.instances[0].scout] or study
        chosen += scans
        if not scans:
            problem = f"the study has no series that matches --series {wanted}"
            yield Entry(study[0].folder, qualifier=f"study {number}", problem=problem)
    chosen.sort(key=lambda series: series.folder)
    sharing = Counter(series.folder for series in chosen)
    for series in chosen:
        if sharing[series.folder] == 1:
            yield Entry(series.folder, series)
        elif len(series.files) == 1:
            yield Entry(series.files[0], series)
        else:
            yield Entry(
                series.folder, series, f"series {series.label if series.label.isdecimal() else ''}".strip()
            )
    yield from unreadable
