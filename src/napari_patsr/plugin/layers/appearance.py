"""How scans, images and detectors look as layers. Everything is placed in millimetres."""

from typing import Any

import numpy as np

from ...core import paper
from ...core.arrays import Array, Floats, on_gpu, to_numpy, visible_range
from ...core.axes import Axis
from ...core.geometry import Geometry
from ...core.image import Image, Unit
from ...core.report import Report
from ...core.scan import Scan
from ...io.figure import SO2_COLOURS
from ...io.recording import Recording
from ...io.variables import names_ultrasound
from ...reconstruction.registry import METHODS
from .metadata import (
    ILLUSTRATION,
    ITEM,
    ORIGINAL,
    REPEATS,
    RESIDUAL,
    SCRIPT,
    STACK,
    Item,
    is_result,
    stored_name,
)
from .slices import repeated, slices_along

LayerData = tuple[Any, dict[str, Any], str]  # napari's: the data, the layer's arguments, and its type

MM = 1e3  # to a metre
DISTANCE = "Distance (mm)"
AMPLITUDES: dict[Unit, str] = {
    "pressure": "Pressure",
    "arbitrary": "Amplitude (a.u.)",
    "dB": "Amplitude (dB)",
    "fraction": "Fraction",
}
_PREDICTIONS = {
    "consistent": "Corrected",
    "doubtful": "Corrected (doubtful)",
    "unchecked": "Corrected (unchecked)",
}

# The rest are judgements, made by eye. Shares are of the array's extent.
_SINOGRAM_GAP = 0.15  # from the detectors to their sinogram
_UNKNOWN_SIDE = 0.06  # m: of a sinogram whose rig is not known
_UNKNOWN_LEFT = 1.3 * paper.RADIUS  # and its left edge
_WHITE_PERCENTILE = 99.7  # of a sinogram, so that the laser's spike does not set its contrast
_CONTRAST_TRACES = 64  # about so many are enough to find that
_DOT = 0.006  # the size of a detector's dot
_LEADING_DOT = 0.02  # added to the first ones', tapering off
_LEADING_SHARE = 0.1  # of the detectors, over which it does
_TEXT_INWARD = 0.22  # of the way from a detector to the middle
_TEXT_DOWN = 0.03
_RESIDUAL_RANGE = 0.5  # of the result's peak, either way
# Blue below zero and orange above. Zero is black, so that it adds nothing to a result beneath.
_RESIDUAL_COLOURS = {"name": "patsr residual", "colors": [[0.1, 0.6, 1, 1], [0, 0, 0, 1], [1, 0.5, 0, 1]]}


def layer_data(
    item: Item, name: str | None = None, *, over_truth: bool = False, over_ultrasound: bool = False
) -> LayerData:
    """Return what napari needs to show `item`.

    Truth is green and a result over it magenta, added together: white is where they agree. A result over
    ultrasound is added to it in warm colours. Anything else covers what lies beneath.
    """
    if isinstance(item, Image):
        data = _viewable(item.data)
        look = _image_look(item, _first_plane(data), over_truth, over_ultrasound)
    else:
        data = _viewable(signals_shown(item))
        look = _sinogram_look(item, _first_plane(data))
    look["name"] = name or look["name"]
    repeats = None if isinstance(item, Recording) else repeated(data, slices_along(item.axes))
    look["metadata"] = {ITEM: item, STACK: None, SCRIPT: None, REPEATS: repeats}
    if not isinstance(item, Image):
        look["metadata"][ORIGINAL] = item
    return repeats.shown if repeats else data, look, "image"


def illustration_data(image: Image, name: str, **look: Any) -> LayerData:
    """Return a picture that only helps the eye: it is no truth or result, and has no record."""
    data, usual, kind = layer_data(image, name)
    return data, usual | look | {"metadata": usual["metadata"] | {ITEM: None, ILLUSTRATION: name}}, kind


def residual_data(residual: Image, result: Image) -> LayerData:
    """Return what a `result` leaves unexplained, hidden, and on its scale: a good one's is nearly black."""
    limit = _RESIDUAL_RANGE * float(np.abs(result.data).max()) or 1.0
    return illustration_data(
        residual,
        RESIDUAL,
        colormap=_RESIDUAL_COLOURS,
        blending="additive",
        contrast_limits=(-limit, limit),
        visible=False,
    )


def detectors_data(detectors: Geometry) -> LayerData:
    """Return a points layer of the detectors. The first is large, and the next taper off along the turn."""
    positions = detectors.positions[:, ::-1] * MM
    count = len(positions)
    extent = float(np.ptp(positions, axis=0).max()) or 1.0
    order = np.arange(count)
    leading = _LEADING_SHARE * count + 1
    lead = np.clip(1 - order / leading, 0, 1)
    labels = np.full(count, "", object)
    labels[min(int(leading), count - 1)] = "then this way"
    labels[0] = "first"
    blue_to_orange = np.column_stack([lead, 0.75 - 0.2 * lead, 1 - lead, np.ones(count)])
    look = {
        "name": "Detectors",
        "size": extent * (_DOT + _LEADING_DOT * (lead + (order == 0))),
        "face_color": blue_to_orange,
        "border_width": 0,
        "text": {
            "string": list(labels),
            "color": "orange",
            "size": 11,
            "translation": _TEXT_INWARD * (positions.mean(axis=0) - positions) + (_TEXT_DOWN * extent, 0),
        },
        "units": ("mm", "mm"),
    }
    return positions, look, "points"


def method_title(method: str) -> str:
    """Return what the layer of a method's image is called."""
    return "Back-projection" if method == "auto" else METHODS[method].label


def _name_from(report: Report) -> str:
    """Return what made a result of `correct`. A report from before 0.5 does not tell the method."""
    if report.verdict in _PREDICTIONS:
        return _PREDICTIONS[report.verdict]
    return method_title(report.method) if report.method in METHODS else "Physical reconstruction"


def signals_shown(item: Scan | Recording) -> Array:
    """Return the array that a sinogram's layer holds."""
    return item.shown if isinstance(item, Recording) else item.signals


def _viewable(array: Array) -> Array:
    return to_numpy(array) if on_gpu(array) else array


def _first_plane(data: Array) -> Floats:
    return np.asarray(data[(0,) * (len(data.shape) - 2)])


def _placed(
    axes: tuple[Axis, ...], steps: tuple[float, float], corner: tuple[float, float]
) -> dict[str, Any]:
    """Return a layer's geometry, from steps and a corner given as (x, y) in metres."""
    scale = [1.0] * len(axes)
    translate = [0.0] * len(axes)
    units = ["pixel"] * len(axes)
    if slices := slices_along(axes):
        scale[slices.axis] = slices.step * MM
        translate[slices.axis] = slices.start * MM
        units[slices.axis] = "mm"
    return {
        "scale": (*scale, steps[1] * MM, steps[0] * MM),
        "translate": (*translate, corner[1] * MM, corner[0] * MM),
        "units": (*units, "mm", "mm"),
        "axis_labels": (*(axis.name for axis in axes), "y", "x"),
    }


def _image_look(image: Image, plane: Floats, over_truth: bool, over_ultrasound: bool) -> dict[str, Any]:
    limits = _contrast_limits(plane, image.unit)
    stored = stored_name(image)
    if names_ultrasound(stored or ""):
        name = "Ultrasound"
        colormap = "gray"
        limits = _full_range(plane)
    elif image.settings.steps and image.settings.steps[-1].kind.gives == "maps":
        name = "Map"
        colormap = SO2_COLOURS if image.unit == "fraction" else "inferno"
    elif is_result(image):
        name = stored or method_title("auto")
        colormap = "magenta" if over_truth else "hot" if over_ultrasound else "gray"
    else:
        name = "Ground truth"
        colormap = "green"
    return _placed(image.axes, (image.grid.pixel_size,) * 2, image.grid.corner) | {
        "name": _name_from(image.report) if image.report else name,
        "colormap": colormap,
        "blending": "additive" if colormap in ("magenta", "hot") else "translucent_no_depth",
        "contrast_limits": limits,
    }


def _full_range(plane: Floats) -> tuple[float, float]:
    """Return black and white for a picture whose maker has scaled it already."""
    finite = plane[np.isfinite(plane)]
    return (float(finite.min()), float(finite.max())) if finite.size and np.ptp(finite) else (0, 1)


def _contrast_limits(plane: Floats, unit: Unit) -> tuple[float, float]:
    """Return black and white: decibels run up to 0, a fraction from 0 to 1, and the rest to its peak."""
    if unit == "dB":
        return float(plane[np.isfinite(plane)].min(initial=-1)), 0
    return (0, 1) if unit == "fraction" else visible_range(plane)


def _sinogram_look(item: Scan | Recording, plane: Floats) -> dict[str, Any]:
    """Lay a sinogram beside its detectors: across is the distance travelled, down is the aperture."""
    count, samples = plane.shape
    if isinstance(item, Scan):
        axes = item.axes
        step = item.sample_length
        positions = item.detectors.positions
        pitch = float(np.hypot(*item.detectors.segments.T).mean())
        left = positions[:, 0].max() + _SINOGRAM_GAP * np.ptp(positions, axis=0).max()
        middle = positions[:, 1].mean()
    else:
        axes = tuple(Axis(f"axis {i}") for i in range(item.signals.ndim - 2))
        step = _UNKNOWN_SIDE / samples
        pitch = _UNKNOWN_SIDE / count
        left = _UNKNOWN_LEFT
        middle = 0.0
    some_traces = plane[:: count // _CONTRAST_TRACES + 1]
    grey, white = np.nanpercentile(some_traces, [50, _WHITE_PERCENTILE]).tolist()
    spread = abs(white - grey) or 1.0
    return _placed(axes, (step, pitch), (left, middle - pitch * (count - 1) / 2)) | {
        "name": "Sinogram",
        "colormap": "gray",
        "contrast_limits": (grey - spread, grey + spread),
    }
