"""A correction, made ready to lay over its input and the truth."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...analysis.scores import compare
from ...core.arrays import Floats
from ...core.grid import Grid
from ...core.image import Image
from ...core.planes import Index
from ...core.progress import Progress
from ...core.resampling import resample
from ...core.scan import Scan
from ...core.stacks import frames_of
from ...pipeline.correction import correct
from ...pipeline.reconstruction import reconstruct
from .preview import is_long

_OF_THE_FIRST = " That is of the first frame; each is checked as it is shown."


class Outcome(NamedTuple):
    """The images by their role, the same scaled to the truth or else to the result, and the text about them.

    Of a long stack they are one frame, and `stack` returns the whole result.
    """

    images: dict[str, Image]
    scaled: dict[str, Image]
    text: str
    stack: Callable[[], Image] | None


class Correction:
    """One press of Correct, with the arguments `how`."""

    def __init__(self, source: Scan | Image, truth: Image | None, how: dict[str, Any]) -> None:
        self._source = source
        self._truth = truth
        self._how = how
        self._pair: tuple[Image, Image] | None = None
        self._frames_of = cache(frames_of)

    def outcome(self, index: Index, progress: Progress) -> Outcome:
        """Return the outcome; for a long stack, at this `index`."""
        source = self._source
        truth = self._truth
        lazy = isinstance(source, Scan) and is_long(source)
        if self._pair is None:
            whole = correct(source, **self._how, lazy=lazy, progress=progress)
            self._pair = (
                reconstruct(source, grid=whole.grid, lazy=lazy) if isinstance(source, Scan) else source,
                whole,
            )
        before, result = (self._frames_of(image)(index) if lazy else image for image in self._pair)
        truth = self._frames_of(truth)(index) if lazy and truth and truth.axes else truth
        grid = result.grid
        whole = self._pair[1]
        pair = {"Input": before, "Result": result}
        target = resample(truth or result, grid)
        scaled = {role: _fitted(image, target, grid) for role, image in pair.items()}
        lines = [f"{result.report}{_OF_THE_FIRST * (lazy and any(index))}"]
        if truth:
            scaled["Truth"] = Image(target, grid)
            lines += [f"{role}: {compare(image, truth)}" for role, image in pair.items()]
        difference = scaled["Result"].data - scaled["Truth" if truth else "Input"].data
        images = pair if isinstance(source, Scan) else {"Result": result}
        images |= {"Difference": Image(difference, grid, axes=result.axes, shots=result.shots)}
        return Outcome(images, scaled, "\n".join(lines), (lambda: whole) if lazy else None)


def _fitted(image: Image, target: Floats, grid: Grid) -> Image:
    """Return `image` on `grid`, scaled to have the same peak as `target`."""
    data = resample(image, grid)
    return Image(data * (target.max() / (np.abs(data).max() or 1)), grid)
