"""Raw binary files, with a stated type, shape and header."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import PatsrError, check_choice
from ...core.units import check_count
from ..stored import fetch

TYPES = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64")


def _mapped(dtype: np.dtype[Any], shape: tuple[int, ...], header: int, path: Path) -> Any:
    return nullcontext(np.memmap(path, dtype, "r", header, shape))


def mapped(path: Path, dtype: np.dtype[Any], shape: tuple[int, ...], header: int) -> Array:
    """Return the values after the header, lazily if they are a large stack."""
    return fetch(path, partial(_mapped, dtype, shape, header), floats=True)


def _parsed(dtype: str) -> np.dtype[Any]:
    try:
        kind = np.dtype(dtype)
    except (TypeError, SyntaxError) as error:
        raise PatsrError(
            f"There is no type {dtype!r}. Use one such as 'int16', or '>i2' for big-endian."
        ) from error
    if kind.kind not in "iuf":
        raise PatsrError(f"The type must be of real numbers, not {dtype!r}.")
    return kind


def array(path: Path, dtype: str, shape: Sequence[int] | None, header: int | None) -> Array:
    """Return a file's values, which must fill `shape` exactly. With no shape, they are one trace."""
    kind = _parsed(dtype)
    header = check_count("header's length", header or 0, 0, 2**53)
    count, rest = divmod(path.stat().st_size - header, kind.itemsize)
    if rest or count <= 0:
        raise PatsrError(
            f"Its {path.stat().st_size:,} bytes are not a header of {header:,} and then whole {kind} values."
        )
    return mapped(path, kind, filled(shape or (-1,), count), header)


def filled(shape: Sequence[int], count: int) -> tuple[int, ...]:
    """Return `shape` with its one -1 worked out, if it holds exactly `count` values."""
    lengths = [-1 if length == -1 else check_count("length in the shape", length) for length in shape]
    known = math.prod(length for length in lengths if length > 0)
    full = tuple(count // known if length < 0 else length for length in lengths)
    if math.prod(full) != count or lengths.count(-1) > 1:
        raise PatsrError(
            f"Its {count:,} values do not fill the shape {tuple(lengths)}. It may be cut short; check the "
            "shape, the type and the header's length."
        )
    return full


def type_named(name: str, order: str) -> str:
    """Return the type with one of `TYPES` and the byte order "<" or ">"."""
    return name if order == "<" else np.dtype(name).newbyteorder(">").str


def name_of(dtype: str) -> tuple[str, str]:
    """Undo `type_named`."""
    check_choice("type", (kind := _parsed(dtype)).name, TYPES)
    return kind.name, ">" if kind.byteorder == ">" else "<"


def parse_shape(text: str) -> tuple[int, ...]:
    """Return a shape typed as "128 x 2048" or "128, -1"."""
    try:
        return tuple(map(int, text.lower().translate(str.maketrans("x×,;*()", " " * 7)).split()))
    except ValueError as error:
        raise PatsrError(
            f"{text!r} is no shape. Type one such as 128 x 2048, with -1 for one length."
        ) from error
