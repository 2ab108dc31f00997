"""Work for the pool's tests. Workers import it by name."""

import os
import time


def fragile(task, line):
    if task == "die":
        os._exit(9)
    if task == "raise":
        raise MemoryError
    return task


def hold(memory, line):
    line.reserve(memory)
    start = time.time()
    time.sleep(0.15)
    return start, time.time(), os.environ["VESSELSTAT_THREADS"]
