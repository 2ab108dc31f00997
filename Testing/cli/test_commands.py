"""Options, messages, and the demo."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cli.samples import QUICK, SPACING, load, save, vessels
from PIL import Image

import VesselStatLib as vs
from VesselStatLib.cli.choices import settings_from
from VesselStatLib.cli.parser import build_parser
from VesselStatLib.settings import PARAMETERS

COMMANDS = ["segment", "batch", "measure", "evaluate", "benchmark", "demo"]


def test_help_loads_nothing_outside_the_standard_library():
    script = f"""
import contextlib, sys
before = set(sys.modules)
from VesselStatLib.cli import main
for command in [[], *([name] for name in {COMMANDS})]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
loaded = {{name.split(".")[0] for name in set(sys.modules) - before}}
print(*loaded - sys.stdlib_module_names, file=sys.stderr)
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert ran.stderr.split() == ["VesselStatLib"]
    assert ran.stdout.count("usage: vesselstat") == 1 + len(COMMANDS)


def test_every_setting_is_an_option():
    chosen = vs.Settings(
        **{
            name: {"choice": p.choices[-1:] and p.choices[-1], "bool": True, "range": (1, 2), "int": 7}.get(
                p.kind, 0.25
            )
            for name, p in PARAMETERS.items()
        }
    )
    arguments = []
    for name, value in vars(chosen).items():
        arguments += [f"--{name.replace('_', '-')}", *([] if value is True else map(str, np.ravel(value)))]
    for command in ("segment", "batch"):
        assert settings_from(build_parser().parse_args([command, "in", "-o", "out", *arguments])) == chosen


def test_a_settings_file_gives_the_librarys_mask_and_options_override_it(run, scan):
    tuned = vs.Settings(method="mixture-mrf", sensitivity=0.9, diameters=(2, 7), mrf_strength=0.05, dark=True)
    Path("tuned.json").write_text(tuned.to_json(), "utf-8-sig")
    run("segment", scan, "-o", "out.nrrd", "--settings", "tuned.json", "--no-dark", "--mrf-strength", "auto")
    wanted = vs.segment(vessels()[0], SPACING, settings=tuned, dark=False, mrf_strength=None).mask
    assert np.array_equal(load("out.nrrd"), wanted)
    assert not np.array_equal(wanted, vs.segment(vessels()[0], SPACING, method="mixture-mrf").mask)


def test_an_option_of_another_method_is_not_ignored_in_silence(run, scan):
    assert (
        "--remove-bone has no effect"
        in run("segment", scan, "-o", "a.nrrd", "--remove-bone", "on", *QUICK).err
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "required: -o"),
        ("-o out.jpg", ".seg.nrrd"),
        ("-o 50%.mhd", "cannot have %"),
        ("-o out.png", "40 slices"),
        ("-o absent/out.nrrd", "does not exist"),
        ("-o .", "is a folder"),
        ("-o out.nrrd --method magic", "mixture-mrf"),
        ("-o out.nrrd --sensitivity 2", "from 0 to 1"),
        ("-o out.nrrd --sensitivity nan", "from 0 to 1"),
        ("-o out.nrrd --diameters 5 1", "smallest and then the largest"),
        ("-o out.nrrd --spacing 1 0 1", "above 0"),
        ("-o out.nrrd --plot plot.doc", ".svg"),
        ("-o out.nrrd --report out.nrrd", "two outputs"),
        ("-o out.nrrd --label 1", "--mask"),
        ("-o out.nrrd --settings absent.json", "absent.json"),
        ("-o out.nrrd --settings scan.nii.gz", "scan.nii.gz: the settings are not valid JSON"),
    ],
)
def test_bad_options_get_one_line(refused, scan, options, cause):
    assert cause in refused("segment", scan, *options.split())


def test_a_name_with_a_line_break_still_gives_one_line(refused):
    assert r"a\nb.nii does not exist" in refused("segment", "a\nb.nii", "-o", "out.nrrd")


def test_progress_shows_only_on_a_terminal(run, scan, monkeypatch):
    assert run("segment", scan, "-o", "out.nrrd", *QUICK).err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    drawn = run("segment", scan, "-o", "out.nrrd", *QUICK).err
    shares = [int(share) for share in re.findall(r"(\d+)% \|", drawn)]
    assert "Reading" in drawn and "Writing" in drawn
    assert shares == sorted(shares) and shares[-1] >= 90


def test_demo_writes_a_segmentation_and_a_picture_and_prints_dice(run):
    assert float(re.search(r"Dice ([\d.]+)", run("demo").out)[1]) > 0.85
    assert load("vesselstat-demo/vessels.seg.nrrd").any()
    assert Image.open("vesselstat-demo/vessels.png").width > 800


def test_benchmark_prints_every_method(run):
    save(Path("cases/fork/image.nii.gz"))
    save(Path("cases/fork/label.nii.gz"), vessels()[1])
    table = run("benchmark", "cases").out
    assert all(name in table for name in ("fork", "adaptive", "mixture-mrf", "otsu-ensemble"))
