"""The plot, and the report as a browser shows it."""

import json
import os
import re
import subprocess
from dataclasses import replace
from html import unescape
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from cli.samples import SPACING, flat_vessels, load, save, vessels
from PIL import Image

import VesselStatLib as vs
from VesselStatLib import appearance
from VesselStatLib.figures.chart import fit_figure, save_overview
from VesselStatLib.figures.views import MARGIN, views_of
from VesselStatLib.report import render_report
from VesselStatLib.results import Component

MARKUP = "<img src=x onerror=alert(1)> & \"é血'"


def fit_of(components, threshold):
    x = np.linspace(0, 9, 50)
    curves = [
        Component(f"Class {n}", "gaussian", 0.5, {"mean": n}, 99 * np.exp(-((x - n) ** 2)))
        for n in range(components)
    ]
    return vs.Fit("Response", x, np.rint(99 * np.exp(-x)), threshold, tuple(curves))


def test_views_are_named_and_turned_by_anatomy():
    scan = np.zeros((4, 5, 6))
    scan[3, 0, 5] = 1  # in the superior, anterior, left corner
    for order in permutations(range(3)):
        for flips in np.ndindex(2, 2, 2):
            stored = np.flip(scan, np.flatnonzero(flips)).transpose(order)
            letters = "".join(("SI", "PA", "LR")[axis][flips[axis]] for axis in order)
            views = views_of(stored, np.take((3, 2, 1), order), stored > 0, orientation=letters)
            assert [(v.title, v.sides, v.size, *np.argwhere(v.vessels)[0]) for v in views] == [
                ("Axial MIP", "RLAP", (6, 10), 0, 5),
                ("Coronal MIP", "RLSI", (6, 12), 0, 5),
                ("Sagittal MIP", "APSI", (10, 12), 0, 0),
            ]
            assert all(np.array_equal(view.grey > 0, view.vessels) for view in views)


def test_dark_vessels_are_projected_by_their_minimum_inside_the_region():
    scan, region = np.full((4, 5, 6), 90), np.ones((4, 5, 6), bool)
    scan[1, 2, 3], scan[0], region[0] = 20, 0, False
    axial = views_of(scan, (1, 1, 1), scan == 20, dark=True, region=region)[0]
    assert axial.title == "Axial MinIP" and np.array_equal(axial.grey == 0, axial.vessels)


def test_a_small_region_fills_the_picture():
    region = np.zeros((60, 70, 80), bool)
    region[:10, 30:40, 30:50] = True
    coronal = views_of(region * 5, (1, 1, 1), region, region=region)[1]
    assert coronal.size == (20 + 2 * MARGIN, 10 + MARGIN) and coronal.vessels.sum() == 200


def test_the_chart_draws_every_curve_and_the_threshold_on_a_log_axis():
    fit = fit_of(3, 4.0)
    (axes,) = fit_figure(fit).axes
    lines = {line.get_label(): line for line in axes.lines}
    assert axes.get_yscale() == "log" and axes.get_xlabel() == "Response"
    assert all(np.array_equal(lines[c.name].get_ydata(), c.curve) for c in fit.components)
    assert np.array_equal(lines["Sum"].get_ydata(), fit.total)
    assert lines["Threshold, 4"].get_xdata()[0] == 4


@pytest.mark.parametrize("fit", [None, fit_of(0, 2.0), fit_of(1, np.inf), fit_of(6, 3.0)])
def test_any_fit_can_be_shown(fit):
    image, truth = flat_vessels()
    result = vs.Result(truth, vs.Settings(), fit, warnings=("It costs $5 or $^6.",))
    save_overview(views_of(image, (1, 1), truth), result, Path("a.png"))
    pixels = np.asarray(Image.open("a.png").convert("RGB"))
    threshold = (pixels == np.rint(np.multiply(appearance.THRESHOLD_COLOUR, 255))).all(axis=-1).any()
    assert threshold == bool(fit and np.isfinite(fit.threshold))
    page = render_report(image, (1, 1), result)
    assert ("nothing to fit" in page) == (fit is None)
    assert page.count("Class ") == (len(fit.components) if fit else 0)


def test_the_report_holds_the_result_the_settings_and_the_version(run, scan):
    run(
        "segment",
        scan,
        "-o",
        "a.nrrd",
        "--report",
        "a.html",
        "--method",
        "mixture-mrf",
        "--sensitivity",
        0.61,
    )
    page = Path("a.html").read_text("utf-8")
    tree = vs.measure(load("a.nrrd") > 0, SPACING)
    for text in ("scan.nii.gz", "Axial", "Coronal", "Sagittal", "gaussian", ">0.61<", vs.__version__):
        assert text in page
    assert f"<td>{tree.volume:,.0f}</td>" in page and scan.parent.name not in page
    assert all(link.startswith("data:image/png") for link in re.findall(r'(?:src|href)="([^"]*)', page))


def in_a_browser(chromium, page, probe):
    """What the JavaScript expression `probe` gives once the file has loaded as the document `page`."""
    harness = Path("harness.html")
    harness.write_text(
        f"""<iframe src="{page.resolve().as_uri()}" width="1000" height="9000"></iframe><script>
        onload = () => {{
            const page = frames[0].document
            document.body.textContent = JSON.stringify({probe})
        }}
        </script>"""
    )
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = [
        "--headless",
        "--no-first-run",
        "--allow-file-access-from-files",
        *(f"--disable-{x}" for x in quiet),
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [
        chromium,
        *flags,
        f"--user-data-dir={Path('profile').resolve()}",
        "--dump-dom",
        harness.resolve().as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    return json.loads(unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))


def test_the_report_in_a_browser(chromium):
    image, truth = vessels()
    result = replace(vs.Result(truth, vs.Settings(), fit_of(3, 4.0)), notes=(MARKUP,))
    page = render_report(
        image, SPACING, result, orientation="SPL", tree=vs.measure(truth, SPACING), name=MARKUP
    )
    Path("a.html").write_text(page, "utf-8")
    probe = """{
        title: page.querySelector("h1").textContent,
        loaded: [...page.images].map(image => image.naturalWidth > 100),
        requests: frames[0].performance.getEntriesByType("resource").length,
        overflows: page.documentElement.scrollWidth > 1000,
        overlay: [0, 1].map(() => {
            const seen = getComputedStyle(page.querySelector(".result")).visibility
            page.querySelector("label").click()
            return seen
        }),
    }"""
    assert in_a_browser(chromium, Path("a.html"), probe) == {
        "title": f"Vessels of {MARKUP}",
        "loaded": [True] * 7,
        "requests": 0,
        "overflows": False,
        "overlay": ["visible", "hidden"],
    }


def test_the_batch_index_in_a_browser(run, chromium):
    save(Path("in/a#1 50% é&lt;.nrrd"))
    save(Path("in/blank.nrrd"), np.zeros((9, 9, 9), np.int16))
    run("batch", "in", "-o", "out", "--jobs", 1, "--method", "otsu-ensemble")
    probe = """[...page.querySelectorAll("figure")].map(figure => [
        figure.className,
        figure.querySelector("b").textContent,
        figure.querySelector("img").naturalWidth > 100
    ])"""
    assert in_a_browser(chromium, Path("out/index.html"), probe) == [
        ["doubtful", str(Path("in/blank.nrrd")), True],
        ["ok", str(Path("in/a#1 50% é&lt;.nrrd")), True],
    ]
