"""How true `measure` is on random tubes of known size, and how long it takes beside `segment`.

python Testing/benchmarks/measure.py accuracy [--seeds 100]
python Testing/benchmarks/measure.py speed [--large]
"""

import argparse
import sys
import tracemalloc
from pathlib import Path

import numpy as np
from peer import best_time

import VesselStatLib as vs
from VesselStatLib.phantoms.tree import tree_phantom

sys.path.append(str(Path(__file__).parents[1]))
from tubes import KINDS, known

FIRST_SEED = 10_000  # apart from the seeds of the tests, and from those that the constants were chosen on
SIZES = (((64, 64, 64), None), ((800, 800), None), ((128, 448, 448), (0.8, 0.45, 0.45)))
LARGE = ((600, 512, 512), (0.5, 0.45, 0.45))


def accuracy(seeds):
    print(
        "| Shape | Right branches | Length within 3 % | Worst | Radius within 5 % | Worst | Missed |\n"
        + "|---" * 7
        + "|"
    )
    for axes in (3, 2):
        for kind in KINDS:
            errors, missed = [], 0
            for seed in range(FIRST_SEED, FIRST_SEED + seeds):
                case = known(kind, axes, seed)
                tree = vs.measure(case.mask, case.spacing)
                if len(tree.branches) == len(case.tubes):
                    errors.append(case.errors(tree))
                    missed += case.missed(tree).any()
            length, radius = 100 * np.abs(np.concatenate(errors)).T
            row = f"| {axes}D {kind} | {len(errors)} of {seeds} |"
            for found, limit in (length, 3), (radius, 5):
                row += f" {np.floor(100 * (found <= limit).mean()):.0f} % | {found.max():.1f} % |"
            print(f"{row} {missed} |", flush=True)


def speed(shape, spacing):
    phantom = tree_phantom(shape, spacing, seed=FIRST_SEED, modality="mra" if len(shape) == 3 else "dsa")

    def segment():
        return vs.segment(phantom.image, phantom.spacing, dark=phantom.dark).mask

    mask = segment()
    segmenting, measuring = best_time(segment), best_time(lambda: vs.measure(mask, phantom.spacing))
    tracemalloc.start()
    tree = vs.measure(mask, phantom.spacing)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"| {' × '.join(map(str, shape[::-1]))} | {len(tree.branches)} | {segmenting:.3f} | {measuring:.3f} "
        f"| {measuring / segmenting:.2f} | {peak / 1e6:.0f} |",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=("accuracy", "speed"))
    parser.add_argument("--seeds", type=int, default=100, help="random geometries of each shape")
    parser.add_argument("--large", action="store_true", help="also time 512 × 512 × 600")
    arguments = parser.parse_args()
    if arguments.what == "accuracy":
        accuracy(arguments.seeds)
    else:
        print(
            "| Size | Branches | Segment (s) | Measure (s) | Ratio | Measure's peak (MB) |\n"
            + "|---" * 6
            + "|"
        )
        for size in (*SIZES, LARGE) if arguments.large else SIZES:
            speed(*size)
