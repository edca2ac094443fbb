"""The tutorials, followed in a real window by the names that a user sees.

Each journey yields where its tutorial has a picture. The tests follow the journeys, and
``python docs/journeys.py`` makes the pictures from simulated data. That needs a display of 1366 × 768.
"""

import os
import re
import sys
import tempfile
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import napari
from qtpy.QtCore import QEventLoop, Qt, QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QAbstractSpinBox, QComboBox, QFileDialog, QLabel, QMenu, QTabBar

from napari_patsr.plugin.jobs import Jobs
from napari_patsr.plugin.widgets.plot import Plot

HERE = Path(__file__).resolve().parent


class User:
    """Works a window's menus, and the controls that are in view."""

    def __init__(self, viewer):
        self.viewer, self.window = viewer, viewer.window._qt_window
        viewer.window.resize(1366, 768)

    def wait(self):
        """Wait until nothing has run for a moment."""
        calm = 0
        while calm < 3:
            QTimer.singleShot(100, (loop := QEventLoop()).quit)
            loop.exec()
            running = any(jobs.running for jobs in self.window.findChildren(Jobs))
            drawing = any(plot.pending for plot in self.window.findChildren(Plot))
            calm = 0 if running or drawing else calm + 1

    def menu(self, name):
        """Choose an entry of this plugin from a menu."""
        menus = [
            menu for menu in self.window.findChildren(QMenu) if menu.title() == "Photoacoustic tomography"
        ]
        next(action for menu in menus for action in menu.actions() if action.text() == name).trigger()
        self.wait()

    def tab(self, name):
        """Click on an open widget's tab."""
        for bar in self.window.findChildren(QTabBar):
            for i in range(bar.count()):
                if bar.isVisible() and bar.tabText(i).startswith(name):
                    bar.setCurrentIndex(i)
        self.wait()

    def _in_view(self, widget):
        return not widget.visibleRegion().isEmpty() and widget.isEnabled()

    def press(self, name):
        """Press a button, or open a fold."""
        (found,) = (
            one
            for one in self.window.findChildren(QAbstractButton)
            if one.text() == name and self._in_view(one)
        )
        found.click()
        self.wait()

    def save(self, name, path):
        """Press a button, and name a file in its dialog."""
        with patch.object(QFileDialog, "getSaveFileName", return_value=(str(path), "")):
            self.press(name)

    def set(self, label, value):
        """Type a number, or choose from a list, beside a label."""
        (name,) = (
            one for one in self.window.findChildren(QLabel) if one.text() == label and self._in_view(one)
        )
        if isinstance(value, str):
            name.parent().findChild(QComboBox).setCurrentText(value)
        else:
            box = name.parent().findChild(QAbstractSpinBox)
            box.selectAll()
            QTest.keyClicks(box, str(value))
            QTest.keyClick(box, Qt.Key.Key_Return)
        self.wait()


def blocks(tutorial):
    """Return a tutorial's blocks of Python."""
    page = (HERE / "tutorials" / f"{tutorial}.md").read_text(encoding="utf-8")
    return re.findall(r"```python\n(.*?)```", page, re.DOTALL)


def correcting(user):
    """Simulate, misfocus, correct and compare."""
    user.menu("Simulator")
    user.press("Simulate")
    user.menu("Back-projection")
    user.set("Radius", 47)
    yield "misfocused"
    user.menu("Correction")
    user.press("Correct")
    yield "corrected"
    user.menu("Measure")
    user.press("Draw a line")
    user.viewer.layers["Measurements"].add_lines([[(-1.5, -6.0), (-1.5, -3.0)]])
    user.wait()
    yield "measured"


def focusing(user, scan=None):
    """Open a measured file, focus it and export a figure."""
    if scan is None:
        exec(*blocks("focusing"), {})
        scan = "scan.mat"
    user.viewer.open(scan, plugin="napari-patsr")
    user.wait()
    user.set("Sampling rate", 50)
    user.set("Radius", 48)
    user.press("Autofocus")
    user.save("Save the rig…", "rig.json")
    yield "focused"
    user.menu("Export")
    user.save("Save a figure…", "figure.png")
    user.save("Save a batch file…", "steps.json")


def training(user, minutes=5):
    """Train for a new probe, and use the model."""
    user.menu("Simulator")
    user.press("Rig")
    user.set("Detectors", "Line")
    user.set("Pitch", 0.3)
    user.set("Elements", 96)
    user.set("Sampling rate", 20)
    user.press("Simulate")
    user.menu("Limited view")
    user.press("Correct")
    yield "unsuited"
    user.press("Train for this scan…")
    user.set("Minutes", minutes)
    user.press("Train")
    yield "training"
    user.tab("Limited view")
    user.press("Correct")
    yield "trained"


def console(user):
    """Type each block of the console's tutorial into napari's console."""
    qt_viewer = user.viewer.window._qt_viewer
    qt_viewer.toggle_console_visibility()
    for i, block in enumerate(blocks("console")):
        qt_viewer.console.execute(block)
        user.wait()
        qt_viewer.console.shell.last_execution_result.raise_error()
        if i == 0:
            yield "console"


if __name__ == "__main__":
    for name in sys.argv[1:] or ("correcting", "focusing", "training", "console"):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ["PATSR_MODELS"] = folder
            viewer = napari.Viewer()
            for picture in islice(globals()[name](User(viewer)), 1 if name == "console" else None):
                viewer.screenshot(HERE / "images" / f"{picture}.png", canvas_only=False, flash=False)
            viewer.close()
            os.chdir(HERE)
