"""What a file format offers. A new one is a module in formats/ with a `FORMAT`, listed in registry.py."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..core.acquisition import AcquisitionFields
from ..core.arrays import Floats
from .recording import Recording

ShapeTest = Callable[[tuple[int, ...]], bool]


class Trace(NamedTuple):
    """One signal, with where its time labels start, in steps, and what its file states."""

    values: Floats
    start: float
    stated: AcquisitionFields


@dataclass(frozen=True)
class Format:
    """The readers of one format. Each returns None for a file that proves to be of another.

    Attributes
    ----------
    recordings
        Given a file and perhaps a variable's name, returns everything that could be a sinogram.
    arrays
        Given a file and a test of shapes, returns the arrays that pass, by name. Detector positions are
        read through it.
    traces
        Returns a file's single traces by name, for a folder with one file an angle. Without it, they are
        the vectors among the `arrays`.
    """

    recordings: Callable[[Path, str | None], list[Recording] | None]
    arrays: Callable[[Path, ShapeTest], dict[str, Floats] | None] | None = None
    traces: Callable[[Path], dict[str, Trace] | None] | None = None
