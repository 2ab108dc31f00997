"""Threads for array work. NumPy releases the interpreter's lock inside each operation."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from .errors import VesselStatError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Voxels in one array operation: small enough to stay in cache, large enough that threads seldom meet
# at the interpreter's lock.
BLOCK_VOXELS = 2**17


def thread_count() -> int:
    """`VESSELSTAT_THREADS`, or the cores that this process may use."""
    asked = os.environ.get("VESSELSTAT_THREADS")
    if not asked:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not asked.isdecimal() or int(asked) < 1:
        raise VesselStatError(f"VESSELSTAT_THREADS must be a whole number from 1 up, not {asked!r}")
    return int(asked)


def spans(length: int, step: int) -> list[slice]:
    """`range(length)` cut into slices of `step`."""
    step = max(step, 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def slabs(shape: Sequence[int], blocks: int = 1) -> list[slice]:
    """Slices of the first axis, each of about `blocks` blocks."""
    return spans(shape[0], blocks * BLOCK_VOXELS // (shape[1] * shape[2]))


def each(
    work: Callable[[Item], Outcome], items: Sequence[Item], done: Callable[[float], object] | None = None
) -> list[Outcome]:
    """`work` for every item, in order. `done` hears the fraction finished, and stops the rest by raising."""
    threads = min(thread_count(), len(items))
    pool = ThreadPoolExecutor(max(threads, 1))
    try:
        outcomes = []
        for outcome in (pool.map if threads > 1 else map)(work, items):
            outcomes.append(outcome)
            if done:
                done(len(outcomes) / len(items))
        return outcomes
    finally:
        pool.shutdown(cancel_futures=True)
