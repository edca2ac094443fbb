"""Putting scans and images into a viewer."""

from typing import Any

import napari
import numpy as np

from ...core.errors import PatsrError
from ...core.image import Image
from ...core.planes import Index
from ...core.scan import Scan
from .appearance import AID, KEY, Item, LayerData, is_result, layer_data

Layer = Any
Viewer = Any

TRUTH = "patsr truth"  # in a sinogram's metadata: the id of the layer that it was simulated from


def show(*items: Scan | Image, viewer: Viewer = None, names: list[str] | None = None) -> list[Layer]:
    """Add scans and images to a viewer as layers, and return the layers.

    Images overlay in millimetres, and a sinogram lies beside them.

    Parameters
    ----------
    viewer
        By default the running one, or else a new one; a script must then call ``napari.run()``.
    names
        One for each item. By default "Sinogram", "Ground truth" or "Back-projection".
    """
    if not all(isinstance(item, Scan | Image) for item in items):
        raise PatsrError("Only scans and images can be shown. Wrap an array first: pat.Image(array, grid).")
    if names is not None and len(names) != len(items):
        raise PatsrError(f"There are {len(names)} names for {len(items)} items.")
    if viewer is None:
        viewer = napari.current_viewer() or napari.Viewer()
    over_truth = bool(truths(viewer)) or any(
        isinstance(item, Image) and not is_result(item) for item in items
    )
    layers = [
        place(viewer, layer_data(item, names[i] if names else None, over_truth=over_truth))
        for i, item in enumerate(items)
    ]
    images = [layer for layer, item in zip(layers, items, strict=True) if isinstance(item, Image)]
    if images:
        look_at(viewer, images)
    return layers


def warm_up(viewer: Viewer) -> None:
    """Have napari load its units and its scale bar now. With the first result, that would take a second."""
    if not viewer.layers:
        napari.layers.Image(np.eye(2))
        viewer.canvas.overlays.scale_bar.visible = True


def place(viewer: Viewer, described: LayerData, layer: Layer = None) -> Layer:
    """Update `layer` in place, keeping its name and colours. Add a new one if it is gone or does not fit."""
    data, look, kind = described
    if layer is None or layer not in viewer.layers or layer.ndim != len(data.shape) or kind != "image":
        if layer is not None and layer in viewer.layers:
            viewer.layers.remove(layer)
        layer = getattr(viewer, f"add_{kind}")(data, **look)
        viewer.canvas.overlays.scale_bar.visible = True
        return layer
    layer.metadata.update(look["metadata"])
    for name in ("scale", "translate"):
        if not np.array_equal(getattr(layer, name), look[name]):
            setattr(layer, name, look[name])
    layer.data = data
    layer.contrast_limits = look["contrast_limits"]
    return layer


def look_at(viewer: Viewer, layers: list[Layer]) -> None:
    """Fill the canvas with `layers`: a sinogram is ten times an image's size, and would dwarf it."""
    # napari's own `fit_to_view` fails on layers with fewer axes than the viewer.
    corners = np.concatenate([layer.extent.world[:, -2:] for layer in layers])
    low = corners.min(axis=0)
    high = corners.max(axis=0)
    viewer.scene.camera.center = tuple((low + high) / 2)
    viewer.scene.camera.zoom = 0.93 * float(
        np.min(viewer.canvas.viewbox_size(viewer.layers) / np.maximum(high - low, 1e-6))
    )


def frame_in_view(viewer: Viewer, layer: Layer) -> Index:
    """Return where the sliders are along a layer's leading axes."""
    if layer.ndim == 2:
        return ()
    place = np.round(layer.world_to_data(viewer.dims.point)[:-2])
    return tuple(np.clip(place, 0, np.subtract(layer.data.shape[: len(place)], 1)).astype(int).tolist())


def item_of(layer: Layer) -> Item | None:
    """Return the scan, image or recording that a layer was made from."""
    item = layer.metadata.get(KEY)
    return item if isinstance(item, Item) else None


def is_sinogram(layer: Layer) -> bool:
    """Tell whether a layer shows signals."""
    return not isinstance(item_of(layer), Image | None)


def is_picture(layer: Layer) -> bool:
    """Tell whether a layer is an image or labels, and no sinogram."""
    return isinstance(layer, napari.layers.Image | napari.layers.Labels) and not is_sinogram(layer)


def is_shapes(layer: Layer) -> bool:
    """Tell whether a layer holds shapes."""
    return isinstance(layer, napari.layers.Shapes)


def is_reconstruction(layer: Layer) -> bool:
    """Tell whether a layer shows an image that was made from a scan."""
    return isinstance(item := item_of(layer), Image) and is_result(item)


def could_be_truth(layer: Layer) -> bool:
    """Tell whether a layer is a picture that was not made from a scan."""
    return is_picture(layer) and not is_reconstruction(layer) and AID not in layer.metadata


def truths(viewer: Viewer) -> list[Layer]:
    """Return the layers that show a ground truth."""
    return [
        layer for layer in viewer.layers if isinstance(item_of(layer), Image) and not is_reconstruction(layer)
    ]


def truth_for(viewer: Viewer, sinogram: Layer) -> Layer:
    """Return the layer that a sinogram was simulated from, if it is known."""
    for layer in viewer.layers:
        if layer.unique_id == sinogram.metadata.get(TRUTH):
            return layer
    scan = item_of(sinogram)
    steps = scan.settings.steps if isinstance(scan, Scan) else ()
    functions = [step.function for step in steps]
    if "simulate" not in functions:
        return None
    source = steps[: functions.index("simulate")]
    return next(
        (layer for layer in reversed(truths(viewer)) if layer.metadata[KEY].settings.steps == source), None
    )
