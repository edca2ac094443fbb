"""HDF5 files: IPASC's, MATLAB's version 7.3, and any other that holds a matrix."""

from pathlib import Path

import h5py

from . import ipasc
from .recording import Recording, choose, require_room


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return an IPASC file's scan, or else each matrix that could be a sinogram."""
    with h5py.File(path, "r") as file:
        if variable is None and ipasc.SIGNALS in file:
            return [ipasc.load(path, file)]
        shapes: dict[str, tuple[int, ...]] = {}

        def note(name: str, item: object) -> None:
            if isinstance(item, h5py.Dataset) and item.shape and item.dtype.kind in "iuf" and name[0] != "#":
                shapes[name] = item.shape

        file.visititems(note)
        recordings = []
        for name in choose(shapes, variable):
            dataset = file[name]
            require_room(dataset.shape, dataset.dtype.itemsize)
            # MATLAB stores its axes in reverse.
            recordings.append(
                Recording(path, dataset[()].T if "MATLAB_class" in dataset.attrs else dataset[()], name)
            )
        return recordings
