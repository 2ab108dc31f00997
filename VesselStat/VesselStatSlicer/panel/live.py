"""Keeps the last run's worker for the sensitivity slider, for as long as it matches the panel."""

from collections.abc import Callable
from dataclasses import replace

import qt
from slicer.i18n import tr as _

from ..jobs import Output, SegmentJob
from ..state import State
from .runner import Runner
from .signals import connect

CHECK_MILLISECONDS = 250  # how soon an edit to the input, the region or the points frees the worker's memory


class LiveRun:
    def __init__(
        self, runner: Runner, onResult: Callable[[Output, bool], object], onEnd: Callable[[], object]
    ) -> None:
        self.job: SegmentJob | None = None
        self._runner, self._onResult, self._onEnd = runner, onResult, onEnd
        self._applied = State()
        self._hasResult = False
        self._timer = qt.QTimer()
        self._timer.interval = CHECK_MILLISECONDS
        connect(self._timer, "timeout()", self._check)

    @property
    def isFiltering(self) -> bool:
        """Whether the full run, and not just another cut, is under way."""
        return self.job is not None and self.job is self._runner.job and not self._hasResult

    def begin(self, job: SegmentJob, state: State) -> None:
        """Take over a run that was started from `state`."""
        self.job, self._applied, self._hasResult = job, state, False
        self._runner.watch(job, self._arrived)
        self._timer.start()

    def follow(self, state: State) -> None:
        """Cut again if the sensitivity has moved, and end if anything else has."""
        if self.job is None:
            return
        sensitivity = state.settings.sensitivity
        if state != replace(self._applied, settings=replace(self._applied.settings, sensitivity=sensitivity)):
            self.end()
            return
        self._check()
        if self.job and self._runner.job is None and sensitivity != self.job.settings.sensitivity:
            self.job.recut(sensitivity)
            self._runner.watch(self.job, self._arrived)

    def end(self) -> None:
        """End the worker, busy or not."""
        job = self.job
        self.job, self._applied = None, State()
        self._timer.stop()
        if job is None:
            return
        job.close()
        if self._runner.job is job:
            self._runner.stop(_("Stopped, because an input or the output was changed or removed."))
        self._onEnd()

    def _arrived(self, output: Output) -> None:
        isFirstCut, self._hasResult = not self._hasResult, True
        self._applied = replace(self._applied, output=output.segmentation)
        self._onResult(output, isFirstCut)

    def _check(self) -> None:
        if self.job and self.job is not self._runner.job and not self.job.canRecut():
            self.end()
