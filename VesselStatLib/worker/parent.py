"""Starting, polling and ending a worker."""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from ..errors import VesselStatError
from .folder import PID, REPLY, REQUEST, Folder

EXIT_SECONDS = (
    0.4  # how long to wait for a killed process; twice this is within the second that a cancel may take
)

# Paths travel as ASCII in the environment: Slicer's launcher re-encodes its arguments on Windows.
_BOOTSTRAP = (
    "import json, os, sys; root, folder = json.loads(os.environ['VESSELSTAT_WORKER']); "
    "sys.path.insert(0, root); from VesselStatLib.worker.child import serve; serve(folder)"
)


class Worker:
    """A child process that runs one method of `tasks.Tasks` at a time. No call waits for the task."""

    def __init__(self) -> None:
        self.fraction, self.stage = 0.0, ""
        self.busy = False
        Folder.remove_abandoned()
        try:
            self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the process)
            self._folder = Folder.create()
        except OSError as error:
            raise _unusable(error) from error
        paths = [str(Path(__file__).parents[2]), str(self._folder.path)]
        try:
            self._process = subprocess.Popen(
                [shutil.which("PythonSlicer") or sys.executable, "-P", "-c", _BOOTSTRAP],
                env={**os.environ, "VESSELSTAT_WORKER": json.dumps(paths)},
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            self._folder.remove()
            raise VesselStatError(f"the background process cannot start: {error}") from error
        self._end = weakref.finalize(self, _end, self._process, self._folder, self._log)

    @property
    def alive(self) -> bool:
        """Whether the worker can take a task."""
        return self._end.alive and self._process.poll() is None

    def submit(self, task: str, **arguments: Any) -> None:
        """Start a task. The last one must have ended."""
        self.busy, self.fraction, self.stage = True, 0.0, "Starting"
        try:
            self._folder.put(REQUEST, (task, arguments))
        except OSError as error:
            self.close()
            raise _unusable(error) from error

    def poll(self) -> Any:
        """The task's value once it is ready, else None. A failure ends the worker and is raised."""
        alive = self.alive  # asked first: a worker may reply and then end
        try:
            self.fraction, self.stage = [(self.fraction, self.stage), *self._folder.news()][-1]
            reply = self._folder.take(REPLY)
        except OSError as error:
            reply = _unusable(error)
        if reply is None and not alive:
            reply = VesselStatError(
                f"the background process stopped unexpectedly (exit code {self._process.returncode}). "
                "The usual cause is a lack of memory: crop the scan or close other programs"
            )
        if isinstance(reply, VesselStatError):
            self.close()
            raise reply
        self.busy = self.busy and reply is None
        return reply

    def close(self) -> None:
        """End the worker at once and delete its files."""
        self.busy = False
        self._end()


def _unusable(error: OSError) -> VesselStatError:
    return VesselStatError(f"the temporary folder {tempfile.gettempdir()} cannot be used: {error.strerror}")


def _end(process: subprocess.Popen, folder: Folder, log: IO[bytes]) -> None:
    log.seek(0)  # read first: Slicer's launcher adds "Report the problem" when its interpreter is ended
    if output := log.read().decode(errors="replace").strip():
        logging.getLogger(__name__).warning("VesselStat's background process wrote:\n%s", output)
    # In Slicer `process` is only a launcher, which ends when the interpreter behind it does. An
    # interpreter too young to have given its number finds the folder gone, and ends by itself.
    with suppress(OSError, subprocess.TimeoutExpired):
        if process.poll() is None and (interpreter := folder.take(PID)):
            os.kill(interpreter, signal.SIGTERM)
            process.wait(EXIT_SECONDS)
    process.kill()
    with suppress(subprocess.TimeoutExpired):
        process.wait(EXIT_SECONDS)
    folder.remove()
    log.close()
