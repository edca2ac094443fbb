"""Putting scans and images into a viewer."""

import inspect
from functools import partial
from itertools import zip_longest
from typing import Any
from weakref import WeakSet

import napari
import numpy as np

from ...analysis.unmixing import AbsorberMaps
from ...core.errors import PatsrError
from ...core.image import Image
from ...core.scan import Scan
from ...io.pictures import read_image
from ...io.reading import is_image
from .appearance import LayerData, layer_data
from .maps import map_layers
from .metadata import (
    HIDDEN,
    ITEM,
    MAPS,
    NAME,
    Layer,
    Viewer,
    is_picture,
    is_reconstruction,
    is_result,
    is_truth,
    is_ultrasound,
)
from .regions import region_layers
from .sliders import label_sliders, match_units, order_for_volume, slide_into
from .visibility import darken_canvas, make_room, rearrange

_PLACING = ("scale", "translate", "axis_labels")
_FILL = 0.93  # of the canvas, which leaves a margin. A judgement.
_SMALLEST_EXTENT = 1e-6  # mm: a single point would need an infinite zoom

_watched: WeakSet[Viewer] = WeakSet()


def show(
    *items: Scan | Image | AbsorberMaps, viewer: Viewer = None, names: list[str] | None = None
) -> list[Layer]:
    """Add scans and images to a viewer as layers.

    Images overlay in millimetres, and a sinogram lies beside them. A ground truth is green, and a result
    over it magenta; of several that would add up in one colour, only the last stays in view. An image's
    `unit` sets its contrast limits. Sliders tell their wavelength, time or position, and slices stack to
    scale.

    Parameters
    ----------
    *items
        Scans, images and what `unmix` returned. They are not copied, and a lazy stack stays lazy. An
        image's regions get a layer too.
    viewer
        By default the running one, or else a new one; a script must then call ``napari.run()``.
    names
        One for each item. By default "Sinogram", "Ground truth", or what made a result.

    Returns
    -------
    list of napari.layers.Image
        One for each scan, image and map. `from_layer` gives it back.

    Examples
    --------
    >>> from napari.components import ViewerModel  # a viewer with no window
    >>> truth = pat.phantom("two-point")
    >>> layers = pat.show(pat.simulate(truth, pat.Ring(20e-3, 64)), truth, viewer=ViewerModel())
    >>> [layer.name for layer in layers]
    ['Sinogram', 'Ground truth']
    """
    if not all(isinstance(item, Scan | Image | AbsorberMaps) for item in items):
        raise PatsrError("Only scans and images can be shown. Wrap an array first: pat.Image(array, grid).")
    if names is not None and len(names) != len(items):
        raise PatsrError(f"There are {len(names)} names for {len(items)} items.")
    if viewer is None:
        viewer = napari.current_viewer() or napari.Viewer()
    brings_truth = any(isinstance(item, Image) and not is_result(item) for item in items)
    over_truth = brings_truth or any(map(is_truth, viewer.layers))
    layers = []
    for item, name in zip_longest(items, names or ()):
        if isinstance(item, AbsorberMaps):
            layers += _place_maps(viewer, item)
            continue
        in_view = [layer for layer in viewer.layers if layer.visible]
        over_ultrasound = any(map(is_ultrasound, in_view))
        data, look, kind = layer_data(item, name, over_truth=over_truth, over_ultrasound=over_ultrasound)
        if isinstance(item, Image) and not is_result(item) and any(map(is_reconstruction, in_view)):
            look["blending"] = "additive"  # a truth comes to lie on top of them
        layers.append(place(viewer, (data, look, kind)))
        for regions in region_layers(item.regions if isinstance(item, Image) else ()):
            place(viewer, regions)
    if images := list(filter(is_picture, layers)):
        look_at(viewer, images)
    return layers


def _place_maps(viewer: Viewer, maps: AbsorberMaps) -> list[Layer]:
    """Add each map, with only the last in view."""
    *others, last = map_layers(maps).values()
    hidden = [(data, look | {"visible": False}, kind) for data, look, kind in others]
    return [place(viewer, described) for described in (*hidden, last)]


def watch(viewer: Viewer) -> None:
    """From now on, keep a viewer's sliders labelled and this plugin's layers legible."""
    viewer = inspect.unwrap(viewer)
    if viewer in _watched:
        return
    _watched.add(viewer)
    # Last, so that napari's own account of the layers is up to date.
    for events in (viewer.layers.events.inserted, viewer.layers.events.removed):
        events.connect(partial(_on_layers, viewer), position="last")
    viewer.layers.events.connect(partial(_on_any, viewer), position="last")
    viewer.canvas.grid.events.enabled.connect(partial(_on_grid, viewer), position="last")
    dims = viewer.dims.events
    dims.ndisplay.connect(lambda _: rearrange(viewer), position="last")
    for events in (dims.current_step, dims.axis_labels, dims.ndisplay, viewer.layers.selection.events.active):
        events.connect(lambda _: label_sliders(viewer), position="last")
    for layer in viewer.layers:
        _adopt(viewer, layer)
        order_for_volume(viewer, layer)
    _tidy(viewer)


def _adopt(viewer: Viewer, layer: Layer) -> bool:
    """Give its scale and record to a stored image that napari's reader opened. Tell whether it was one."""
    source = layer.source
    if source.reader_plugin != "napari" or ITEM in layer.metadata or not np.allclose(layer.scale, 1):
        return False
    try:
        image = read_image(source.path) if is_image(source.path) else None
    except PatsrError:
        return False
    if image is None or not np.array_equal(layer.data, image.data, equal_nan=True):
        return False
    place(viewer, layer_data(image), layer)
    return True


def _tidy(viewer: Viewer) -> None:
    match_units(viewer)
    label_sliders(viewer)
    darken_canvas(viewer)


def _on_layers(viewer: Viewer, event: Any) -> None:
    if event.type == "inserted" and _adopt(viewer, event.value):
        look_at(viewer, [event.value])
    if event.type == "inserted" and ITEM in event.value.metadata:
        order_for_volume(viewer, event.value)
        slide_into(viewer, event.value)
        if MAPS in event.value.metadata or getattr(event.value.metadata[ITEM], "unit", None) == "fraction":
            event.value.colorbar.visible = True
        make_room(viewer)
    _tidy(viewer)


def _on_any(viewer: Viewer, event: Any) -> None:
    if event.type == "visible":
        viewer.layers[event.index].metadata.pop(HIDDEN, None)
    if event.type in ("visible", "blending"):
        darken_canvas(viewer)


def _on_grid(viewer: Viewer, _: object) -> None:
    rearrange(viewer)
    pictures = [one for one in viewer.layers if one.visible and ITEM in one.metadata and is_picture(one)]
    if pictures:
        look_at(viewer, pictures)


def warm_up(viewer: Viewer) -> None:
    """Have napari load its units and its scale bar now. With the first result, that would take a second."""
    watch(viewer)
    if not viewer.layers:
        napari.layers.Image(np.eye(2))
        viewer.canvas.overlays.scale_bar.visible = True


def place(viewer: Viewer, described: LayerData, layer: Layer = None) -> Layer:
    """Update `layer` in place, keeping its name and colours. Add a new one if it is gone or does not fit."""
    watch(viewer)
    data, look, kind = described
    is_there = layer is not None and layer in viewer.layers
    if not is_there or layer.ndim != len(data.shape) or kind != "image":
        if is_there:
            viewer.layers.remove(layer)
        layer = getattr(viewer, f"add_{kind}")(data, **look)
        layer.metadata[NAME] = layer.name
        if kind == "image":
            _put_under_drawings(viewer)
        viewer.canvas.overlays.scale_bar.visible = True
        return layer
    units = {getattr(metadata.get(ITEM), "unit", None) for metadata in (layer.metadata, look["metadata"])}
    layer.metadata.update(look["metadata"])
    moved = [name for name in _PLACING if not np.array_equal(getattr(layer, name), look[name])]
    for name in moved:
        setattr(layer, name, look[name])
    layer.data = data
    if moved:
        layer.units = look["units"]
        match_units(viewer)
        order_for_volume(viewer, layer)
        slide_into(viewer, layer)
    layer.contrast_limits = look["contrast_limits"]
    if len(units) > 1:  # or napari's contrast slider would span decibels and amplitudes at once
        layer.contrast_limits_range = look["contrast_limits"]
    return layer


def overwrite(layer: Layer, described: LayerData) -> None:
    """Copy the next picture of a stream into a layer's own array, of the same shape and place.

    That takes napari half as long as new data, for which it measures every layer's extent again. Nothing that
    follows the layer's data is told.
    """
    data, look, _ = described
    layer.metadata.update(look["metadata"])
    layer.data[...] = data
    layer.refresh(thumbnail=False, highlight=False, extent=False)
    layer.contrast_limits = look["contrast_limits"]  # which draws the thumbnail


def _put_under_drawings(viewer: Viewer) -> None:
    """Move the top layer, a new image, under the shapes, labels and points that it would cover."""
    *others, _ = viewer.layers
    images = [i for i, layer in enumerate(others, 1) if isinstance(layer, napari.layers.Image)]
    if (lowest := max(images, default=0)) < len(others):
        viewer.layers.move(len(others), lowest)


def look_at(viewer: Viewer, layers: list[Layer]) -> None:
    """Fill the canvas with `layers`: a sinogram is ten times an image's size, and would dwarf it."""
    # napari's own `fit_to_view` fails on layers with fewer axes than the viewer.
    corners = np.concatenate([layer.extent.world[:, -2:] for layer in layers])
    low = corners.min(axis=0)
    high = corners.max(axis=0)
    zooms = viewer.canvas.viewbox_size(viewer.layers) / np.maximum(high - low, _SMALLEST_EXTENT)
    viewer.scene.camera.center = (_middle_depth(viewer, layers[-1]), *(low + high) / 2)
    viewer.scene.camera.zoom = _FILL * float(zooms.min())


def _middle_depth(viewer: Viewer, layer: Layer) -> float:
    """Return the depth that the 3D view turns about."""
    axis = viewer.dims.displayed[0] - viewer.dims.ndim
    is_volume = len(viewer.dims.displayed) == 3 and layer.ndim >= -axis
    return float(layer.extent.world[:, axis].mean()) if is_volume else 0.0
