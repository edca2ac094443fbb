"""The versioned JSON in which a stored scan or image keeps what its format has no place for."""

import json
from collections.abc import Iterable
from typing import Any

from ..core.axes import Axis
from ..core.image import Image
from ..core.provenance import Settings, decode, encode, require_version
from ..core.scan import Scan

VERSION = 2


def pack(item: Scan | Image, fields: Iterable[str], leading: tuple[int, ...]) -> str:
    """Return some `fields` of `item`, its leading axes and its record. Folder names are left out."""
    return json.dumps(
        {
            "napari-patsr": VERSION,
            "fields": {name: encode(getattr(item, name)) for name in fields},
            "axes": [
                {"name": a.name, "length": n, "values": a.values}
                for a, n in zip(item.axes, leading, strict=True)
            ],
            "settings": item.settings.without_folders().to_json(),
        }
    )


def unpack(text: str | bytes) -> tuple[dict[str, Any], tuple[int, ...], Settings]:
    """Return the fields, with ``axes`` among them, the leading shape and the record."""
    stored = json.loads(text)
    require_version("Its napari-patsr metadata", stored["napari-patsr"], VERSION)
    fields = {name: decode(value) for name, value in stored["fields"].items()}
    fields["axes"] = tuple(Axis(axis["name"], axis["values"]) for axis in stored["axes"])
    return fields, tuple(axis["length"] for axis in stored["axes"]), Settings.from_json(stored["settings"])
