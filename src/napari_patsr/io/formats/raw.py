"""Raw binary files, with a stated type, shape, header and padding."""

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
MOST_BYTES = 2**53  # of a header or of padding: the whole numbers that a float holds exactly
# These are judgements.
_LONGEST_BLOCK = 4096  # bytes, to which a writer may round up even a small file
_FEWEST_ZEROS = 16  # values in a row that no noisy signal ends in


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


def array(
    path: Path, dtype: str, shape: Sequence[int] | None, header: int | None, padding: int | None
) -> tuple[Array, tuple[str, ...]]:
    """Return a file's values, and a note on padding that was not stated. No shape means one trace."""
    kind = _parsed(dtype)
    header = check_count("header's length", header or 0, 0, MOST_BYTES)
    size = path.stat().st_size - header - (padding or 0)
    if size < kind.itemsize:
        raise PatsrError(
            f"Its {path.stat().st_size:,} bytes leave no values between the header and the padding."
        )
    lengths = _lengths(shape or (-1,))
    full = _with_length(lengths, size // kind.itemsize)
    extra = size - math.prod(full) * kind.itemsize
    if extra < 0 or 0 in full:
        needed = math.prod(max(length, 1) for length in full) * kind.itemsize
        raise PatsrError(
            f"Its {size // kind.itemsize:,} values do not fill the shape {lengths}: it is "
            f"{needed - size:,} bytes short. Check the shape, the type and the header's length."
        )
    # Padding would lengthen each trace that takes its length from the file's, and so shift all but the first.
    by_row = -1 not in lengths[1:] and len(lengths) > 1
    if extra and not (padding is None and by_row and _is_padding(path, extra, size - extra)):
        fit = "is too long for" if -1 not in lengths else "does not hold whole traces of"
        raise PatsrError(
            f"It {fit} the shape {lengths}: {extra:,} bytes are left after {math.prod(full):,} values. "
            "Give the header's length if they come first, or the padding's if they come last; "
            "or check the shape and the type."
        )
    values = mapped(path, kind, full, header)
    if padding is None and -1 in lengths and len(lengths) > 1:
        _require_unpadded(values, by_row=by_row)
    notes = (f"The {extra:,} bytes after its values are taken for padding.",) if extra else ()
    return values, notes


def _is_padding(path: Path, extra: int, values: int) -> bool:
    """Tell whether the last `extra` bytes repeat one byte, and are too few to point to a wrong type."""
    tail = np.memmap(path, np.uint8, "r")[-extra:]
    return bool(extra < max(values, _LONGEST_BLOCK) and tail.min() == tail.max())


def _require_unpadded(values: Array, *, by_row: bool) -> None:
    """Refuse to count zeros at the file's end toward its open length, unless they look like the signals'."""
    count = math.prod(values.shape[:-1])
    first, last_but_one, last = (
        np.asarray(values[np.unravel_index(row % count, values.shape[:-1])]) for row in (0, -2, -1)
    )
    if by_row:
        padded = first.any() and not last_but_one.any() and not last.any()
    else:
        is_dead_channel = not last.any() and last_but_one[-_FEWEST_ZEROS:].any()
        padded = first[-_FEWEST_ZEROS:].any() and not last[-_FEWEST_ZEROS:].any() and not is_dead_channel
    if padded:
        raise PatsrError(
            "It ends in zeros, which may be padding. Give the whole shape, or the padding's length: "
            "0 if there is none."
        )


def _lengths(shape: Sequence[int]) -> tuple[int, ...]:
    lengths = tuple(-1 if length == -1 else check_count("length in the shape", length) for length in shape)
    if lengths.count(-1) > 1:
        raise PatsrError(f"Only one length of the shape {lengths} may be -1.")
    return lengths


def _with_length(lengths: tuple[int, ...], count: int) -> tuple[int, ...]:
    """Return the `lengths` with the most for a -1 that `count` values allow."""
    known = math.prod(length for length in lengths if length > 0)
    return tuple(count // known if length < 0 else length for length in lengths)


def type_named(name: str, order: str) -> str:
    """Return the type with one of `TYPES` and the byte order "<" or ">"."""
    return name if order == "<" else np.dtype(name).newbyteorder(">").str


def name_of(dtype: str) -> tuple[str, str]:
    """Undo `type_named`."""
    kind = _parsed(dtype)
    check_choice("type", kind.name, TYPES)
    return kind.name, ">" if kind.byteorder == ">" else "<"


def parse_shape(text: str) -> tuple[int, ...]:
    """Return a shape typed as "128 x 2048" or "128, -1"."""
    try:
        return tuple(map(int, text.lower().translate(str.maketrans("x×,;*()", " " * 7)).split()))
    except ValueError as error:
        raise PatsrError(
            f"{text!r} is no shape. Type one such as 128 x 2048, with -1 for one length."
        ) from error
