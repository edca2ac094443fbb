"""Watching a napari window while it works."""

import time
from functools import cache

import numpy as np
from qtpy.QtCore import QEventLoop, Qt, QTimer

from napari_patsr.plugin.jobs import Jobs
from napari_patsr.plugin.widgets.backprojection import BackprojectionWidget
from napari_patsr.plugin.widgets.plot import Plot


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


@cache
def nested(panel, kind):
    """Return a widget's parts of one kind. Searching at every beat would slow what is timed."""
    return panel.findChildren(kind)


def has_result(panel):
    """Tell whether a widget has shown its result. A plot follows that."""
    own = panel.findChildren(Jobs, options=Qt.FindChildOption.FindDirectChildrenOnly)
    others = (jobs for jobs in nested(panel, Jobs) if not isinstance(jobs.parent(), Plot))
    return not any(jobs.running for jobs in (*own, *others))


def idle(panel):
    """Tell whether a widget has nothing left to do."""
    is_draft = isinstance(panel, BackprojectionWidget) and panel.pending
    return has_result(panel) and not is_draft and not any(plot.pending for plot in nested(panel, Plot))


def press(panel, action):
    """Do `action`, and watch until its result is drawn.

    Return the time until the result is shown, the longest stall until any plot is drawn too, and that while
    napari adds and first draws a layer, which is taken to end three beats after the layer is in.
    """
    waiting, added = [action], []

    def note(event):
        added.append(time.perf_counter())

    panel.viewer.layers.events.inserted.connect(note)
    working = beats(lambda _: has_result(panel), lambda: waiting and waiting.pop()())
    times = np.concatenate([working, beats(lambda spent: spent > 0.5 and idle(panel))[1:]])
    panel.viewer.layers.events.inserted.disconnect(note)
    gaps, adding = np.diff(times), np.zeros(len(times) - 1, bool)
    for place in times.searchsorted(added):
        adding[place - 1 : place + 2] = True
    return working[-1] - working[1], gaps[~adding].max(), gaps[adding].max(initial=0)
