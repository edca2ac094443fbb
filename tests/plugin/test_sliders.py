import numpy as np
import pytest
from helpers import error
from qtpy.QtWidgets import QLineEdit

import napari_patsr as pat
from napari_patsr.plugin.layers.appearance import layer_data
from napari_patsr.plugin.layers.conversion import image_in_view
from napari_patsr.plugin.layers.display import place
from napari_patsr.plugin.widgets.backprojection import BackprojectionWidget

GRID = pat.Grid((4, 6), 1e-4)
COLOURS = pat.Axis("wavelength", (700e-9, 730e-9, 850e-9))


def stack(*axes, **others):
    shape = [len(axis.values) for axis in axes]
    numbers = np.arange(np.prod(shape)).reshape(*shape, 1, 1)
    return pat.Image(numbers * np.ones(GRID.shape), GRID, axes=axes, **others)


def slices(*millimetres):
    return pat.Axis("position", np.multiply(millimetres, 1e-3))


def test_sliders_tell_uneven_wavelengths_and_times(viewer):
    pat.show(stack(pat.Axis("time", (0, 1.5, 40)), COLOURS), viewer=viewer)
    viewer.dims.current_step = (2, 1, 0, 0)
    assert viewer.dims.axis_labels == ("time 40.00 s", "wavelength 730 nm", "y", "x")
    viewer.dims.set_current_step(1, 2)
    viewer.add_points(ndim=2, units=("mm", "mm"))  # for which napari writes its labels anew
    assert viewer.dims.axis_labels[:2] == ("time 40.00 s", "wavelength 850 nm")


def test_a_slider_of_mere_frames_tells_what_changes(viewer):
    shots = pat.Shots(wavelengths=800e-9, times=[0, 2, 4], positions=[1e-3, 1e-3, 2e-3])
    pat.show(pat.Image(np.ones((3, *GRID.shape)), GRID, shots=shots), viewer=viewer)
    viewer.dims.set_current_step(0, 2)
    assert viewer.dims.axis_labels[0] == "2.00 mm, 4.00 s"


@pytest.mark.parametrize("positions", [(60, 60.5, 61, 61.5), (9, 8.5, 8, 7.5), (0, 0.5, 2, 2.5)])
def test_slices_lie_at_their_positions_in_3d(viewer, positions):
    image = stack(slices(*positions), COLOURS)
    (layer,) = pat.show(image, viewer=viewer)
    viewer.dims.set_current_step(1, 2)
    for number, position in enumerate(positions):
        viewer.dims.set_point(0, position)
        assert viewer.dims.axis_labels[0] == f"position {position:.2f} mm"
        assert image_in_view(viewer, layer).data[0, 0] == layer.get_value(viewer.dims.point) == 3 * number + 2
    assert layer.extent.world[:, 0] == pytest.approx((min(positions), max(positions)))
    assert pat.from_layer(layer) is image
    viewer.dims.ndisplay = 3
    assert [viewer.dims.axis_labels[axis] for axis in viewer.dims.displayed] == ["position", "y", "x"]
    assert {str(viewer.layers.units[axis]) for axis in viewer.dims.displayed} == {"millimeter"}


def test_a_volume_beside_a_spectrum_keeps_the_scale_bar_and_both_in_reach(viewer):
    volume, spectrum = pat.show(stack(slices(60, 61)), stack(COLOURS), viewer=viewer)
    assert str(viewer.layers.units[-1]) == "millimeter"
    assert viewer.dims.axis_labels[0] == "wavelength 850 nm"
    viewer.layers.remove(spectrum)
    assert str(volume.units[0]) == "millimeter"


def test_the_3d_view_images_every_slice_of_a_long_stack(viewer, dock, settle, small_scan):
    gains = np.arange(1, 19, dtype=np.float32)[:, None, None]
    axis = slices(*0.5 * np.arange(18))
    pat.show(pat.Scan(small_scan.signals[::4] * gains, pat.Ring(12e-3), 40e6, axes=[axis]), viewer=viewer)
    widget = dock(BackprojectionWidget)
    widget.run_button.click()
    settle(widget)
    assert widget.result.ndim == 2
    viewer.dims.ndisplay = 3
    settle(widget)
    assert (len(viewer.layers), widget.result.data.shape[0], widget.result.scale[0]) == (2, 18, 0.5)
    assert not viewer.layers["Sinogram"].visible
    assert error(widget.result.data[17], 18 * widget.result.data[0]) < 1e-4


def test_the_first_image_of_a_long_stack_catches_up_with_the_slider(viewer, dock, settle, small_scan):
    gains = np.arange(1, 19, dtype=np.float32)[:, None, None]
    pat.show(pat.Scan(small_scan.signals[::4] * gains, pat.Ring(12e-3), 40e6), viewer=viewer)
    viewer.dims.set_current_step(0, 0)
    widget = dock(BackprojectionWidget)
    widget.run_button.click()
    viewer.dims.set_current_step(0, 4)
    settle(widget)
    assert error(widget.result.data, np.asarray(pat.from_layer(widget.result).data[4])) < 1e-4


@pytest.mark.window
def test_a_longer_label_gets_room(make_napari_viewer, qtbot):
    viewer = make_napari_viewer(show=True)
    viewer.window.resize(1366, 768)
    (layer,) = pat.show(stack(pat.Axis("a", (1, 2, 3))), viewer=viewer)
    qtbot.wait(50)
    place(viewer, layer_data(stack(COLOURS)), layer)
    qtbot.wait(50)
    labels = viewer.window._qt_window.findChildren(QLineEdit, "axis_label")
    (label,) = (one for one in labels if one.isVisible() and one.text() == "wavelength 730 nm")
    assert label.width() > label.fontMetrics().horizontalAdvance(label.text())
