"""napari's sliders over a stack: their labels in nanometres, seconds and millimetres, and the frame in view.

napari counts a slider's steps, and has one unit for all lengths. So wavelengths and times keep whole steps,
which may be uneven, and the label tells the value. Only positions are placed, in millimetres.
"""

from weakref import WeakKeyDictionary

import napari
import numpy as np

from ...core.axes import POSITION, TIME, WAVELENGTH, Axis, axis_of
from ...core.image import Image
from ...core.planes import Index
from ...core.scan import Scan
from .metadata import Layer, Viewer, item_of, repeats_in, stack_in
from .slices import slices_along

# Each quantity's attribute of `Shots`, the size of its shown unit, and its text.
_READINGS = {
    WAVELENGTH: ("wavelengths", 1e-9, "{:.5g} nm"),
    POSITION: ("positions", 1e-3, "{:.2f} mm"),
    TIME: ("times", 1.0, "{:.2f} s"),
}
_DEPTH = -3  # the place, in the viewer's order of axes, of the one that 3D adds to the view

_lengths: WeakKeyDictionary[Viewer, list[int]] = WeakKeyDictionary()  # of the labels that were last fitted


def frame_in_view(viewer: Viewer, layer: Layer) -> Index:
    """Return where the sliders are along the leading axes of a layer's stack."""
    if layer.ndim == 2:
        return ()
    nearest = np.round(layer.world_to_data(viewer.dims.point)[:-2])
    last = np.subtract(layer.data.shape[: len(nearest)], 1)
    index = np.clip(nearest, 0, last).astype(int)
    if (repeats := repeats_in(layer)) and repeats.slices.nearest is not None:
        index[repeats.slices.axis] = repeats.slices.nearest[index[repeats.slices.axis]]
    return tuple(index.tolist())


def label_sliders(viewer: Viewer) -> None:
    """Write on each slider the value that it is on, by the selected stack or else the topmost in view."""
    dims = viewer.dims
    labels = list(dims.axis_labels)
    selected = viewer.layers.selection.active
    for layer in sorted(viewer.layers, key=lambda layer: (layer is selected, layer.visible)):
        if (stack := _stack_of(layer)) is None or layer.ndim > len(labels):
            continue
        index = frame_in_view(viewer, layer)
        for number, axis in enumerate(stack.axes):
            slider = len(labels) - layer.ndim + number
            if layer.data.shape[number] > 1:
                labels[slider] = axis.name if slider in dims.displayed else _label(stack, number, index)
    if tuple(labels) != dims.axis_labels:
        dims.axis_labels = labels
    lengths = list(map(len, labels))
    if isinstance(viewer, napari.viewer.Viewer) and _lengths.get(viewer) != lengths:
        _lengths[viewer] = lengths
        _fit_labels()


def _fit_labels() -> None:
    """Have the sliders make room for their labels, which napari does only for one that is typed."""
    # Imported here, as a viewer with no window needs no Qt.
    from qtpy.QtCore import QTimer
    from qtpy.QtWidgets import QApplication, QLineEdit

    def fit() -> None:
        for window in QApplication.topLevelWidgets():
            for label in window.findChildren(QLineEdit, "axis_label"):
                label.textChanged.emit(label.text())

    QTimer.singleShot(0, fit)  # within one of napari's events, the new text has not reached them yet


def match_units(viewer: Viewer) -> None:
    """Give positions in millimetres, unless another layer counts steps along the same slider.

    With both at once, napari would drop the units of all axes, and so the scale bar's.
    """
    depths = {layer: depth for layer in viewer.layers if (depth := _depth_of(layer)) is not None}
    for layer, depth in depths.items():
        others = (one for one in viewer.layers if one.ndim >= -depth and depths.get(one) != depth)
        is_length = all(one.units[depth].is_compatible_with("mm") for one in others)
        if is_length != layer.units[depth].is_compatible_with("mm"):
            units = list(layer.units)
            units[depth] = "mm" if is_length else "pixel"
            layer.units = units


def order_for_volume(viewer: Viewer, layer: Layer) -> None:
    """Make a layer's slices the third axis of the 3D view, where napari would take its wavelengths."""
    if (depth := _depth_of(layer)) is None:
        return
    order = list(viewer.dims.order)
    if order[_DEPTH] != (slider := len(order) + depth) and slider in order[:_DEPTH]:
        order.remove(slider)
        order.insert(_DEPTH + 1, slider)
        viewer.dims.order = order


def slide_into(viewer: Viewer, layer: Layer) -> None:
    """Move each slider that is outside a layer to its nearest frame, so that it is not blank."""
    lows, highs = layer.extent.world[:, :-2]
    for slider, (low, high) in enumerate(zip(lows, highs, strict=True), viewer.dims.ndim - layer.ndim):
        if not low <= (point := viewer.dims.point[slider]) <= high:
            viewer.dims.set_point(slider, min(max(point, low), high))


def _stack_of(layer: Layer) -> Scan | Image | None:
    """Return a layer's stack, unless frames were cropped from it, after which its shots would be wrong."""
    item = item_of(layer)
    if not isinstance(item, Scan | Image) or not item.axes:
        return None
    array = item.signals if isinstance(item, Scan) else item.data
    return item if stack_in(layer).shape[:-2] == array.shape[:-2] else None


def _depth_of(layer: Layer) -> int | None:
    """Return the axis along which a layer is placed in millimetres, counted back from the last as -1."""
    stack = _stack_of(layer)
    slices = stack and slices_along(stack.axes)
    return slices.axis - layer.ndim if slices else None


def _label(stack: Scan | Image, number: int, index: Index) -> str:
    """Return an axis's name and value. One of mere frames gives all that changes along it."""
    axis: Axis = stack.axes[number]
    line = (*index[:number], slice(None), *index[number + 1 :])
    readings = []
    for quantity, (attribute, unit, text) in _READINGS.items():
        if (values := getattr(stack.shots, attribute)) is None:
            continue
        reading = text.format(values[index] / unit)
        if quantity == axis.quantity:
            return f"{axis.name} {reading}"
        if axis_of(stack.axes, quantity) is None and np.ptp(values[line]) > 0:
            readings.append(reading)
    if axis.values is not None:
        return f"{axis.name} {axis.values[index[number]]:g}"
    return ", ".join(readings) or axis.name
