"""Files that appear whole or not at all, and refusals and notes that name their file."""

import codecs
import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ..core.errors import PatsrError

PathLike = str | os.PathLike[str]

HDF5 = (".hdf5", ".h5")
TIFF = (".tif", ".tiff")
PICTURES = (".png", ".svg", ".pdf")
DRAFTS = ".patsr-draft-*"  # what a kill can leave behind


def require_writable(path: PathLike, suffixes: tuple[str, ...], *, overwrite: bool) -> Path:
    """Refuse a file name that could not be written, so that a long job need not run first."""
    with file_errors(path):
        file = Path(path).expanduser()
        if file.suffix.lower() not in suffixes:
            raise PatsrError(f"Its name must end in {' or '.join(suffixes)}.")
        if not file.parent.is_dir():
            raise PatsrError(f"There is no folder {file.parent}.")
        if file.exists() and not overwrite:
            raise PatsrError("It already exists. Choose another name, or ask to overwrite it.")
        return file.resolve()


@contextmanager
def atomic_write(path: PathLike, suffixes: tuple[str, ...], *, overwrite: bool) -> Iterator[Path]:
    """Yield a draft beside `path`, which takes its place if all goes well."""
    file = require_writable(path, suffixes, overwrite=overwrite)
    draft = file.with_name(f"{DRAFTS[:-1]}{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        with file_errors(path, "written"):
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def file_errors(path: PathLike, verb: str = "read") -> Iterator[None]:
    """Turn any failure into a refusal that names the file."""
    name = Path(path).name
    try:
        yield
    except PatsrError as error:
        raise PatsrError(f"{name}: {error}") from error
    except Exception as error:  # the libraries raise all kinds on a damaged file
        damaged = (
            ""
            if verb == "written" or isinstance(error, PermissionError)
            else " It may be damaged or of another kind."
        )
        raise PatsrError(f"{name}: It cannot be {verb} ({error}).{damaged}") from error


def log_note(path: PathLike, note: str) -> None:
    """Report what was left out of a file. Unless logging is set up otherwise, it goes to standard error."""
    logging.getLogger("napari_patsr").warning("%s: %s", Path(path).name, note)


def existing(path: PathLike) -> Path:
    """Return the absolute path of a file that is there and not empty."""
    file = Path(path).expanduser().absolute()
    if not file.is_file():
        raise PatsrError(f"There is no such file in {file.parent}.")
    if file.stat().st_size == 0:
        raise PatsrError("It is empty.")
    return file


def open_text(path: Path) -> TextIO:
    """Open UTF-8, any encoding that keeps ASCII, or the UTF-16 of Excel's "Unicode text" and PowerShell."""
    with path.open("rb") as file:
        wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return path.open(encoding="utf-16" if wide else "utf-8-sig", errors="replace")
