"""Time the whole of `mixture-mrf`, and a cut at another sensitivity, against its filter alone.

Run: python Testing/benchmarks/mixture_mrf.py
"""

from functools import partial

from peer import SIGMAS, best_time

import VesselStatLib as vs
from VesselStatLib.phantoms.tree import tree_phantom


def main():
    print("| Scan | Filter (s) | Whole method (s) | Cut at 0.25 (s) | Cut at 1 (s) |")
    print("|---|---|---|---|---|")
    for shape in ((64, 64, 64), (128, 448, 448)):
        phantom = tree_phantom(shape)
        scan = phantom.image, phantom.spacing
        analysis = vs.analyse(*scan, method="mixture-mrf")
        calls = [partial(vs.vesselness, *scan, SIGMAS), partial(vs.segment, *scan, method="mixture-mrf")]
        calls += [partial(analysis.result, sensitivity) for sensitivity in (0.25, 1)]
        cells = ["×".join(map(str, shape[::-1])), *(f"{best_time(call):.2f}" for call in calls)]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
