"""Which of a file's named arrays hold signals."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import PatsrError
from .headings import heading

_MOST_LISTED = 12
_WIDEST_LIST = 3  # axes, settings and lists of positions are no wider
_IMAGE_NAME = re.compile(r"image|img|recon|b_?mode|(?<![a-z])p0", re.IGNORECASE)
_ULTRASOUND_NAME = re.compile(r"ultra_?sound|b_?mode|(?<![a-z])us(?![a-z])", re.IGNORECASE)

_READABLE = ("real", "sparse")
_TABLES = ("table", "timetable")
_CLOSED = (*_TABLES, "masked")  # these may hold the signals
_REFUSALS = {
    "complex": "is complex, as IQ data and spectra are. Save the real signals, before demodulation",
    "logical": "is a logical mask: it holds only zeros and ones",
    "masked": "holds one of Octave's logical sparse arrays, which cannot be read. Save full() of that",
    "picture": "is a colour picture",
    "ragged": "has cells that differ in size or kind. Name one with its number in braces, or make them alike",
    **dict.fromkeys(_TABLES, "is a MATLAB table, which cannot be read. Save table2array of it"),
}


class Variable(NamedTuple):
    """A named array, before it is read. Its `kind` is "real", "sparse", or what else it is."""

    shape: tuple[int, ...]
    kind: str

    @property
    def is_matrix(self) -> bool:
        """Whether it has the size of a sinogram."""
        return sum(length > _WIDEST_LIST for length in self.shape) >= 2


def kind_of(dtype: np.dtype[Any], shape: tuple[int, ...]) -> str:
    """Return the kind of a `Variable` with this type and shape."""
    if dtype.kind == "c" or dtype.names == ("real", "imag"):
        return "complex"
    if dtype == np.uint8 and len(shape) == 3 and shape[-1] == 3:
        return "picture"
    if dtype.kind == "b":
        return "logical"
    return "real" if dtype.kind in "iuf" else "non-numeric"


def _last_part(name: str) -> str:
    """Return a variable's name without those of its structs or groups."""
    return re.split("[./]", name)[-1]


def names_ultrasound(name: str) -> bool:
    """Tell whether an array's name is that of an ultrasound image."""
    return bool(_ULTRASOUND_NAME.search(_last_part(name)))


def choose(listed: Mapping[str, Variable | tuple[int, ...]], wanted: str | None) -> list[str]:
    """Return the `wanted` name, or else the names of all the arrays that could be sinograms.

    A file's only matrix is refused if there is a sign that the signals are elsewhere. A bare shape is
    `listed` for real numbers.
    """
    variables = {
        name: one if isinstance(one, Variable) else Variable(one, "real") for name, one in listed.items()
    }
    if wanted is not None:
        if wanted not in variables:
            raise PatsrError(f"There is no numeric variable {wanted!r}. {_contents(variables)}")
        if variables[wanted].kind not in _READABLE:
            raise PatsrError(_refusal(wanted, variables[wanted]))
        return [wanted]
    names = [name for name, one in variables.items() if one.is_matrix and one.kind in _READABLE]
    if not names:
        refused = [name for name, one in variables.items() if one.is_matrix or one.kind in _CLOSED]
        reasons = "".join(f"{_refusal(name, variables[name])} " for name in refused[:3])
        raise PatsrError(f"It holds no matrix of signals. {reasons}{_contents(variables)}")
    if len(names) == 1 and (doubt := _doubt(names[0], variables)):
        raise PatsrError(f"{doubt} If {names[0]!r} holds the signals, name it as the variable.")
    return names


def _doubt(name: str, variables: Mapping[str, Variable]) -> str | None:
    """Return why the only readable matrix may not be the signals."""
    shape = variables[name].shape
    for other, one in variables.items():
        # A complex array of the same shape was computed from the matrix, as a spectrum is.
        if one.kind in _CLOSED or (
            one.kind in ("complex", "ragged") and one.is_matrix and one.shape != shape
        ):
            return f"The signals may be in what cannot be read. {_refusal(other, one)}"
    if _IMAGE_NAME.search(_last_part(name)):
        return "Its only matrix has the name of an image."
    return None


def _refusal(name: str, variable: Variable) -> str:
    reason = _REFUSALS.get(variable.kind, f"is {variable.kind} data, not signals")
    return f"The variable {name!r} {reason}."


def _contents(variables: Mapping[str, Variable]) -> str:
    numeric = [(name, one) for name, one in variables.items() if one.kind in _READABLE]
    numeric.sort(key=lambda pair: not pair[1].is_matrix)
    listed = ", ".join(f"{name} {one.shape}" for name, one in numeric[:_MOST_LISTED]) or "none"
    return f"Its numeric variables: {listed}{', …' if len(numeric) > _MOST_LISTED else '.'}"


def unused_labels(name: str, variables: Mapping[str, Variable]) -> tuple[str, ...]:
    """Return notes on lists of angles or times that are as long as an axis of the matrix with this `name`."""
    remedies = {
        "angle": "The detectors are where you say: check their start, span and direction against it.",
        "time": "Check the sampling rate and the time offset against it.",
    }
    lengths = {length for length in variables[name].shape if length > _WIDEST_LIST}
    return tuple(
        f"The variable {other!r} is not used. {remedies[role]}"
        for other, one in variables.items()
        if one.kind == "real" and not one.is_matrix and math.prod(one.shape) in lengths
        if (role := heading(_last_part(other)).role) is not None and role in remedies
    )


def unused(variable: str | None) -> tuple[str, ...]:
    """Return the note for a `variable` that was named though the file offers no choice."""
    return () if variable is None else (f"It holds one scan, so the variable {variable!r} is not used.",)
