"""A study: every scan in some folders, each with its image and its row of the summary.

Beside the images, ``.patsr`` holds a note for each scan. A note is written before the work, to claim the
image's name, and again after it, with the row. A run that was killed goes on from the notes.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path, PureWindowsPath
from typing import Any

from ...analysis.scores import compare
from ...core.cluster import client_for
from ...core.errors import PatsrError, explained
from ...core.image import Image
from ...core.progress import Progress
from ...core.provenance import Settings
from ...core.serialisation import require_version
from ...io.paths import DRAFTS, PathLike, atomic_write, file_errors
from ...io.pictures import read_image
from ...io.reading import is_one_scan
from ...io.registry import suffixes as readable_suffixes
from ...io.rigs import read_settings
from ...io.tables import save_table
from ...io.writing import write
from ...learning.store.catalogue import CARD, find_model
from ..steps import for_batch, replay

VERSION = 1
SUMMARY = "summary.csv"
_NOTES = ".patsr"
Row = dict[str, Any]


def run_batch(
    settings: Settings | PathLike,
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    pattern: str | None = None,
    autofocus: bool = False,
    truth: Image | None = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> list[Row]:
    """Make the image of every scan, and return the rows of ``summary.csv``.

    A scan that fails gets a row with its error, and the rest go on. Running again does only what is left.

    Parameters
    ----------
    settings
        A result's `.settings`, a rig, or a file of either.
    inputs
        Scans, and folders to search for them.
    output
        The folder for the images and the summary.
    pattern
        Of the names to take from folders, such as "*.mat". By default, those with the extension of the file
        that the settings came from.
    autofocus
        Whether to find each scan's own radius.
    truth
        An image to score each result against.
    overwrite
        Whether to replace images that other settings, or other programs, made.
    scheduler
        The address of a dask.distributed scheduler whose workers see the same folders.
    """
    steps = for_batch(
        settings if isinstance(settings, Settings) else read_settings(settings), focus=autofocus
    )
    folder = Path(output).expanduser().absolute()
    places = [
        Path(one).expanduser().absolute()
        for one in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)
    ]
    scans = sorted({scan for place in places for scan in _scans(place, pattern, steps, folder)})
    if not scans:
        raise PatsrError("No scans were found. Check the folders, or give a pattern for the names.")
    if (folder / SUMMARY).exists() and not (folder / _NOTES).is_dir() and not overwrite:
        raise PatsrError(f"{folder} already has a {SUMMARY}. Choose another folder, or ask to overwrite it.")
    with file_errors(folder, "written"):
        (folder / _NOTES).mkdir(parents=True, exist_ok=True)
        for draft in folder.rglob(DRAFTS):
            draft.unlink()
    top = Path(os.path.commonpath([place.parent if place in scans else place for place in places]))
    jobs = [(scan, scan.relative_to(top), folder, steps, truth, overwrite) for scan in scans]
    rows: dict[str, Row] = {}
    earlier = _earlier(folder)
    saved = time.monotonic()
    try:
        for row in _rows(jobs, scheduler):
            rows[row["scan"]] = row
            if time.monotonic() - saved > 10:
                _summarise(folder, earlier | rows)
                saved = time.monotonic()
            if progress:
                progress(len(rows) / len(jobs))
    finally:
        if rows:
            _summarise(folder, earlier | rows)
    return [rows[name] for name in sorted(rows)]


def _scans(place: Path, pattern: str | None, steps: Settings, output: Path) -> Iterator[Path]:
    """Yield a file, an iThera folder, or the scans within any other folder."""
    if not place.exists():
        raise PatsrError(f"There is no {place}.")
    arguments = steps.steps[0].arguments
    if place.is_file() or is_one_scan(place, arguments):
        yield place
        return
    suffix = PureWindowsPath(arguments.get("path", "")).suffix.lower()
    suffixes = (
        [suffix]
        if suffix in readable_suffixes() or (suffix and "shape" in arguments)
        else readable_suffixes()
    )
    for entry in place.iterdir():
        name = entry.name.lower()
        if (
            name.startswith((".", "~$"))
            or entry == output
            or (place == output and name.endswith((SUMMARY, ".ome.tif")))
        ):
            continue
        if entry.is_dir():
            if not entry.is_symlink() or is_one_scan(entry, arguments):  # a link could lead round in a circle
                yield from _scans(entry, pattern, steps, output)
        elif fnmatch(name, pattern.lower()) if pattern else entry.suffix.lower() in suffixes:
            yield entry


def _rows(jobs: list[tuple[Any, ...]], scheduler: str | None) -> Iterator[Row]:
    with client_for(scheduler) as client:
        if client is None:
            yield from (_row(*job) for job in jobs)
            return
        from distributed import as_completed

        names = {client.submit(_row, *job, pure=False): job[1].as_posix() for job in jobs}
        for future in as_completed(names, loop=client.loop):
            try:
                yield future.result()
            except Exception as error:  # such as a scan that kills every worker that tries it
                yield {"scan": names[future], "error": explained(error)}


def _row(scan: Path, name: Path, folder: Path, steps: Settings, truth: Image | None, overwrite: bool) -> Row:
    """Make one scan's image, unless its note says that this was done."""
    row: Row = {"scan": name.as_posix()}
    target = folder / name.with_name(f"{name.name}.ome.tif")
    note = folder / _NOTES / f"{hashlib.sha256(os.fsencode(name)).hexdigest()[:32]}.json"
    try:
        files = (
            sorted(scan.iterdir())
            if scan.is_dir()
            else [scan, *filter(Path.exists, [scan.with_suffix(".bin")])]
        )
        files += [find_model(given["model"]) / CARD for _, given in steps.steps if "model" in given]
        stamps = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        key = hashlib.sha256(f"{steps.to_json()} {stamps}".encode()).hexdigest()
        known: Row = json.loads(note.read_text(encoding="utf-8")) if note.exists() else {"version": VERSION}
        require_version("The batch's notes", known["version"], VERSION)
        if target.exists() and known.get("key") != key and not overwrite:
            raise PatsrError(f"{target.name} was made from other settings or data. Ask to overwrite it.")
        if target.exists() and known.get("key") == key and known["row"]:
            return dict(known["row"]) | _scores(target, truth)
        if target.exists() and known.get("key") != key:
            note.unlink(missing_ok=True)  # it must not vouch for the new image under the old settings
        else:
            _note(note, key, None)
        last, image = replay(steps, scan)
        target.parent.mkdir(parents=True, exist_ok=True)
        write(target, image, overwrite=True)
        circle = last and last.detectors.circle
        focused = image.report and image.report.radius
        radius = focused or (circle.radius if circle else None)
        row |= {
            "image": target.relative_to(folder).as_posix(),
            "radius_mm": radius and round(radius * 1e3, 4),
        }
        if image.report:
            row |= {"verdict": image.report.verdict, "consistency": image.report.consistency}
        _note(note, key, row)
        return row | _scores(target, truth)
    except Exception as error:  # one bad file must not stop a study
        return row | {"error": explained(error)}


def _scores(image: Path, truth: Image | None) -> Row:
    return asdict(compare(read_image(image), truth)) if truth else {}


def _note(path: Path, key: str, row: Row | None) -> None:
    with atomic_write(path, (".json",), overwrite=True) as draft:
        draft.write_text(json.dumps({"version": VERSION, "key": key, "row": row}), encoding="utf-8")


def _earlier(folder: Path) -> dict[str, Row]:
    """Return the rows of the images that are already there, so that the summary goes on listing them."""
    with file_errors(folder / _NOTES):
        rows = (
            json.loads(note.read_text(encoding="utf-8"))["row"]
            for note in (folder / _NOTES).glob("[!.]*.json")
        )
        return {row["scan"]: row for row in rows if row and (folder / row["image"]).exists()}


def _summarise(folder: Path, rows: dict[str, Row]) -> None:
    blank = dict.fromkeys(("scan", "image", "radius_mm", "error"))
    save_table(folder / SUMMARY, [blank | rows[name] for name in sorted(rows)], overwrite=True)
