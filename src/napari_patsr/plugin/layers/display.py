"""Putting scans and images into a viewer."""

import napari
import numpy as np

from ...core.errors import PatsrError
from ...core.image import Image
from ...core.planes import Index
from ...core.scan import Scan
from .appearance import LayerData, layer_data
from .metadata import ITEM, Layer, Viewer, is_result, is_truth

_FILL = 0.93  # of the canvas, which leaves a margin. A judgement.
_SMALLEST_EXTENT = 1e-6  # mm: a single point would need an infinite zoom


def show(*items: Scan | Image, viewer: Viewer = None, names: list[str] | None = None) -> list[Layer]:
    """Add scans and images to a viewer as layers.

    Images overlay in millimetres, and a sinogram lies beside them. A ground truth is green, and a result
    over it magenta. An image's `unit` sets its contrast limits.

    Parameters
    ----------
    *items
        Scans and images. They are not copied, and a lazy stack stays lazy.
    viewer
        By default the running one, or else a new one; a script must then call ``napari.run()``.
    names
        One for each item. By default "Sinogram", "Ground truth", "Back-projection" or a correction's verdict.

    Returns
    -------
    list of napari.layers.Image
        One for each item. `from_layer` gives the item back.

    Examples
    --------
    >>> from napari.components import ViewerModel  # a viewer with no window
    >>> truth = pat.phantom("two-point")
    >>> layers = pat.show(pat.simulate(truth, pat.Ring(20e-3, 64)), truth, viewer=ViewerModel())
    >>> [layer.name for layer in layers]
    ['Sinogram', 'Ground truth']
    """
    if not all(isinstance(item, Scan | Image) for item in items):
        raise PatsrError("Only scans and images can be shown. Wrap an array first: pat.Image(array, grid).")
    if names is not None and len(names) != len(items):
        raise PatsrError(f"There are {len(names)} names for {len(items)} items.")
    if viewer is None:
        viewer = napari.current_viewer() or napari.Viewer()
    brings_truth = any(isinstance(item, Image) and not is_result(item) for item in items)
    over_truth = brings_truth or any(map(is_truth, viewer.layers))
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
    is_there = layer is not None and layer in viewer.layers
    if not is_there or layer.ndim != len(data.shape) or kind != "image":
        if is_there:
            viewer.layers.remove(layer)
        layer = getattr(viewer, f"add_{kind}")(data, **look)
        viewer.canvas.overlays.scale_bar.visible = True
        return layer
    units = {getattr(metadata.get(ITEM), "unit", None) for metadata in (layer.metadata, look["metadata"])}
    layer.metadata.update(look["metadata"])
    for name in ("scale", "translate"):
        if not np.array_equal(getattr(layer, name), look[name]):
            setattr(layer, name, look[name])
    layer.data = data
    layer.contrast_limits = look["contrast_limits"]
    if len(units) > 1:  # or napari's contrast slider would span decibels and amplitudes at once
        layer.contrast_limits_range = look["contrast_limits"]
    return layer


def look_at(viewer: Viewer, layers: list[Layer]) -> None:
    """Fill the canvas with `layers`: a sinogram is ten times an image's size, and would dwarf it."""
    # napari's own `fit_to_view` fails on layers with fewer axes than the viewer.
    corners = np.concatenate([layer.extent.world[:, -2:] for layer in layers])
    low = corners.min(axis=0)
    high = corners.max(axis=0)
    zooms = viewer.canvas.viewbox_size(viewer.layers) / np.maximum(high - low, _SMALLEST_EXTENT)
    viewer.scene.camera.center = tuple((low + high) / 2)
    viewer.scene.camera.zoom = _FILL * float(zooms.min())


def frame_in_view(viewer: Viewer, layer: Layer) -> Index:
    """Return where the sliders are along a layer's leading axes."""
    if layer.ndim == 2:
        return ()
    index = np.round(layer.world_to_data(viewer.dims.point)[:-2])
    last = np.subtract(layer.data.shape[: len(index)], 1)
    return tuple(np.clip(index, 0, last).astype(int).tolist())
