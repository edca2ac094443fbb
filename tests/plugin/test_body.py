import numpy as np
import pytest
from helpers import error, rays_through

import napari_patsr as pat
from napari_patsr.plugin.forms.body import OUTLINE, SPEED_MAP
from napari_patsr.plugin.widgets.backprojection import BackprojectionWidget

GRID = pat.Grid((100, 100), 0.15e-3)
CENTRE = (0.6e-3, -0.3e-3)
DEPTH = 6e-3 - np.linalg.norm(GRID.points - CENTRE, axis=-1)


@pytest.fixture(scope="module")
def scan():
    source = (DEPTH > 0) * np.maximum(
        0.5 * (DEPTH < 0.2e-3), np.random.default_rng(0).random(GRID.shape) > 0.99
    )
    return rays_through(pat.Medium.of_body(GRID, DEPTH > 0, 1570), source, pat.Ring(20e-3, 128))


@pytest.fixture
def widget(viewer, dock, settle, scan):
    pat.show(scan, viewer=viewer)
    widget = dock(BackprojectionWidget)
    widget.grid.switch.value = False
    widget.grid["width"].value = 15e-3
    widget.grid["pixels"].value = 100
    settle(widget)
    return widget


def sharpness(widget):
    return (widget.result.data.astype(float) ** 2).sum()


def test_the_body_is_found_and_the_image_follows_its_layers(viewer, widget, settle, copied):
    blurred = sharpness(widget)
    widget.focusing["two_speeds"].value = True
    widget.body.find_button.click()
    settle(widget)
    assert "aid to focus" in widget.status.text()
    assert widget.body.speed.value == pytest.approx(1570, abs=5)
    (corners,) = viewer.layers[OUTLINE].data
    assert np.linalg.norm(corners[:, ::-1] * 1e-3 - CENTRE, axis=1) == pytest.approx(6e-3, abs=0.3e-3)
    assert (sharp := sharpness(widget)) > 1.3 * blurred
    assert pat.from_layer(viewer.layers["Sinogram"]).medium == pat.from_layer(widget.result).medium

    widget.body.paint_button.click()
    speeds = viewer.layers[SPEED_MAP]
    fat, muscle, unlikely = map(speeds.get_color, (1440, 1600, 4440))
    assert (fat[2] > fat[0], muscle[0] > muscle[2], unlikely.tolist()) == (True, True, [1, 0, 1, 1])
    speeds.brush_size = 30
    speeds.paint(np.divide(speeds.data.shape, 2), 1440)
    settle(widget)
    assert pat.from_layer(widget.result).medium.speed_at(np.zeros(2)) == 1440
    assert sharpness(widget) < 0.9 * sharp
    speeds.undo()
    settle(widget)
    assert sharpness(widget) == pytest.approx(sharp, rel=0.01)

    widget.speed.value = 1490
    settle(widget)
    assert pat.from_layer(widget.result).medium.sound_speed[0, 0] == 1490
    assert error(copied(widget)["image"].data, widget.result.data) < 1e-4
    widget.body.switch.value = False
    settle(widget)
    assert pat.from_layer(viewer.layers["Sinogram"]).medium is None


@pytest.mark.parametrize("moved", ["speed", "radius", "body speed"])
def test_a_drag_shows_drafts_and_rests_on_the_exact_image(viewer, widget, settle, qtbot, scan, moved):
    in_body = pat.clean(pat.calibrate(scan, medium=pat.Medium.of_body(GRID, DEPTH > 0, 1570)))
    (sinogram,) = pat.show(in_body, viewer=viewer)
    widget.reconstruct()
    settle(widget)
    first = pat.from_layer(widget.result)
    unchanged = first.data.copy()
    slider = {"speed": widget.speed, "radius": widget.radius, "body speed": widget.body.speed}[moved].slider
    for _ in range(3):
        slider.value += 20
        with qtbot.waitSignal(widget.jobs.busy, check_params_cb=lambda busy: not busy):
            pass
        assert widget.pending
    draft = widget.result.data.copy()
    qtbot.waitUntil(lambda: not widget.pending)
    exact = pat.reconstruct(pat.from_layer(sinogram), grid=first.grid)
    assert error(widget.result.data, exact.data) < 1e-5
    assert 1e-5 < error(draft, exact.data) < 0.2 * error(unchanged, exact.data)
    assert np.array_equal(first.data, unchanged)


def test_a_drawn_outline_is_used_and_kept(viewer, widget, settle):
    blurred = sharpness(widget)
    widget.body.outline_button.click()
    middle = np.array(CENTRE[::-1]) * 1e3
    viewer.layers[OUTLINE].add_ellipses([middle + 6 * np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])])
    widget.body.speed.value = 1570
    settle(widget)
    assert sharpness(widget) > 1.2 * blurred
    viewer.layers[OUTLINE].data = [middle + 5 * np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])]
    settle(widget)
    inside = pat.from_layer(widget.result).medium.is_body(CENTRE + np.array([[4.5e-3, 0], [5.6e-3, 0]]), 1500)
    assert inside.tolist() == [True, False]
    assert widget._focus_request(widget._autofocus_options()).medium == pat.from_layer(widget.result).medium


@pytest.mark.parametrize(("fixed", "first"), [(False, "radius"), (True, "speed")])
def test_the_uncertain_slider_leads(viewer, dock, settle, small_scan, fixed, first):
    pat.show(pat.calibrate(small_scan, sound_speed=1540, fixed_radius=fixed), viewer=viewer)
    widget = dock(BackprojectionWidget)
    widget.show()
    rows = sorted(("radius", "speed"), key=lambda name: getattr(widget, name).native.parentWidget().y())
    assert rows[0] == first
    widget.focus_button.click()
    settle(widget)
    assert (widget.radius.value == 12e-3, widget.speed.value == 1540) == (fixed, not fixed)
    assert widget.radius.value / widget.speed.value == pytest.approx(12e-3 / 1500, rel=1e-3)
