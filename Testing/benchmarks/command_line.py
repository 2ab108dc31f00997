"""The wall time and peak memory of each command, start-up and files included.

    python Testing/benchmarks/command_line.py [SIZE...] [--only COMMAND...]

The last column is the peak against the default method's allowance of 200 MB plus 20 bytes a voxel.
A batch's peak is that of its largest process.
"""

import argparse
import math
import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

SIZES = {"64": (64, 64, 64), "800": (800, 800), "448": (128, 448, 448), "512": (600, 512, 512)}
COMMANDS = {
    "help": "--help",
    "segment": "segment scan.nii.gz -o out.seg.nrrd",
    "nifti-out": "segment scan.nii.gz -o out.nii.gz",
    "dicom": "segment dicom -o out.seg.nrrd",
    "mask": "segment scan.nii.gz -o out.seg.nrrd --mask region.nrrd",
    "plot": "segment scan.nii.gz -o out.seg.nrrd --plot out.png",
    "report": "segment scan.nii.gz -o out.seg.nrrd --report out.html",
    "mixture-mrf": "segment scan.nii.gz -o other.seg.nrrd --method mixture-mrf",
    "otsu-ensemble": "segment scan.nii.gz -o other.seg.nrrd --method otsu-ensemble",
    "measure": "measure truth.nrrd -o table.csv",
    "evaluate": "evaluate shifted.nrrd truth.nrrd",
    "batch-of-4": "batch cohort -o results",
    "batch-resumed": "batch cohort -o results",
}
SEED = 2027  # not the demo's, nor a test's


def prepare(folder, shape):
    """Write the phantom in each form that a command reads. It runs in a process of its own."""
    import numpy as np
    import SimpleITK as sitk

    from VesselStatLib.phantoms.tree import tree_phantom

    sys.path.append(str(Path(__file__).parents[1]))
    from cli.samples import dicom_series

    phantom = tree_phantom(shape, seed=SEED, modality="mra" if len(shape) == 3 else "dsa")
    region = np.zeros(shape, bool)
    region[..., : shape[-1] * 3 // 4] = True
    files = {
        "scan.nii.gz": phantom.image,
        "truth.nrrd": phantom.truth.view(np.uint8),
        "shifted.nrrd": np.roll(phantom.truth, 1, -1).view(np.uint8),
        "region.nrrd": region.view(np.uint8),
    }
    for name, array in files.items():
        image = sitk.GetImageFromArray(array)
        image.SetSpacing(phantom.spacing[::-1])
        sitk.WriteImage(image, str(folder / name), useCompression=True, compressionLevel=1)
    steps = (1, *phantom.spacing)[-3:]
    placed = {
        "direction": np.eye(3),
        "step": (0, 0, steps[0]),
        "PixelSpacing": [f"{s:.6f}" for s in steps[1:]],
    }
    dicom_series(folder / "dicom", phantom.image.reshape(-1, *shape[-2:]), **placed)
    (folder / "cohort").mkdir()
    for number in range(4):
        (folder / "cohort" / f"{number}.nii.gz").hardlink_to(folder / "scan.nii.gz")


def measured(arguments, folder):
    """The seconds and the peak resident bytes of one command."""
    start, peak = time.perf_counter(), 0
    command = psutil.Popen(
        [sys.executable, "-m", "VesselStatLib", *arguments], cwd=folder, stdout=subprocess.DEVNULL
    )
    if hasattr(os, "wait4"):
        _, status, usage = os.wait4(command.pid, 0)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    else:
        while (status := command.poll()) is None:
            with suppress(psutil.Error):
                peak = max(peak, *(p.memory_info().peak_wset for p in (command, *command.children(True))))
            time.sleep(0.02)
    if status:
        sys.exit(f"failed: vesselstat {shlex.join(arguments)}")
    return time.perf_counter() - start, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="*", metavar="SIZE", help=f"of {', '.join(SIZES)}; default: all")
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=COMMANDS, metavar="COMMAND")
    options = parser.parse_args()
    print("| Size | Command | Seconds | Peak (MB) | Of the allowance |\n|---|---|---|---|---|")
    for shape in (SIZES[size] for size in options.sizes or SIZES):
        allowance, size = 200e6 + 20 * math.prod(shape), " × ".join(map(str, shape[::-1]))
        with tempfile.TemporaryDirectory() as folder:
            # On Linux a child's peak starts at its parent's, so this process must stay small.
            with ProcessPoolExecutor(1) as elsewhere:
                elsewhere.submit(prepare, Path(folder), shape).result()
            for name in options.only:
                arguments = COMMANDS[name].split()
                if len(shape) == 2 and arguments[0] in ("segment", "batch"):
                    arguments.append("--dark")
                seconds, peak = measured(arguments, folder)
                print(
                    f"| {size} | {name} | {seconds:.2f} | {peak / 1e6:.0f} | {peak / allowance:.0%} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
