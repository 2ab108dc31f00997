"""`vesselstat segment`."""

from argparse import Namespace

import numpy as np

from ..files.atomic import check_outputs
from ..files.images import open_image
from ..job import Outcome, Outputs, run_job
from ..report.scan_page import size_in_words
from .choices import request_from
from .terminal import progress_bar, say, warn


def run(options: Namespace) -> None:
    """Segment one scan."""
    request = request_from(options)
    outputs = Outputs(options.output, options.plot, options.report)
    check_outputs(outputs.paths(), filter(None, [options.input, options.settings]))
    with progress_bar() as progress:
        progress(0, "Reading")
        outcome = run_job(open_image(options.input, options.series), request, outputs, progress)
    say_outcome(outcome, outputs)


def say_outcome(outcome: Outcome, outputs: Outputs) -> None:
    """Print what was read, found and written."""
    result, grid = outcome.result, outcome.grid
    found = np.count_nonzero(result.mask)
    say(f"Scan: {size_in_words(grid.shape, grid.spacing)}.", *result.notes)
    share = 100 * found / result.mask.size
    cells = "pixels" if 1 in grid.shape else "voxels"
    say(f"Vessels ({result.settings.method}): {found:,} {cells}, {share:.3g} % of the scan.")
    warn(*result.warnings)
    say(*(f"Wrote {path}" for path in outputs.paths()))
