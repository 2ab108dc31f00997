"""Cohorts."""

import csv
import os
import signal
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil
import pytest
from cli import pool_work
from cli.samples import QUICK, SHAPE, cut, dicom_series, load, save, vessels

from VesselStatLib.batch.pool import Failure, run_all

ONE_JOB = ("-o", "out", "--jobs", 1, *QUICK)


def summary():
    with Path("out/summary.csv").open(encoding="utf-8-sig", newline="") as file:
        return {Path(row["input"]).as_posix(): row for row in csv.DictReader(file)}


def stamps():
    return {path.name: path.stat().st_mtime_ns for path in Path("out").glob("*.seg.nrrd")}


def redone(run, *arguments):
    before = stamps()
    run("batch", *arguments)
    return sorted(name.split(".seg")[0] for name, stamp in stamps().items() if before.get(name) != stamp)


def test_a_mixed_cohort(run):
    few = vessels()[0][6:16]
    save(Path("in/p1/scan.nii.gz"))
    save(Path("in/p2/Scan.mhd"), vessels()[0][::-1])
    save(Path("in/p2/earlier.seg.nrrd"), vessels()[1])
    cut(save(Path("in/cut.nii.gz")))
    Path("in/notes.txt").write_text("stray")
    for patient in ("p3", "p4"):  # anonymised to the same identifiers
        dicom_series(Path("in", patient), few)
    dicom_series(Path("in/p3"), few[:2], number=1, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    dicom_series(Path("in/p4"), few[:8], number=5)
    slices = dicom_series(Path("loose"), few)
    Path("nothing").mkdir()
    inputs = ["in", "in/p1/../p1/scan.nii.gz", save(Path("=1+1.nrrd")), "absent", "nothing", *slices]
    ran = run("batch", *inputs, "-o", "out", "--jobs", 2, "--method", "mixture-mrf", status=1)

    rows = summary()
    assert {name: row["output"] for name, row in rows.items()} == {
        "in/p1/scan.nii.gz": "p1-scan.seg.nrrd",
        "in/p2/Scan.mhd": "p2-Scan.seg.nrrd",
        "in/p3": "p3.seg.nrrd",
        "in/p4 (series 2)": "p4-series2.seg.nrrd",
        "in/p4 (series 5)": "p4-series5.seg.nrrd",
        "'=1+1.nrrd": "'=1+1.seg.nrrd",
        slices[0].as_posix(): f"{slices[0].name}.seg.nrrd",
        **dict.fromkeys(["in/cut.nii.gz", "absent", "nothing"], ""),
    }
    assert len(stamps()) == 7 and ran.err.count("\n") == 3
    assert rows["in/cut.nii.gz"]["status"] == "failed" and "cut off" in rows["in/cut.nii.gz"]["cause"]
    run("segment", "in/p1/scan.nii.gz", "-o", "alone.seg.nrrd", "--method", "mixture-mrf")
    row, mask = rows["in/p1/scan.nii.gz"], load("alone.seg.nrrd")
    assert np.array_equal(load("out/p1-scan.seg.nrrd"), mask)
    assert float(row["volume_mm3"]) == pytest.approx(mask.sum() * 0.72, rel=1e-4)
    assert row["status"] == "ok" and "gaussian" in row["fit_components"] and float(row["length_mm"]) > 50


def test_a_second_run_does_only_what_is_missing_or_changed(run):
    for name in "abc":
        save(Path(f"in/{name}.mhd"))
    assert redone(run, "in", *ONE_JOB) == ["a", "b", "c"]
    table = Path("out/summary.csv").read_bytes()
    assert redone(run, "in", *ONE_JOB) == []
    assert Path("out/summary.csv").read_bytes() == table
    Path("out/a.seg.nrrd").unlink()
    dated = Path("in/b.raw").stat().st_mtime_ns
    Path("in/b.raw").write_bytes(vessels()[0][::-1].tobytes())
    os.utime("in/b.raw", ns=(dated, dated))
    save(Path("in/more/c.nrrd"))
    assert redone(run, "in", *ONE_JOB) == ["a", "b", "more-c"]
    assert redone(run, "in", *ONE_JOB, "--sensitivity", 0.7) == ["a", "b", "c", "more-c"]


def test_a_batch_loses_no_ones_work(run):
    save(Path("first/scan.nrrd"))
    save(Path("out/scan.seg.nrrd"), vessels()[1])  # not ours
    run("batch", "first", *ONE_JOB)
    edited = save(Path("out/scan-2.seg.nrrd"), ~vessels()[1]).read_bytes()
    assert redone(run, "first", *ONE_JOB) == []
    assert redone(run, save(Path("second/scan.nrrd")), *ONE_JOB) == ["scan-3"]
    assert redone(run, "first", *ONE_JOB, "--seed", 1) == ["scan-2", "scan-2.edited-1"]
    assert Path("out/scan-2.edited-1.seg.nrrd").read_bytes() == edited
    assert np.array_equal(load("out/scan.seg.nrrd"), vessels()[1])


def test_each_scan_can_have_its_own_mask_and_results_are_not_taken_for_scans(run):
    for name, inside in (("a", np.s_[:20]), ("b", np.s_[20:])):
        mask = np.zeros(SHAPE, bool)
        mask[inside] = True
        save(Path(f"{name}/scan.nrrd"))
        save(Path(f"{name}/scan_organ.nrrd"), mask)
    arguments = (".", *ONE_JOB, "--mask", "{folder}/{name}_organ.nrrd")
    assert redone(run, *arguments) == ["a-scan", "b-scan"]
    assert load("out/a-scan.seg.nrrd")[:20].any() and not load("out/b-scan.seg.nrrd")[:20].any()
    save(Path("b/scan_organ.nrrd"), np.ones(SHAPE, bool))
    assert redone(run, *arguments) == ["b-scan"]


def test_series_are_chosen_across_a_cohort(run):
    few = vessels()[0][6:16]
    for patient, described in ((1, "TOF 3D"), (2, "tof_cow"), (3, "T2")):
        study = {"StudyInstanceUID": f"1.{patient}"}
        dicom_series(Path(f"in/{patient}/a"), few, number=patient, SeriesDescription=described, **study)
        dicom_series(Path(f"in/{patient}/b"), few, number=patient + 5, SeriesDescription="T1", **study)
    run("batch", "in", *ONE_JOB, "--series", "tof", status=1)
    statuses = {name: row["status"] for name, row in summary().items()}
    assert statuses == {"in/1/a": "ok", "in/2/a": "ok", "in/3/a (study 3)": "failed"}


def under_way():
    """A batch of many scans, in a process of its own, once it has finished its first."""
    for number in range(12):
        save(Path(f"in/{number:02}.nrrd"))
    command = [sys.executable, "-m", "VesselStatLib", "batch", "in", *map(str, ONE_JOB)]
    batch = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    while not Path("out/01.seg.nrrd").exists():
        assert batch.poll() is None
        time.sleep(0.002)
    (worker,) = (c for c in psutil.Process(batch.pid).children() if "spawn_main" in " ".join(c.cmdline()))
    return batch, worker


def test_a_killed_worker_costs_one_scan(run):
    batch, worker = under_way()
    worker.kill()
    assert "crashed" in batch.communicate()[1] and batch.returncode == 1
    assert sorted(row["status"] for row in summary().values()) == ["failed"] + ["ok"] * 11
    assert not list(Path("out").rglob("*partial*"))


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot signal one process")
def test_an_interrupted_batch_is_resumed(run):
    batch, worker = under_way()
    batch.send_signal(signal.SIGTERM)
    assert batch.communicate()[1] == "vesselstat: interrupted\n" and not worker.is_running()
    assert summary()["in/00.nrrd"]["status"] == "ok" and summary()["in/11.nrrd"]["status"] == "pending"
    again = redone(run, "in", *ONE_JOB)
    assert "00" not in again and "11" in again and len(stamps()) == 12


def pooled(work, tasks, memory):
    outcomes = dict(run_all(work, tasks, jobs=2, cores=8, memory=memory, done=lambda finished: None))
    return [outcomes[number] for number in range(len(tasks))]


def test_the_pool_outlives_its_workers():
    first, second, raised, last = pooled(pool_work.fragile, ["die", "die", "raise", "fine"], 8e9)
    assert (
        first == second == Failure("its worker crashed (exit code 9): a damaged file, or too little memory")
    )
    assert "not enough memory" in raised.cause and last == "fine"


def test_tasks_that_do_not_fit_together_take_turns_with_every_core():
    spans = sorted(pooled(pool_work.hold, [5 * 10**9] * 3 + [10**10], 8e9))
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))
    assert {threads for *_, threads in spans} == {"8"}


def test_tasks_that_fit_run_together_and_share_the_cores():
    spans = sorted(pooled(pool_work.hold, [10**9] * 10, 8e9))
    assert any(later[0] < earlier[1] for earlier, later in pairwise(spans)) and spans[0][2] == "4"
