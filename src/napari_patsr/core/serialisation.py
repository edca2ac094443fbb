"""Values as JSON. Class and field names are the tags, so renaming one needs a migration."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from .errors import PatsrError

_TYPES: dict[str, Any] = {}
Kind = TypeVar("Kind", bound=type)


def storable(kind: Kind) -> Kind:
    """Let `encode` and `decode` handle a class. A file can build these types and no others."""
    _TYPES[kind.__name__] = kind
    return kind


def is_storable(value: object) -> bool:
    """Tell whether a value's class is `storable`."""
    return _TYPES.get(type(value).__name__) is type(value)


def stored_fields(value: Any) -> Mapping[str, Any]:
    """Return the arguments that make a value again: its fields, unless it has a method of this name."""
    if hasattr(value, "stored_fields"):
        return dict(value.stored_fields())
    return {entry.name: getattr(value, entry.name) for entry in fields(value)}


def encode(value: Any) -> Any:
    """Return `value` in JSON's own types."""
    if is_storable(value):
        return {"type": type(value).__name__} | encode(stored_fields(value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: encode(item) for name, item in value.items()}
    return [encode(item) for item in value] if isinstance(value, list | tuple) else value


def decode(value: Any) -> Any:
    """Undo `encode`."""
    if isinstance(value, dict):
        return _TYPES[value["type"]](**{name: decode(item) for name, item in value.items() if name != "type"})
    return tuple(map(decode, value)) if isinstance(value, list) else value


def require_version(what: str, version: object, newest: int) -> None:
    """Refuse what a later release stored."""
    if version not in range(1, newest + 1):
        raise PatsrError(
            f"{what}: format version {version!r} is unknown to this release, which reads up to {newest}. "
            "Upgrade napari-patsr."
        )
