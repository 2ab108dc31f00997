"""Writing a file so that a failure leaves the earlier one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import VesselStatError

STAGING_PREFIX = ".vesselstat-partial-"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write in place of `path`. It, and any file written beside it, moves there on success."""
    target = Path(path)
    try:
        with TemporaryDirectory(prefix=STAGING_PREFIX, dir=target.parent) as folder:
            staged = Path(folder, target.name)
            yield staged
            written = sorted(Path(folder).iterdir(), key=lambda file: file == staged)  # a header goes last
            for file in written:
                with file.open("r+b") as stream:  # a network drive may report a full disk only now
                    os.fsync(stream.fileno())
            for file in written:
                file.replace(target.with_name(file.name))
    except OSError as error:
        raise VesselStatError(f"cannot write {target}: {error.strerror or error}") from error
