"""A result's residual as a layer, and its doubts as a warning."""

from dataclasses import replace

import numpy as np
import pytest
from napari.components import ViewerModel

import napari_patsr as pat
from napari_patsr.core.provenance import with_settings
from napari_patsr.core.stacks import frames_of, lazy_image
from napari_patsr.plugin.layers.appearance import layer_data
from napari_patsr.plugin.layers.metadata import could_be_input, could_be_truth, is_residual
from napari_patsr.plugin.layers.results import place_result
from napari_patsr.plugin.state import correction
from napari_patsr.plugin.widgets.correction import CorrectionWidget

GRID = pat.Grid((8, 10), 0.5e-3)
NAME = "Residual: Corrected by mine: Sinogram"
CONSISTENT = pat.Report("consistent", "mine", consistency=0.99)


@pytest.fixture
def corrected(viewer, dock, settle, small_scan, monkeypatch):
    """Return what presses Correct, for a result with a given report. Its residual is −0.1 times itself."""

    def run(report=CONSISTENT, frames=0, widget=None):
        def correct_frame(scan):
            values = scan.signals[:, 315:325]
            with_residual = replace(report, residual=pat.Image(-0.1 * values, GRID))
            return with_settings(pat.Image(values, GRID, report=with_residual), scan.settings.then("correct"))

        def correct(scan, **_):
            return lazy_image(scan, lambda index: correct_frame(frames_of(scan)(index)))

        monkeypatch.setattr(correction, "correct", correct)
        if widget is None:
            gains = np.arange(1, frames + 1)[:, None, None] if frames else 1
            signals = gains * small_scan.signals[::16]
            pat.show(pat.Scan(signals, pat.Ring(12e-3), 40e6, cleaned=True), viewer=viewer)
            widget = dock(CorrectionWidget)
        widget.run_button.click()
        settle(widget)
        return widget

    return run


def residuals(viewer):
    return [layer.name for layer in viewer.layers if is_residual(layer)]


def test_it_is_a_signed_layer_that_is_no_input_and_goes_with_its_result(viewer, corrected, qtbot):
    widget = corrected()
    result, layer = widget.overlay.result, viewer.layers[NAME]
    np.testing.assert_allclose(layer.data, -0.1 * result.data)
    assert layer.contrast_limits == pytest.approx(np.array([-0.5, 0.5]) * np.abs(result.data).max())
    assert layer.colormap.map(np.array([0.5]))[0, :3] == pytest.approx(0)
    assert not any([layer.visible, could_be_input(layer), could_be_truth(layer)])
    assert layer not in widget.source.choices
    widget.overlay.flips["Residual"].click()
    assert [one.name for one in viewer.layers if one.visible] == ["Sinogram", NAME]
    assert not widget.report.styleSheet()

    corrected(pat.Report("doubtful", "mine", doubts=("Check the span.",)), widget=widget)
    assert residuals(viewer) == [layer.name] == ["Residual: Corrected (doubtful) by mine: Sinogram"]
    assert widget.report.text().startswith("⚠")
    assert "Check the span." in widget.report.text()
    assert widget.report.styleSheet()
    viewer.layers.remove(result)
    qtbot.waitUntil(lambda: not residuals(viewer))
    assert not widget.report.styleSheet()


def test_it_can_be_deleted_together_with_its_result(viewer, corrected, qtbot):
    corrected()
    viewer.layers.select_all()
    viewer.layers.remove_selected()
    qtbot.wait(1)
    assert not viewer.layers


def test_it_goes_when_another_image_is_drawn_in_its_results_layer(viewer, corrected, blobs):
    corrected(pat.Report("physical", "mine", method="model-based"))
    assert residuals(viewer) == ["Residual: Model-based: Sinogram"]
    place_result(viewer, layer_data(blobs), viewer.layers["Sinogram"], "model-based")
    assert not residuals(viewer)


def test_a_first_correction_catches_up_with_the_slider(viewer, corrected, settle):
    widget = corrected(frames=18)
    viewer.dims.set_current_step(0, 0)
    settle(widget)
    first = widget.overlay.result.data
    widget.run_button.click()
    viewer.dims.set_current_step(0, 4)
    settle(widget)
    np.testing.assert_allclose(widget.overlay.result.data, 5 * first, atol=1e-4 * np.abs(first).max())


def test_it_follows_the_slider_and_comes_back_whole_from_a_workspace(
    viewer, corrected, settle, qtbot, tmp_path
):
    widget = corrected(frames=18)
    viewer.dims.set_current_step(0, 0)
    settle(widget)
    first = viewer.layers[NAME].data
    assert first.any()
    viewer.dims.set_current_step(0, 4)
    settle(widget)
    np.testing.assert_allclose(viewer.layers[NAME].data, 5 * first, atol=1e-4 * np.abs(first).max())

    assert pat.save_workspace(tmp_path / "work.patsr", viewer=viewer) == []
    again = ViewerModel()
    assert pat.open_workspace(tmp_path / "work.patsr", viewer=again) == []
    layer, result = again.layers[NAME], again.layers["Corrected by mine: Sinogram"]
    assert layer.data.shape == (18, *GRID.shape)
    np.testing.assert_allclose(layer.data, -0.1 * result.data, rtol=1e-5)
    np.testing.assert_allclose(layer.colormap.colors, viewer.layers[NAME].colormap.colors)
    assert not any([could_be_input(layer), could_be_truth(layer)])
    widget = CorrectionWidget(again)
    qtbot.addWidget(widget)
    again.layers.remove(result)
    qtbot.waitUntil(lambda: not residuals(again))
