"""Measure the two published methods as their papers do. Prints the tables of docs/papers.md.

Run: python Testing/benchmarks/papers.py [FOLDER]

FOLDER holds cases as `vesselstat benchmark` takes them; its `dsa_*` and `*tof*` are used.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.morphology import skeletonize

import VesselStatLib as vs
from VesselStatLib.benchmark import Case
from VesselStatLib.phantoms.paper import paper_phantom
from VesselStatLib.stages.metrics import dice

SEEDS = range(5)
FRAME_BLUR = 4  # pixels that are cropped beyond an X-ray frame
SCALP = 9  # mm below the skin that are left out


def phantoms():
    print("| Phantom | Dice, seed 0 | Error ratio, seed 0 | Lowest Dice | Highest error ratio |")
    print("|---|---|---|---|---|")
    for number in (1, 2):
        dices, errors = [], []
        for seed in SEEDS:
            phantom = paper_phantom(number, seed=seed)
            mask = vs.segment(phantom.image, phantom.spacing, method="mixture-mrf").mask
            dices.append(dice(mask, phantom.truth))
            errors.append(100 * np.mean(mask != phantom.truth))
        print(f"| {number} | {dices[0]:.4f} | {errors[0]:.3f} % | {min(dices):.4f} | {max(errors):.3f} % |")


def without_frame(case):
    image = case.volume.array[0].astype(int)
    lit = (np.flatnonzero(np.median(image, axis) > np.median(image) / 2) for axis in (1, 0))
    box = tuple(slice(lines[0] + FRAME_BLUR, lines[-1] + 1 - FRAME_BLUR) for lines in lit)
    yield -image[box], np.ones(image[box].shape, bool), case.label[0][box]


def inside_scalp(case):
    array = case.volume.array
    head = ndimage.gaussian_filter(array.astype(np.float32), 1) > 0.7 * threshold_otsu(array)
    head = np.array([ndimage.binary_fill_holes(plane) for plane in head])
    inside = ndimage.distance_transform_edt(head, case.volume.spacing) > SCALP
    for axis in range(3):
        yield (array * inside).max(axis), inside.any(axis), (case.label & inside).any(axis)


def scores(mask, region, label):
    return (
        mask[skeletonize(label)].mean(),
        mask[label].mean(),
        mask[region & ~label].mean(),
        dice(mask, label),
    )


def projections(folder):
    methods = {
        "Global Otsu": lambda image, region: region & (image > threshold_otsu(image[region])),
        "Ensemble, p-tile 0.95": lambda image, region: vs.otsu_ensemble(image, mask=region, ptile=0.95).mask,
        "Ensemble, default": lambda image, region: vs.otsu_ensemble(image, mask=region).mask,
    }
    print("\n| Images | Method | Centerline recall | Recall | False positive rate | Dice |")
    print("|---|---|---|---|---|---|")
    for pattern, views in (("dsa_*", without_frame), ("simtof_*", inside_scalp)):
        images = [view for path in sorted(folder.glob(pattern)) for view in views(Case.read(path))]
        for name, method in methods.items() if images else ():
            means = np.mean(
                [scores(method(image, region), region, label) for image, region, label in images], 0
            )
            print(f"| `{pattern}` | {name} | {' | '.join(f'{mean:.3f}' for mean in means)} |")


def unlabelled(folder):
    print("\n| Scan | Centerline, global Otsu (pixels) | Of that, kept | Centerline added |")
    print("|---|---|---|---|")
    for path in sorted(folder.glob("*tof*")):
        if (case := Case.read(path)).label is None:
            sums = np.zeros(3)
            for image in map(case.volume.array.max, range(3)):
                plain, ours = image > threshold_otsu(image), vs.otsu_ensemble(image).mask
                sums += (
                    skeletonize(plain).sum(),
                    ours[skeletonize(plain)].sum(),
                    skeletonize(ours)[~plain].sum(),
                )
            print(f"| `{path.name}` | {sums[0]:.0f} | {sums[1] / sums[0]:.0%} | {sums[2] / sums[0]:.0%} |")


if __name__ == "__main__":
    phantoms()
    if len(sys.argv) > 1:
        projections(Path(sys.argv[1]))
        unlabelled(Path(sys.argv[1]))
