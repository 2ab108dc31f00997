"""One scan from its files to its outputs: what `segment` does once, and `batch` for each."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .errors import VesselStatError
from .figures.views import strip, views_of
from .files.atomic import check_outputs, replacing
from .files.grid import Grid
from .files.images import NO_VOXEL_SIZE, Volume, check_fits, open_image, read_volume
from .files.masks import laid_on, mask_notes, read_labels
from .files.points import Point, indices_of, read_points
from .files.source import Source
from .files.writing import files_written, write_mask
from .measuring import measured, save_branches
from .progress import Progress, part
from .report import render_report
from .results import Result
from .settings import Settings
from .vessel_tree import Tree

PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
THUMBNAIL_PIXELS = 320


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

    from .segmentation import segment  # SciPy is large, and a batch's own process never needs it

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
    name = source.path.resolve().name if source.path.is_dir() else source.path.name
    outcome = Outcome(result, grid, tree)
    with ExitStack() as stack:

        def stage(path: Path) -> Path:
            return stack.enter_context(replacing(path))

        write_mask(result.mask, grid, stage(outputs.mask))
        if outputs.branches and tree:
            save_branches(tree, tree_grid, stage(outputs.branches))
        _illustrate(outcome, array, region, name, outputs, stage)
    return outcome


def _illustrate(
    outcome: Outcome,
    array: np.ndarray,
    region: np.ndarray | None,
    name: str,
    outputs: Outputs,
    stage: Callable[[Path], Path],
) -> None:
    result, spacing = outcome.result, outcome.grid.spacing
    orientation = outcome.grid.orientation if outcome.grid.placed else None
    if outputs.plot or outputs.thumbnail:
        dark = result.settings.dark
        views = views_of(array, spacing, result.mask, dark=dark, orientation=orientation, region=region)
    if outputs.thumbnail:
        strip(views, THUMBNAIL_PIXELS).save(stage(outputs.thumbnail), quality=90)
    if outputs.plot:
        from .figures.chart import save_overview  # matplotlib is slow to load

        save_overview(views, result, stage(outputs.plot))
    if outputs.report:
        page = render_report(
            array, spacing, result, orientation=orientation, tree=outcome.tree, name=name, region=region
        )
        stage(outputs.report).write_text(page, "utf-8", "replace")


def _check_formats(outputs: Outputs) -> None:
    for path, suffixes in ((outputs.plot, PLOT_SUFFIXES), (outputs.report, (".html", ".htm"))):
        if path and path.suffix.lower() not in suffixes:
            raise VesselStatError(f"{path} needs one of the extensions {', '.join(suffixes)}")
