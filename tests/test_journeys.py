"""The tutorials' journeys, each in a process with a napari of its own: a test's has no menus or console."""

import csv
import os
import runpy
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import napari
import numpy as np
import pytest
import skimage.io
from helpers import assert_three_discs, error
from napari.settings import get_settings
from scipy import ndimage
from skimage.segmentation import clear_border

import napari_patsr as pat
from napari_patsr.learning.training import prepare, train
from napari_patsr.plugin.forms.layout import Scrolled


def likeness(viewer, name):
    return pat.compare(*(pat.from_layer(viewer.layers[one]) for one in (name, "Ground truth"))).correlation


def corrected(viewer):
    (layer,) = (layer for layer in viewer.layers if layer.name.startswith("Corrected by"))
    return layer


def simulate_misfocus_correct_and_compare(user):
    assert list(journeys.correcting(user)) == ["misfocused", "corrected", "measured"]
    assert likeness(user.viewer, "Back-projection: Sinogram") < 0.2
    assert likeness(user.viewer, corrected(user.viewer).name) > 0.99
    report = user.viewer.window.dock_widgets["Measure (Photoacoustic tomography)"].report.text()
    truth = pat.phantom("vasculature")
    true_width = pat.fwhm(truth, (-6e-3, -1.5e-3), (-3e-3, -1.5e-3))
    width = float(report.split("FWHM")[1].split()[0]) / 1e3
    assert width == pytest.approx(true_width, abs=truth.grid.pixel_size / 4)  # it is under two pixels wide


def open_the_measured_discs_focus_them_and_export(user):
    viewer, path = user.viewer, str(Path(os.environ["PATSR_DATA"]) / "measured" / "circular_three_discs.mat")
    list(journeys.focusing(user, path))
    assert pat.read(path, rig="rig.json").detectors.radius == pytest.approx(43.8e-3, abs=3e-4)
    assert_three_discs(image := pat.from_layer(viewer.layers["Back-projection: circular_three_discs"]))
    viewer.canvas.overlays.scale_bar.visible = False
    canvas = viewer.screenshot(canvas_only=True, flash=False)[..., 0]
    bright = ndimage.gaussian_filter(canvas, 0.7 * viewer.scene.camera.zoom) > 80
    assert ndimage.label(clear_border(bright))[1] == 3  # the light theme's margin is bright too
    assert min(skimage.io.imread("figure.png").shape[:2]) > 400
    (row,) = pat.run_batch("steps.json", path, "images")
    assert error(pat.read(Path("images", row["image"])).data, image.data) < 1e-3
    for _ in range(2):  # it comes into view, and then stays there
        user.menu("Scan setup")
        assert viewer.window.dock_widgets["Scan setup (Photoacoustic tomography)"].isVisible()
    assert len(viewer.window.dock_widgets) == 2  # the menu knows the widget that the file brought up


def so2_rows(region):
    with Path("regions.csv").open(encoding="utf-8-sig") as file:
        return [row for row in csv.DictReader(file) if (row["region"], row["quantity"]) == (region, "sO2")]


def go_from_the_measured_mouse_to_so2_and_a_table(user):
    viewer = user.viewer
    viewer.open(Path(os.environ["PATSR_DATA"]) / "measured" / "arc_mouse_patato.hdf5", plugin="napari-patsr")
    user.wait()
    user.press("Cleaning")
    user.scroll_to("Band")
    user.set("Band", 0.1)
    user.menu("Unmixing")
    user.press("Unmix")
    layer = viewer.layers["sO2: Back-projection: arc_mouse_patato"]
    assert (layer.visible, layer.colorbar.visible) == (True, True)
    canvas = viewer.screenshot(canvas_only=True, flash=False)[..., :3]
    assert 0.03 < (np.ptp(canvas, axis=-1) > 60).mean() < 0.5  # in colour, but not all over
    user.menu("Regions")
    user.draw_region("=tumour", (2, 4), (8, 9))
    user.save("Save the table…", "regions.csv")
    so2 = pat.from_layer(layer)
    inside = np.hypot((so2.grid.x - 6.5e-3) / 2.5e-3, (so2.grid.y[:, None] - 5e-3) / 3e-3) < 1
    (row,) = so2_rows("'=tumour")
    assert float(row["mean"]) == pytest.approx(np.nanmean(so2.data[inside]), abs=0.01)
    assert float(row["area_mm2"]) == pytest.approx(np.pi * 2.5 * 3, rel=0.05)


def go_from_a_linear_probe_to_a_figure(user):
    list(journeys.linear_probe(user))
    scan = pat.read("probe.mat", rig="rig.json")
    assert scan.sound_speed == pytest.approx(1540, abs=8)
    assert scan.transducer.center_frequency == pytest.approx(2.5e6, rel=0.1)
    report = user.viewer.window.dock_widgets["Measure (Photoacoustic tomography)"].report.text()
    assert float(report.split("FWHM")[1].split()[0]) == pytest.approx(0.8, rel=0.1)
    image = pat.read("vessels.ome.tif")
    assert ndimage.label(image.data > 0.4 * image.data.max())[1] == 7
    assert min(skimage.io.imread("figure.png").shape[:2]) > 400


def compare_methods_over_a_wrong_radius(user):
    viewer = user.viewer
    list(journeys.comparing(user))
    assert [layer.name for layer in viewer.layers if layer.visible] == [
        "Phantom",
        "auto: Phantom",
        "dunet: Phantom",
    ]
    with Path("runs.csv").open(encoding="utf-8-sig") as file:
        found = {
            (row["method"], float(row["radius_error"])): float(row["correlation"])
            for row in csv.DictReader(file)
        }
    assert found["auto", 0.05] < 0.2 < 0.6 < found["auto", 0]
    assert min(found["dunet", radius_error] for radius_error in (-0.05, 0, 0.05)) > 0.85
    tile, phantom = (pat.from_layer(viewer.layers[name]) for name in ("dunet: Phantom", "Phantom"))
    assert pat.compare(tile, phantom).correlation == pytest.approx(found["dunet", 0.05])
    assert len(Path("means.csv").read_text(encoding="utf-8-sig").splitlines()) == 3
    assert min(skimage.io.imread("figure.png").shape[:2]) > 1000
    assert viewer.canvas.grid.enabled


def correct_a_wrong_radius_then_compare_methods(user):
    """They share a window, since starting one takes seconds."""
    simulate_misfocus_correct_and_compare(user)
    user.viewer.layers.clear()
    compare_methods_over_a_wrong_radius(user)


def train_for_a_new_probe_and_use_the_model(user):
    list(journeys.training(user))
    assert "own scans" in pat.model_card("my-rig").data
    before, default, trained = (
        likeness(user.viewer, f"{name}: Sinogram")
        for name in ("Before correction", "Corrected by universal", "Corrected by my-rig")
    )
    assert trained > max(before, default - 0.02)


def the_same_from_the_console(user):
    list(journeys.console(user))
    names = user.viewer.window._qt_viewer.console.shell.user_ns
    assert likeness(user.viewer, "Corrected") > 0.99
    assert names["focus"].radius == pytest.approx(43.75e-3, abs=1e-5)
    assert Path("focus.pdf").read_bytes().startswith(b"%PDF")
    assert (names["trained"].report.model, len(user.viewer.layers)) == ("my-probe", 5)


JOURNEYS = [
    correct_a_wrong_radius_then_compare_methods,
    open_the_measured_discs_focus_them_and_export,
    go_from_the_measured_mouse_to_so2_and_a_table,
    go_from_a_linear_probe_to_a_figure,
    train_for_a_new_probe_and_use_the_model,
    the_same_from_the_console,
]


@pytest.mark.window
@pytest.mark.parametrize("theme", ["dark", "light"])
@pytest.mark.parametrize("journey", JOURNEYS)
def test_a_new_user_can(journey, theme, tmp_path, request):
    environment = os.environ | {"NAPARI_CONFIG": str(tmp_path / "napari.yaml"), "IPYTHONDIR": str(tmp_path)}
    if "measured" in journey.__name__:
        environment["PATSR_DATA"] = str(request.getfixturevalue("data"))
    command = [sys.executable, __file__, journey.__name__, theme]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr


def prepare_briefly(folder, parts, *others):
    """The tutorials train for minutes."""
    brief = {name: replace(recipe, rounds=1, examples=4, batch=2, passes=2) for name, recipe in parts.items()}
    prepare.prepare_run(folder, brief, *others)


def wait_and_look(user, wait):
    """After each step, the window fits its screen, and no panel is cut off at the side."""
    wait()
    assert (user.window.width(), user.window.height()) == (1366, 768)
    for area in user.window.findChildren(Scrolled):
        assert not area.isVisible() or area.widget().width() <= area.viewport().width()


if __name__ == "__main__":
    train.prepare_run = prepare_briefly
    journeys = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "docs" / "journeys.py")))
    get_settings().appearance.theme = sys.argv[2]
    user = journeys.User(viewer := napari.Viewer())
    user.wait = partial(wait_and_look, user, user.wait)
    globals()[sys.argv[1]](user)
    viewer.close()
