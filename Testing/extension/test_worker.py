"""The child process: how it ends, and what it leaves."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from extension.support import children

from VesselStatLib import Settings, VesselStatError
from VesselStatLib.worker.folder import Folder
from VesselStatLib.worker.parent import Worker

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses a shell script or a resource limit")


def until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def is_gone(process):
    try:
        return process.status() == "zombie"
    except psutil.NoSuchProcess:
        return True


def start_long_task(worker):
    array = np.random.default_rng(0).random((900, 900), np.float32)
    settings = Settings(method="otsu-ensemble", windows=100_000)
    worker.submit("segment", array=array, spacing=(1, 1), region=None, response=False, settings=settings)


def is_working(worker):
    assert worker.poll() is None
    return worker.stage != "Starting"


@pytest.fixture
def launcher(tmp_path, monkeypatch):
    """Makes a `PythonSlicer` that, like Slicer's, runs the interpreter apart and complains if it is ended."""

    def make(first=""):
        script = tmp_path / "PythonSlicer"
        script.write_text(f'#!/bin/sh\n{first}\n"{sys.executable}" "$@" || ! echo exit abnormally\n')
        script.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    return make


@posix_only
@pytest.mark.parametrize("when", ["starting", "working"])
def test_closing_ends_the_interpreter_behind_a_launcher(launcher, temporary, when, caplog):
    launcher()
    worker = Worker()
    start_long_task(worker)
    started = until(lambda: len(children()) == 2 and children())
    if when == "working":
        until(lambda: is_working(worker))
        assert sum(file.stat().st_size for file in temporary.rglob("*")) < 100_000  # the scan is off the disk
    worker.close()
    assert list(temporary.iterdir()) == [] and caplog.text == ""
    if when == "working":
        assert all(map(is_gone, started))
    until(lambda: all(map(is_gone, started)))


def test_the_worker_cleans_up_after_a_parent_that_is_killed(temporary):
    script = (
        "import sys, time; from extension.test_worker import *; worker = Worker(); start_long_task(worker); "
        "until(lambda: is_working(worker)); print(flush=True); time.sleep(100)"
    )
    environment = {**os.environ, "TMPDIR": str(temporary), "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        family = psutil.Process(parent.pid).children(recursive=True)
        assert family and list(temporary.iterdir())
        parent.kill()
    until(lambda: all(map(is_gone, family)))
    assert list(temporary.iterdir()) == []


def test_a_killed_worker_is_a_clear_message():
    worker = Worker()
    start_long_task(worker)
    until(lambda: is_working(worker))
    children()[-1].send_signal(signal.SIGTERM)
    with pytest.raises(VesselStatError, match=r"stopped unexpectedly.*memory"):
        until(worker.poll)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_worker_under_a_memory_cap_says_so(launcher, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    launcher("ulimit -v 600000")
    worker, array = Worker(), np.zeros((400, 400, 400), np.uint8)
    settings = Settings(method="mixture-mrf")
    worker.submit("segment", array=array, spacing=(1, 1, 1), region=None, response=False, settings=settings)
    with pytest.raises(VesselStatError, match="not enough memory"):
        until(worker.poll)


def test_what_a_power_cut_left_is_removed_but_a_live_folder_is_not():
    live, dead = Folder.create(), Folder.create()
    dead.put("request", "voxels")
    dead._held.close()
    Worker().close()
    assert live.path.exists() and not dead.path.exists()
    live.remove()


def test_a_forgotten_worker_ends():
    Worker()
    assert children() == []
