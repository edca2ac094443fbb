"""NumPy's .npz archives. Pickles are refused."""

import zipfile
from pathlib import Path

import numpy as np

from ...core.arrays import Array, Floats
from ..format import Format, ShapeTest
from ..recording import Recording
from ..stored import require_room
from ..variables import choose


def shapes_in(path: Path) -> dict[str, tuple[int, ...]]:
    """Return the shapes of an archive's numeric arrays, from their headers."""
    shapes = {}
    with zipfile.ZipFile(path) as archive:
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(name) as file:
                old = np.lib.format.read_magic(file) == (1, 0)  # type: ignore[no-untyped-call,unused-ignore]
                header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
                shape, _, dtype = header(file)
            if dtype.kind in "biuf":
                shapes[name.removesuffix(".npy")] = shape
    return shapes


def member(path: Path, name: str, shape: tuple[int, ...]) -> Array:
    """Return one array of an archive."""
    require_room(shape, 8)
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return archive[name]


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return each matrix of an archive that could be a sinogram."""
    shapes = shapes_in(path)
    return [Recording(path, member(path, name, shapes[name]), name) for name in choose(shapes, variable)]


def arrays(path: Path, wanted: ShapeTest) -> dict[str, Floats]:
    """Return the arrays whose shapes are `wanted`."""
    return {name: member(path, name, shape) for name, shape in shapes_in(path).items() if wanted(shape)}


FORMAT = Format(load, arrays)
