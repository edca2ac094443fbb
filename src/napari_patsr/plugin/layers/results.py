"""One layer for each scan and method. A layer that was renamed is the user's, and is never replaced."""

from collections.abc import Collection

from ...core.image import Image
from ...core.stacks import residual_of
from .appearance import LayerData
from .display import place
from .metadata import (
    ILLUSTRATION,
    NAME,
    ORIGIN,
    RESIDUAL,
    STYLE,
    Layer,
    Viewer,
    is_reconstruction,
    is_truth,
    is_ultrasound,
    item_of,
    unless_renamed,
)
from .visibility import hide

_STYLE = ("colormap", "blending")


def result_of(viewer: Viewer, source: Layer, method: str) -> Layer:
    """Return the layer with what a `method` made of the layer `source`, or None."""
    origin = source.unique_id, method
    made = (layer for layer in viewer.layers if layer.metadata.get(ORIGIN) == origin)
    return next((layer for layer in made if unless_renamed(layer) is not None), None)


def place_result(viewer: Viewer, described: LayerData, source: Layer, method: str) -> Layer:
    """Show what a `method` made of the layer `source`, in place of the last time's, and name it for both.

    The user's colours stay, until it comes to lie over something else.
    """
    data, look, kind = described
    title = f"{look['name']}: {source.name}"
    style = {name: look[name] for name in _STYLE}
    before = result_of(viewer, source, method)
    is_restyled = before is not None and before.metadata[STYLE] != style
    metadata = look["metadata"] | {ORIGIN: (source.unique_id, method), STYLE: style}
    layer = place(viewer, (data, look | {"name": title, "metadata": metadata}, kind), before)
    if is_restyled:
        for name, value in style.items():
            setattr(layer, name, value)
    if layer.name != title:
        layer.name = title  # to which napari adds a number, if it is taken
        layer.metadata[NAME] = layer.name
    if isinstance(image := item_of(layer), Image) and residual_of(image) is None:
        remove_residual(viewer, layer)
    return layer


def remove_residual(viewer: Viewer, result: Layer) -> None:
    """Remove the layer of what a `result` left unexplained, if it has one."""
    if (layer := result_of(viewer, result, RESIDUAL)) is not None:
        viewer.layers.remove(layer)


def hand_over(viewer: Viewer, source: Layer, successor: Layer) -> None:
    """Give a layer's results to the one that has taken its place."""
    for layer in viewer.layers:
        identity, method = layer.metadata.get(ORIGIN, (None, None))
        if identity == source.unique_id:
            layer.metadata[ORIGIN] = successor.unique_id, method


def show_alone(viewer: Viewer, wanted: Collection[Layer], beneath: Layer = None) -> None:
    """Show the `wanted` layers over the one `beneath`, and hide the other results, truths and ultrasound."""
    for layer in viewer.layers:
        if layer in wanted or layer is beneath:
            layer.visible = True
        elif _competes(layer) and not viewer.canvas.grid.enabled:
            hide(layer)
    if beneath is not None:
        lowest = min(map(viewer.layers.index, wanted))
        if lowest < (place_now := viewer.layers.index(beneath)):
            viewer.layers.move(place_now, lowest)


def _competes(layer: Layer) -> bool:
    is_difference = ILLUSTRATION in layer.metadata and ORIGIN in layer.metadata
    return is_reconstruction(layer) or is_truth(layer) or is_ultrasound(layer) or is_difference
