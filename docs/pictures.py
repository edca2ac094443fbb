"""Make the README's screenshot from simulated data. It needs a display of 1280 × 720 or more."""

from pathlib import Path

import napari
from qtpy.QtTest import QTest

viewer = napari.Viewer()
viewer.window.resize(1280, 720)
viewer.open_sample("napari-patsr", "vasculature")
_, widget = viewer.window.add_plugin_dock_widget("napari-patsr", "Back-projection")
widget.radius.box.setValue(48)
widget.focus_button.click()
while widget.jobs.running or widget.scores.pending:
    QTest.qWait(300)
viewer.screenshot(Path(__file__).with_name("images") / "viewer.png", canvas_only=False, flash=False)
