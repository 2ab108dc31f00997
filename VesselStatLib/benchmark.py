"""Score every method, beside the baselines, on a folder of labelled cases.

A case is a folder with these files, the images in any format that can be read:

    image.nii.gz   the scan
    label.nii.gz   the reference vessels; a case without it is passed over
    mask.nii.gz    optional: the organ that a user would select. The methods get it, and are scored inside it
    scored.nii.gz  optional: where the label is complete. The methods never see it
    case.json      optional: {"dark": true} for dark vessels

Cases whose names differ only in a last number, such as `dsa_1` and `dsa_2`, form a group.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from .baselines import BASELINES, segment_by
from .errors import VesselStatError
from .files.images import SUFFIXES, Volume, read_image
from .files.masks import read_mask
from .progress import Progress, part, silent
from .scan import Scan
from .segmentation import segment
from .settings import METHODS, Settings
from .stages.metrics import cl_dice, dice


@dataclass(frozen=True)
class Case:
    """A scan, its inputs and its answer. The masks are boolean, on the scan's grid."""

    volume: Volume
    dark: bool
    mask: np.ndarray | None
    label: np.ndarray | None
    scored: np.ndarray | None

    @classmethod
    def read(cls, folder: Path) -> "Case":
        image = _file(folder, "image")
        if image is None:
            raise VesselStatError(f"{folder} has no scan, such as image.nii.gz")
        volume = read_image(image)
        paths = (_file(folder, name) for name in ("mask", "label", "scored"))
        masks = (None if path is None else read_mask(path, volume.grid) for path in paths)
        return cls(volume, _is_dark(folder / "case.json"), *masks)


@dataclass(frozen=True)
class Row:
    """One method, or baseline, on one case."""

    case: str
    method: str
    dice: float
    cl_dice: float

    @property
    def group(self) -> str:
        return re.sub(r"[_-]\d+$", "", self.case)


def run(
    folder: str | os.PathLike[str], *, methods: Sequence[str] = METHODS, progress: Progress | None = None
) -> list[Row]:
    """Score `methods`, with their default settings, and the baselines on each labelled case in `folder`."""
    folder, progress = Path(folder), progress or silent
    if not folder.is_dir():
        raise VesselStatError(f"{folder} is not a folder")
    cases = [path for path in sorted(folder.iterdir()) if path.is_dir() and _file(path, "label")]
    if not cases:
        raise VesselStatError(f"{folder} has no cases: each is a folder with image.nii.gz and label.nii.gz")
    rows: list[Row] = []
    for done, path in enumerate(cases):
        try:
            rows += _score(path, methods, part(progress, done / len(cases), (done + 1) / len(cases)))
        except VesselStatError as error:
            raise VesselStatError(f"case {path.name}: {error}") from error
    progress(1.0, "Done")
    return rows


def format_table(rows: Sequence[Row]) -> str:
    """A Markdown table of mean Dice / clDice: a line for each group of cases, a column for each method."""
    methods = list(dict.fromkeys(row.method for row in rows))
    lines = [["Dice / clDice", "Cases", *methods], ["---"] * (2 + len(methods))]
    for group in dict.fromkeys(row.group for row in rows):
        columns = [[row for row in rows if (row.group, row.method) == (group, method)] for method in methods]
        means = (f"{fmean(r.dice for r in c):.2f} / {fmean(r.cl_dice for r in c):.2f}" for c in columns)
        lines.append([re.sub(r"([\\|<*`\[])", r"\\\1", group), str(len(columns[0])), *means])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _score(folder: Path, methods: Sequence[str], progress: Progress) -> Iterator[Row]:
    case, names = Case.read(folder), [*methods, *BASELINES]
    array, spacing = case.volume.array, case.volume.spacing
    inside = np.ones(array.shape, bool)
    for region in (case.mask, case.scored):
        inside &= True if region is None else region
    if case.label is None or not inside.any():
        raise VesselStatError("nothing is left to score inside its mask and its scored region")
    label = case.label & inside
    for done, name in enumerate(names):

        def step(fraction: float, stage: str, done: int = done) -> None:
            progress((done + fraction) / len(names), f"{folder.name}: {names[done]}")

        step(0, name)
        if name in BASELINES:
            found = segment_by(BASELINES[name], Scan.checked(array, spacing, case.mask), case.dark)
        else:
            settings, turn = Settings(method=name, dark=case.dark), case.volume.orientation
            found = segment(
                array, spacing, mask=case.mask, orientation=turn, settings=settings, progress=step
            ).mask
        found = found & inside
        yield Row(folder.name, name, dice(found, label), cl_dice(found, label, spacing))


def _file(folder: Path, name: str) -> Path | None:
    paths = (folder / f"{name}{suffix}" for suffix in (*SUFFIXES, ".seg.nrrd"))
    return next((path for path in paths if path.is_file()), None)


def _is_dark(path: Path) -> bool:
    try:
        facts = json.loads(path.read_bytes()) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise VesselStatError(f"{path} cannot be read as JSON: {error}") from error
    if not isinstance(facts, dict):
        raise VesselStatError(f'{path} must hold an object, such as {{"dark": true}}')
    return Settings(dark=facts.get("dark", False)).dark
