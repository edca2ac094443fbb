"""The versioned JSON in which a stored scan or image keeps what its format has no place for."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.axes import Axis
from ..core.image import Image
from ..core.provenance import Settings
from ..core.scan import Scan
from ..core.serialisation import decode, encode, require_version

VERSION = 5


def pack(
    item: Scan | Image, fields: Iterable[str], leading: tuple[int, ...], order: Floats | None = None
) -> str:
    """Return some `fields` of `item`, its leading axes and its record. Folder names are left out.

    The `order` is the number of each stored frame in the flattened stack.
    """
    shuffled = order is not None and (np.diff(order) < 0).any()
    return json.dumps(
        {
            "napari-patsr": VERSION,
            "fields": {name: encode(getattr(item, name)) for name in fields},
            "axes": [
                {"name": a.name, "length": n, "values": a.values}
                for a, n in zip(item.axes, leading, strict=True)
            ],
            "order": encode(order) if shuffled else None,
            "settings": item.settings.without_folders().to_json(),
        }
    )


def unpack(text: str | bytes) -> tuple[dict[str, Any], tuple[int, ...], Settings]:
    """Return the fields, with ``axes`` among them, the leading shape and the record."""
    stored = json.loads(text)
    require_version("Its napari-patsr metadata", stored["napari-patsr"], VERSION)
    fields = {name: decode(value) for name, value in stored["fields"].items()}
    fields["axes"] = tuple(Axis(axis["name"], axis["values"]) for axis in stored["axes"])
    settings = Settings.from_json(stored["settings"])
    if stored["napari-patsr"] < 3:
        fields |= _state_from(settings, is_image="grid" in fields)
    if fields.get("cleaned") and any(step.function in ("clean", "autofocus") for step in settings.steps):
        fields.setdefault("phase_shift", None)  # before version 4, it was not kept
    return fields, tuple(axis["length"] for axis in stored["axes"]), settings


def stored_order(text: str) -> list[int] | None:
    """Return the `order` that `pack` was given, unless it is the stack's own."""
    order: list[int] | None = json.loads(text).get("order")
    return order


def _state_from(settings: Settings, *, is_image: bool) -> dict[str, Any]:
    """Return the state that versions 1 and 2 kept only in their record."""
    if is_image:
        return {"unit": "dB"} if any("decibels" in step.arguments for step in settings.steps[-1:]) else {}
    return {"cleaned": any(step.function in ("simulate", "clean", "autofocus") for step in settings.steps)}
