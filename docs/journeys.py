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
import numpy as np
from qtpy.QtCore import QEvent, QEventLoop, QPointF, Qt, QTimer
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMenu,
    QScrollArea,
    QTabBar,
)

from napari_patsr.plugin.jobs import Jobs
from napari_patsr.plugin.widgets.plot import Plot
from napari_patsr.plugin.widgets.region_list import RegionList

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
        """Click on the tab of a stage, or of one of its widgets."""
        bars = [bar for bar in self.window.findChildren(QTabBar) if bar.isVisible()]
        ((bar, i),) = ((bar, i) for bar in bars for i in range(bar.count()) if bar.tabText(i) == name)
        QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(i).center())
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

    def _label(self, label):
        (name,) = (
            one for one in self.window.findChildren(QLabel) if one.text() == label and self._in_view(one)
        )
        return name

    def write(self, label, text):
        """Type text beside a label."""
        QTest.keyClicks(self._label(label).parent().findChild(QLineEdit), text)

    def set(self, label, value):
        """Type a number, or choose from a list, beside a label."""
        name = self._label(label)
        if isinstance(value, str):
            name.parent().findChild(QComboBox).setCurrentText(value)
        else:
            box = name.parent().findChild(QAbstractSpinBox)
            box.selectAll()
            QTest.keyClicks(box, str(value))
            QTest.keyClick(box, Qt.Key.Key_Return)
        self.wait()

    def scroll_to(self, label):
        """Scroll a panel until a label is in view."""
        for area in self.window.findChildren(QScrollArea):
            for name in area.findChildren(QLabel):
                if name.text() == label and name.isVisible():
                    area.ensureWidgetVisible(name)

    def move_mouse(self, kind, place):
        """Press, move or release the left button at a (y, x) of the image, in mm."""
        canvas = self.viewer.window._qt_viewer.canvas.native
        camera = self.viewer.scene.camera
        y, x = (np.subtract(place, camera.center[1:]) * camera.zoom).tolist()
        point = QPointF(canvas.width() / 2 + x, canvas.height() / 2 + y)
        left = Qt.MouseButton.LeftButton
        changed = Qt.MouseButton.NoButton if kind == "Move" else left
        held = Qt.MouseButton.NoButton if kind == "ButtonRelease" else left
        event = getattr(QEvent.Type, f"Mouse{kind}")
        QApplication.sendEvent(
            canvas, QMouseEvent(event, point, point, changed, held, Qt.KeyboardModifier.NoModifier)
        )

    def drag(self, start, stop):
        """Drag across the image between two places, each (y, x) in mm."""
        self.move_mouse("ButtonPress", start)
        for place in np.linspace(start, stop, 4)[1:]:
            QTest.qWait(50)  # napari drops moves that come faster than it draws
            self.move_mouse("Move", place)
        QTest.qWait(50)
        self.move_mouse("ButtonRelease", stop)
        self.wait()

    def draw_region(self, name, start, stop):
        """Draw an ellipse with the Regions widget, and type its name."""
        self.press("Draw ellipse")
        self.drag(start, stop)
        table = self.window.findChild(RegionList)
        table.item(table.rowCount() - 1, 0).setText(name)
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


def oxygenation(user):
    """Go from the gas challenge to sO2, its curves and a figure."""
    user.menu("Gas challenge")
    user.menu("Back-projection")
    user.press("Reconstruct")
    user.menu("Unmixing")
    user.press("Correct for fluence")
    user.press("Unmix")
    user.menu("Regions")
    user.draw_region("tumour", (-3.4, 3.1), (-0.6, 5.9))
    user.draw_region("vein", (-3.6, -5.1), (-2.4, -3.9))
    yield "oxygenation"
    user.save("Save the table…", "regions.csv")
    user.save("Save the figure…", "figure.png")


def linear_probe(user):
    """Go from a linear probe's bare matrix to a model-based image, a width and a figure."""
    exec(blocks("linear_probe")[0], {})
    user.viewer.open("probe.mat", plugin="napari-patsr")
    user.wait()
    user.set("Detectors", "Line")
    user.set("Pitch", 0.3)
    user.set("Sampling rate", 20)
    user.press("Autofocus")
    user.press("Impulse response")
    user.press("Estimate from the scan")
    yield "estimated"
    user.save("Save the rig…", "rig.json")
    user.menu("Back-projection")
    user.set("Method", "Model-based")
    user.menu("Measure")
    user.press("Draw a line")
    user.drag((6, -1.5), (6, 1.5))
    yield "linear_probe"
    user.menu("Export")
    user.viewer.layers.selection.active = user.viewer.layers["Model-based: probe"]
    user.save("Save a figure…", "figure.png")
    user.save("Save the scan or image…", "vessels.ome.tif")


def comparing(user):
    """Compare a network with back-projection over radius errors, and save the tables and the figure."""
    user.menu("Compare")
    for method in ("model-based", "correct", "dunet"):
        user.press(method)
    user.set("Sweep", "radius error")
    user.write("Values", "-5, 0, 5")
    user.press("Compare")
    yield "compared"
    user.save("Save runs…", "runs.csv")
    user.save("Save means…", "means.csv")
    user.save("Save figure…", "figure.png")


def training(user, minutes=3):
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
    user.menu("Training")
    user.set("Train for", "Sinogram")
    user.set("Learn from", "That scan")
    user.set("Minutes", minutes)
    user.press("Train")
    yield "training"
    user.tab("Image")
    user.set("Model", "my-rig")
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
    for name in sys.argv[1:] or (
        "correcting",
        "focusing",
        "oxygenation",
        "linear_probe",
        "comparing",
        "training",
        "console",
    ):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ["PATSR_MODELS"] = folder
            viewer = napari.Viewer()
            for picture in islice(globals()[name](User(viewer)), 1 if name == "console" else None):
                viewer.screenshot(HERE / "images" / f"{picture}.png", canvas_only=False, flash=False)
            viewer.close()
            os.chdir(HERE)
