"""Time each feature through the Slicer logic, beside the library call, in the same run.

    python Testing/benchmarks/slicer_logic.py --sizes 64x64x64 800x800 448x448x128 512x512x600

Apply is timed until the segment, its surface and the chart are in the scene, child process included.
"""

import argparse
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import slicer

sys.path.insert(0, str(Path(__file__).parents[2] / "VesselStat"))

from peer import best_time
from VesselStatSlicer.logic import VesselStatLogic
from VesselStatSlicer.sample import addPhantom

import VesselStatLib as vs
from VesselStatLib.phantoms.tree import tree_phantom
from VesselStatLib.settings import ADAPTIVE, METHODS


def row(what, seconds, library, limit=None):
    verdict = "" if limit is None else f"limit {limit:6.2f} s  {'met' if seconds <= limit else 'MISSED'}"
    print(f"  {what:28} {seconds:6.2f} s   {library:24} {verdict}", flush=True)


def compare(size, methods, repeats):
    phantom = tree_phantom([int(side) for side in reversed(size.split("x"))], seed=5)
    logic = VesselStatLogic(slicer.vtkMRMLScene())
    volume = addPhantom(logic.scene, phantom)
    print(size)
    for method in methods:
        library = best_time(lambda m=method: vs.segment(phantom.image, phantom.spacing, method=m), repeats)
        apply = best_time(lambda m=method: logic.process(volume, method=m), repeats)
        row(f"{method}: Apply", apply, f"library {library:.2f} s", 1.3 * library + 1)
        with closing(logic.start(volume, method=method)) as job:
            job.wait()
            slider = best_time(lambda j=job: (j.recut(0.6), j.wait()), repeats)
        row(f"{method}: sensitivity", slider, "", max(1, apply / 5))

    out = logic.process(volume, method=methods[0])
    mask = out.result.mask.reshape(phantom.image.shape)
    library = best_time(lambda: vs.measure(mask, phantom.spacing), repeats)
    row("Measure", best_time(lambda: logic.measure(out.segmentation), repeats), f"library {library:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        row(
            "Save report",
            best_time(lambda: logic.saveReport(out.segmentation, f"{folder}/r.html"), repeats),
            "",
        )
    with closing(logic.start(volume, method=methods[0])) as job:
        while job.worker.stage == "Starting" and job.poll() is None:
            time.sleep(0.01)
        start = time.perf_counter()
    row("Cancel", time.perf_counter() - start, "", 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", nargs="+", default=["64x64x64", "800x800", "448x448x128"])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=[ADAPTIVE])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for size in arguments.sizes:
        compare(size, arguments.methods, arguments.repeats)
