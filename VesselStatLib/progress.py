"""Progress callbacks. A callback cancels its call by raising, by convention `Cancelled`."""

from collections.abc import Callable

Progress = Callable[[float, str], object]
"""Called on the caller's thread with the fraction done (0 to 1) and the name of the stage."""


def silent(fraction: float, stage: str) -> None:
    """The callback of a caller that gave none."""


def part(progress: Progress, start: float, end: float, name: str = "") -> Progress:
    """A callback for a step that takes `progress` from `start` to `end`, under its own stages or `name`."""
    return lambda fraction, stage: progress(start + (end - start) * fraction, name or stage)
