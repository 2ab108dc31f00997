"""Connecting to Qt signals and VTK events, so that no failure goes unseen and no observer outlives us."""

from collections.abc import Callable
from typing import Any

import slicer
import vtk

from VesselStatLib.errors import VesselStatError
from VesselStatLib.failures import cause_of


def sentence(error: Exception) -> str:
    """What went wrong, as a sentence."""
    text = cause_of(error).rstrip(".")
    return f"{text[:1].upper()}{text[1:]}."


def connect(sender: Any, signature: str, action: Callable[[], object]) -> None:
    """Call `action`, with no arguments, on a signal. PythonQt would only print what it raises."""

    def slot(*_arguments: object) -> None:
        try:
            action()
        except Exception as error:
            slicer.util.errorDisplay(sentence(error), "VesselStat")
            if not isinstance(error, VesselStatError | MemoryError | OSError):
                raise  # a fault of ours: let its traceback reach the Python console

    sender.connect(signature, slot)


class Observers:
    """VTK observers that are removed together. Unlike Slicer's mixin, it then lets go of their nodes."""

    def __init__(self) -> None:
        self._tags: list[tuple[vtk.vtkObject, int]] = []

    def add(
        self, subject: vtk.vtkObject, event: int, action: Callable[[], object], priority: float = 0
    ) -> None:
        self._tags.append((subject, subject.AddObserver(event, lambda *_arguments: action(), priority)))

    def clear(self) -> None:
        while self._tags:
            subject, tag = self._tags.pop()
            subject.RemoveObserver(tag)
