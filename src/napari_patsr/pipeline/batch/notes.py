"""What a batch remembers of each image, in ``.patsr`` beside them. A stopped run goes on from these notes.

A note is stored before its image takes its place, and it identifies that very file. So wherever a run is
killed, no note vouches for an image that it does not describe.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...core.errors import PatsrError
from ...core.provenance import Settings
from ...core.serialisation import require_version
from ...io.paths import atomic_write, file_errors
from ...learning.store.catalogue import UNIVERSAL, digest_of, find_model

VERSION = 2
NOTES = ".patsr"
IMAGE_SUFFIX = ".ome.tif"
MAPS = "maps"  # the cell of a row that lists the names of its maps
_KEY_LENGTH = 12  # hexadecimal digits: short enough for a column, and 48 bits against a chance match

Row = dict[str, Any]


@dataclass(frozen=True)
class Note:
    """How one image was made.

    Attributes
    ----------
    settings, data
        The `settings_key` and the `data_key` that it was made from, or "" where that is not known.
    row
        Its row of the summary.
    stamp, digest
        Of the image's file.
    """

    settings: str
    data: str
    row: Row
    stamp: list[int]
    digest: str

    @classmethod
    def of(cls, image: Path, settings: str, data: str, row: Row) -> "Note":
        """Return the note for the file `image`, which may then be renamed."""
        return cls(settings, data, row, list(stamp_of(image)), _digest(image))

    def describes(self, image: Path) -> bool:
        """Tell whether `image` is the file that was noted, or a copy of it."""
        return image.is_file() and (list(stamp_of(image)) == self.stamp or _digest(image) == self.digest)

    def save(self, path: Path) -> None:
        """Store the note."""
        with atomic_write(path, (".json",), overwrite=True) as draft:
            draft.write_text(json.dumps({"version": VERSION, **asdict(self)}), encoding="utf-8")


def note_path(folder: Path, name: str) -> Path:
    """Return where the batch in `folder` keeps its note on the scan of this `name`."""
    return folder / NOTES / f"{hashlib.sha256(os.fsencode(Path(name))).hexdigest()[:32]}.json"


def image_path(folder: Path, name: str) -> Path:
    """Return where the batch in `folder` keeps the image of the scan of this `name`."""
    return folder / f"{name}{IMAGE_SUFFIX}"


def remove_drafts(draft: Path) -> None:
    """Remove the draft of an image, and those of its maps."""
    for file in draft.parent.glob(f"{draft.name.removesuffix(IMAGE_SUFFIX)}.*"):
        file.unlink()


def stored_notes(folder: Path) -> Iterator[tuple[Path, int, dict[str, Any]]]:
    """Yield each note's file, its version and its fields."""
    for path in sorted((folder / NOTES).glob("[!.]*.json")):
        with file_errors(f"{NOTES}/{path.name}"):
            fields = json.loads(path.read_text(encoding="utf-8"))
            version = fields.pop("version")
        require_version("The batch's notes", version, VERSION)
        yield path, version, fields


def require_own_image(folder: Path, name: str) -> None:
    """Refuse an image that a batch in a folder above or below lists too: its summary would go wrong."""
    place = (folder / name).parent.resolve() / Path(name).name
    for other in place.parents:
        if other != folder.resolve() and note_path(other, place.relative_to(other).as_posix()).exists():
            raise PatsrError(
                f"Its image belongs to the batch in {other}. Run it there, or choose another folder."
            )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other batches out of `folder`. The system lifts the lock if this process is killed."""
    import filelock  # which takes a tenth of a second

    lock = filelock.FileLock(folder / NOTES / "lock", timeout=0)
    with file_errors(folder, "written"):
        (folder / NOTES).mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise PatsrError(
                "Another batch is writing there. Wait until it ends, or choose another folder."
            ) from None
    try:
        yield
    finally:
        lock.release()


def settings_key(steps: Settings) -> str:
    """Return what tells these settings from others. The file that they were first tried on does not count."""
    encoded = steps.encoded_steps()
    for step in encoded:
        arguments = step["arguments"]
        arguments.pop("path", None)
        if "model" in arguments:
            with suppress(PatsrError):  # each scan's row will say that the model is missing
                arguments["model"] = digest_of(find_model(arguments["model"]))
        elif step["function"] == "correct":  # so that no study mixes the defaults of two releases
            arguments["default_model"] = digest_of(find_model(UNIVERSAL))
    return _key(encoded)


def data_key(files: Sequence[Path]) -> str:
    """Return what changes when a scan's `files` do."""
    return _key(list(map(stamp_of, files)))


def stamp_of(file: Path) -> tuple[int, int]:
    """Return a file's size, and when it was last written."""
    status = file.stat()
    return status.st_size, status.st_mtime_ns


def _key(value: object) -> str:
    # The letter keeps a spreadsheet from reading digits, or 12e3, as a number.
    return "k" + hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:_KEY_LENGTH]


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
