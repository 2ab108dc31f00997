"""Time `otsu_ensemble` against a plain loop over scikit-image's `threshold_otsu`, on the same windows.

Run: python Testing/benchmarks/otsu_ensemble.py
"""

from functools import partial

import numpy as np
from peer import best_time
from scipy import ndimage
from skimage.filters import threshold_otsu

import VesselStatLib as vs


def angiogram(side, levels):
    """Winding bright lines on noise, with about `levels` grey levels."""
    rng = np.random.default_rng(side)
    field = ndimage.gaussian_filter(rng.normal(size=(side, side)), side / 20)
    lines = np.exp(-((field / field.std() / 0.06) ** 2))
    return ((0.2 + 0.6 * lines + rng.normal(0, 0.03, field.shape)).clip(0, 1) * levels).astype(np.uint16)


def plain_loop(image, windows):
    votes = np.zeros(image.shape, np.int32)
    for top, bottom, left, right in windows.tolist():
        window = image[top:bottom, left:right]
        votes[top:bottom, left:right] += window > threshold_otsu(window)
    return votes


def main():
    print("| Image | Grey levels | Plain loop (ms) | VesselStat (ms) | Ratio | Same votes |")
    print("|---|---|---|---|---|---|")
    for side, levels in ((256, 1023), (512, 1023), (512, 4095), (800, 255), (2048, 4095)):
        image = angiogram(side, levels)
        ours = partial(vs.otsu_ensemble, image, ptile=0.97)
        theirs = partial(plain_loop, image, ours().windows)
        same = "yes" if np.array_equal(ours().votes, theirs()) else "NO"
        slow, fast = (1000 * best_time(run) for run in (theirs, lambda run=ours: run().mask))
        print(f"| {side}² | {levels + 1} | {slow:.0f} | {fast:.0f} | {slow / fast:.1f} | {same} |")


if __name__ == "__main__":
    main()
