"""The registry of file formats. Python, the shell, batches and the viewer open what is listed here."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from .format import Format
from .paths import HDF5, TIFF

_ANY_HDF5 = (*HDF5, ".hdf", ".he5", ".mat")

# Each module of formats/ with its suffixes, in the order in which they are tried. A module is imported only
# for a file with one of its suffixes, so one format's libraries do not slow the others.
FORMATS = {
    "verasonics": (".mat",),
    "matlab": (".mat",),
    "patato": _ANY_HDF5,
    "ipasc": _ANY_HDF5,
    "kwave": _ANY_HDF5,
    "hdf5": _ANY_HDF5,
    "npy": (".npy",),
    "npz": (".npz",),
    "ithera": (".msot",),
    "text": (".txt", ".csv", ".tsv", ".dat"),
    "labview": (".tdms", ".lvm"),
    "tiff": TIFF,
}


def suffixes() -> list[str]:
    """Return the suffixes of all the files that are read."""
    return list(dict.fromkeys(suffix for own in FORMATS.values() for suffix in own))


def formats_for(file: Path) -> Iterator[Format]:
    """Yield the formats that a file could be of, by its suffix."""
    for module, own in FORMATS.items():
        if file.suffix.lower() in own:
            yield import_module(f"{__package__}.formats.{module}").FORMAT
