"""`vesselstat batch`."""

import sys
from argparse import Namespace
from collections import Counter

from ..batch.cohort import run_batch
from ..batch.records import DOUBTFUL, FAILED, OK
from ..batch.summary import INDEX, SUMMARY
from .choices import request_from
from .terminal import progress_bar, say


def run(options: Namespace) -> int:
    """Segment and measure a cohort. The status is 1 if any scan failed."""
    request = request_from(options)
    with progress_bar() as progress:
        rows, reused = run_batch(
            options.inputs,
            options.output,
            request,
            series=options.series,
            plots=options.plot,
            reports=options.report,
            jobs=options.jobs,
            progress=progress,
        )
    for row in rows:
        if row["status"] == FAILED:
            named = row["cause"] if row["input"] in row["cause"] else f"{row['input']}: {row['cause']}"
            print(f"vesselstat: error: {named}", file=sys.stderr)
    counts = Counter(row["status"] for row in rows)
    earlier = f" {reused} needed no new work." if reused else ""
    say(f"Scans: {counts[OK]} ok, {counts[DOUBTFUL]} doubtful, {counts[FAILED]} failed.{earlier}")
    say(f"Wrote {options.output / SUMMARY}", f"Wrote {options.output / INDEX}")
    return 1 if counts[FAILED] else 0
