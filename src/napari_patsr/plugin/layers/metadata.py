"""What this plugin keeps in a layer's metadata, and the kinds of layer that follow from it."""

from typing import Any

import napari

from ...core.image import Image
from ...core.scan import Scan
from ...io.recording import Recording

# napari's classes, which have no stubs.
Layer = Any
Viewer = Any

Item = Scan | Image | Recording

ITEM = "patsr"  # the Scan, Image or Recording that a layer shows
FILE = "patsr file"  # of a sinogram: the Recording that it came from
TRUTH = "patsr truth"  # of a sinogram: the id of the layer that it was simulated from
RESULT = "patsr result"  # of a sinogram: the id of the layer with its image
STACK = "patsr stack"  # of one frame of a long stack: what returns the whole stack
SCRIPT = "patsr script"  # of a widget's result: what returns the Python that makes it again
ILLUSTRATION = "patsr illustration"  # of a picture that is no truth or result, such as a difference: its name


def item_of(layer: Layer) -> Item | None:
    """Return the scan, image or recording that a layer was made from."""
    item = layer.metadata.get(ITEM)
    return item if isinstance(item, Item) else None


def layer_with_id(viewer: Viewer, identity: object) -> Layer:
    """Return the layer with this `unique_id`, or None if it has gone."""
    return next((layer for layer in viewer.layers if layer.unique_id == identity), None)


def is_result(image: Image) -> bool:
    """Tell an image that was made from a scan from one that is a source."""
    return any(step.kind.gives == "image" for step in image.settings.steps)


def is_sinogram(layer: Layer) -> bool:
    """Tell whether a layer shows signals."""
    return isinstance(item_of(layer), Scan | Recording)


def is_picture(layer: Layer) -> bool:
    """Tell whether a layer is an image or labels, and no sinogram."""
    return isinstance(layer, napari.layers.Image | napari.layers.Labels) and not is_sinogram(layer)


def is_shapes(layer: Layer) -> bool:
    """Tell whether a layer holds shapes."""
    return isinstance(layer, napari.layers.Shapes)


def is_reconstruction(layer: Layer) -> bool:
    """Tell whether a layer shows an image that was made from a scan."""
    return isinstance(item := item_of(layer), Image) and is_result(item)


def is_truth(layer: Layer) -> bool:
    """Tell whether a layer was made to show a ground truth."""
    return isinstance(item := item_of(layer), Image) and not is_result(item)


def could_be_truth(layer: Layer) -> bool:
    """Tell whether a layer is a picture that was not made from a scan."""
    return is_picture(layer) and not is_reconstruction(layer) and ILLUSTRATION not in layer.metadata


def truth_for(viewer: Viewer, sinogram: Layer) -> Layer:
    """Return the layer that a sinogram was simulated from, if it is known."""
    if (layer := layer_with_id(viewer, sinogram.metadata.get(TRUTH))) is not None:
        return layer
    scan = item_of(sinogram)
    steps = scan.settings.steps if isinstance(scan, Scan) else ()
    functions = [step.function for step in steps]
    if "simulate" not in functions:
        return None
    source = steps[: functions.index("simulate")]
    truths = filter(is_truth, reversed(viewer.layers))
    return next((layer for layer in truths if layer.metadata[ITEM].settings.steps == source), None)
