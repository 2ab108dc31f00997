"""The private folder through which a parent and its worker talk.

The parent holds a lock in it for as long as it wants the worker. The system frees that lock however the
parent ends, so the worker learns of a cancel, a quit and a crash in the same way.
"""

import json
import pickle
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

PREFIX = "vesselstat-worker-"
REQUEST, REPLY, PID = "request", "reply", "pid"
_LOCK, _PROGRESS = "lock", "progress"

if sys.platform == "win32":
    import msvcrt

    def _lock(file: IO[bytes]) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _lock(file: IO[bytes]) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


class Folder:
    """One message under each name, a log of progress, and the owner's lock."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._held: IO[bytes] | None = None
        self._read_to = 0

    @classmethod
    def create(cls) -> "Folder":
        """A new folder that only this user can read, locked by this process."""
        folder = cls(tempfile.mkdtemp(prefix=PREFIX))
        folder._held = (folder.path / _LOCK).open("wb")
        _lock(folder._held)
        (folder.path / _PROGRESS).touch()
        return folder

    @classmethod
    def remove_abandoned(cls) -> None:
        """Delete what a power cut, which ends parent and worker at once, has left."""
        for path in Path(tempfile.gettempdir()).glob(PREFIX + "*"):
            with suppress(PermissionError):  # another user's
                # The log is made after the lock is taken: without it, the folder is still being set up.
                if (path / _PROGRESS).exists() and not cls(path).is_owned():
                    cls(path).remove()

    def is_owned(self) -> bool:
        """Whether the process that created the folder still holds it."""
        try:
            with (self.path / _LOCK).open("r+b") as file:
                _lock(file)
        except FileNotFoundError:
            return False
        except OSError:
            return True
        return False

    def remove(self) -> None:
        """Give up the lock and delete the folder. Windows keeps a file that the other side has open."""
        if self._held:
            self._held.close()
        shutil.rmtree(self.path, ignore_errors=True)

    def put(self, name: str, message: object) -> None:
        """Leave a message. A marker follows it, so that half of one is never read."""
        with (self.path / name).open("wb") as file:
            pickle.dump(message, file, protocol=5)  # 5 writes arrays without copying them
        (self.path / f"{name}-ready").mkdir()  # a directory has no open handle to block its removal

    def take(self, name: str) -> Any:
        """Read and delete a message, so that voxels are on disk only in passing. None if there is none."""
        marker = self.path / f"{name}-ready"
        if not marker.exists():
            return None
        with (self.path / name).open("rb") as file:
            message = pickle.load(file)
        (self.path / name).unlink()
        marker.rmdir()
        return message

    def report(self, fraction: float, stage: str) -> None:
        """A progress callback that writes to the log."""
        with (self.path / _PROGRESS).open("ab") as file:
            file.write(json.dumps([float(fraction), stage]).encode() + b"\n")

    def news(self) -> list[tuple[float, str]]:
        """What has been reported since the last call."""
        with (self.path / _PROGRESS).open("rb") as file:
            file.seek(self._read_to)
            lines = [line for line in file if line.endswith(b"\n")]
        self._read_to += sum(map(len, lines))
        return [tuple(json.loads(line)) for line in lines]
