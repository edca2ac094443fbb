"""The variables of a MATLAB file up to version 7, listed and checked before SciPy reads them.

SciPy cannot list or name objects such as strings and tables, and a damaged tag crashes its process. The
layout is in MathWorks' "MAT-File Format": an element is a tag, of a type and a length, and then its bytes.
"""

import io
import math
import struct
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy

from ...core.arrays import require_memory
from ...core.errors import PatsrError
from ..stored import require_room

_HEADER = 128  # bytes, of which the last two tell the byte order
_TAG = 8  # bytes
_PREVIEW = 1024  # bytes, which hold a variable's flags, shape and name
_PREVIEW_SOURCE = 2**15  # compressed bytes, which are more than enough for that
# A larger compressed variable is left to SciPy and its checksum. Nearly all of it is numbers and not tags,
# and inflating 32 MB for a check makes reading a quarter slower.
_LARGEST_INFLATED = 2**21  # bytes

_MATRIX = 14
_COMPRESSED = 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _STRUCT, _OLD_OBJECT, _TEXT, _SPARSE = range(1, 6)
_NUMERIC = range(6, 16)
_OBJECT = 17
_COMPLEX = 0x800  # among the flags, whose lowest byte is the class
_LOGICAL = 0x200
_INT32 = 5
_DAMAGED = "A variable's parts do not fit together. The file is damaged."


class Unread(NamedTuple):
    """Stands for an object of a MATLAB class, such as "string" or "table"."""

    kind: str


class _OctaveMaskError(Exception):
    """A logical sparse array as GNU Octave writes it: with a full array's class, which SciPy cannot read."""


class _Element(NamedTuple):
    kind: int
    data: memoryview


def _elements(data: memoryview, order: str) -> Iterator[_Element]:
    """Yield the elements in `data`. The last may be cut short."""
    start = 0
    while start + _TAG <= len(data):
        kind, length = struct.unpack_from(order + "II", data, start)
        if short := kind >> 16:  # up to four bytes lie in the tag itself
            yield _Element(kind & 0xFFFF, data[start + 4 : start + 4 + min(short, 4)])
            start += _TAG
        else:
            yield _Element(kind, data[start + _TAG : start + _TAG + length])
            start += _TAG + length + (0 if kind == _COMPRESSED else -length % _TAG)


def _flags(parts: list[_Element], order: str) -> int:
    if len(parts) < 3 or len(parts[0].data) != _TAG:
        raise PatsrError(_DAMAGED)
    return int(struct.unpack_from(order + "I", parts[0].data)[0])


def _is_octave_mask(parts: list[_Element], flags: int) -> bool:
    """Tell it by its rows' indices, which stand where a full logical array has its bytes."""
    return bool(flags & _LOGICAL) and flags & 0xFF in _NUMERIC and len(parts) > 3 and parts[3].kind == _INT32


def _check(matrix: memoryview, order: str) -> None:
    """Refuse a matrix that lacks a part which its class calls for, or has one of no known type."""
    if not matrix:
        return
    parts = list(_elements(matrix, order))
    flags = _flags(parts, order)
    if _is_octave_mask(parts, flags):
        raise _OctaveMaskError
    kind = flags & 0xFF
    inner = [part.data for part in parts if part.kind == _MATRIX]
    intact = all(part.kind in _PLAIN_TYPES or part.kind == _MATRIX for part in parts)
    if kind in _NUMERIC or kind in (_TEXT, _SPARSE):
        expected = (6 if kind == _SPARSE else 4) + bool(flags & _COMPLEX)
        intact &= not inner and len(parts) == expected
    elif kind in (_CELL, _STRUCT, _OLD_OBJECT):
        count = math.prod(np.frombuffer(parts[1].data, order + "i4").tolist())
        require_room((count,), 8)
        intact &= len(inner) == count if kind == _CELL else not len(inner) % max(count, 1)
    if not intact:
        raise PatsrError(_DAMAGED)
    for part in inner:
        _check(part, order)


def _preview(element: _Element, order: str) -> tuple[int, memoryview]:
    """Return the length of a variable's matrix, and its start."""
    if element.kind == _MATRIX:
        return len(element.data), element.data[:_PREVIEW]
    if element.kind != _COMPRESSED:
        raise PatsrError(_DAMAGED)
    start = zlib.decompressobj().decompress(element.data[:_PREVIEW_SOURCE], _PREVIEW)
    return struct.unpack_from(order + "II", start)[1], memoryview(start)[_TAG:]


def _inflated(header: bytes, data: memoryview, length: int, order: str) -> io.BytesIO:
    """Return a file of one variable of a known `length`, uncompressed and checked."""
    element = zlib.decompressobj().decompress(data, length + 2 * _TAG)  # far enough to reach the checksum
    _check(memoryview(element)[_TAG:], order)
    return io.BytesIO(header + element)


def read_variables(path: Path, names: Collection[str] | None) -> dict[str, Any]:
    """Return the variables of these `names`, or all, as `scipy.io.loadmat` gives them or as `Unread`."""
    if scipy.io.matlab.matfile_version(path)[0] == 0:  # version 4 has only plain matrices
        return dict(scipy.io.loadmat(path, variable_names=names))
    whole = memoryview(np.memmap(path, np.uint8, "r"))  # type: ignore[arg-type,unused-ignore]
    header = bytes(whole[:_HEADER])
    order = "<" if header.endswith(b"IM") else ">"
    variables: dict[str, Any] = {}
    direct: dict[str, int] = {}  # the sizes in bytes of those that SciPy reads from the file itself
    for element in _elements(whole[_HEADER:], order):
        length, preview = _preview(element, order)
        parts = list(_elements(preview, order))
        is_object = _flags(parts, order) & 0xFF == _OBJECT
        name = bytes(parts[1 if is_object else 2].data).decode("latin-1")
        if not name or (names is not None and name not in names):  # objects' contents have no name
            continue
        if is_object:
            variables[name] = Unread(bytes(parts[3].data).decode("latin-1"))
            continue
        if _is_octave_mask(parts, _flags(parts, order)):
            variables[name] = Unread("logical")
            continue
        try:
            if element.kind == _COMPRESSED and length <= _LARGEST_INFLATED:
                variables[name] = scipy.io.loadmat(_inflated(header, element.data, length, order))[name]
                continue
            if element.kind == _MATRIX:
                _check(element.data, order)
            variables[name] = None
            direct[name] = length
        except _OctaveMaskError:
            variables[name] = Unread("masked")
    if direct:
        remedy = "Name the variable, or save it alone or as version 7.3."
        require_memory(2 * sum(direct.values()), "This workspace", remedy)  # they and one copy
        stored = scipy.io.loadmat(path, variable_names=list(direct))
        variables |= {name: stored[name] for name in direct}
    return variables
