"""Score the default method with each of its stages switched off. Prints the table of docs/adaptive.md.

    python Testing/benchmarks/ablation.py FOLDER

FOLDER holds cases as `vesselstat benchmark` takes them.
"""

import sys
from contextlib import ExitStack
from math import inf
from pathlib import Path
from unittest.mock import patch

import VesselStatLib as vs
from VesselStatLib.benchmark import Case, Row
from VesselStatLib.stages.metrics import cl_dice, dice


def nothing(*_):
    pass


OFF = {
    "Nothing": {},
    "Bone removal": {"methods.survey._bone_levels": nothing},
    "Doubt on what is left of bone": {"stages.bone.doubted": lambda cores, *_: cores},
    "Roundness": {f"stages.ridges.{name}": 0 for name in ("FLATNESS", "ROUNDNESS", "CUT_ROUNDNESS")},
    "Clutter": {"stages.ridges.CLUTTER": 0},
    "Slabs as 2D": {"stages.cores.SLAB": 0},
    "The fit (a fixed cut of 1)": {"stages.core_model.cuts": lambda _: (1, 1)},
    "Agreement along the vessel": {"stages.cores.HOPS": 0, "stages.selection.CHAIN": 0},
    "Faint branches": {"stages.selection.FAINT_CHAIN": inf},
    "Dim wide tubes and organs": {"stages.selection.DIM_COST": 0, "stages.selection.ORGAN": inf},
    "Thin-vessel calibre": {f"stages.wall.{name}_RISE": ((0, 1), (0, 0)) for name in ("RAW", "SMOOTH")},
    "Pools": {"methods.adaptive.add_pools": nothing},
    "Axes and bridges": {"stages.joins.add_axes": nothing, "stages.joins.add_bridges": nothing},
    "Islands": {"methods.adaptive.keep_supported": nothing},
}


def scores(case):
    scan = case.volume
    mask, label = vs.segment(scan.array, scan.spacing, dark=case.dark, mask=case.mask).mask, case.label
    for region in (case.mask, case.scored):
        if region is not None:
            mask, label = mask & region, label & region
    return dice(mask, label), cl_dice(mask, label, scan.spacing)


def main():
    cases = {path.name: Case.read(path) for path in sorted(Path(sys.argv[1]).iterdir()) if path.is_dir()}
    groups = {}
    for name, case in cases.items():
        if case.label is not None:
            groups.setdefault(Row(name, "", 0, 0).group, []).append(case)
    print(f"| Switched off | {' | '.join(groups)} |\n{'|---' * (1 + len(groups))}|")
    for stage, changes in OFF.items():
        with ExitStack() as stack:
            for name, value in changes.items():
                stack.enter_context(patch(f"VesselStatLib.{name}", value))
            columns = [list(zip(*map(scores, group), strict=True)) for group in groups.values()]
        cells = (" / ".join(f"{sum(row) / len(row):.3f}" for row in column) for column in columns)
        print(f"| {stage} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
