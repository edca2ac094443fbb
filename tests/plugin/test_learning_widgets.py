import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
from helpers import error
from napari.utils._proxies import PublicOnlyProxy

import napari_patsr as pat
from napari_patsr.learning.training import train
from napari_patsr.plugin.state import correction
from napari_patsr.plugin.widgets.backprojection import BackprojectionWidget
from napari_patsr.plugin.widgets.correction import CorrectionWidget, LimitedViewWidget
from napari_patsr.plugin.widgets.training import TrainingWidget


def test_a_correction_lands_over_the_input_and_the_truth(viewer, dock, settle, vessels, copied):
    truth, scan = vessels
    pat.show(scan, truth, viewer=viewer)
    imager, widget = dock(BackprojectionWidget), dock(CorrectionWidget)
    imager.radius.value = 47e-3
    settle(imager)
    widget.truth.native.setCurrentText("Ground truth")
    widget.options["refocus"].value = False
    widget.run_button.click()
    settle(widget)
    result = viewer.layers["Corrected by unetc+dunet: Sinogram"]
    assert pat.compare(pat.from_layer(result), truth).correlation > 0.9
    assert pat.compare(pat.from_layer(viewer.layers["Before correction: Sinogram"]), truth).correlation < 0.3
    assert "as vasculature (probability" in widget.report.text()
    assert set(widget.overlay.plot.curves) == {"input", "result", "truth"}
    assert error(copied(widget)["image"].data, result.data) < 1e-4
    assert viewer.layers["Difference: Sinogram"] not in dock(CorrectionWidget).truth.choices
    widget.overlay.flips["Difference"].click()
    assert [layer.name for layer in viewer.layers if layer.visible] == ["Sinogram", "Difference: Sinogram"]
    widget.options["check"].value = False
    widget.run_button.click()
    settle(widget)
    assert result.name == "Corrected (unchecked) by unetc+dunet: Sinogram"


def test_an_unsuited_scan_gets_the_reason_and_an_offer_to_train(viewer, dock, settle, small_scan):
    pat.show(small_scan, viewer=viewer)
    widget = dock(CorrectionWidget)
    widget.model.native.setCurrentText("dunet")
    widget.run_button.click()
    settle(widget)
    assert "does not suit" in widget.status.text()
    assert not widget.train_button.isHidden()
    assert len(viewer.layers) == 1


def test_an_estimated_transducer_can_be_kept(viewer, dock, settle, small_scan, blobs, monkeypatch):
    probe = pat.Transducer.measured([0, -0.5, 1, -0.3, 0], sampling_rate=40e6)
    report = pat.Report("physical", "focused", method="model-based", transducer=probe)
    monkeypatch.setattr(correction, "correct", lambda *_, **__: replace(blobs, report=report))
    (sinogram,) = pat.show(pat.Scan(small_scan.signals, small_scan.detectors, 40e6), viewer=viewer)
    widget = dock(CorrectionWidget)
    widget.run_button.click()
    settle(widget)
    assert (widget.overlay.result.name, widget.keep_button.isHidden()) == ("Model-based: Sinogram", False)
    assert not widget.train_button.isHidden()
    widget.keep_button.click()
    assert pat.from_layer(sinogram).transducer == probe


def test_a_long_stack_is_corrected_as_its_slider_moves(viewer, dock, settle):
    scan = pat.from_layer(viewer.open_sample("napari-patsr", "limited-view")[0])
    viewer.layers.clear()
    pat.show(pat.Scan(scan.signals * np.arange(1, 21)[:, None, None], scan.detectors, 25e6), viewer=viewer)
    viewer.dims.set_current_step(0, 0)
    widget = dock(lambda viewer: LimitedViewWidget(PublicOnlyProxy(viewer)))  # as from the menu
    assert widget.model.choices == (None, "dudounet", "dudounet-probe", "recurrent", "universal")
    widget.run_button.click()
    settle(widget)
    first = widget.overlay.result.data
    viewer.dims.set_current_step(0, 9)
    settle(widget)
    assert error(widget.overlay.result.data, 10 * first) < 0.02


def test_train_stop_resume_and_use(viewer, dock, settle, qtbot, small_scan, tiny, monkeypatch):
    monkeypatch.setitem(pat.RECIPES, "fine-tune", {"": tiny})
    (sinogram,) = pat.show(small_scan, viewer=viewer)
    widget, corrector = dock(TrainingWidget), dock(CorrectionWidget)
    widget.train_for(sinogram)
    widget.options["rounds"].value = 12
    widget.start_button.click()
    qtbot.waitUntil(lambda: bool(widget.curves.curves), timeout=120_000)
    assert "CPU" in widget.state.text() or "GPU" in widget.state.text()
    assert widget.preview in viewer.layers
    widget.cancel_button.click()
    settle(widget)
    assert "my-rig" not in pat.models()
    widget.resume_button.click()
    settle(widget)
    assert corrector.model.value == "my-rig"
    assert pat.model_card("my-rig").recipe.rig.detectors == small_scan.detectors


def test_learning_from_the_scans_of_a_rig_that_gains_nothing(
    viewer, dock, qapp, settle, small_scan, monkeypatch
):
    scans = small_scan, replace(small_scan, sampling_rate=20e6), replace(small_scan)
    first, _, last = (pat.show(scan, viewer=viewer)[0] for scan in scans)
    widget, corrector = dock(TrainingWidget), dock(CorrectionWidget)
    widget.train_for(last)
    widget.own.native.setCurrentText("All scans of its rig")
    widget.options["minutes"].value = 0.01
    widget.copy_button.click()
    assert re.findall(r"layers\['(.*?)'\]", qapp.clipboard().text()) == [last.name, first.name]
    monkeypatch.setattr(train, "finish_in_worker", train.finish)
    widget.start_button.click()
    settle(widget)
    assert "weights of 'universal', unchanged" in widget.status.text()
    assert (corrector.model.value, "my-rig" in corrector.model.choices) == (None, True)


def test_without_tensorflow_the_widget_says_so(viewer, dock, settle, monkeypatch):
    monkeypatch.setitem(sys.modules, "keras", None)
    widget = dock(TrainingWidget)
    widget.start_button.click()
    settle(widget)
    assert "needs Keras and TensorFlow" in widget.status.text()
    assert widget.start_button.isEnabled()
    assert not widget.state.text()


def test_opening_the_widgets_imports_neither_tensorflow_nor_matplotlib():
    script = """
import sys
from napari.components import ViewerModel
from qtpy.QtWidgets import QApplication
from napari_patsr.plugin.widgets import backprojection, correction, measure, training
app = QApplication([])
kinds = backprojection.BackprojectionWidget, correction.CorrectionWidget, measure.MeasureWidget
widgets = [kind(ViewerModel()) for kind in (*kinds, training.TrainingWidget)]
print(*{"keras", "tensorflow", "matplotlib"} & set(sys.modules))
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
    )
