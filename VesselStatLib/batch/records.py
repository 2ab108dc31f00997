"""What a batch remembers in its folder, so that running it again does only what is missing."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from ..errors import VesselStatError
from ..files.atomic import replacing
from ..files.writing import SEGMENTATION
from ..job import Outputs
from .discovery import Entry

FORMAT_VERSION = 1
RECORDS = ".vesselstat"
SUBFOLDERS = ("plots", "reports", "branches", "thumbnails")
OK, DOUBTFUL, FAILED = "ok", "doubtful", "failed"
_LONGEST_STEM = 60  # characters: with a parent's name and an extension, within any file system's limit
_SAMPLED_BYTES = 2**15

Row = dict[str, Any]  # of the summary


@dataclass(frozen=True)
class Record:
    """Whose a name is and, once that scan is done, what was made from what."""

    scan: str  # a digest of its path, which can hold a patient's name
    signature: str = ""  # a digest of the inputs and the settings
    segmentation: str = ""  # a digest of the file as it was written
    written: list[str] = field(default_factory=list)
    row: Row = field(default_factory=dict)

    def save(self, folder: Path, name: str) -> None:
        """Replace the record of `name`."""
        with replacing(folder / RECORDS / f"{name}.json") as staged:
            staged.write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}), "utf-8")


def load_records(folder: Path) -> dict[str, Record]:
    """The records in `folder`, by name. One that is damaged is as good as none."""
    records = {}
    for file in sorted((folder / RECORDS).glob("*.json")):
        try:
            fields = json.loads(file.read_bytes())
            version = fields.pop("format_version")
            if version == FORMAT_VERSION:
                records[file.stem] = Record(**fields)
        except (ValueError, TypeError, LookupError, AttributeError):
            continue
        if version != FORMAT_VERSION:
            raise VesselStatError(
                f"{folder} was written by a later VesselStat: update, or use another folder"
            )
    return records


def outputs_of(folder: Path, name: str, *, plots: bool = True, reports: bool = True) -> Outputs:
    """Where the files of `name` go."""
    plot, report, branches, thumbnail = (
        folder / subfolder / f"{name}{suffix}"
        for subfolder, suffix in zip(SUBFOLDERS, (".png", ".html", ".csv", ".jpg"), strict=True)
    )
    mask = folder / f"{name}{SEGMENTATION}"
    return Outputs(mask, plot if plots else None, report if reports else None, branches, thumbnail)


def names_for(entries: Sequence[Entry], records: dict[str, Record], folder: Path) -> list[str]:
    """A name for each: the one that it had before, or one that no record and no file has."""
    known = {record.scan: name for name, record in records.items()}
    taken = {name.casefold() for name in records}  # Windows and macOS do not tell cases apart
    stems = Counter(_stem(entry).casefold() for entry in entries)

    def free(name: str) -> bool:
        return name.casefold() not in taken and not any(
            path.exists() for path in outputs_of(folder, name).paths()
        )

    names = []
    for entry in entries:
        candidates = _candidates(entry, shared=stems[_stem(entry).casefold()] > 1)
        names.append(known.get(digest(entry.identity)) or next(filter(free, candidates)))
        taken.add(names[-1].casefold())
    return names


def digest(*parts: object) -> str:
    """A fingerprint of plain values."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def file_digest(path: Path) -> str:
    """A fingerprint of a file's bytes."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


def stamp(path: Path) -> tuple[str, int, int, str]:
    """What changes when a file does, without reading it all. Archives can give two versions one date."""
    status = path.stat()
    with path.open("rb") as file:
        file.seek(max(status.st_size - _SAMPLED_BYTES, 0) // 2)
        middle = hashlib.sha256(file.read(_SAMPLED_BYTES)).hexdigest()
    return str(path.resolve()), status.st_size, status.st_mtime_ns, middle


def _stem(entry: Entry) -> str:
    return "-".join(filter(None, (entry.stem[:_LONGEST_STEM], entry.qualifier.replace(" ", ""))))


def _candidates(entry: Entry, *, shared: bool) -> Iterator[str]:
    stem = _stem(entry).lstrip(".") or "scan"
    placed = (
        f"{entry.path.absolute().parent.name[: _LONGEST_STEM // 4]}-{stem}".lstrip(".-") if shared else stem
    )
    yield placed
    yield from (f"{placed}-{number}" for number in count(2))
