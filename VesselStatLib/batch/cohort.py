"""A whole batch, from inputs to summary."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ..errors import VesselStatError
from ..files.atomic import STAGING_PREFIX, check_outputs
from ..job import Request
from ..limits import memory_available
from ..parallel import thread_count
from ..progress import Progress, silent
from .discovery import Entry, find_scans
from .pool import Failure, run_all
from .records import FAILED, RECORDS, SUBFOLDERS, Record, Row, digest, load_records, names_for, outputs_of
from .summary import INDEX, PENDING, SUMMARY, write_summary
from .task import Task, do


def run_batch(
    inputs: Sequence[Path],
    folder: Path,
    request: Request,
    *,
    series: str | None = None,
    plots: bool = False,
    reports: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> tuple[list[Row], int]:
    """Do what `folder` still lacks. Return the summary's rows, and how many an earlier run had done."""
    if folder.exists() and not folder.is_dir():
        raise VesselStatError(f"the output {folder} is a file: name a folder")
    cores = thread_count()
    ours = frozenset(path.resolve() for path in (folder, *(folder / name for name in SUBFOLDERS)))
    entries = _without_masks(find_scans(inputs, ours, series, progress), request)
    (folder / RECORDS).mkdir(parents=True, exist_ok=True)
    check_outputs([folder / SUMMARY, folder / INDEX], inputs)
    rows: list[Row] = [
        {"input": entry.title, "status": FAILED if entry.problem else PENDING, "cause": entry.problem}
        for entry in entries
    ]
    open_rows = [row for row in rows if row["status"] == PENDING]
    tasks = _plan([entry for entry in entries if not entry.problem], folder, request, plots, reports)
    todo = []
    for task, row in zip(tasks, open_rows, strict=True):
        if task.is_done():
            row |= {**task.record.row, "output": task.outputs.mask.name, "written": task.record.written}
        else:
            todo.append((task, row))

    def done(finished: float) -> None:
        ended = sum(row["status"] != PENDING for _, row in todo)
        progress(finished / len(todo), f"{ended} of {len(todo)} scans")

    work = [task for task, _ in todo]
    try:
        with closing(
            run_all(do, work, jobs=jobs or cores, cores=cores, memory=memory_available(), done=done)
        ) as ends:
            for number, outcome in ends:
                task, row = todo[number]
                if isinstance(outcome, Failure):
                    row |= {"status": FAILED, "cause": outcome.cause}
                else:
                    row |= {**outcome, "output": task.outputs.mask.name, "written": task.written()}
    finally:
        for place in (*ours, folder / RECORDS):  # a worker that was killed could not tidy up
            for staging in place.glob(f"{STAGING_PREFIX}*"):
                shutil.rmtree(staging, ignore_errors=True)
        write_summary(folder, rows, request.settings)
    return rows, len(tasks) - len(todo)


def _plan(entries: list[Entry], folder: Path, request: Request, plots: bool, reports: bool) -> list[Task]:
    """Give each scan its name, and claim that on disk before anything is written under it."""
    records, tasks = load_records(folder), []
    for entry, name in zip(entries, names_for(entries, records, folder), strict=True):
        if name not in records:
            records[name] = Record(digest(entry.identity))
            records[name].save(folder, name)
        outputs = outputs_of(folder, name, plots=plots, reports=reports)
        for path in outputs.paths():
            path.parent.mkdir(exist_ok=True)
        tasks.append(Task(entry, _request_for(entry, request), folder, name, outputs, records[name]))
    return tasks


def _request_for(entry: Entry, request: Request) -> Request:
    def filled(pattern: Path | None) -> Path | None:
        if pattern is None:
            return None
        return Path(str(pattern).replace("{folder}", str(entry.path.parent)).replace("{name}", entry.stem))

    return replace(request, mask=filled(request.mask), point_list=filled(request.point_list))


def _without_masks(entries: list[Entry], request: Request) -> list[Entry]:
    """A folder of scans often holds their masks too."""
    masks = {mask.resolve() for entry in entries if (mask := _request_for(entry, request).mask)}
    return [entry for entry in entries if entry.path.resolve() not in masks] or entries
