"""File dialogs."""

from pathlib import Path

import qt
import slicer


def askWhereToSave(title: str, name: str, kinds: str) -> str:
    """A path, or "" if the user cancels. `name` is not the scan's, which may be a patient's."""
    start = Path(slicer.app.defaultScenePath, name)
    return qt.QFileDialog.getSaveFileName(slicer.util.mainWindow(), title, str(start), kinds)


def askWhatToOpen(title: str, kinds: str) -> str:
    """A path, or "" if the user cancels."""
    return qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), title, slicer.app.defaultScenePath, kinds)
