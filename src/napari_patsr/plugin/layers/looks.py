"""What a workspace keeps of a layer's place and look, as arguments for making it again."""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap, DirectLabelColormap

from .metadata import Layer

PLACING = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
_COMMON = (*PLACING, "name", "visible", "opacity", "blending", "projection_mode")
_DRAWING = ("ndim", "features", "feature_defaults", "text", "face_color")
_VOLUME = ("rendering", "interpolation3d", "iso_threshold", "attenuation")

# For each of napari's types of layer that can be kept.
LOOKS = {
    "image": (*_COMMON, *_VOLUME, "rgb", "colormap", "contrast_limits", "gamma", "interpolation2d"),
    "labels": (*_COMMON, "colormap"),
    "shapes": (*_COMMON, *_DRAWING, "shape_type", "edge_width", "edge_color", "z_index"),
    "points": (*_COMMON, *_DRAWING, "symbol", "size", "border_width", "border_color", "shown"),
}
_OF_EACH_SHAPE = ("face_color", "edge_color", "edge_width", "border_color", "size")


def look_of(kind: str, state: Mapping[str, Any], layer: Layer) -> dict[str, Any]:
    """Return the look in a layer's `state`, in plain values and arrays of its own."""
    look = {name: _READERS.get(name, _plain)(state[name]) for name in LOOKS[kind]}
    if kind in ("shapes", "points") and not len(layer.data):  # so the next one to be drawn looks right
        look = {name: one for name, one in look.items() if name not in ("shape_type", "z_index", "shown")}
        look |= {name: getattr(layer, f"current_{name}") for name in _OF_EACH_SHAPE if name in look}
        look |= {
            name: _plain(getattr(layer, f"current_{name}"))
            for name in ("symbol", "border_width")
            if name in look
        }
    return look


def arguments_for(kind: str, look: Mapping[str, Any]) -> dict[str, Any]:
    """Return napari's arguments for a stored `look`. A file can give no others than those of `LOOKS`."""
    arguments = {name: look[name] for name in LOOKS[kind] if look.get(name) is not None}
    if kind == "labels" and isinstance(colours := arguments.get("colormap"), Mapping):
        arguments["colormap"] = DirectLabelColormap(color_dict=colours)
    elif kind == "labels" and colours is not None:
        arguments["colormap"] = CyclicLabelColormap(colors=colours)
    return arguments


def _plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return {name: _plain(one) for name, one in value.items()}
    if isinstance(value, np.ndarray):
        return _plain(value.tolist())
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def _colormap(colormap: Any) -> Any:
    """Return an image's colormap, or the colours of labels: by label, or as a cycle."""
    if not isinstance(colormap, Mapping):
        return _plain(colormap.color_dict if isinstance(colormap, DirectLabelColormap) else colormap.colors)
    return _plain({name: colormap[name] for name in ("name", "colors", "controls", "interpolation")})


def _columns(table: Any) -> dict[str, list[Any]]:
    """Return a table of features. What is neither a number nor text becomes text."""
    return {
        str(name): [one if isinstance(one, str | int | float) else str(one) for one in column]
        for name, column in table.to_dict("list").items()
    }


_READERS: dict[str, Callable[[Any], Any]] = {
    "units": lambda units: list(map(str, units)),
    "colormap": _colormap,
    "features": _columns,
    "feature_defaults": _columns,
}
