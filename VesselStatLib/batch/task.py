"""One scan of a batch, as a worker does it."""

from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path

from .. import __version__
from ..errors import VesselStatError
from ..files.volumes import data_files
from ..files.writing import SEGMENTATION
from ..job import Outputs, Request, run_job
from ..limits import check_size, memory_needed
from ..settings import ADAPTIVE
from .discovery import Entry
from .pool import Line
from .records import Record, Row, digest, file_digest, outputs_of, stamp
from .summary import row_of


@dataclass(frozen=True)
class Task:
    """A scan, what to do with it, and what was done before."""

    entry: Entry
    request: Request
    folder: Path
    name: str
    outputs: Outputs
    record: Record

    def signature(self) -> str:
        """A fingerprint of all that decides the result."""
        others = [path for path in (self.request.mask, self.request.point_list) if path]
        files = [*self.entry.files(), *others, *(file for path in others for file in data_files(path))]
        choices = asdict(self.request) | {"settings": self.request.settings.in_effect()}
        del choices["mask"], choices["point_list"]
        return digest(__version__, choices, sorted(map(stamp, files)))

    def written(self) -> list[str]:
        """Its outputs, from the batch's folder."""
        return [path.relative_to(self.folder).as_posix() for path in self.outputs.paths()]

    def is_done(self) -> bool:
        """Whether an earlier run made every output from the same input and settings."""
        try:
            there = all(path.stat().st_size for path in self.outputs.paths())
            return (
                there
                and self.record.signature == self.signature()
                and {*self.written()} <= {*self.record.written}
            )
        except (OSError, VesselStatError):
            return False


def do(task: Task, line: Line) -> Row:
    """Segment, measure and record one scan."""
    source = task.entry.open()
    signature, shape = task.signature(), source.grid.shape
    check_size(shape)
    # Measuring takes no more than the default method does.
    line.reserve(
        source.nbytes + max(memory_needed(shape, m) for m in (task.request.settings.method, ADAPTIVE))
    )
    _keep_edits(task)
    if task.record.signature:  # from here until the new record is saved, the files are neither run's
        replace(task.record, signature="").save(task.folder, task.name)
    row = row_of(run_job(source, task.request, task.outputs, line.progress))
    for stale in {*outputs_of(task.folder, task.name).paths()} - {*task.outputs.paths()}:
        stale.unlink(missing_ok=True)  # a plot or a report of the earlier result
    mask = file_digest(task.outputs.mask)
    record = replace(task.record, signature=signature, segmentation=mask, written=task.written(), row=row)
    record.save(task.folder, task.name)
    return row


def _keep_edits(task: Task) -> None:
    """Move aside a segmentation that someone has changed since it was written."""
    mask = task.outputs.mask
    if mask.exists() and task.record.segmentation not in ("", file_digest(mask)) and mask.stat().st_size:
        spares = (mask.with_name(f"{task.name}.edited-{number}{SEGMENTATION}") for number in count(1))
        mask.rename(next(spare for spare in spares if not spare.exists()))
