"""What this plugin keeps in a layer's metadata, and the kinds of layer that follow from it."""

from collections.abc import Sequence
from typing import Any

import napari

from ...core.arrays import Array
from ...core.image import Image
from ...core.scan import Scan
from ...core.steps import Step
from ...io.recording import Recording
from ...io.variables import names_ultrasound
from .slices import Repeated

# napari's classes, which have no stubs.
Layer = Any
Viewer = Any

Item = Scan | Image | Recording

ITEM = "patsr"  # the Scan, Image or Recording that a layer shows
FILE = "patsr file"  # of a sinogram: the Recording that it came from
TRUTH = "patsr truth"  # of a sinogram: the id of the layer that it was simulated from
UNPLACED = "patsr unplaced"  # of a sinogram: its file's ultrasound arrays, which need a pixel size
SIZED = "patsr sized"  # of a picture that had no scale: the one that the Simulator gave it
ORIGINAL = "patsr original"  # of a sinogram: its Scan or Recording before any widget changed the rig
GRID = "patsr grid"  # of a sinogram: the GridOptions that the user chose for its images, if any
ORIGIN = "patsr origin"  # of a widget's result: the id of the layer that it was made from, and the method
STYLE = "patsr style"  # of the same: the colours and blending that it was last given
NAME = "patsr name"  # that a layer was given
HIDDEN = "patsr hidden"  # true of a layer that was hidden to make room, and not by the user
REPEATS = "patsr repeats"  # of a stack of uneven slices: how they were repeated onto even steps
STACK = "patsr stack"  # of one frame of a long stack: what returns the whole stack
MAPS = "patsr maps"  # of an unmixed map: all the AbsorberMaps that it is one of
MAP_NAME = "patsr map name"  # of the same: which one
SCRIPT = "patsr script"  # of a widget's result: what returns the Python that makes it again
ILLUSTRATION = "patsr illustration"  # of a picture that is no truth or result, such as a difference: its name

DEPTH_AXIS = "Depth"  # the illustration beside a linear probe's image
RESIDUAL = "Residual"  # that of what a result leaves unexplained; also its method, with the result as source


def item_of(layer: Layer) -> Item | None:
    """Return the scan, image or recording that a layer was made from."""
    item = layer.metadata.get(ITEM)
    return item if isinstance(item, Item) else None


def repeats_in(layer: Layer) -> Repeated | None:
    """Return how a layer repeats uneven slices, unless it does not or its data were replaced."""
    repeats: Repeated | None = layer.metadata.get(REPEATS)
    return repeats if repeats and repeats.shown is layer.data else None


def stack_in(layer: Layer) -> Array:
    """Return a layer's data, with each slice once."""
    return repeats.stack if (repeats := repeats_in(layer)) else layer.data


def unless_renamed(layer: Layer) -> Layer:
    """Return a layer that may be updated, or None for one that the user has kept by renaming it."""
    return layer if layer is not None and layer.name == layer.metadata.get(NAME) else None


def layer_with_id(viewer: Viewer, identity: object) -> Layer:
    """Return the layer with this `unique_id`, or None if it has gone."""
    return next((layer for layer in viewer.layers if layer.unique_id == identity), None)


def is_result(image: Image) -> bool:
    """Tell an image that was made from a scan from one that is a source."""
    return any(step.kind.gives in ("image", "maps") for step in image.settings.steps)


def stored_name(image: Image) -> str | None:
    """Return the name of an image that is as a scan's own file stores it."""
    steps = image.settings.steps
    return str(steps[-1].arguments.get("name")) if steps and steps[-1].function == "read_stored" else None


def is_sinogram(layer: Layer) -> bool:
    """Tell whether a layer shows signals."""
    return isinstance(item_of(layer), Scan | Recording)


def is_picture(layer: Layer) -> bool:
    """Tell whether a layer is an image or labels, and no sinogram."""
    return isinstance(layer, napari.layers.Image | napari.layers.Labels) and not is_sinogram(layer)


def is_depth_axis(layer: Layer) -> bool:
    """Tell whether a layer is the axis of depth beside a linear probe's image."""
    return bool(layer.metadata.get(ILLUSTRATION) == DEPTH_AXIS)


def is_residual(layer: Layer) -> bool:
    """Tell whether a layer shows what a result leaves unexplained."""
    return bool(layer.metadata.get(ILLUSTRATION) == RESIDUAL)


def could_be_input(layer: Layer) -> bool:
    """Tell whether a layer is a picture of an object, as a residual is not."""
    return is_picture(layer) and not is_residual(layer)


def is_shapes(layer: Layer) -> bool:
    """Tell whether a layer holds shapes."""
    return isinstance(layer, napari.layers.Shapes)


def is_reconstruction(layer: Layer) -> bool:
    """Tell whether a layer shows an image that was made from a scan."""
    return isinstance(item := item_of(layer), Image) and is_result(item) and not is_ultrasound(layer)


def is_ultrasound(layer: Layer) -> bool:
    """Tell whether a layer shows the ultrasound image of a scan's file."""
    return isinstance(item := item_of(layer), Image) and names_ultrasound(stored_name(item) or "")


def is_truth(layer: Layer) -> bool:
    """Tell whether a layer was made to show a ground truth."""
    return isinstance(item := item_of(layer), Image) and not is_result(item)


def could_be_truth(layer: Layer) -> bool:
    """Tell whether a layer is a picture that was not made from a scan."""
    is_measured = is_reconstruction(layer) or is_ultrasound(layer)
    return is_picture(layer) and not is_measured and ILLUSTRATION not in layer.metadata


def ultrasound_for(viewer: Viewer, sinogram: Layer) -> Layer:
    """Return the layer with the ultrasound image of a sinogram's file, if there is one."""
    path = _path_of(sinogram)
    layers = filter(is_ultrasound, reversed(viewer.layers))
    return next((layer for layer in layers if path and _path_of(layer) == path), None)


def _path_of(layer: Layer) -> str | None:
    item = item_of(layer)
    steps = item.settings.steps if isinstance(item, Scan | Image) else ()
    return next((given["path"] for _, given in reversed(steps) if "path" in given), None)


def truth_for(viewer: Viewer, sinogram: Layer) -> Layer:
    """Return the layer that a sinogram was simulated from, if it is known."""
    if (layer := layer_with_id(viewer, sinogram.metadata.get(TRUTH))) is not None:
        return layer
    scan = item_of(sinogram)
    steps = scan.settings.steps if isinstance(scan, Scan) else ()
    functions = [step.function for step in steps]
    if "simulate" not in functions:
        return None
    source = _without_grid(steps[: functions.index("simulate")])
    truths = filter(is_truth, reversed(viewer.layers))
    return next(
        (layer for layer in truths if _without_grid(layer.metadata[ITEM].settings.steps) == source), None
    )


def _without_grid(steps: Sequence[Step]) -> list[Step]:
    """Return a source's steps less their grid: a phantom is the same object on every one."""
    return [Step(function, {**given, "grid": None}) for function, given in steps]
