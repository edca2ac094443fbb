"""A correction, made ready to lay over its input and the truth."""

from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from ...analysis.scores import compare
from ...core.arrays import Floats
from ...core.grid import Grid
from ...core.image import Image
from ...core.planes import Index
from ...core.progress import Progress
from ...core.resampling import resample
from ...core.scan import Scan
from ...core.stacks import frames_of, residual_of
from ...pipeline.correction import CorrectionOptions, correct
from ...pipeline.reconstruction import reconstruct
from ...reconstruction.field_of_view import GridOptions
from .preview import is_long

Role = Literal["Input", "Result", "Truth", "Difference", "Residual"]


class Outcome(NamedTuple):
    """A correction's images. Of a long stack they are one frame.

    Attributes
    ----------
    images
        Those that get a layer.
    scaled
        The input, the result and any truth on one grid, with the peak of the truth or else of the result.
    text
        The verdict and the scores.
    stack
        For a long stack, what returns the whole result.
    """

    images: dict[Role, Image]
    scaled: dict[Role, Image]
    text: str
    stack: Callable[[], Image] | None


class Correction:
    """One press of Correct. Without a `grid`, the result has the truth's, or else that of `correct`."""

    def __init__(
        self, source: Scan | Image, truth: Image | None, options: CorrectionOptions, grid: GridOptions | None
    ) -> None:
        self._source = source
        self._truth = truth
        self._options = options
        self._grid = grid
        self._is_lazy = isinstance(source, Scan) and is_long(source)
        self._whole: dict[Role, Image] = {}
        self._frames_of = cache(frames_of)

    def outcome(self, index: Index, progress: Progress) -> Outcome:
        """Return the outcome; for a long stack, at this `index`."""
        self._whole = whole = self._whole or self._corrected(progress)
        pair = {role: self._in_view(image, index) for role, image in whole.items()}
        truth = self._truth and self._in_view(self._truth, index)
        result = pair["Result"]
        grid = result.grid
        target = resample((truth or result).linear(), grid)
        scaled = {role: _with_peak_of(target, image, grid) for role, image in pair.items()}
        residual = residual_of(result)
        verdict = str(result.report)
        if self._is_lazy and any(index):
            verdict += f" {_scope_of_verdict(result)}"
        lines = [verdict]
        if truth:
            scaled["Truth"] = Image(target, grid)
            lines += [f"{role}: {compare(image, truth)}" for role, image in pair.items()]
        difference = scaled["Result"].data - scaled["Truth" if truth else "Input"].data
        images = pair.copy()
        images["Difference"] = Image(difference, grid, axes=result.axes, shots=result.shots)
        if residual:
            images["Residual"] = residual
        if isinstance(self._source, Image):  # which has a layer already
            del images["Input"]
        return Outcome(images, scaled, "\n".join(lines), (lambda: whole["Result"]) if self._is_lazy else None)

    def _corrected(self, progress: Progress) -> dict[Role, Image]:
        source = self._source
        truth = self._truth
        grid = truth.grid if truth else None
        if self._grid is not None:
            grid = self._grid.grid_for(source, truth)
        result = correct(
            source, **self._options.arguments(), grid=grid, lazy=self._is_lazy, progress=progress
        )
        if isinstance(source, Scan):
            source = reconstruct(source, grid=result.grid, lazy=self._is_lazy)
        return {"Input": source, "Result": result}

    def _in_view(self, image: Image, index: Index) -> Image:
        return self._frames_of(image)(index) if self._is_lazy and image.axes else image


def _scope_of_verdict(frame: Image) -> str:
    """Say what a long stack's report tells of this `frame`. Only a prediction alone is checked in each."""
    if residual_of(frame):
        return "That is of one frame; each has its own residual."
    report = frame.report
    if report is None or report.verdict in ("physical", "unchecked"):
        return "That is of one frame."
    return "That is of the first frame; each is checked as it is shown."


def _with_peak_of(target: Floats, image: Image, grid: Grid) -> Image:
    """Return `image` on `grid`, scaled to have the same peak as `target`."""
    data = resample(image.linear(), grid)
    return Image(data * (target.max() / (np.abs(data).max() or 1)), grid)
