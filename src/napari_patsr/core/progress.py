"""Reports of how far a job has got."""

from collections.abc import Callable
from typing import TypeAlias

# Told the fraction done. An exception raised in it stops the work.
Progress: TypeAlias = Callable[[float], object]


def ignore(_: object) -> None:
    """Take a report of progress, and do nothing."""


def part_of(progress: Progress | None, start: float, stop: float) -> Progress:
    """Return the progress of a step that makes up the fractions `start` to `stop` of a job."""
    return lambda done: progress(start + done * (stop - start)) if progress else None


def part_for(progress: Progress | None, place: slice, count: int) -> Progress:
    """Return the progress of the frames at `place`, out of so many."""
    return part_of(progress, place.start / count, place.stop / count)
