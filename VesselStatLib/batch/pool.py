"""Worker processes that share the cores and the memory, and whose death costs only their own task."""

import math
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

from ..failures import cause_of

IDLE_BYTES = 200 * 2**20  # a worker with its libraries loaded and no scan
# Read once, as NumPy and ITK load.
_NATIVE_THREADS = ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS")


@dataclass(frozen=True)
class Failure:
    """In place of the outcome of a task that raised, or whose worker died."""

    cause: str


@dataclass(frozen=True)
class Line:
    """A worker's line to the pool."""

    _connection: Connection

    def reserve(self, memory: int) -> None:
        """Wait until this many bytes are free, and take the threads that come with them."""
        self._connection.send(("reserve", memory))
        os.environ["VESSELSTAT_THREADS"] = str(self._connection.recv())

    def progress(self, fraction: float, stage: str) -> None:
        """Report progress. It raises, and so ends the task, if the pool has gone."""
        self._connection.send(("progress", fraction))


Work = Callable[[Any, Line], Any]


def run_all(
    work: Work, tasks: Sequence[Any], *, jobs: int, cores: int, memory: float, done: Callable[[float], object]
) -> Generator[tuple[int, Any], None, None]:
    """Yield the number of each task with what `work` returned or a `Failure`, as they end.

    `done` hears how many tasks are finished, with fractions for those under way. Close the iterator to stop.
    """
    jobs = max(int(min(jobs, len(tasks), memory / (2 * IDLE_BYTES))), 1)
    budget = memory - jobs * IDLE_BYTES
    todo, finished = deque(range(len(tasks))), 0
    workers: list[_Worker] = []
    try:
        while finished < len(tasks):
            while todo and len(workers) < jobs:
                workers.append(_Worker(work, max(cores // jobs, 1)))
            for worker in workers:
                if worker.task is None and todo:
                    worker.begin(todo[0], tasks[todo.popleft()])
            busy = [worker for worker in workers if worker.task is not None]
            for worker in sorted((w for w in busy if w.wanted is not None), key=lambda w: w.task or 0):
                wanted, held = worker.wanted or 0, sum(other.held for other in busy)
                if held and held + wanted > budget:
                    break  # first come, first served, so that a large scan is not passed over for ever
                together = min(len(busy), budget / wanted if wanted else math.inf)
                worker.admit(max(cores // max(int(together), 1), 1))
            ready = wait([worker.connection for worker in busy])
            for worker in (worker for worker in busy if worker.connection in ready):
                if ended := worker.listen():
                    finished += 1
                    if not worker.process.is_alive():
                        workers.remove(worker)
                    yield ended
            done(finished + sum(worker.fraction for worker in workers))
    finally:
        for worker in workers:
            worker.stop()


class _Worker:
    def __init__(self, work: Work, threads: int) -> None:
        context = multiprocessing.get_context("spawn")  # the only way on Windows, and safe with threads
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(work, theirs), daemon=True)
        with _inherited(dict.fromkeys(_NATIVE_THREADS, str(threads))):
            self.process.start()
        theirs.close()
        self.task: int | None = None
        self.wanted: int | None = None
        self.held, self.fraction = 0, 0.0

    def begin(self, number: int, task: Any) -> None:
        self.task = number
        self._send(task)

    def admit(self, threads: int) -> None:
        self.held, self.wanted = self.wanted or 0, None
        self._send(threads)

    def listen(self) -> tuple[int, Any] | None:
        """Take one message; if it ends the task, return the task's number and outcome."""
        try:
            kind, value = self.connection.recv()
        except (EOFError, OSError):
            self.process.join(5)
            self.stop()
            reason = f"exit code {self.process.exitcode}"
            kind, value = (
                "end",
                Failure(f"its worker crashed ({reason}): a damaged file, or too little memory"),
            )
        if kind == "reserve":
            self.wanted = value
        elif kind == "progress":
            self.fraction = value
        elif self.task is not None:
            number, self.task, self.wanted, self.held, self.fraction = self.task, None, None, 0, 0.0
            return number, value
        return None

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()

    def _send(self, message: Any) -> None:
        with suppress(OSError):  # it has died, which `listen` will find
            self.connection.send(message)


@contextmanager
def _inherited(variables: dict[str, str]) -> Iterator[None]:
    """Start children with these variables, and deaf to Ctrl-C, which is the pool's to handle."""
    added = {name: value for name, value in variables.items() if name not in os.environ}
    os.environ.update(added)
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        for name in added:
            del os.environ[name]


def _serve(work: Work, connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows does not inherit this
    with suppress(EOFError, OSError):  # the pool has gone
        while True:
            task = connection.recv()
            try:
                outcome = work(task, Line(connection))
            except Exception as error:
                outcome = Failure(cause_of(error))
            connection.send(("end", outcome))
