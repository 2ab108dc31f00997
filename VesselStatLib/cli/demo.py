"""`vesselstat demo`."""

from argparse import Namespace

import numpy as np

from ..files.atomic import replacing
from ..files.grid import Grid
from ..files.images import open_image
from ..files.writing import write_image
from ..job import Outputs, Request, run_job
from ..phantoms.tree import tree_phantom
from ..stages.metrics import dice
from .choices import settings_from
from .segment import say_outcome
from .terminal import progress_bar, say


def run(options: Namespace) -> None:
    """Write a phantom, and segment it as any other file would be."""
    options.output.mkdir(parents=True, exist_ok=True)
    scan = options.output / "phantom.nrrd"
    outputs = Outputs(options.output / "vessels.seg.nrrd", plot=options.output / "vessels.png")
    with progress_bar() as progress:
        progress(0, "Making the phantom")
        phantom = tree_phantom()
        grid = Grid(phantom.image.shape, np.diag(phantom.spacing)[:, ::-1], np.zeros(3))
        with replacing(scan) as staged:
            write_image(phantom.image, grid, staged)
        outcome = run_job(open_image(scan), Request(settings=settings_from(options)), outputs, progress)
    say(f"Wrote {scan}, a simulated MR angiogram of a head.")
    say_outcome(outcome, outputs)
    say(f"Dice {dice(outcome.result.mask, phantom.truth):.3f} against the phantom's true vessels")
