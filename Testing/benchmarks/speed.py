"""Time the filter and the default method against ITK's five-scale filter, in one run.

    python Testing/benchmarks/speed.py [--large]

`--large` adds 512×512×600, where ITK runs once, takes minutes and needs about 10 GB.
"""

import sys
from functools import partial

from peer import SIGMAS, best_time, itk_vesselness

import VesselStatLib as vs
from VesselStatLib.phantoms.tree import tree_phantom

SPACING = (0.8, 0.5, 0.5)
SCANS = [((64, 64, 64), "mra"), ((800, 800), "dsa"), ((128, 448, 448), "mra"), ((128, 448, 448), "cta")]
LARGE = [((600, 512, 512), "mra")]
SEED = 7  # not one that the tests or the defaults have seen


def row(shape, modality):
    phantom = tree_phantom(shape, SPACING[-len(shape) :], modality=modality, seed=SEED)
    scan = phantom.image, phantom.spacing
    peer = best_time(partial(itk_vesselness, *scan), 1 if (shape, modality) in LARGE else 2)
    ours = [
        best_time(partial(vs.vesselness, *scan, SIGMAS)),
        best_time(partial(vs.segment, *scan, dark=phantom.dark)),
        best_time(partial(vs.segment, *scan, dark=phantom.dark, method="mixture-mrf")),
        best_time(partial(vs.segment, *scan, dark=phantom.dark, method="otsu-ensemble")),
    ]
    analysis = vs.analyse(*scan, dark=phantom.dark)
    recut = best_time(partial(analysis.result, 0.6))
    measuring = best_time(partial(vs.measure, analysis.result().mask, phantom.spacing))
    name = f"{'×'.join(map(str, shape[::-1]))} {modality.upper()}"
    ratios = (f"{time:.2f} ({peer / time:.1f}×)" for time in ours)
    return [name, f"{peer:.2f}", *ratios, f"{recut:.2f}", f"{measuring:.2f}"]


def main():
    columns = [
        "Scan",
        "ITK",
        "vesselness",
        "adaptive",
        "mixture-mrf",
        "otsu-ensemble",
        "Sensitivity",
        "measure",
    ]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for shape, modality in SCANS + LARGE * ("--large" in sys.argv):
        print(f"| {' | '.join(row(shape, modality))} |", flush=True)


if __name__ == "__main__":
    main()
