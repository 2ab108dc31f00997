"""Watches one job at a time from a timer, with the progress bar, Cancel and the status line."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ..jobs import Job
from .signals import connect, sentence

POLL_MILLISECONDS = 30


class Runner:
    """It polls because a Python thread makes no progress while Slicer is idle."""

    def __init__(self, ui: Any, onChange: Callable[[], object]) -> None:
        self.job: Job | None = None
        self._ui, self._onChange = ui, onChange
        self._onResult: Callable[[Any], object]
        self._timer = qt.QTimer()
        self._timer.interval = POLL_MILLISECONDS
        connect(self._timer, "timeout()", self._poll)
        connect(ui.cancelButton, "clicked()", lambda: self.stop(_("Cancelled. Nothing was changed.")))
        ui.progressRow.visible = False
        self.say("")

    def watch(self, job: Job, onResult: Callable[[Any], object]) -> None:
        """Follow a job that has been started, and hand its result on."""
        self.stop()
        self.job, self._onResult = job, onResult
        self._showProgress(job)
        self._ui.progressRow.visible = True
        self.say("")
        self._timer.start()
        self._onChange()

    def stop(self, message: str = "") -> None:
        """End the job, if there is one, and say why."""
        if self.job:
            self.job.close()
            self._release()
            self.say(message)

    def say(self, message: str) -> None:
        self._ui.statusLabel.text = message
        self._ui.statusLabel.visible = bool(message)

    def _poll(self) -> None:
        if (job := self.job) is None or slicer.mrmlScene.IsBatchProcessing():
            return
        self._timer.stop()  # writing to the scene, or a dialog, may run the event loop
        try:
            result = job.poll()
        except Exception as error:
            self.stop(sentence(error))
            raise
        if result is None:
            self._showProgress(job)
            self._timer.start()
        else:
            self._release()
            self._onResult(result)

    def _release(self) -> None:
        self.job = None
        self._timer.stop()
        self._ui.progressRow.visible = False
        self._onChange()

    def _showProgress(self, job: Job) -> None:
        self._ui.progressBar.value = round(100 * job.worker.fraction)
        self._ui.stageLabel.text = _(job.worker.stage)
