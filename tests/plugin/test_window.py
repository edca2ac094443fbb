"""Journeys in a real napari window."""

import napari
import pytest
from helpers import assert_three_discs
from scipy import ndimage

import napari_patsr as pat
from napari_patsr.cli.main import main

pytestmark = pytest.mark.window


def test_the_measured_discs_are_opened_focused_and_seen(make_napari_viewer, data, settle, qtbot):
    viewer = make_napari_viewer(show=True)
    viewer.window.resize(1366, 768)
    viewer.open(str(data / "measured" / "circular_three_discs.mat"), plugin="napari-patsr")
    qtbot.waitUntil(lambda: any("Scan setup" in name for name in viewer.window.dock_widgets))
    _, widget = viewer.window.add_plugin_dock_widget("napari-patsr", "Scan setup")
    widget.rig.sampling_rate.setValue(50)
    widget.radius.box.setValue(50)
    widget.focus_button.click()
    settle(widget)
    assert widget.radius.box.value() == pytest.approx(43.8, abs=0.3)
    assert_three_discs(pat.from_layer(widget.result))
    viewer.canvas.overlays.scale_bar.visible = False
    canvas = viewer.screenshot(canvas_only=True, flash=False)[..., 0]
    assert ndimage.label(ndimage.gaussian_filter(canvas, 0.7 * viewer.scene.camera.zoom) > 80)[1] == 3


def test_the_demo(make_napari_viewer, monkeypatch):
    viewer = make_napari_viewer(show=True)
    monkeypatch.setattr(napari, "Viewer", lambda **_: viewer)
    monkeypatch.setattr(napari, "run", lambda: None)
    assert main(["demo"]) == 0
    assert [layer.name.split(" (")[0] for layer in viewer.layers][:5] == [
        "Sinogram",
        "Ground truth",
        "Wrong radius",
        "Focused",
        "Corrected",
    ]
    assert viewer.screenshot(canvas_only=True, flash=False)[..., :3].mean() > 5


def test_the_widgets_fit_a_laptop_together(make_napari_viewer, qtbot):
    viewer = make_napari_viewer(show=True)
    viewer.window.resize(1366, 768)
    for name in (
        "Simulator",
        "Scan setup",
        "Back-projection",
        "Correction",
        "Limited view",
        "Training",
        "Measure",
        "Export",
    ):
        _, widget = viewer.window.add_plugin_dock_widget("napari-patsr", name)
        qtbot.waitUntil(lambda widget=widget: widget.height() > 500)
        assert widget.window().height() <= 768


def test_a_closed_widget_adds_no_layer(make_napari_viewer, small_scan, settle):
    viewer = make_napari_viewer()
    pat.show(small_scan, viewer=viewer)
    dock, widget = viewer.window.add_plugin_dock_widget("napari-patsr", "Back-projection")
    widget.focus_button.click()
    dock.destroyOnClose()
    settle(widget)
    assert len(viewer.layers) == 1
