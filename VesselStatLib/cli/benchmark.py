"""`vesselstat benchmark`."""

from argparse import Namespace

from .. import benchmark
from .terminal import progress_bar


def run(options: Namespace) -> None:
    """Print every method's scores beside the baselines'."""
    with progress_bar() as progress:
        rows = benchmark.run(options.folder, progress=progress)
    print(benchmark.format_table(rows))
