"""A study: every scan in some folders, each with its image and its row of the summary."""

import logging
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ...core.cluster import client_for
from ...core.errors import PatsrError, check_type, explained
from ...core.image import Image
from ...core.progress import Progress, ignore
from ...core.provenance import Settings
from ...io.paths import DRAFTS, PathLike, file_errors
from ...io.pictures import read_image
from ...io.reading import is_image
from ...io.rigs import read_settings
from ..steps import for_batch
from .inputs import find_scans, full_path
from .notes import NOTES, Row, image_path, locked, note_path
from .output import MADE_BY, Output
from .summary import SUMMARY, latest_summary, save_summary
from .workers import Job, Outcome, outcomes

_SAVE_EVERY = 10.0  # seconds; a judgement: a watcher sees progress, and a long table is not written each scan
_log = logging.getLogger(__name__)


def run_batch(
    settings: Settings | Image | PathLike,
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
    """Make the image of every scan in some folders, and list them in ``summary.csv``.

    A scan that fails gets a row with its error, and the rest go on. Running again does only what is left.

    Parameters
    ----------
    settings
        An image to do the same as, its `.settings`, a rig, or a file of any of these.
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
        Whether to replace images that other settings, other data or other programs made.
    scheduler
        The address of a dask.distributed scheduler whose workers see the same folders.
    progress
        Called with the fraction done. An exception raised in it stops the run.

    Returns
    -------
    list of dict
        The summary's row for each of these scans, in order of name.

    Raises
    ------
    PatsrError
        If another batch is writing to `output`, or if that holds images from other settings and `overwrite`
        is false. Nothing is then changed.

    Examples
    --------
    >>> pat.write("monday.hdf5", pat.simulate(pat.phantom("two-point"), pat.Ring(20e-3, 64)))
    >>> image = pat.reconstruct(pat.read("monday.hdf5"))
    >>> (row,) = pat.run_batch(image, "monday.hdf5", "images")
    >>> row["image"], row["radius_mm"]
    ('monday.hdf5.ome.tif', 20.0)
    """
    steps = for_batch(_settings_in(settings), focus=autofocus)
    if truth is not None:
        check_type("truth", truth, Image)
    folder = full_path(output)
    scans = find_scans(inputs, pattern, steps, folder)
    if (folder / SUMMARY).exists() and not (folder / NOTES).is_dir() and not overwrite:
        raise PatsrError(f"{folder} already has a {SUMMARY}. Choose another folder, or ask to overwrite it.")
    with client_for(scheduler) as client, locked(folder):
        results = Output(folder, scans, steps)
        if not overwrite and (others := results.from_other_settings()):
            raise PatsrError(
                f"{folder} holds images from other settings, such as that of {others[0]}. "
                "Choose another folder, or ask to overwrite them."
            )
        with file_errors(folder, "written"):
            for draft in folder.rglob(DRAFTS):
                draft.unlink()
        rows = results.rows()
        jobs = _plan(results, scans, steps, truth, rows, overwrite)
        _withdraw(results, rows, [job.name for job in jobs if job.steps])
        _work_through(results, jobs, rows, client, progress or ignore, len(scans))
    if earlier := sum(MADE_BY in row for row in rows.values()):
        _log.warning(
            "%d of the images in %s are from 0.3 or earlier, which cleaned scans otherwise and evened out "
            "pulse energies on another scale. The summary marks them. To make them again, ask to overwrite.",
            earlier,
            folder,
        )
    return [rows[name] for name in sorted(scans)]


def _settings_in(source: Settings | Image | PathLike) -> Settings:
    if isinstance(source, str | os.PathLike):
        return read_image(source).settings if is_image(source) else read_settings(source)
    return source.settings if isinstance(source, Image) else source


def _plan(
    results: Output,
    scans: Mapping[str, Path],
    steps: Settings,
    truth: Image | None,
    rows: dict[str, Row],
    overwrite: bool,
) -> list[Job]:
    """Return the work that is left. A scan that cannot be worked on gets its error in `rows`."""
    jobs = []
    for name, scan in scans.items():
        marker = note_path(results.folder, name).with_suffix(".started")
        try:
            if not results.is_done(name) or (overwrite and MADE_BY in rows[name]):
                jobs.append(
                    Job(name, scan, results.draft_for(name, overwrite=overwrite), steps, truth, marker)
                )
            elif truth:
                jobs.append(Job(name, scan, image_path(results.folder, name), None, truth, marker))
        except (PatsrError, OSError) as error:
            rows[name] = {"scan": name, "error": explained(error)}
    return jobs


def _withdraw(results: Output, rows: dict[str, Row], names: Sequence[str]) -> None:
    """Take the images that are about to be replaced out of the summary, which a kill may leave as it is."""
    for name in names:
        rows.pop(name, None)
    if any(map(results.may_be_listed_otherwise, names)) and (stale := save_summary(results.folder, rows)):
        raise PatsrError(
            f"{stale[0]} is locked, and it describes images that this run would replace. "
            "Close it, and run again."
        )


def _work_through(
    results: Output, jobs: Sequence[Job], rows: dict[str, Row], client: Any, progress: Progress, total: int
) -> None:
    """Do the jobs, with their results going into `rows` and the summary."""
    saved = time.monotonic()
    try:
        with closing(outcomes(jobs, client)) as finished:
            for done, (job, outcome) in enumerate(finished, total - len(jobs) + 1):
                rows[job.name] = _row(results, job, outcome, rows.get(job.name, {"scan": job.name}))
                if time.monotonic() - saved > _SAVE_EVERY:
                    save_summary(results.folder, rows)
                    saved = time.monotonic()
                progress(done / total)
        if not jobs:
            progress(1.0)
    finally:
        if stale := save_summary(results.folder, rows):
            _log.warning(
                "%s is locked and out of date. The summary is in %s until the next run.",
                stale[0].name,
                latest_summary(results.folder),
            )


def _row(results: Output, job: Job, outcome: Outcome, before: Row) -> Row:
    if outcome.made is None:
        return before | outcome.rest
    try:
        return results.publish(job.name, job.image, outcome.made) | outcome.rest
    except PatsrError as error:
        job.image.unlink(missing_ok=True)
        return before | {"error": str(error)}
