"""Nothing is lost or leaked, whatever goes wrong."""

import base64
import gzip
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import SimpleITK as sitk
from cli.samples import QUICK, SECRETS, dicom_series, image_of, patch, save, vessels

from VesselStatLib import job

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="sets a resource limit, as only Linux enforces")


def limited(limit, amount, *arguments):
    """Run the command in a process with a resource limit. Returns it, and its peak memory in bytes."""
    script = f"""
import re, resource, sys
resource.setrlimit(resource.{limit}, ({amount}, {amount}))
from VesselStatLib.cli import main
status = main(sys.argv[1:])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
sys.exit(status)
"""
    threads = {"OPENBLAS_NUM_THREADS": "1"}  # each one reserves address space
    command = [sys.executable, "-c", script, *map(str, arguments)]
    ran = subprocess.run(command, capture_output=True, text=True, env=os.environ | threads)
    return ran, int(ran.stdout.split()[-1]) * 1024


def claiming(path, *size):
    if path.suffix == ".nii":
        return patch(save(path), 42, size, "i2")
    path.write_bytes(save(path).read_bytes().replace(b"56 48 40", " ".join(map(str, size)).encode(), 1))
    return path


def test_the_output_never_overwrites_an_input(refused, scan):
    mask = save(Path("mask.nrrd"), vessels()[1])
    picture = save(Path("a.png"), vessels()[0][10].astype("u1"))
    Path("link.nii.gz").hardlink_to(scan)
    pair = save(Path("pair.mhd"), compress=True).rename("renamed.mhd")
    for arguments in (
        ("segment", scan, "-o", Path("..", scan.parent.name, scan.name)),
        ("segment", scan, "-o", "link.nii.gz"),
        ("segment", scan, "-o", mask, "--mask", mask),
        ("segment", picture, "-o", "out.nrrd", "--plot", picture),
        ("segment", pair, "-o", "pair.mhd"),  # whose data file is the input's
        ("measure", mask, "-o", mask),
    ):
        assert "overwrite an input" in refused(*arguments)


@pytest.mark.parametrize("extension", ["nii", "nrrd", "mha"])
def test_a_header_past_the_size_limit_is_refused(refused, extension):
    path = claiming(Path(f"a.{extension}"), 30_000, 30_000, 30_000)
    for arguments in (("segment", path, "-o", "out.nrrd"), ("measure", path), ("evaluate", path, path)):
        assert "over the limit" in refused(*arguments)


@on_linux
@pytest.mark.parametrize("extension", ["nii", "mha"])
def test_a_scan_too_large_for_the_memory_is_refused_before_it_is_read(extension):
    path = claiming(Path(f"a.{extension}"), 512, 512, 1200)
    os.truncate(path, 2 * 512 * 512 * 1200 + 1000)  # whole, but sparse on the disk
    ran, peak = limited("RLIMIT_AS", 2 * 2**30, "segment", path, "-o", "out.nrrd")
    assert ran.returncode == 1 and re.fullmatch(r"vesselstat: error: not enough memory.* GB .*\n", ran.stderr)
    assert peak < 250e6


@on_linux
@pytest.mark.parametrize("extension", ["seg.nrrd", "nii", "nii.gz", "mha", "tif"])
def test_a_full_disk_leaves_the_earlier_output_whole(scan, extension):
    """A limit on file size stands in for the disk: writes past it fail in the same way."""
    earlier = Path(f"out.{extension}")
    earlier.write_text("earlier")
    ran, _ = limited("RLIMIT_FSIZE", 1000, "segment", scan, "-o", earlier, *QUICK)
    assert ran.returncode == 1 and re.fullmatch(
        rf"vesselstat: error: cannot write {earlier}: .*\n", ran.stderr
    )
    assert earlier.read_text() == "earlier" and len(list(Path().iterdir())) == 2


@on_linux
def test_a_report_that_does_not_fit_leaves_the_earlier_mask_too(scan):
    Path("out.nrrd").write_text("earlier")
    ran, _ = limited("RLIMIT_FSIZE", 60_000, "segment", scan, "-o", "out.nrrd", "--report", "a.html", *QUICK)
    assert "cannot write a.html" in ran.stderr
    assert Path("out.nrrd").read_text() == "earlier" and len(list(Path().iterdir())) == 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_while_writing_leaves_the_earlier_output_whole(run, scan, monkeypatch, stop):
    def interrupted(mask, grid, path):
        path.write_text("half")
        signal.raise_signal(stop)

    monkeypatch.setattr(job, "write_mask", interrupted)
    Path("out.nrrd").write_text("earlier")
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        assert run("segment", scan, "-o", "out.nrrd", *QUICK, status=130).err == "vesselstat: interrupted\n"
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert Path("out.nrrd").read_text() == "earlier" and len(list(Path().iterdir())) == 2


def test_nothing_from_a_header_reaches_an_output(run):
    dicom_series(Path("in/dicom"), vessels()[0][6:16])
    dicom_series(Path("in/gap"), vessels()[0][6:16], number=3)[4].unlink()
    image = image_of(vessels()[0])
    for key in ("descrip", "aux_file", "ITK_FileNotes", "0010|0010", "PatientName"):
        image.SetMetaData(key, SECRETS["PatientName"])
    printed = ""
    Path("out").mkdir()
    for name in ("a.nii", "b.nrrd", "c.mha"):
        sitk.WriteImage(image, f"in/{name}")
        assert b"Hidden" in Path("in", name).read_bytes()
        printed += str(run("segment", f"in/{name}", "-o", f"out/{name}", *QUICK))
    Path("in/bad.nrrd").write_text(f"NRRD0004\ntype: {SECRETS['PatientName']}\n\n")
    printed += str(run("segment", "in/dicom", "-o", "out/d.nii.gz", "--plot", "out/d.svg", *QUICK))
    printed += str(run("batch", "in", "-o", "out/batch", "--plot", "--report", "--jobs", 1, *QUICK, status=1))

    contents = [printed.encode()]
    for path in Path("out").rglob("*"):
        data = path.read_bytes() if path.is_file() else b""
        contents += [os.fsencode(path), gzip.decompress(data) if path.suffix == ".gz" else data]
        contents += map(base64.b64decode, re.findall(rb'base64,([^"]+)', data))
    assert len(list(Path("out/batch/reports").iterdir())) == 4
    for secret in ("Hidden", "1.2.3.", *SECRETS.values()):
        assert not any(secret.encode() in content for content in contents), secret
