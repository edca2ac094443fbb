"""Sinograms in TIFF files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ...core.errors import PatsrError
from ..format import Format
from ..recording import Recording
from ..stored import fetch


class _Pages:
    """A series, indexed as an array, that decodes only the pages asked for."""

    def __init__(self, series: Any) -> None:
        self._series = series
        self.shape = series.shape
        self.dtype = series.dtype

    def __getitem__(self, index: tuple[Any, ...]) -> Any:
        if not index:
            return self._series.asarray()
        pages = np.arange(int(np.prod(self.shape[:-2]))).reshape(self.shape[:-2])[
            index[: len(self.shape) - 2]
        ]
        planes = self._series.parent.asarray(key=pages.ravel().tolist(), series=self._series)
        return planes.reshape(*pages.shape, *self.shape[-2:])[
            (..., *(*index, slice(None), slice(None))[len(self.shape) - 2 :][:2])
        ]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with tifffile.TiffFile(path) as file:
        series = file.series[0]
        if series.axes.endswith("S") and series.shape[-1] <= 4:
            raise PatsrError("It is a colour picture. A sinogram has one value a sample.")
        stored = np.dtype(file.byteorder + series.dtype.char)
        offset = series.dataoffset
        yield _Pages(series) if offset is None else np.memmap(path, stored, "r", offset, series.shape)


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return the first series of pages."""
    return [Recording(path, fetch(path, _opened))]


FORMAT = Format(load)
