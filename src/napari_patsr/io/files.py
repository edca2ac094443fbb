"""Reading and writing by file name."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import skimage

from ..core.arrays import Floats
from ..core.detectors import Geometry
from ..core.errors import PatsrError
from ..core.grid import Grid
from ..core.image import Image
from ..core.scan import Scan
from ..core.transducer import Transducer
from . import hdf5, ipasc, matlab, npy, ome, text
from .recording import Recording

PathLike = str | os.PathLike[str]

HDF5 = (".hdf5", ".h5")
TIFF = (".tif", ".tiff")
PICTURES = (".png", ".svg", ".pdf")
LOADERS = {
    ".mat": matlab.load,
    ".npy": npy.load,
    **dict.fromkeys(HDF5, hdf5.load),
    **dict.fromkeys((".txt", ".csv", ".tsv", ".dat"), text.load),
}


def read(
    path: PathLike,
    *,
    detectors: Geometry | None = None,
    sampling_rate: float | None = None,
    sound_speed: float | None = None,
    time_offset: float | None = None,
    transducer: Transducer | None = None,
    waves: int | None = None,
    phase: float | None = None,
    variable: str | None = None,
    time_axis: int | None = None,
) -> Scan | Image:
    """Read a scan, or an image that `write` stored.

    An IPASC file says how it was taken. A bare matrix (.mat, .npy, HDF5 or text) needs `detectors` and
    `sampling_rate`.

    Parameters
    ----------
    detectors, sampling_rate, sound_speed, time_offset, transducer, waves, phase
        As in `Scan`. They take the place of what the file says. Sound speed defaults to 1500 m/s.
    variable
        Which matrix to take from a file that holds several.
    time_axis
        Of a bare matrix. By default the number of detectors settles it, or else time is the axis that
        is at least twice as long as the other.
    """
    if Path(path).suffix.lower() in TIFF:
        return read_image(path)
    recording = one_recording(path, variable)
    with blaming(path):
        return recording.scan(
            time_axis,
            detectors=detectors,
            sampling_rate=sampling_rate,
            sound_speed=sound_speed,
            time_offset=time_offset,
            transducer=transducer,
            waves=waves,
            phase=phase,
        )


def recordings(path: PathLike, variable: str | None = None) -> list[Recording]:
    """Return everything in a file that could be a sinogram."""
    with blaming(path):
        file = _existing(path)
        if (load := LOADERS.get(file.suffix.lower())) is None:
            raise PatsrError(f"Scans are read from {', '.join(LOADERS)} files.")
        return (hdf5.load if load is matlab.load and h5py.is_hdf5(file) else load)(file, variable)


def one_recording(path: PathLike, variable: str | None = None) -> Recording:
    """Return a file's only sinogram, or the one named `variable`."""
    first, *others = found = recordings(path, variable)
    if others:
        names = ", ".join(f"{item.variable} {item.signals.shape}" for item in found)
        raise PatsrError(f"{Path(path).name}: It holds several matrices: {names}. Name the variable to read.")
    return first


def read_image(path: PathLike, pixel_size: float | None = None) -> Image:
    """Read an image that `write` stored or, given a `pixel_size`, any picture, centred on the origin."""
    with blaming(path):
        file = _existing(path)
        if pixel_size is None:
            if file.suffix.lower() not in TIFF:
                raise PatsrError("It does not say how large its pixels are. Give a pixel size.")
            return ome.load(file)
        data = npy.array(file) if file.suffix.lower() == ".npy" else skimage.io.imread(file)
        data = grey(data) if data.ndim == 3 and data.shape[-1] in (3, 4) else data
        return Image(data, Grid(data.shape[-2:], pixel_size))


def grey(colours: Floats) -> Floats:
    """Return the brightness of an RGB or RGBA picture, from 0 to 1. What is transparent is dark."""
    rgb = skimage.color.rgba2rgb(colours, background=(0, 0, 0)) if colours.shape[-1] == 4 else colours
    return np.asarray(skimage.color.rgb2gray(rgb))


def write(path: PathLike, item: Scan | Image, *, overwrite: bool = False) -> None:
    """Store a scan as IPASC HDF5 (.hdf5, .h5) or an image as OME-TIFF (.ome.tif).

    The file appears whole or not at all, and replaces another only if `overwrite` is true.
    """
    if not isinstance(item, Scan | Image):
        raise PatsrError(f"Only a pat.Scan or a pat.Image can be written, not {type(item).__name__}.")
    with replacing(path, HDF5 if isinstance(item, Scan) else TIFF, overwrite=overwrite) as draft:
        if isinstance(item, Scan):
            ipasc.save(draft, item)
        else:
            ome.save(draft, item)


def require_writable(path: PathLike, suffixes: tuple[str, ...], *, overwrite: bool) -> Path:
    """Refuse a file name that could not be written, so that a long job need not run first."""
    with blaming(path):
        file = Path(path).expanduser()
        if file.suffix.lower() not in suffixes:
            raise PatsrError(f"Its name must end in {' or '.join(suffixes)}.")
        if not file.parent.is_dir():
            raise PatsrError(f"There is no folder {file.parent}.")
        if file.exists() and not overwrite:
            raise PatsrError("It already exists. Choose another name, or ask to overwrite it.")
        return file.resolve()


@contextmanager
def replacing(path: PathLike, suffixes: tuple[str, ...], *, overwrite: bool) -> Iterator[Path]:
    """Yield a draft beside `path`, which takes its place if all goes well."""
    file = require_writable(path, suffixes, overwrite=overwrite)
    draft = file.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        with blaming(path, "written"):
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def blaming(path: PathLike, verb: str = "read") -> Iterator[None]:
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


def _existing(path: PathLike) -> Path:
    file = Path(path).expanduser().absolute()
    if not file.is_file():
        raise PatsrError(f"There is no such file in {file.parent}.")
    if file.stat().st_size == 0:
        raise PatsrError("It is empty.")
    return file
