"""Watching a napari window while it works."""

import threading
import time

import numpy as np
from qtpy.QtCore import QEventLoop, Qt, QTimer

from napari_patsr.plugin.jobs import THREAD


def beats(finished, tick=lambda: None):
    """Run the window, and call `tick` at a mouse's 125 Hz. Return the times at which it could."""
    loop, timer, times = QEventLoop(), QTimer(), [time.perf_counter()]

    def beat():
        times.append(time.perf_counter())
        loop.quit() if len(times) > 2 and finished(times[-1] - times[0]) else tick()

    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(beat)
    timer.start(8)
    loop.exec()
    timer.stop()
    return np.array(times)


def idle(panel):
    """Tell whether a widget has nothing left to do."""
    return not panel.jobs.running and all(thread.name != THREAD for thread in threading.enumerate())


def press(panel, action):
    """Do `action`, and watch until its result is drawn.

    Return the time until the widget is idle, the longest stall, and that while napari adds and first draws a
    layer, which is taken to end three beats after the layer is in.
    """
    waiting, added = [action], []

    def note(event):
        added.append(time.perf_counter())

    panel.viewer.layers.events.inserted.connect(note)
    working = beats(lambda _: idle(panel), lambda: waiting and waiting.pop()())
    times = np.concatenate([working, beats(lambda spent: spent > 0.5 and idle(panel))[1:]])
    panel.viewer.layers.events.inserted.disconnect(note)
    gaps, adding = np.diff(times), np.zeros(len(times) - 1, bool)
    for place in times.searchsorted(added):
        adding[place - 1 : place + 2] = True
    return working[-1] - working[1], gaps[~adding].max(), gaps[adding].max(initial=0)
