"""NumPy's .npz archives. Pickles are refused."""

import zipfile
from pathlib import Path

import numpy as np

from ...core.arrays import Array, Floats
from ..format import Format, ShapeTest
from ..recording import Recording
from ..stored import require_room
from ..variables import Variable, choose, kind_of, unused_labels


def _variables(path: Path) -> dict[str, Variable]:
    """Return what an archive's arrays are, from their headers."""
    variables = {}
    with zipfile.ZipFile(path) as archive:
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(name) as file:
                old = np.lib.format.read_magic(file) == (1, 0)  # type: ignore[no-untyped-call,unused-ignore]
                header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
                shape, _, dtype = header(file)
            variables[name.removesuffix(".npy")] = Variable(shape, kind_of(dtype, shape))
    return variables


def _member(path: Path, name: str, shape: tuple[int, ...]) -> Array:
    """Return one array of an archive."""
    require_room(shape, 8)
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return archive[name]


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return each matrix of an archive that could be a sinogram."""
    found = _variables(path)
    return [
        Recording(path, _member(path, name, found[name].shape), name, notes=unused_labels(name, found))
        for name in choose(found, variable)
    ]


def arrays(path: Path, wanted: ShapeTest) -> dict[str, Floats]:
    """Return the arrays whose shapes are `wanted`."""
    found = _variables(path).items()
    return {
        name: _member(path, name, one.shape)
        for name, one in found
        if one.kind == "real" and wanted(one.shape)
    }


FORMAT = Format(load, arrays)
