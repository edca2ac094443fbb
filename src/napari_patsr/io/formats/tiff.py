"""Sinograms in TIFF files."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..format import Format
from ..recording import Recording
from ..stored import Planes, fetch
from ..variables import Variable, choose, kind_of, unused

_MOST_COLOURS = 4  # red, green, blue and opacity


def _variable(series: Any) -> Variable:
    coloured = series.axes.endswith("S") and series.shape[-1] <= _MOST_COLOURS
    return Variable(series.shape, "picture" if coloured else kind_of(series.dtype, ()))


@contextmanager
def _one_series(number: int, path: Path) -> Iterator[Any]:
    with tifffile.TiffFile(path) as file:
        series = file.series[number]
        if (offset := series.dataoffset) is not None:
            yield np.memmap(path, np.dtype(file.byteorder + series.dtype.char), "r", offset, series.shape)
            return
        split = len(series.shape) - len(series.keyframe.shape)
        pages = np.arange(math.prod(series.shape[:split])).reshape(series.shape[:split])
        yield Planes(
            pages, series.shape[split:], series.dtype, lambda some: file.asarray(some, series=series)
        )


@contextmanager
def _every_series(path: Path) -> Iterator[Any]:
    with tifffile.TiffFile(path) as file:
        series = file.series
        numbers = np.arange(len(series))
        yield Planes(
            numbers, series[0].shape, series[0].dtype, lambda some: [series[i].asarray() for i in some]
        )


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return each series of pages, named by its number from 1. Series that are all alike are one stack."""
    with tifffile.TiffFile(path) as file:
        variables = {str(i + 1): _variable(series) for i, series in enumerate(file.series)}
        alike = len({(series.shape, series.dtype) for series in file.series}) == 1
    # A rig file may name a variable for files of another format.
    names = choose(variables, variable if len(variables) > 1 else "1")
    if alike and len(names) > 1:
        plane = tuple(range(1, 1 + len(variables["1"].shape)))
        return [Recording(path, fetch(path, _every_series, plane))]
    notes = () if variable in names else unused(variable)
    return [
        Recording(path, fetch(path, partial(_one_series, int(name) - 1)), name, notes=notes) for name in names
    ]


FORMAT = Format(load)
