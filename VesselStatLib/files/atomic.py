"""Writing files so that no input is touched, and a failure leaves an earlier output whole."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from ..errors import VesselStatError

STAGING_PREFIX = ".vesselstat-partial-"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write in place of `path`. It, and any file written beside it, moves there on success."""
    target = Path(path)
    # Not `tempfile`'s folder: on Windows its owner-only rights would stay with the file.
    folder = target.parent / f"{STAGING_PREFIX}{token_hex(4)}"
    staged = folder / target.name
    try:
        folder.mkdir()
        yield staged
        written = sorted(folder.iterdir(), key=lambda file: file == staged)  # a header goes last
        for file in written:
            with file.open("r+b") as stream:  # a network drive may report a full disk only now
                os.fsync(stream.fileno())
        for file in written:
            with suppress(OSError):  # there is no earlier file, or the drive has no modes
                shutil.copymode(target.with_name(file.name), file)
            file.replace(target.with_name(file.name))
    except OSError as error:
        raise VesselStatError(f"cannot write {target}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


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
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise VesselStatError(f"cannot write {path}: permission denied")
