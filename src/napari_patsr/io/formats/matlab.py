"""Signals in MATLAB files: matrices, and structs and cells of them."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from ...core.arrays import Array, Floats
from ...core.axes import FRAME, WAVELENGTH, Axis
from ..format import Format, ShapeTest
from ..multispectral import optical
from ..recording import Recording
from ..variables import Variable, choose, unused_labels
from .matlab_values import Value, workspace

_WAVELENGTH_NAMES = (
    "wavelength",
    "wavelengths",
    "Wavelength",
    "Wavelengths",
    "lambda",
    "lambdas",
    "wl",
    "wls",
)


class _Entry(NamedTuple):
    """Arrays of one shape that share a name: one variable, or the contents of `cells` of that shape."""

    variable: Variable
    values: list[Value]
    cells: tuple[int, ...] = ()

    def array(self) -> Array:
        """Return them as one array, with the cells' axes last and no axis of length 1."""
        return self.values[0].stack(self.values).T.reshape(self.variable.shape[::-1]).T


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def _likeness(value: Value) -> tuple[Any, ...]:
    """Return what values must share to be stacked. A blank frame looks like a mask, and is none."""
    shape, kind = value.variable
    return shape, "real" if kind == "logical" else kind


def _entries(
    name: str, values: list[Value], cells: tuple[int, ...], wanted: str
) -> Iterator[tuple[str, _Entry]]:
    """Yield the arrays within `values`, which fill `cells`. A field is ``data.rf``, one cell ``rf{2}``."""
    shape, kind = values[0].variable
    tables = [value.fields() if value.variable.kind == "struct" else {} for value in values]
    layouts = {(_likeness(value), *sorted(table)) for value, table in zip(values, tables, strict=True)}
    if len(layouts) > 1 or (kind != "cell" and wanted.startswith(name + "{")):
        traces = [value.variable.shape for value in values if value.variable.kind == "real"]
        lengths = [max(one) for one in traces if len(_squeezed(one)) == 1]
        yield name, _Entry(Variable((max(lengths, default=0), len(lengths)), "ragged"), [])
        for i, value in enumerate(values):
            yield from _entries(f"{name}{{{i + 1}}}", [value], (), wanted)
    elif kind == "struct":
        for field in tables[0]:
            yield from _entries(f"{name}.{field}", [table[field] for table in tables], cells, wanted)
    elif kind == "cell":
        if items := [item for value in values for item in value.items()]:
            yield from _entries(name, items, (*_squeezed(shape), *cells), wanted)
    else:
        kind = "real" if any(value.variable.kind == "real" for value in values) else kind
        yield name, _Entry(Variable((*_squeezed(shape), *cells), kind), values, cells)


def _flattened(variables: dict[str, Value], wanted: str = "") -> dict[str, _Entry]:
    return dict(entry for name, value in variables.items() for entry in _entries(name, [value], (), wanted))


def load(path: Path, variable: str | None) -> list[Recording] | None:
    """Return each matrix, or stack of them, that could be a sinogram."""
    if variable is not None:
        variable = variable.replace("/", ".")
        root = re.split("[.{]", variable)[0]
        with workspace(path, [root, *_WAVELENGTH_NAMES]) as variables:
            if root in variables:
                return _recordings(path, variables, variable)
    with workspace(path) as variables:
        return _recordings(path, variables, variable) if variables or not h5py.is_hdf5(path) else None


def _recordings(path: Path, variables: dict[str, Value], wanted: str | None) -> list[Recording]:
    entries = _flattened(variables, wanted or "")
    names = choose({name: entry.variable for name, entry in entries.items()}, wanted)
    return [_recording(path, name, entries) for name in names]


def _recording(path: Path, name: str, entries: dict[str, _Entry]) -> Recording:
    entry = entries[name]
    shape = entry.variable.shape
    own = len(shape) - len(entry.cells)
    notes = unused_labels(name, {other: one.variable for other, one in entries.items()})
    if own == 1 and entry.cells:  # a trace in each cell
        return Recording(path, entry.array(), name, column_major=True, time=0, notes=notes)
    stacked = len(shape) - 2 if own == 2 else 0
    extras = {}
    frames = shape[2:]
    wavelengths = _wavelengths(name, entries) if frames else None
    if wavelengths is not None and frames.count(len(wavelengths)) == 1:
        stacked = len(frames)
        extras["axes"] = tuple(
            Axis(WAVELENGTH, tuple(wavelengths)) if length == len(wavelengths) else Axis(FRAME)
            for length in frames
        )
    return Recording(
        path, entry.array(), name, column_major=True, stacked=stacked, extras=extras, notes=notes
    )


def _wavelengths(name: str, entries: dict[str, _Entry]) -> Floats | None:
    """Return the optical wavelengths that are listed beside a variable, or beside a struct around it."""
    parts = name.split(".")
    for depth in reversed(range(len(parts))):
        for label in _WAVELENGTH_NAMES:
            entry = entries.get(".".join([*parts[:depth], label]))
            if entry and entry.variable.kind == "real" and math.prod(entry.variable.shape) > 1:
                wavelengths = optical(np.array(entry.array(), float))
                if wavelengths is not None and wavelengths.ndim == 1:
                    return wavelengths
    return None


def arrays(path: Path, wanted: ShapeTest) -> dict[str, Floats] | None:
    """Return the real arrays whose shapes are `wanted`. Those of version 7.3 are left to HDF5's reader."""
    if h5py.is_hdf5(path):
        return None
    with workspace(path) as variables:
        entries = _flattened(variables).items()
        return {
            name: one.array()
            for name, one in entries
            if one.variable.kind == "real" and wanted(one.variable.shape)
        }


FORMAT = Format(load, arrays)
