"""The work on one scan, here or on a cluster. It writes only a draft: the batch itself puts that in place."""

import os
import pickle
import subprocess
import sys
from collections.abc import Generator, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...analysis.scores import compare
from ...core.errors import explained
from ...core.image import Image
from ...core.provenance import Settings
from ...io.pictures import read_image
from ...io.writing import write
from ...reconstruction.field_of_view import cropped_by
from ..steps import replay
from .notes import MAPS, Row, remove_drafts

_DIED = "It ended the process that worked on it, perhaps for lack of memory."


@dataclass(frozen=True)
class Job:
    """One scan's work.

    Attributes
    ----------
    image
        The file to make and to score.
    steps
        That make it. None if it is made already.
    marker
        A file that exists while this process works on the scan, and so outlives a crash.
    """

    name: str
    scan: Path
    image: Path
    steps: Settings | None
    truth: Image | None
    marker: Path


@dataclass(frozen=True)
class Outcome:
    """The cells that describe a new image, if one was made, and the scores or the error."""

    made: Row | None
    rest: Row


def outcomes(jobs: Sequence[Job], client: Any) -> Generator[tuple[Job, Outcome], None, None]:
    """Yield each job as it ends, on the cluster of a dask.distributed `client` or, with None, here."""
    if client is None:
        yield from ((job, _work_here(job)) for job in jobs)
        return
    # The scheduler blames a worker's death on every task that it had, so each of those is tried again alone.
    suspects = []
    for job, outcome in _on_cluster(jobs, client):
        if outcome is None:
            suspects.append(job)
        else:
            yield job, outcome
    for suspect in suspects:
        for job, outcome in _on_cluster([suspect], client):
            yield job, outcome or Outcome(None, {"error": _DIED})


def _on_cluster(jobs: Sequence[Job], client: Any) -> Iterator[tuple[Job, Outcome | None]]:
    """Yield each job as it ends, with None if the workers that had it kept dying."""
    from distributed import KilledWorker, as_completed

    futures = {client.submit(_work, job, pure=False): job for job in jobs}
    for future in as_completed(futures, loop=client.loop):
        try:
            outcome = future.result()
        except KilledWorker:
            outcome = None
        except Exception as error:  # such as a worker that lacks this package
            outcome = Outcome(None, {"error": explained(error)})
        yield futures[future], outcome


def _work_here(job: Job) -> Outcome:
    """Work in this process, or in one of its own on a scan that an earlier run died on."""
    if job.marker.exists():
        command = [sys.executable, "-P", "-m", __name__]
        process = subprocess.run(command, input=pickle.dumps(job), stdout=subprocess.PIPE, check=False)
        if process.returncode:
            return Outcome(None, {"error": _DIED})
        job.marker.unlink()
        return Outcome(**pickle.loads(process.stdout))
    job.marker.touch()
    try:
        return _work(job)
    finally:
        job.marker.unlink()


def _work(job: Job) -> Outcome:
    made = None
    try:
        if job.steps is not None:
            made = _make(job.scan, job.image, job.steps)
        return Outcome(made, asdict(compare(read_image(job.image), job.truth)) if job.truth else {})
    except Exception as error:  # one bad file must not stop a study
        if job.steps is not None and made is None:
            remove_drafts(job.image)
        return Outcome(made, {"error": explained(error)})


def _make(scan: Path, file: Path, steps: Settings) -> Row:
    last, image, maps = replay(steps, scan)
    file.parent.mkdir(parents=True, exist_ok=True)
    write(file, image, overwrite=True)
    circle = last and last.detectors.circle
    radius = (image.report and image.report.radius) or (circle.radius if circle else None)
    cells: Row = {"radius_mm": radius and round(radius * 1e3, 4)}
    if maps is not None:
        write(file, maps, overwrite=True)
        cells[MAPS] = list(maps.images)
    if image.report:
        cells |= {"verdict": image.report.verdict, "consistency": image.report.consistency}
        if image.report.span:
            cells["span_deg"] = round(image.report.span, 2)
        if image.report.doubts:
            cells["doubts"] = " ".join(image.report.doubts)
    if image.findings:
        cells["findings"] = str(image.findings)
    if last and (beyond := cropped_by(last, image.grid)):
        cells["cropped_mm"] = round(beyond * 1e3, 1)
    return cells


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as channel:
        os.dup2(2, 1)  # whatever the libraries print stays out of the channel
        pickle.dump(vars(_work(pickle.load(sys.stdin.buffer))), channel)
