"""Layers as the records of a workspace, and back. A record refers to another layer by its number."""

from collections.abc import Mapping, Sequence
from typing import Any

import napari

from ...core.arrays import is_lazy
from ...core.errors import PatsrError
from ...core.image import Image
from ...reconstruction.field_of_view import GridOptions
from .appearance import LayerData, illustration_data, layer_data, signals_shown
from .conversion import image_of
from .looks import LOOKS, PLACING, arguments_for, look_of
from .maps import map_layers
from .metadata import (
    FILE,
    GRID,
    HIDDEN,
    ILLUSTRATION,
    MAP_NAME,
    MAPS,
    NAME,
    ORIGIN,
    ORIGINAL,
    RESIDUAL,
    SIZED,
    STACK,
    STYLE,
    TRUTH,
    UNPLACED,
    Layer,
    is_residual,
    item_of,
    stack_in,
)
from .regions import LABEL_NAMES

Record = dict[str, Any]

# The metadata that are stored as they are. A script is not: no code is to come out of a workspace.
_KEPT = (ORIGINAL, FILE, UNPLACED, STYLE, NAME, HIDDEN, ILLUSTRATION, LABEL_NAMES)


def record_of(layer: Layer, numbers: Mapping[object, int], *, whole_stacks: bool) -> Record:
    """Return what to store of a layer. The `numbers` of the layers go by their `unique_id`.

    Of a long stack that is shown a frame at a time, that is every frame if `whole_stacks`.
    """
    _, state, kind = layer.as_layer_data_tuple()
    if kind not in LOOKS or layer.multiscale:
        raise PatsrError("A workspace holds only images of one resolution, labels, shapes and points.")
    metadata = layer.metadata
    source, method = metadata.get(ORIGIN, (None, None))
    users = {name: one for name, one in metadata.items() if isinstance(one, str | int | float)}
    return {
        "kind": kind,
        "look": look_of(kind, state, layer),
        "colour_bar": kind == "image" and layer.colorbar.visible,
        "shows_name": layer.name_overlay.visible,
        "metadata": {name: one for name, one in users.items() if _is_users(name)}
        | {name: metadata[name] for name in _KEPT if name in metadata},
        "truth": numbers.get(metadata.get(TRUTH)),
        "source": numbers.get(source),
        "method": method,
        "grid": metadata.get(GRID) and vars(metadata[GRID]),
        "sized": metadata.get(SIZED),
        **_contents_of(layer, kind, whole_stacks),
    }


def _is_users(key: object) -> bool:
    return isinstance(key, str) and not key.startswith("patsr")


def _contents_of(layer: Layer, kind: str, whole_stacks: bool) -> Record:
    """Return the scan, image or maps that a layer shows, and its data if they are not those."""
    item = item_of(layer)
    if kind == "shapes":
        return {"data": [vertices.copy() for vertices in layer.data]}
    if is_residual(layer) and whole_stacks and (make := layer.metadata.get(STACK)):
        return {"residual": make}
    if item is None or kind != "image":
        return {"data": layer.data if kind == "image" else layer.data.copy()}  # which a brush would change
    if stack_in(layer) is not (item.data if isinstance(item, Image) else signals_shown(item)):
        return {"item": item, "data": layer.data}
    if (maps := layer.metadata.get(MAPS)) is not None and (whole_stacks or not is_lazy(maps.source.data)):
        return {"maps": maps, "map": layer.metadata[MAP_NAME]}
    stack = layer.metadata.get(STACK) if whole_stacks else None
    return {"item": stack if stack and image_of(layer) is item else item}


def layer_from(record: Record) -> Layer:
    """Return the layer of a record, yet to be linked to the others."""
    kind = record["kind"]
    look = arguments_for(kind, record["look"])
    data, usual, _ = _described(record)
    if "scale" in usual and len(look["scale"]) != len(usual["scale"]):  # all of what was one frame
        look = {name: one for name, one in look.items() if name not in PLACING}
    kept = {name: one for name, one in record["metadata"].items() if name in _KEPT or _is_users(name)}
    metadata = usual["metadata"] | kept
    if grid := record["grid"]:
        metadata[GRID] = GridOptions.checked(**grid | {"center": grid["center"] and tuple(grid["center"])})
    if record["sized"]:
        metadata[SIZED] = tuple(record["sized"])
    layer = napari.layers.Layer.create(data, usual | look | {"metadata": metadata}, kind)
    layer.name_overlay.visible = record["shows_name"]
    if record["colour_bar"]:
        layer.colorbar.visible = True
    return layer


def _described(record: Record) -> LayerData:
    if "maps" in record:
        return map_layers(record["maps"])[record["map"]]
    if "residual" in record:
        return illustration_data(record["residual"], RESIDUAL)
    if "item" not in record:
        return record["data"], {"metadata": {}}, record["kind"]
    data, look, kind = layer_data(record["item"])
    return record.get("data", data), look, kind


def link(layers: Sequence[Layer], records: Sequence[Record | None]) -> None:
    """Tell the new `layers` of their truths and sources. One that could not be opened is None."""
    identities = {number: layer.unique_id for number, layer in enumerate(layers) if layer is not None}
    for layer, record in zip(layers, records, strict=True):
        if layer is not None and record is not None:
            if record["truth"] in identities:
                layer.metadata[TRUTH] = identities[record["truth"]]
            if record["method"] is not None:
                layer.metadata[ORIGIN] = identities.get(record["source"]), record["method"]
