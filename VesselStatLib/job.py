"""One scan from its files to its outputs: what `segment` does once, and `batch` for each."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from os import W_OK, access
from pathlib import Path

import numpy as np

from .errors import VesselStatError
from .figures.views import strip, views_of
from .files.atomic import replacing
from .files.grid import Grid
from .files.images import Volume, check_fits, open_image, read_volume
from .files.masks import laid_on, read_labels, squared
from .files.points import Point, indices_of, read_points
from .files.source import Source
from .files.writing import files_written, write_mask
from .progress import Progress, part
from .results import Result
from .segmentation import segment
from .settings import Settings
from .tables import write_branches
from .vessel_tree import Tree

PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
THUMBNAIL_PIXELS = 320
NO_VOXEL_SIZE = "A picture's voxel size is often a placeholder; if it matters, give it with --spacing."


@dataclass(frozen=True, kw_only=True)
class Request:
    """Everything besides the scan that decides a result."""

    settings: Settings
    frame: int | str | None = None
    channel: int | None = None
    spacing: tuple[float, ...] | None = None  # along the array's axes
    mask: Path | None = None
    label: str | None = None
    points: tuple[Point, ...] = ()
    point_list: Path | None = None


@dataclass(frozen=True)
class Outputs:
    """The files to write."""

    mask: Path
    plot: Path | None = None
    report: Path | None = None
    branches: Path | None = None
    thumbnail: Path | None = None

    def paths(self) -> list[Path]:
        """Those that are wanted."""
        return [path for path in vars(self).values() if path]


@dataclass(frozen=True)
class Outcome:
    """What a job found."""

    result: Result
    grid: Grid
    tree: Tree | None  # if an output needed it


def run_job(source: Source, request: Request, outputs: Outputs, progress: Progress) -> Outcome:
    """Segment `source` and write `outputs`. Unless every one can be written, none is."""
    mask_source = open_image(request.mask) if request.mask else None
    inputs = [*source.files, *(mask_source.files if mask_source else ()), *filter(None, [request.point_list])]
    _check_formats(outputs)
    check_outputs([*files_written(outputs.mask, source.grid), *outputs.paths()[1:]], inputs)
    check_fits(source, request.settings.method)
    grid = source.grid.with_spacing(request.spacing)
    listed = read_points(request.point_list) if request.point_list else []
    points = indices_of([*request.points, *listed], source.grid)

    progress(0, "Reading")
    region = None
    if mask_source:
        region = laid_on(read_labels(mask_source, request.label), source.grid, mask_source.path)
    array = read_volume(
        source, frame=request.frame, channel=request.channel, method=request.settings.method
    ).array
    measuring = bool(outputs.report or outputs.branches)
    segmented = 0.65 if measuring else 0.9
    result = segment(
        array,
        grid.spacing,
        mask=region,
        points=points,
        orientation=grid.orientation,
        settings=request.settings,
        progress=part(progress, 0.08, segmented),
    )
    notes = (*source.notes, *mask_notes(mask_source, request.label), *result.notes)
    result = replace(result, notes=notes if grid.placed or request.spacing else (*notes, NO_VOXEL_SIZE))
    tree, tree_grid = None, grid
    if measuring:
        tree, tree_grid = measured(Volume(result.mask, grid), part(progress, segmented, 0.9))

    progress(0.9, "Writing")
    orientation = grid.orientation if grid.placed else None
    with ExitStack() as stack:
        write_mask(result.mask, grid, stack.enter_context(replacing(outputs.mask)))
        if outputs.plot or outputs.thumbnail:
            dark = request.settings.dark
            views = views_of(
                array, grid.spacing, result.mask, dark=dark, orientation=orientation, region=region
            )
        if outputs.thumbnail:
            strip(views, THUMBNAIL_PIXELS).save(stack.enter_context(replacing(outputs.thumbnail)), quality=90)
        if outputs.plot:
            from .figures.chart import save_overview

            save_overview(views, result, stack.enter_context(replacing(outputs.plot)))
        if outputs.report:
            from .report import render_report

            name = source.path.resolve().name if source.path.is_dir() else source.path.name
            page = render_report(
                array, grid.spacing, result, orientation=orientation, tree=tree, name=name, region=region
            )
            stack.enter_context(replacing(outputs.report)).write_text(page, "utf-8", "replace")
        if outputs.branches and tree:
            save_branches(tree, tree_grid, stack.enter_context(replacing(outputs.branches)))
    return Outcome(result, grid, tree)


def measured(mask: Volume, progress: Progress) -> tuple[Tree, Grid]:
    """The tree of a mask, and the grid that its points are on."""
    from .stages.measurement import measure

    mask = squared(mask)
    return measure(mask.array, mask.spacing, progress=progress), mask.grid


def save_branches(tree: Tree, grid: Grid, path: Path) -> None:
    """Write the table of branches, with their places in the patient."""
    to_lps = np.vstack([np.column_stack([*grid.directions, grid.origin]), (0, 0, 0, 1)])
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        write_branches(file, tree, to_lps)


def mask_notes(mask: Source | None, label: str | None) -> tuple[str, ...]:
    """A word of caution if a mask is several segments taken as one."""
    if mask is None or label is not None or len(mask.segments) < 2:
        return ()
    return (f"The mask's {len(mask.segments)} segments were taken together; choose one with --label.",)


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, an output that is an input, is given twice or cannot be written."""
    inputs = [path for path in inputs if path.exists()]
    places = [str(path.resolve()).casefold() for path in outputs]
    for path, place in zip(outputs, places, strict=True):
        if path.exists() and any(path.samefile(other) for other in inputs):
            raise VesselStatError(f"the output {path} would overwrite an input: choose another name")
        if places.count(place) > 1:
            raise VesselStatError(f"{path} is given for two outputs")
        if path.is_dir():
            raise VesselStatError(f"the output {path} is a folder: name a file")
        if not path.parent.is_dir():
            raise VesselStatError(f"cannot write {path}: the folder {path.parent} does not exist")
        if not access(path if path.exists() else path.parent, W_OK):
            raise VesselStatError(f"cannot write {path}: permission denied")


def _check_formats(outputs: Outputs) -> None:
    for path, suffixes in ((outputs.plot, PLOT_SUFFIXES), (outputs.report, (".html", ".htm"))):
        if path and path.suffix.lower() not in suffixes:
            raise VesselStatError(f"{path} needs one of the extensions {', '.join(suffixes)}")
