"""Images a second on the live sliders, beside what napari alone takes to redraw and to add a layer."""

import argparse
import itertools

import napari
import numpy as np
from qtpy.QtWidgets import QOpenGLWidget
from timing import row, spell
from window import beats, idle, press

import napari_patsr as pat

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--hidden", action="store_true", help="update the layers, but draw no window")
parser.add_argument("--size", type=int, nargs=2, default=(1366, 768), help="of the window")
options = parser.parse_args()
viewer = napari.Viewer(show=not options.hidden)
viewer.window.resize(*options.size)
viewer.open_sample("napari-patsr", "vasculature")
_, widget = viewer.window.add_plugin_dock_widget("napari-patsr", "Back-projection")
widget.grid.switch.value = False
widget.grid["width"].value = 20.48e-3
widget.grid["pixels"].value = 256
# A "u" for each update of a layer's picture, and a "d" for each time that the window is drawn.
history = []
viewer.layers.events.connect(lambda event: history.append("u" * (event.type == "set_data")))
widget.window().findChild(QOpenGLWidget).frameSwapped.connect(lambda: history.append("d"))


def repeat(name, tick):
    """Call `tick` for five seconds, once the window is at rest. An image counts only if it is drawn."""
    beats(lambda spent: spent > 1 and idle(widget))
    history.clear()
    times = beats(lambda spent: spent > 5, tick)
    shown = "".join(history).count("u" if options.hidden else "ud")
    row(name, f"{shown / np.ptp(times):.0f} images a second", spell(np.diff(times).max()))


def dragging(slider):
    """Return what moves a slider to and fro."""
    ticks = itertools.cycle([*range(800, 1200, 3), *range(1200, 800, -3)])
    return lambda: slider.set_value(next(ticks))


row("Action", "Speed", "Longest stall")
row(*["---"] * 3)
repeat("Radius slider, 400 × 2000 to 256², scored against the truth", dragging(widget.radius.slider))
repeat("SNR slider", dragging(widget.snr.slider))
scan = pat.from_layer(widget.scan.value)
grid = pat.Grid((64, 64), 0.3e-3)
body = pat.Medium.of_body(grid, np.hypot(grid.x, grid.y[:, None]) < 8e-3, 1560)
truth = pat.from_layer(widget.truth.value)
pat.show(pat.calibrate(pat.simulate(truth, scan.detectors.with_count(256)), medium=body), viewer=viewer)
widget.noise.value = None
widget.reconstruct()
repeat("Speed slider, 256 detectors to 256², through a medium", dragging(widget.speed.slider))
layer = widget.result
repeat("napari alone, redrawing that layer", lambda: setattr(layer, "data", layer.data))
viewer.window.remove_dock_widget(widget)
stalls = [press(widget, lambda: viewer.add_image(layer.data, units=("mm", "mm")))[2] for _ in range(5)]
row("napari alone, adding a layer like it", "", spell(np.median(stalls)))
