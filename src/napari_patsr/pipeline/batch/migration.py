"""The notes of version 1, which releases up to 0.3 wrote.

Such a note has a row and one key: a hash of the settings as JSON of version 2, and of the stamps of the
scan's files and the model's card. The key can differ though nothing that matters does, as when an upgrade
has rewritten a shipped model's card. The record in the image then tells how that was made.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from ...core.errors import PatsrError
from ...core.provenance import Settings
from ...io.pictures import read_image
from ...learning.store.catalogue import CARD, find_model, shipped_folder
from .inputs import files_of
from .notes import stamp_of

Calls = list[tuple[str, dict[str, Any]]]

# The orders in which the `rig_of` of 0.3 gave its arguments: for a bare matrix with a stated sound speed, for
# one without, and for a file that states its rig.
_RIG_ORDERS = (
    "variable detectors sampling_rate sound_speed time_offset transducer time_axis leave_out",
    "variable detectors sampling_rate time_offset transducer time_axis sound_speed leave_out",
    "sampling_rate sound_speed time_offset detectors transducer",
)


def is_from(key: str, note: Path, image: Path, scan: Path, steps: Settings) -> bool:
    """Tell whether the `image` with this `note` and `key` was made from this `scan` by these `steps`."""
    try:
        cards = [find_model(given["model"]) / CARD for _, given in steps.steps if "model" in given]
        if key in _keys(steps, [*files_of(scan), *cards]):
            return True
        if any(shipped_folder() not in card.parents for card in cards):
            return False  # the record has lost the folder that tells one's own models apart
        statuses = [file.stat() for file in files_of(scan)]
        last_change = max(max(status.st_mtime_ns, status.st_ctime_ns) for status in statuses)
        return last_change <= note.stat().st_mtime_ns and _calls(read_image(image).settings) == _calls(steps)
    except (PatsrError, OSError):
        return False


def could_be_from(image: Path, steps: Settings) -> bool:
    """Tell whether nothing in an image's record contradicts `steps`. Either may leave a value unsaid."""
    try:
        recorded = _calls(read_image(image).settings)
    except PatsrError:
        return False
    # A method that cleans by itself records a cleaning with no arguments.
    ours, theirs = ([call for call in calls if call != ("clean", {})] for calls in (_calls(steps), recorded))
    return [function for function, _ in ours] == [function for function, _ in theirs] and all(
        one[name] == other[name]
        for (_, one), (_, other) in zip(ours, theirs, strict=True)
        for name in one.keys() & other.keys()
    )


def _keys(steps: Settings, files: list[Path]) -> Iterator[str]:
    """Yield the key of `steps` as they are, and then as 0.3 would have spelt a rig that is made anew."""
    stamps = list(map(stamp_of, files))
    read, *others = _encoded(steps)
    given = read["arguments"]
    for order in ("", *_RIG_ORDERS):
        read["arguments"] = {name: given[name] for name in (*order.split(), *given) if name in given}
        text = json.dumps({"version": 2, "steps": [read, *others]})
        yield hashlib.sha256(f"{text} {stamps}".encode()).hexdigest()


def _encoded(steps: Settings) -> list[dict[str, Any]]:
    """Return steps as 0.3 stored them, with dead channels only in `leave_out`, and no model's digest."""
    encoded = steps.encoded_steps()
    for step in encoded:
        arguments = step["arguments"]
        if "leave_out" in arguments and arguments.get("detectors", {}).get("dead") == arguments["leave_out"]:
            del arguments["detectors"]["dead"]
        if "model" in arguments:
            arguments["model"] = re.sub(r"@[0-9a-f]+$", "", arguments["model"])
    return encoded


def _calls(settings: Settings) -> Calls:
    """Return the calls since the last file was read, without what a stored record has lost of folders."""
    calls: Calls = []
    for step in _encoded(settings):
        function = step["function"]
        arguments = step["arguments"]
        arguments.pop("path", None)
        if "model" in arguments:
            arguments["model"] = PureWindowsPath(arguments["model"]).name
        calls = [*([] if function == "read" else calls), (function, arguments)]
    return calls
