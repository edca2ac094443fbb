"""Saving a viewer's work, and opening it again."""

import io
import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from napari.components import ViewerModel

import napari_patsr as pat
from napari_patsr.io.workspace import arrays
from napari_patsr.plugin.layers.metadata import FILE, MAPS, ORIGIN, TRUTH, item_of
from napari_patsr.plugin.layers.regions import regions_of, shapes_data
from napari_patsr.plugin.reader import read_layers
from napari_patsr.plugin.widgets.backprojection import BackprojectionWidget
from napari_patsr.plugin.widgets.regions import RegionsWidget
from napari_patsr.plugin.widgets.simulator import SimulatorWidget
from napari_patsr.plugin.widgets.workspace import WorkspaceWidget


@pytest.fixture
def saved(viewer, tmp_path):
    def save(**options):
        assert pat.save_workspace(tmp_path / "work.patsr", viewer=viewer, overwrite=True, **options) == []
        return tmp_path / "work.patsr"

    return save


def opened(path):
    viewer = ViewerModel()
    return viewer, pat.open_workspace(path, viewer=viewer)


def add_file(viewer, path):
    data, look, _ = read_layers(str(path))[0]
    return viewer.add_image(data, **look)


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {one: archive.read(one) for one in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for one, content in members.items():
            archive.writestr(one, change(content) if one == name else content)


def test_layers_come_back_with_their_records_looks_and_links(viewer, saved, small_scan, blobs):
    medium = pat.Medium.from_maps(pat.Image(1500 + 40 * (blobs.data > 0.2), blobs.grid))
    report = pat.Report("physical", "focused", method="model-based", transducer=pat.Transducer(3e6))
    result = replace(blobs, report=report, medium=medium, unit="arbitrary")
    sinogram, truth, image = pat.show(small_scan, blobs, result, viewer=viewer)
    sinogram.metadata.update({TRUTH: truth.unique_id, "mouse": 7})
    image.metadata[ORIGIN] = sinogram.unique_id, "model-based"
    image.name = "=kept"
    image.colormap = "viridis"
    image.gamma = 0.7
    truth.visible = False
    data, look, _ = shapes_data([pat.Region("vein", ((0, 0), (2.3e-3, 0), (0, 1.4e-3)), "polygon")])
    regions = viewer.add_shapes(data, **look)
    painted = viewer.add_labels(np.eye(6, dtype=np.uint8), scale=(0.5, 0.5), rotate=20, units="mm")
    painted.new_colormap(seed=3)
    viewer.add_shapes(name="empty", edge_color="yellow", units=("mm", "mm"))
    viewer.add_labels(np.eye(2, dtype=np.uint8), name="red", colormap={1: "red", None: "blue"}, units="mm")

    again, notes = opened(saved())
    assert notes == []
    for name in ("name", "visible", "opacity", "blending", "units"):
        assert [getattr(one, name) for one in again.layers] == [getattr(one, name) for one in viewer.layers]
    scan = pat.from_layer(again.layers[0])
    np.testing.assert_array_equal(scan.signals, small_scan.signals)
    assert (scan.acquisition, scan.cleaned) == (small_scan.acquisition, small_scan.cleaned)
    assert scan.settings.to_json() == small_scan.settings.to_json()
    kept = again.layers["=kept"]
    assert (kept.colormap.name, kept.gamma, kept.contrast_limits) == ("viridis", 0.7, image.contrast_limits)
    assert (pat.from_layer(kept).report, pat.from_layer(kept).medium) == (report, medium)
    assert kept.metadata[ORIGIN] == (again.layers[0].unique_id, "model-based")
    assert (again.layers[0].metadata[TRUTH], again.layers[0].metadata["mouse"]) == (
        again.layers[1].unique_id,
        7,
    )
    assert regions_of(again.layers["Regions"]) == regions_of(regions)
    np.testing.assert_allclose(again.layers[4].extent.world, painted.extent.world)
    np.testing.assert_array_equal(again.layers[4].get_color(1), painted.get_color(1))
    assert again.layers["red"].get_color(1).tolist() == [1, 0, 0, 1]
    assert again.layers["empty"].current_edge_color == "yellow"


def test_a_scan_stays_in_its_file_which_may_move_or_go(viewer, saved, small_scan, blobs, tmp_path):
    (tmp_path / "data").mkdir()
    pat.write(file := tmp_path / "data" / "mouse.hdf5", small_scan)
    layer = add_file(viewer, file)
    layer.metadata["patsr"] = pat.calibrate(pat.from_layer(layer), radius=12.5e-3)
    pat.show(blobs, viewer=viewer)
    whole = saved(store_scans=True).rename(tmp_path / "whole.patsr")
    path = saved()
    assert whole.stat().st_size - path.stat().st_size > 0.9 * small_scan.signals.nbytes

    (tmp_path / "moved").mkdir()
    path = path.rename(tmp_path / "moved" / path.name)
    file = file.parent.rename(tmp_path / "moved" / "data") / file.name
    again, notes = opened(path)
    scan = pat.from_layer(again.layers["mouse"])
    assert (notes, scan.detectors.radius, again.layers[0].metadata[FILE].path) == ([], 12.5e-3, file)
    np.testing.assert_array_equal(scan.signals, layer.data)

    pat.write(file, replace(small_scan, signals=-small_scan.signals), overwrite=True)
    assert "has changed" in opened(path)[1][0]
    file.unlink()
    again, (note,) = opened(path)
    assert [one.name for one in again.layers] == ["Ground truth"]
    assert "mouse.hdf5 is missing" in note
    for complete in (whole, saved()):  # the second was saved when the file had gone
        assert pat.from_layer(opened(complete)[0].layers["mouse"]).detectors.radius == 12.5e-3


@pytest.mark.parametrize("store_scans", [False, True])
def test_a_file_that_is_yet_to_be_described_comes_back(viewer, saved, small_scan, tmp_path, store_scans):
    np.save(tmp_path / "bare.npy", small_scan.signals.T)
    add_file(viewer, tmp_path / "bare.npy")
    recording = item_of(opened(saved(store_scans=store_scans))[0].layers["bare"])
    assert not recording.complete
    np.testing.assert_array_equal(recording.signals, small_scan.signals.T)


def test_a_long_stack_and_its_maps_come_back_whole(viewer, dock, settle, saved, small_scan, monkeypatch):
    monkeypatch.setattr(arrays, "_IN_MEMORY", 1000)
    signals = small_scan.signals[::16] * np.arange(1, 19).reshape(9, 2, 1, 1)
    axes = ["time", pat.Axis("wavelength", (700e-9, 850e-9))]
    pat.show(pat.Scan(signals, pat.Ring(12e-3), 40e6, axes=axes, cleaned=True), viewer=viewer)
    widget = dock(BackprojectionWidget)
    widget.method.value = "das"
    widget.cleaning.switch.value = False
    widget.grid.controls["pixels"].value = 16
    widget.grid.controls["width"].value = 8e-3
    widget.grid.switch.value = False
    settle(widget)
    stack = pat.from_layer(widget.result)
    *_, so2 = pat.show(pat.unmix(stack, noise=1.0), viewer=viewer)
    again, _ = opened(saved())
    np.testing.assert_array_equal(again.layers[widget.result.name].data, stack.data)
    np.testing.assert_array_equal(again.layers["sO2"].metadata[MAPS].so2.data, pat.from_layer(so2).data)
    assert opened(saved(whole_stacks=False))[0].layers[widget.result.name].data.shape == (16, 16)


def test_a_widget_takes_on_its_settings_without_running(viewer, dock, settle, small_scan):
    (sinogram,) = pat.show(small_scan, viewer=viewer)
    first, second = dock(BackprojectionWidget), dock(BackprojectionWidget)
    first.method.value = "das"
    first.noise.value = 20.0
    first.jobs.cancel()
    second.restore_settings(json.loads(json.dumps(first.stored_settings())), [sinogram])
    settle(first, second)
    assert (second.method.value, second.noise.value, len(viewer.layers)) == ("das", 20, 1)
    first, second = dock(SimulatorWidget), dock(SimulatorWidget)
    first.source.value = "two-point"
    first.tissue.table.value = [(9, 1600.0, 1100.0, 0.5)]
    second.restore_settings(first.stored_settings(), [])
    assert (second.source.value, second.tissue.table.tissues()[9]) == ("two-point", (1600, 1100, 0.5))


def test_regions_and_a_body_carry_on_in_their_layers(viewer, dock, settle, saved, small_scan):
    pat.show(small_scan, viewer=viewer)
    (imager := dock(BackprojectionWidget)).reconstruct()
    settle(imager)
    imager.body.show_layers()
    data, look, _ = shapes_data([pat.Region("vein", ((0, 0), (2.3e-3, 0), (0, 1.4e-3)), "polygon")])
    viewer.add_shapes(data, **look)
    (first := dock(RegionsWidget)).measure()
    first.background.value = "vein"
    settle(first)
    stored, names, path = first.stored_settings(), [layer.name for layer in viewer.layers], saved()
    viewer.layers.clear()
    pat.open_workspace(path, viewer=viewer)
    (second := dock(RegionsWidget)).restore_settings(stored, viewer.layers)
    imager.reconstruct()
    settle(imager, first, second)
    assert imager.body.show_layers()
    assert (second.background.value, [layer.name for layer in viewer.layers]) == ("vein", names)


def test_a_failed_save_leaves_the_old_file(viewer, dock, settle, saved, blobs, monkeypatch):
    pat.show(blobs, viewer=viewer)
    before = (path := saved()).read_bytes()
    widget = dock(WorkspaceWidget)
    widget.save_workspace(str(path))
    settle(widget)
    assert "already exists" in widget.status.text()
    monkeypatch.setattr(arrays, "_parts", lambda _: (path.parent / "no" / "room").touch())
    with pytest.raises(pat.PatsrError, match="cannot be written"):
        saved()
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_no_code_runs_and_a_damaged_layer_costs_no_other(viewer, saved, blobs, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    pat.show(blobs, replace(blobs, data=2 * blobs.data), viewer=viewer, names=["first", "second"])
    np.save(pickled := io.BytesIO(), np.array([Trap()]))
    for content in (pickled.getvalue(), pickle.dumps(Trap()), b""):
        rewrite(path := saved(), "arrays/0.npy", lambda _, content=content: content)
        again, (note,) = opened(path)
        assert ([one.name for one in again.layers], "'first' is left out" in note) == (["second"], True)
    assert not Path("sprung").exists()


def test_a_workspace_of_version_1_opens_whole():
    viewer, notes = opened(Path(__file__).with_name("version_1") / "work.patsr")  # from napari-patsr 0.5
    assert (notes, [layer.name for layer in viewer.layers]) == ([], ["mouse", "kept", "Regions"])
    sinogram, result, regions = viewer.layers
    files = Path(__file__).parents[1] / "io" / "version_4"
    np.testing.assert_array_equal(pat.from_layer(sinogram).signals, pat.read(files / "scan.hdf5").signals)
    image = pat.read(files / "corrected.ome.tif")
    np.testing.assert_array_equal(result.data, image.data)
    assert (pat.from_layer(result).report, result.gamma) == (image.report, 0.7)
    assert result.metadata[ORIGIN] == (sinogram.unique_id, "model-based")
    assert [region.name for region in regions_of(regions)] == ["vein"]


def test_a_later_version_and_another_file_are_refused(saved):
    rewrite(path := saved(), "workspace.json", lambda text: text.replace(b'workspace": 2', b'workspace": 3'))
    with pytest.raises(pat.PatsrError, match="Upgrade"):
        opened(path)
    path.write_text("notes")
    with pytest.raises(pat.PatsrError, match=r"work\.patsr: It cannot be read"):
        opened(path)
