"""Storing a tree of plain values, arrays, scans and images in one file, and reading any branch of it.

In the JSON, a list is a list, and every object has one key, which says what it stands for. A scan, an image
or an array that occurs twice is stored once, and comes back as one object.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any
from zipfile import ZIP_STORED, ZipFile

import numpy as np

from ...analysis.unmixing import AbsorberMaps
from ...core.arrays import Array
from ...core.axes import Axis
from ...core.errors import PatsrError
from ...core.image import Image
from ...core.progress import Progress
from ...core.provenance import Settings, with_settings
from ...core.scan import Scan
from ...core.serialisation import decode, encode, is_storable, require_version
from ..description import ReadOptions
from ..paths import PathLike, atomic_write, existing, file_errors, require_writable
from ..recording import Recording
from .arrays import load_array, save_arrays
from .references import Files, Reference, fingerprint, found_again, relative_path, relocated

VERSION = 2
SUFFIX = ".patsr"
_INDEX = "workspace.json"
_FORMAT = "napari-patsr workspace"

Item = Scan | Image | Recording | AbsorberMaps


def save_archive(
    path: PathLike, tree: Mapping[str, Any], *, store_scans: bool, overwrite: bool, progress: Progress
) -> None:
    """Store a `tree`. In place of a function in it goes what that returns, so that slow work happens here.

    Signals that their file still gives stay there, unless `store_scans`.
    """
    file = require_writable(path, (SUFFIX,), overwrite=overwrite)
    encoder = _Encoder(None if store_scans else Files())
    index = {
        _FORMAT: VERSION,
        "contents": {name: encoder.encode(branch) for name, branch in tree.items()},
        "items": encoder.items,
        "files": {one: relative_path(one, file) for one in sorted(encoder.paths)},
    }
    with atomic_write(path, (SUFFIX,), overwrite=overwrite) as draft, ZipFile(draft, "w") as archive:
        archive.writestr(_INDEX, json.dumps(index))
        save_arrays(archive, encoder.arrays, progress)


@contextmanager
def opened_archive(path: PathLike) -> Iterator["Archive"]:
    """Open what `save_archive` stored. Nothing in it is run."""
    with file_errors(path):
        file = existing(path).resolve()
        members = ZipFile(file)
    with members:
        with file_errors(path):
            archive = Archive(members, file)
        yield archive


class _Encoder:
    """Turns values into JSON's own types, and gathers the arrays and the items that those refer to."""

    def __init__(self, files: Files | None) -> None:
        self._files = files
        self._seen: dict[int, tuple[object, Any]] = {}  # each object stays alive, or its id could recur
        self.arrays: list[Array] = []
        self.items: list[dict[str, Any]] = []
        self.paths: set[str] = set()

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, list | tuple):
            return [self.encode(one) for one in value]
        if id(value) not in self._seen:
            self._seen[id(value)] = value, self._tagged(value)
        return self._seen[id(value)][1]

    def _tagged(self, value: Any) -> Any:
        if isinstance(value, Item):
            described = {name: self.encode(one) for name, one in self._fields(value).items()}
            self.items.append({"type": type(value).__name__, "fields": described})
            return {"item": len(self.items) - 1}
        if isinstance(value, Mapping):
            return {"pairs": [self.encode(pair) for pair in value.items()]}
        if isinstance(value, Settings):
            return {"settings": value.to_json()}
        if isinstance(value, Axis):
            return {"axis": [value.name, value.values]}
        if is_storable(value):
            return {"value": encode(value)}
        if callable(value):
            return self.encode(value())
        if np.dtype(value.dtype).kind not in "biuf":
            return self.encode(value.tolist())
        self.arrays.append(value)
        return {"array": len(self.arrays) - 1}

    def _fields(self, item: Item) -> dict[str, Any]:
        if isinstance(item, AbsorberMaps):
            return {
                name: getattr(item, name) for name in ("images", "source", "wavelengths", "condition", "body")
            }
        own = {entry.name: getattr(item, entry.name) for entry in fields(item)}
        if isinstance(item, Image):
            return own
        if isinstance(item, Scan):
            own["acquisition"] = item.acquisition.stated()
        else:
            own = {name: one for name, one in own.items() if name != "reread" and not name.startswith("_")}
            own |= {"path": str(item.path), "opened_with": vars(item.opened_with)}
        if reference := self._files and self._files.reference_to(item):
            self.paths.add(reference.path)
            del own["signals"]
            return {"reference": reference} | (own if isinstance(item, Scan) else {})
        return own


class Archive:
    """An open workspace file.

    Attributes
    ----------
    contents
        The branches of its tree, by name, each yet to be given to `decode`. So is each member of a list.
    notes
        What was found on the way that the user should know, a sentence or two each.
    """

    def __init__(self, members: ZipFile, file: Path) -> None:
        if _INDEX not in members.namelist() or members.getinfo(_INDEX).compress_type != ZIP_STORED:
            raise PatsrError("It is no workspace, or another program has packed it anew.")
        index = json.loads(members.read(_INDEX))
        require_version("This workspace", index[_FORMAT], VERSION)
        self.contents: dict[str, Any] = dict(index["contents"])
        self.notes: list[str] = []
        self._members = members
        self._items = index["items"]
        self._places = {path: found_again(path, relative, file) for path, relative in index["files"].items()}
        self._files = Files()
        self._made: dict[tuple[str, int], Any] = {}

    def decode(self, node: Any) -> Any:
        """Return the value that a part of the `contents` stands for. A tuple comes back as a list."""
        if isinstance(node, list):
            return [self.decode(one) for one in node]
        if not isinstance(node, dict):
            return node
        ((tag, content),) = node.items()
        if tag in ("array", "item"):
            if (tag, content) not in self._made:
                made = load_array(self._members, content) if tag == "array" else self._item(content)
                self._made[tag, content] = made
            return self._made[tag, content]
        readers: dict[str, Callable[[Any], Any]] = {
            "pairs": lambda pairs: dict(self.decode(pairs)),
            "settings": lambda text: relocated(Settings.from_json(text), self._places),
            "axis": lambda arguments: Axis(*arguments),
            "value": decode,
        }
        return readers[tag](content)

    def _item(self, number: int) -> Item:
        kind = self._items[number]["type"]
        own = {name: self.decode(node) for name, node in self._items[number]["fields"].items()}
        if kind == "AbsorberMaps":
            return AbsorberMaps(**own)
        reference = Reference(*own.pop("reference")) if "reference" in own else None
        if kind == "Recording":
            if reference is None:
                options = ReadOptions.among(own.pop("opened_with"))
                return Recording(Path(own.pop("path")), opened_with=options, **own)
            recording = self._files.recording(reference)
            self._compare(recording.signals, reference)
            return recording
        settings = own.pop("settings")
        if kind == "Image":
            return with_settings(Image(**own), settings)
        if reference:
            own["signals"] = self._files.scan(reference).signals
            self._compare(own["signals"], reference)
        stated = own.pop("acquisition")
        return with_settings(Scan(**own, **stated), settings)

    def _compare(self, signals: Array, reference: Reference) -> None:
        note = f"{reference.path} has changed since the workspace was saved, and the results are from before."
        if note not in self.notes and fingerprint(signals) != reference.fingerprint:
            self.notes.append(note)
