"""What the commands print: results on standard output; warnings and progress on standard error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..failures import one_line
from ..progress import Progress, silent
from ..tables import Column


def say(*lines: str) -> None:
    """Print results."""
    for line in lines:
        print(one_line(line))


def warn(*warnings: str) -> None:
    """Print what the user should check."""
    for warning in warnings:
        print(f"vesselstat: warning: {one_line(warning)}", file=sys.stderr)


def say_columns(columns: Iterable[Column], subject: object) -> None:
    """Print each quantity on a line, with its unit."""
    for column in columns:
        value = column.of(subject)
        digits = "" if isinstance(value, int) else ".2f" if value >= 100 else ".4f"
        say(f"{column.heading:<28}{value:{digits}}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A callback that draws a bar if there is a terminal to draw it on."""
    if not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm

    with tqdm(
        total=1, leave=False, miniters=0, bar_format="{percentage:3.0f}% |{bar:24}| {elapsed} {desc}"
    ) as bar:

        def show(fraction: float, stage: str) -> None:
            if stage != "Done":  # which the library says before the files are written
                bar.set_description_str(one_line(stage), refresh=stage != bar.desc)
            bar.update(min(fraction, 1) - bar.n)

        yield show
