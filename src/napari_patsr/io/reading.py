"""Reading by file name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.acquisition import Waves
from ..core.errors import PatsrError
from ..core.geometry import Geometry
from ..core.image import Image
from ..core.medium import Medium
from ..core.provenance import Settings
from ..core.scan import Scan
from ..core.transducer import Transducer
from .contents import holds_matrix, recordings_in, traces_in
from .description import Description, ReadOptions
from .formats import folder, ome, raw
from .paths import TIFF, PathLike, existing, file_errors
from .recording import Recording
from .registry import suffixes
from .rigs import description_in

_MOST_TRACES = 3  # in each file of one scan, such as a signal and its trigger; more make a scan of their own


def read(
    path: PathLike,
    *,
    rig: PathLike | Settings | None = None,
    detectors: Geometry | None = None,
    sampling_rate: float | None = None,
    sound_speed: float | None = None,
    time_offset: float | None = None,
    transducer: Transducer | None = None,
    waves: Waves | None = None,
    phase: float | None = None,
    gains: Sequence[float] | None = None,
    attenuation: float | None = None,
    attenuation_power: float | None = None,
    medium: Medium | None = None,
    fixed_radius: bool | None = None,
    variable: str | None = None,
    time_axis: int | None = None,
    leave_out: Sequence[int] | None = None,
    file_response: bool | None = None,
    dtype: str | None = None,
    shape: Sequence[int] | None = None,
    header: int | None = None,
    padding: int | None = None,
    wavelengths: Sequence[float] | None = None,
    slice_step: float | None = None,
    frame_interval: float | None = None,
    lazy: bool = False,
) -> Scan | Image:
    """Read a scan from a file or a folder, or an image that `write` stored.

    IPASC, PATATO and iThera scans say how they were taken. A bare matrix needs `detectors` and
    `sampling_rate`, or a `rig`; a table's header and an oscilloscope's settings may give part of those.
    Whatever is left out of a file or a folder is logged as a warning, by the logger "napari_patsr".

    Parameters
    ----------
    path
        A file, an iThera folder, or a folder with one file an angle.
    rig
        A rig file, or what `rig_of` returned. It stands in for the arguments below that are not given.
    detectors, sampling_rate, sound_speed, time_offset, transducer, waves, phase, medium, fixed_radius
        As in `Acquisition`. They take the place of what the file says. Sound speed defaults to 1500 m/s.
        A `Ring` takes the file's angles, if it has any, for a start and a span left at their defaults.
    gains, attenuation, attenuation_power
        Likewise.
    variable
        Which matrix to take from a file that holds several. For a folder, or a table of several shots, which
        channel: its name, or its number counted from 1.
    time_axis
        Of a bare matrix, not counting axes of length 1. A header that tells it is believed. Otherwise the
        number of detectors settles it, or time is the axis that is at least twice as long as the other.
        If that could be wrong, as for a scan with more shots than samples, it is asked for.
    leave_out
        Dead channels, counted from 0.
    file_response
        Whether to use the transducer that the file states, such as a scanner's impulse response. By default
        it is used, unless a transducer is given or, for an iThera or PATATO scan, a phase.
    dtype, shape
        For raw binary: the type of the values, such as "int16", and their shape, with the axis that is stored
        fastest last and -1 for one length.
    header, padding
        For raw binary: the number of bytes before the values, and after them. Padding that repeats one byte
        after a whole shape need not be given.
    wavelengths, slice_step, frame_interval
        What the frames of a stack are, in metres and seconds, as in `set_axes`.
    lazy
        Whether a stored image of over 64 MB stays in its file, as such a scan always does.

    Returns
    -------
    Scan or Image
        A stack of over 64 MB stays in its file, as a Dask array.

    Raises
    ------
    PatsrError
        If the file is damaged, or leaves open something on which the image depends.

    Examples
    --------
    >>> shots = np.column_stack([-np.arange(180), np.zeros((180, 640))])
    >>> names = ",".join(["angle (deg)", *(f"sample {i}" for i in range(640))])
    >>> np.savetxt("scan.csv", shots, delimiter=",", header=names)
    >>> print(pat.read("scan.csv", detectors=pat.Ring(12e-3), sampling_rate=40e6))
    180 detectors on -180° at 12 mm, 640 samples at 40 MHz, 1500 m/s
    """
    description = Description.among(locals())
    if rig is not None:
        description = description_in(rig).overridden(description)
    if is_image(path):
        with file_errors(path):
            return ome.load(existing(path), lazy=lazy)
    recording = one_recording(path, description.options)
    with file_errors(path):
        return recording.scan(description)


def is_image(path: PathLike) -> bool:
    """Tell whether a file is an image that `write` stored."""
    with file_errors(path):
        return Path(path).suffix.lower() in TIFF and not Path(path).is_dir() and ome.is_ours(existing(path))


def recordings(path: PathLike, options: ReadOptions = ReadOptions()) -> list[Recording]:
    """Return everything in a file or a folder that could be a sinogram."""
    variable = options.variable
    dtype = options.dtype
    shape = options.shape
    with file_errors(path):
        if dtype is None and (shape, options.header, options.padding) != (None, None, None):
            raise PatsrError(
                "A shape, a header and padding describe raw binary, which also needs the type of its values."
            )
        if (place := Path(path).expanduser().absolute()).is_dir():
            if described := [file for file in sorted(place.iterdir()) if _is_msot(file)]:
                if len(described) > 1:
                    raise PatsrError("It holds several iThera scans. Open one's .msot file.")
                return [replace(one, path=place) for one in recordings_in(described[0], None)]
            found = folder.load(place, None if dtype else suffixes(), options)
            return [replace(found, variable=variable, opened_with=replace(options, shape=None))]
        file = existing(path)
        if dtype is not None:
            if shape is None:
                raise PatsrError(
                    "Raw binary needs its shape, such as (128, -1) for 128 traces one after another."
                )
            signals, notes = raw.array(file, dtype, shape, options.header, options.padding)
            return [Recording(file, signals, notes=notes, opened_with=replace(options, variable=None))]
        if _is_msot(file.with_suffix(".msot")) and file.suffix.lower() == ".bin":
            file = file.with_suffix(".msot")
        every = recordings_in(file, variable)
        # The next file's only matrix may have another name.
        names = [one.variable for one in every] if len(every) > 1 else [variable]
        return [
            replace(one, variable=name, opened_with=ReadOptions(name))
            for one, name in zip(every, names, strict=True)
        ]


def is_one_scan(place: Path, arguments: Mapping[str, Any]) -> bool:
    """Tell whether a folder is an iThera scan, or has one file an angle, given the `arguments` of `read`."""
    if any(map(_is_msot, place.iterdir())):
        return True
    options = ReadOptions.among(arguments)
    try:
        first = folder.named_alike(place, None if options.dtype else suffixes())[0]
        # Beside a sinogram, vectors are its settings, such as an IPASC file's field of view.
        if options.variable is None and options.dtype is None and holds_matrix(first):
            return False
        traces = traces_in(first, options)
    except PatsrError:
        return False
    if options.shape is not None:
        return False
    if options.variable is None:
        return 0 < len(traces) <= _MOST_TRACES
    return any(options.variable in (key, trace.name.text) for key, trace in traces.items())


def one_recording(path: PathLike, options: ReadOptions = ReadOptions()) -> Recording:
    """Return a file's only sinogram, or the one that the `options` name."""
    found = recordings(path, options)
    if len(found) > 1:
        names = ", ".join(f"{item.variable} {item.signals.shape}" for item in found)
        raise PatsrError(f"{Path(path).name}: It holds several matrices: {names}. Name the variable to read.")
    return found[0]


def described_by(place: Path) -> Path:
    """Return the ``.msot`` file of an iThera folder, and any other place itself."""
    return next(filter(_is_msot, place.iterdir()), place) if place.is_dir() else place


def _is_msot(file: Path) -> bool:
    return file.suffix.lower() == ".msot" and not file.name.startswith(".") and file.is_file()
