"""The widgets' speed in a real window: images a second on the sliders, and the longest stall."""

import argparse
import itertools
import time

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, Qt, QTimer
from timing import row, spell

import napari_patsr as pat

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--hidden", action="store_true", help="update the layers, but draw no window")
parser.add_argument("--size", type=int, nargs=2, default=(1366, 768), help="of the window")
options = parser.parse_args()
viewer = napari.Viewer(show=not options.hidden)
viewer.window.resize(*options.size)
viewer.open_sample("napari-patsr", "vasculature")
_, widget = viewer.window.add_plugin_dock_widget("napari-patsr", "Back-projection")
widget.grid.automatic.setChecked(False)
widget.grid.pixels.setValue(256)


def watch(tick, finished):
    """Call `tick` at a mouse's 125 Hz. Return the time, the images shown and the longest gap."""
    loop, timer, times, shown = QEventLoop(), QTimer(), [time.perf_counter()], []

    def beat():
        times.append(time.perf_counter())
        loop.quit() if finished(times[-1] - times[0]) else tick()

    def count(event):
        shown.append(event.type == "data")

    viewer.layers.events.connect(count)
    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(beat)
    timer.start(8)
    loop.exec()
    viewer.layers.events.disconnect(count)
    return times[-1] - times[0], sum(shown), np.diff(times).max()


def drag(name, slider):
    """Move a slider to and fro for five seconds."""
    ticks = itertools.cycle([*range(800, 1200, 3), *range(1200, 800, -3)])
    seconds, images, stall = watch(lambda: slider.setValue(next(ticks)), lambda spent: spent > 5)
    row(name, f"{images / seconds:.0f} images a second", spell(stall))


def press(name, panel, button):
    """Press a button, and wait for its result."""
    button.click()
    seconds, _, stall = watch(lambda: None, lambda _: not panel.jobs.running)
    row(name, spell(seconds), spell(stall))


watch(lambda: None, lambda spent: spent > 2 and not widget.jobs.running)
print(pat.device_name())
row("Action", "Speed", "Longest stall")
row(*["---"] * 3)
drag("Radius slider, 400 × 2000 to 256², scored against the truth", widget.radius.slider)
watch(lambda: None, lambda _: not widget.jobs.running)
layer = widget.result
seconds, images, stall = watch(lambda: setattr(layer, "data", layer.data), lambda spent: spent > 5)
row("napari alone, redrawing that layer", f"{images / seconds:.0f} images a second", spell(stall))
drag("SNR slider", widget.snr.slider)
press("Autofocus", widget, widget.focus_button)
_, simulator = viewer.window.add_plugin_dock_widget("napari-patsr", "Simulator")
watch(lambda: None, lambda spent: spent > 1)
press("Simulate, first time", simulator, simulator.run_button)
press("Simulate again", simulator, simulator.run_button)
