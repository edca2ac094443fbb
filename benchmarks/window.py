"""Watching a napari window while it works."""

import threading
import time

import numpy as np
from qtpy.QtCore import QEventLoop, Qt, QTimer


def watch(finished, tick=lambda: None):
    """Run the window, and call `tick` at a mouse's 125 Hz. Return the time taken and the longest gap."""
    loop, timer, times = QEventLoop(), QTimer(), [time.perf_counter()]

    def beat():
        times.append(time.perf_counter())
        loop.quit() if len(times) > 2 and finished(times[-1] - times[0]) else tick()

    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(beat)
    timer.start(8)
    loop.exec()
    timer.stop()
    return times[-1] - times[0], float(np.diff(times).max())


def idle(panel):
    """Tell whether a widget has nothing left to do."""
    return not panel.jobs.running and all(thread.name != "patsr-job" for thread in threading.enumerate())


def press(panel, action):
    """Do `action`. Return the time until the widget is idle, and the longest stall until it is drawn."""
    waiting = [action]
    seconds, stall = watch(lambda _: idle(panel), lambda: waiting and waiting.pop()())
    return seconds - 0.008, max(stall, watch(lambda spent: spent > 0.4 and idle(panel))[1])
