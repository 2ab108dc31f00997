"""The worker's main loop."""

import os
import threading
import time
import traceback
from typing import Any, NoReturn

from ..errors import VesselStatError
from ..failures import cause_of
from .folder import PID, REPLY, REQUEST, Folder

POLL_SECONDS = 0.02
REMOVAL_SECONDS = 5  # the main thread may still be writing a file, which outlives one attempt to delete it


def serve(path: str) -> None:
    """Answer requests until the parent lets go of the folder."""
    folder = Folder(path)
    threading.Thread(target=_leave_with_parent, args=(folder,), daemon=True).start()
    try:
        folder.put(PID, os.getpid())
        from .tasks import Tasks  # NumPy loads while the parent writes the scan

        tasks = Tasks(folder.report)
        while True:
            if request := folder.take(REQUEST):
                folder.put(REPLY, _answer(tasks, *request))
            time.sleep(POLL_SECONDS)
    except Exception as error:  # such as no memory to read a request, or no disk for a reply
        if not folder.is_owned():
            _leave(folder)
        folder.put(REPLY, _failure(error))
        _leave_with_parent(folder)


def _answer(tasks: object, name: str, arguments: dict[str, Any]) -> object:
    try:
        return getattr(tasks, name)(**arguments)
    except Exception as error:
        return _failure(error)


def _failure(error: Exception) -> VesselStatError:
    if not isinstance(error, VesselStatError):
        traceback.print_exception(error)  # the parent copies it to its log
    return VesselStatError(cause_of(error))


def _leave_with_parent(folder: Folder) -> None:
    # This polls because a thread blocked on standard input hangs NumPy's import on Windows.
    while folder.is_owned():
        time.sleep(5 * POLL_SECONDS)
    _leave(folder)


def _leave(folder: Folder) -> NoReturn:
    deadline = time.monotonic() + REMOVAL_SECONDS
    while folder.path.exists() and time.monotonic() < deadline:
        folder.remove()
        time.sleep(POLL_SECONDS)
    os._exit(0)
