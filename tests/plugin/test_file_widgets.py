import numpy as np
import pytest
from helpers import error, peak

import napari_patsr as pat
from napari_patsr.plugin.widgets.backprojection import BackprojectionWidget
from napari_patsr.plugin.widgets.export import ExportWidget
from napari_patsr.plugin.widgets.setup import SetupWidget

SPOT = pytest.approx((2.1e-3, -1.2e-3), abs=1.2e-4)


def test_setup_asks_previews_and_saves_a_rig(viewer, dock, settle, small_scan, tmp_path, copied):
    for name in ("first.npy", "second.npy"):
        np.save(tmp_path / name, small_scan.signals.T + 3)
    widget = dock(SetupWidget)
    (sinogram,) = viewer.open(str(tmp_path / "first.npy"), plugin="napari-patsr")
    assert "Asked below: detectors, sampling rate" in widget.summary.text()
    widget.rig.sampling_rate.setValue(40)
    assert (widget.status.text(), widget.result) == ("Give a rough radius.", None)
    widget.temperature.setValue(26.2)
    widget.samples.setValue(320)
    widget.dead.setText("5, 60-61")
    widget.dead.editingFinished.emit()
    settle(widget)
    assert widget.radius.box.value() == pytest.approx(12, abs=0.01)
    assert peak(pat.from_layer(widget.result)) == SPOT
    assert error(copied(widget)["image"].data, widget.result.data) < 1e-5
    widget.save_rig(str(tmp_path / "rig.json"))
    settle(widget)
    assert (
        pat.read(tmp_path / "second.npy", rig=tmp_path / "rig.json").detectors
        == pat.from_layer(sinogram).detectors
    )

    viewer.open(str(tmp_path / "second.npy"), plugin="napari-patsr")
    assert widget.rig.sampling_rate.text() == "not set"
    widget.load_rig(str(tmp_path / "rig.json"))
    settle(widget)
    assert peak(pat.from_layer(widget.result)) == SPOT
    widget.scan.setCurrentText("first")
    assert (widget.dead.text(), widget.rig.sampling_rate.value()) == ("5, 60, 61", 40)


def test_setup_opens_raw_binary_with_positions_from_a_file(viewer, dock, settle, small_scan, tmp_path, rng):
    order = rng.permutation(128)
    (tmp_path / "scan.bin").write_bytes(bytes(60) + (small_scan.signals[order] * 1e4).astype(">i2").tobytes())
    np.savetxt(tmp_path / "places.txt", small_scan.detectors.positions[order] * 1e3)
    widget = dock(SetupWidget)
    widget.dtype.setCurrentText("int16")
    widget.order.setCurrentText("big-endian")
    widget.shape.setText("128 x -1")
    widget.header.setValue(60)
    widget.open_file(str(tmp_path / "scan.bin"))
    settle(widget)
    widget.rig.sampling_rate.setValue(40)
    widget.unit.setCurrentText("mm")
    widget.load_positions(str(tmp_path / "places.txt"))
    settle(widget)
    assert peak(pat.from_layer(widget.result)) == SPOT


def test_setup_folds_a_multiplexed_probe(viewer, dock, settle, data):
    widget = dock(SetupWidget)
    viewer.open(str(data / "measured" / "linear_point_target.mat"), plugin="napari-patsr")
    widget.rig.shape.setCurrentText("Line")
    for box, value in (("pitch", 0.3), ("sampling_rate", 40), ("count", 128), ("sound_speed", 1400)):
        getattr(widget.rig, box).setValue(value)
        settle(widget)
    assert [(layer.name, layer.ndim) for layer in viewer.layers] == [
        ("linear_point_target", 2),
        ("Back-projection", 2),
    ]
    assert pat.from_layer(viewer.layers[0]).sound_speed == 1400


def test_a_long_stack_is_imaged_as_its_slider_moves(viewer, dock, settle, small_scan):
    gains = np.arange(1, 41, dtype=np.float32)[:, None, None]
    pat.show(pat.Scan(small_scan.signals * gains, small_scan.detectors, 40e6), viewer=viewer)
    widget = dock(BackprojectionWidget)
    viewer.dims.set_current_step(0, 0)
    widget.run_button.click()
    settle(widget)
    first = widget.result.data
    viewer.dims.set_current_step(0, 29)
    settle(widget)
    assert error(widget.result.data, 30 * first) < 1e-4
    whole = pat.from_layer(widget.result).data
    assert whole.npartitions == 40
    assert error(whole[9].compute(), 10 * first) < 1e-4


def test_export(viewer, dock, settle, small_scan, blobs, tmp_path):
    pat.write(tmp_path / "scan.hdf5", small_scan)
    image = pat.reconstruct(pat.read(tmp_path / "scan.hdf5"), grid=blobs.grid)
    *_, result = pat.show(small_scan, blobs, image, viewer=viewer)
    widget = dock(ExportWidget)
    jobs = {
        "a.ome.tif": widget.save_layer,
        "a.pdf": widget.save_figure,
        "a.csv": widget.save_scores,
        "a.json": widget.save_batch,
    }
    for name, save in jobs.items():
        save(str(tmp_path / name))
        settle(widget)
        assert widget.status.text().startswith("Saved")
    assert "Back-projection," in (tmp_path / "a.csv").read_text(encoding="utf-8")
    (row,) = pat.run_batch(tmp_path / "a.json", tmp_path / "scan.hdf5", tmp_path / "out")
    assert np.array_equal(pat.read(tmp_path / "out" / row["image"]).data, image.data)
    widget.save_layer(str(tmp_path / "a.ome.tif"))
    settle(widget)
    assert "already exists" in widget.status.text()
    opener = dock(SetupWidget)
    opener.open_file(str(tmp_path / "a.ome.tif"))
    settle(opener)
    assert np.allclose(viewer.layers["a"].extent.world, result.extent.world)


def test_each_matrix_of_a_file_becomes_a_layer(viewer, dock, settle, small_scan, tmp_path):
    np.savez(tmp_path / "two.npz", a=small_scan.signals, b=small_scan.signals)
    widget = dock(SetupWidget)
    widget.open_file(str(tmp_path / "two.npz"))
    settle(widget)
    assert [layer.name for layer in viewer.layers] == ["two a", "two b"]
