"""Work in the background, so that the window stays responsive."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from inspect import isgeneratorfunction
from typing import Any

from qtpy.compat import isalive
from qtpy.QtCore import QCoreApplication, QObject, QTimer, Signal

from ..core.progress import Progress


class _CancelledError(BaseException):
    """Raised through a job's progress callback. It is no Exception, so nothing on the way swallows it."""


_REPORT_INTERVAL = 0.25  # seconds between reports of progress, each of which repaints. A judgement.
_DRAWING_PAUSE = 30  # ms between the steps of showing a result: two frames of a screen, to draw the window
_BRIEF_WAIT = 0.025  # seconds. A judgement: a slider's handle does not seem to stick.


@dataclass(eq=False)
class _Job:
    work: Callable[[Progress], Any]
    done: Callable[[Any], object]
    stale: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)
    reported: float = 0.0
    awaited: bool = False


class _Messenger(QObject):
    """Carries calls to the GUI thread. It outlives the widgets: emitting from a dying one crashes."""

    sent = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.sent.connect(self._deliver)

    def _deliver(self, receiver: QObject, call: Callable[[], object]) -> None:
        if isalive(receiver):
            call()


_messenger = cache(_Messenger)


class Jobs(QObject):
    """Runs one job at a time off the GUI thread. A newer request replaces a waiting one.

    Results and errors arrive on the GUI thread, unless the job was cancelled or its widget is gone.
    """

    busy = Signal(bool)
    progressed = Signal(float)
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs: list[_Job] = []  # the running one, then any that waits
        self._messenger = _messenger()
        self._showing: Generator[None, None, None] | None = None
        self._pause = QTimer(self)
        self._pause.setSingleShot(True)
        self._pause.timeout.connect(self._show_more)
        if app := QCoreApplication.instance():
            app.aboutToQuit.connect(self.cancel)

    @property
    def running(self) -> bool:
        """Whether a job is running."""
        return bool(self._jobs)

    def submit(
        self, work: Callable[[Progress], Any], done: Callable[[Any], object], *, keep_running: bool = False
    ) -> None:
        """Run ``work(progress)``, then ``done(result)``.

        A running job is cancelled, unless `keep_running`: while a slider moves, its last position's
        image is still the newest that there is to show. napari takes a tenth of a second or more to add a
        layer, so a `done` that adds several should be a generator, and yield between them.
        """
        if not keep_running:
            self.cancel()
        self._jobs[1:] = [_Job(work, done)]
        if len(self._jobs) == 1:
            self.busy.emit(True)
            self._start()

    def wait_briefly(self) -> None:
        """Hold the window for a moment, once for each job, so that its next redraw has the job's result.

        With napari's canvas in it, Qt composes the whole window to move a slider's handle. Without a graphics
        card that takes every core, and would starve the job that the slider waits for.
        """
        if self._jobs and not (job := self._jobs[0]).awaited:
            job.awaited = True
            job.ended.wait(_BRIEF_WAIT)

    def cancel(self) -> None:
        """Stop the running job at its next report of progress, and drop the waiting one."""
        for job in self._jobs:
            job.stale.set()
        del self._jobs[1:]

    def _start(self) -> None:
        threading.Thread(target=self._run, args=(self._jobs[0],), name="patsr-job").start()

    def _run(self, job: _Job) -> None:
        def progress(done: float) -> None:
            if job.stale.is_set() or not isalive(self):
                raise _CancelledError
            if (now := time.monotonic()) > job.reported + _REPORT_INTERVAL:
                job.reported = now
                self._messenger.sent.emit(self, lambda: self.progressed.emit(done))

        result = None
        error = None
        try:
            progress(0)
            result = job.work(progress)
        except _CancelledError:
            pass
        except Exception as caught:
            error = caught
        with suppress(RuntimeError):  # the application has quit
            self._messenger.sent.emit(self, partial(self._finish, job, result, error))
        job.ended.set()

    def _finish(self, job: _Job, result: Any, error: Exception | None) -> None:
        if isgeneratorfunction(job.done) and error is None and not job.stale.is_set():
            self._showing = job.done(result)
            self._show_more()
            return
        self._next()  # it computes while this result is drawn
        if job.stale.is_set():
            return
        if error is None:
            job.done(result)
        else:
            self.failed.emit(error)

    def _show_more(self) -> None:
        """Take the next step of showing a result. Its job runs until the last, and is past cancelling."""
        assert self._showing is not None
        more = False
        try:
            more = next(self._showing, True) is None
        finally:
            if more:
                self._pause.start(_DRAWING_PAUSE)
            else:
                self._showing = None
                self._next()

    def _next(self) -> None:
        del self._jobs[0]
        if self._jobs:
            self._start()
        else:
            self.busy.emit(False)
