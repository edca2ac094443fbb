"""Make the manual's screenshots from simulated data. It needs a display of 1280 × 720 or more."""

import tempfile
from pathlib import Path

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, QTimer

import napari_patsr as pat

viewer = napari.Viewer()
viewer.window.resize(1280, 720)


def widget_named(name):
    """Open a widget."""
    return viewer.window.add_plugin_dock_widget("napari-patsr", name)[1]


def shoot(name, widget):
    """Take a screenshot once the widget has finished, and clear the window."""
    for _ in range(2):
        while True:
            QTimer.singleShot(500, (loop := QEventLoop()).quit)
            loop.exec()
            if not widget.jobs.running:
                break
    viewer.screenshot(Path(__file__).with_name("images") / f"{name}.png", canvas_only=False, flash=False)
    viewer.window.remove_dock_widget(widget)
    viewer.layers.clear()


viewer.open_sample("napari-patsr", "vasculature")
widget = widget_named("Back-projection")
widget.radius.box.setValue(48)
widget.focus_button.click()
shoot("viewer", widget)

viewer.open_sample("napari-patsr", "limited-view")
widget = widget_named("Limited view")
widget.run_button.click()
shoot("limited", widget)

with tempfile.TemporaryDirectory() as folder:
    scan = pat.simulate(pat.phantom("vasculature", 1), transducer=pat.Transducer(2.25e6), snr=30, seed=0)
    np.save(path := Path(folder) / "scan.npy", scan.signals)
    viewer.open(path, plugin="napari-patsr")
widget = widget_named("Scan setup")
widget.rig.sampling_rate.setValue(50)
widget.radius.box.setValue(46)
widget.focus_button.click()
shoot("setup", widget)
