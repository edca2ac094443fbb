"""How scans, images and detectors look as layers. Everything is placed in millimetres."""

from typing import Any

import numpy as np

from ...core import paper
from ...core.arrays import Array, Floats, on_gpu, to_numpy, visible_range
from ...core.axes import Axis
from ...core.geometry import Geometry
from ...core.image import Image
from ...core.scan import Scan
from ...io.recording import Recording

KEY = "patsr"  # in a layer's metadata: the Scan, Image or Recording that it shows
FILE = "patsr file"  # the Recording that a sinogram came from
STACK = "patsr stack"  # for one frame of a long stack: what returns the whole stack
SCRIPT = "patsr script"  # for a widget's result: what returns the Python that makes it again
AID = "patsr aid"  # what a layer from `aid_data` shows
MM = 1e3
_NAMES = {
    "consistent": "Corrected",
    "unchecked": "Corrected (unchecked)",
    "physical": "Not corrected (physical)",
}

Item = Scan | Image | Recording
LayerData = tuple[Any, dict[str, Any], str]


def is_result(image: Image) -> bool:
    """Tell an image that was made from a scan from one that is a source."""
    return any(step.function in ("reconstruct", "correct") for step in image.settings.steps)


def layer_data(item: Item, name: str | None = None, *, over_truth: bool = False) -> LayerData:
    """Return what napari needs to show `item`.

    Truth is green and a result over it magenta, added together: white is where they agree.
    """
    if isinstance(item, Image):
        data = _viewable(item.data)
        result = is_result(item)
        plain = "Back-projection" if result else "Ground truth"
        look = _placed(item.axes, (item.grid.pixel_size,) * 2, item.grid.corner) | {
            "name": name or (_NAMES[item.report.verdict] if item.report else plain),
            "colormap": ("magenta" if over_truth else "gray") if result else "green",
            "blending": "additive",
            "contrast_limits": visible_range(_first(data)),
        }
    else:
        data = _viewable(signals_shown(item))
        look = _sinogram(item, _first(data)) | {"name": name or "Sinogram", "colormap": "gray"}
    return data, look | {"metadata": {KEY: item, STACK: None, SCRIPT: None}}, "image"


def aid_data(image: Image, name: str, **look: Any) -> LayerData:
    """Return a picture that only helps the eye: it is no truth or result, and has no record."""
    data, usual, kind = layer_data(image, name)
    return data, usual | look | {"metadata": {KEY: None, AID: name}}, kind


def detectors_data(detectors: Geometry) -> LayerData:
    """Return a points layer of the detectors. The first is large, and the next taper off along the turn."""
    positions = detectors.positions[:, ::-1] * MM
    span = float(np.ptp(positions, axis=0).max()) or 1.0
    order = np.arange(len(positions))
    lead = np.clip(1 - order / (len(order) / 10 + 1), 0, 1)
    labels = np.full(len(order), "", object)
    labels[min(len(order) // 10 + 1, len(order) - 1)] = "then this way"
    labels[0] = "first"
    look = {
        "name": "Detectors",
        "size": span * (0.006 + 0.02 * lead + 0.02 * (order == 0)),
        "face_color": np.column_stack([lead, 0.75 - 0.2 * lead, 1 - lead, np.ones(len(order))]),
        "border_width": 0,
        "text": {
            "string": list(labels),
            "color": "orange",
            "size": 11,
            "translation": 0.22 * (positions.mean(axis=0) - positions) + (0.03 * span, 0),
        },
        "units": ("mm", "mm"),
    }
    return positions, look, "points"


def signals_shown(item: Scan | Recording) -> Array:
    """Return the array that a sinogram's layer holds."""
    return item.shown if isinstance(item, Recording) else item.signals


def _viewable(array: Array) -> Array:
    return to_numpy(array) if on_gpu(array) else array


def _first(data: Array) -> Floats:
    return np.asarray(data[(0,) * (len(data.shape) - 2)])


def _placed(
    axes: tuple[Axis, ...], steps: tuple[float, float], corner: tuple[float, float]
) -> dict[str, Any]:
    """Return a layer's geometry, from steps and a corner given as (x, y) in metres."""
    return {
        "scale": (1,) * len(axes) + (steps[1] * MM, steps[0] * MM),
        "translate": (0,) * len(axes) + (corner[1] * MM, corner[0] * MM),
        "units": ("pixel",) * len(axes) + ("mm", "mm"),
        "axis_labels": (*(axis.name for axis in axes), "y", "x"),
    }


def _sinogram(item: Scan | Recording, plane: Floats) -> dict[str, Any]:
    """Lay a sinogram beside its detectors: across is the distance travelled, down is the aperture."""
    count = len(plane)
    if isinstance(item, Scan):
        axes = item.axes
        step = item.sample_length
        positions = item.detectors.positions
        pitch = float(np.hypot(*item.detectors.segments.T).mean())
        edge = positions[:, 0].max() + 0.15 * np.ptp(positions, axis=0).max()
        middle = positions[:, 1].mean()
    else:  # a stand-in until the rig is known
        axes = tuple(Axis(f"axis {i}") for i in range(item.signals.ndim - 2))
        step = 0.06 / plane.shape[1]
        edge = 1.3 * paper.RADIUS
        middle = 0.0
        pitch = 0.06 / count
    level, spread = np.nanpercentile(plane[:: count // 64 + 1], [50, 99.7]).tolist()
    spread = abs(spread - level) or 1.0
    limits = {"contrast_limits": (level - spread, level + spread)}
    return _placed(axes, (step, pitch), (edge, middle - pitch * (count - 1) / 2)) | limits
