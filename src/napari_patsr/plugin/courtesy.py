"""Python's settings while jobs run, so that the window's thread is not kept waiting."""

import gc
import sys
import threading
from functools import cache

from qtpy.QtCore import QObject, QTimer

THREAD = "patsr-job"  # the name of each job's
# Seconds. Drawing the window gives up Python's lock hundreds of times, and waits this long for each.
_SWITCH = 2e-4
_AFTER = 2000  # ms


class _Courtesy(QObject):
    def __init__(self) -> None:
        super().__init__()
        self._usual: tuple[tuple[int, int, int], float] | None = None
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._end)

    def begin(self) -> None:
        """Until the jobs are over, switch threads sooner and put off full collections, which take 0.2 s."""
        if self._usual is None:
            self._usual = gc.get_threshold(), sys.getswitchinterval()
            gc.set_threshold(*gc.get_threshold()[:2], 10**6)
            sys.setswitchinterval(_SWITCH)
        self._timer.start(_AFTER)

    def _end(self) -> None:
        if self._usual and all(thread.name != THREAD for thread in threading.enumerate()):
            gc.set_threshold(*self._usual[0])
            sys.setswitchinterval(self._usual[1])
            self._usual = None
            self._timer.stop()


courtesy = cache(_Courtesy)
