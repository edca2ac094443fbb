"""A transducer's impulse response in a file of its own."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import scipy

from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.impulse_response import require_varying
from ..core.options import Option, Options
from ..core.transducer import Transducer
from ..core.units import SAMPLE_COUNT, SAMPLING_RATE, Range
from ..signals.noise_floor import noise_floor
from ..signals.pulse import dies_away, pulse_window
from .contents import small_arrays, trace_among, traces_in, vectors_among
from .description import ReadOptions
from .format import Trace
from .formats import ithera
from .headings import heading
from .paths import HDF5, PathLike, atomic_write, existing, file_errors, log_note
from .registry import formats_for
from .rigs import description_in
from .scanner_responses import centred_response

Tell = Callable[[PathLike, str], object]  # of a file and a note on it

_NAMES = frozenset({"irf", "eir", "impulse", "response", "h"})  # words that mark one of several vectors
_SCANNERS = (*HDF5, ".msot")
_RATE_NAMES = ("fs", "sampling_rate", "sample_rate", "samplingrate", "samplerate")

# All are judgements.
_MOST_UNRESAMPLED = 1024  # samples; a longer pulse is resampled if its band allows
_SAMPLES_PER_WAVE = 8  # that it then keeps at the top of its band,
_BAND_EDGE = 1e-6  # where its power falls under this share of the peak,
_NOISE_MARGIN = 4  # or under so many times the noise floor
_SMOOTHING = 16  # terms of the spectrum, over which that power is averaged


@dataclass(frozen=True)
class ResponseOptions(Options):
    """What the file of an impulse response may not say."""

    sampling_rate: Annotated[
        float | None,
        Option(
            "Response's rate",
            "The sampling rate of the response's file",
            SAMPLING_RATE,
            noun="response's sampling rate",
            unset="file's, or scan's",
            flag="--response-rate",
        ),
    ] = None
    zero: Annotated[
        float | None,
        Option(
            "Time zero",
            "The sample of the response's file at which the impulse arrives, from 0",
            Range(0, SAMPLE_COUNT.high),
            noun="response's time zero",
            unset="file's, or its peak",
            flag="--response-zero",
        ),
    ] = None
    variable: Annotated[
        str | None,
        Option("Trace", "Which trace of the response's file: its name or number", flag="--response-variable"),
    ] = None


def read_transducer(
    path: PathLike,
    *,
    sampling_rate: float | None = None,
    zero: float | None = None,
    variable: str | None = None,
    width: float | None = None,
) -> Transducer:
    """Read a transducer's impulse response from a file.

    A record is cut to its strongest pulse and loses its offset. A heavily oversampled one is resampled.

    Parameters
    ----------
    path
        Of one trace, with or without its times: text, an oscilloscope's export, or a NumPy, MATLAB or HDF5
        file. Also an iThera ``.irf`` file, or a rig file or a scan that states a response.
    sampling_rate
        Of the trace, in hertz. By default that of its times, or of a variable beside it such as ``fs``.
    zero
        The sample of the file at which the impulse arrives, counted from 0. By default that is time 0, if the
        times pass through it during the pulse; the middle of an ``.irf`` file; or else the envelope's peak.
    variable
        Which trace to take from a file that holds several: its name, or its number counted from 1.
    width
        Of the detector's face, in metres. By default that of a rig or a scan, or else a point.

    Returns
    -------
    Transducer
        For `calibrate`, `read` and `simulate`.

    Raises
    ------
    PatsrError
        If the trace is flat, holds no pulse, is too long, or has no sampling rate that a digitiser could.

    Examples
    --------
    >>> times = np.arange(2000) / 100  # µs
    >>> volts = 0.2 + np.exp(-(((times - 12) / 0.2) ** 2)) * np.sin(2 * np.pi * 5 * times)
    >>> np.savetxt("probe.csv", np.c_[times, volts], delimiter=",", header="time (us),CH1")
    >>> round(pat.read_transducer("probe.csv").center_frequency, -5)
    5000000.0
    """
    transducer = transducer_in(path, ResponseOptions.among(locals()))
    return transducer if width is None else replace(transducer, width=width)


def transducer_in(
    path: PathLike, options: ResponseOptions, scan_rate: float | None = None, tell: Tell = log_note
) -> Transducer:
    """Do what `read_transducer` does. A file that gives no sampling rate is taken to have the scan's."""
    with file_errors(path):
        file = existing(path)
    if (stated := _stated_in(file, options)) is not None:
        return stated
    trace = _trace_in(file, options)
    notes = list(trace.notes)
    with file_errors(path):
        known = options.sampling_rate or trace.stated.get("sampling_rate")
        rate = known or _assumed_rate(trace, scan_rate, notes)
        if file.suffix.lower() == ".irf" and options.zero is None:
            transducer = centred_response(trace.values, rate)
        else:
            transducer = _from_record(trace, rate, options.zero)
    for note in notes:
        tell(path, note)
    return transducer


def save_response(path: PathLike, transducer: Transducer, *, overwrite: bool) -> None:
    """Write an impulse response as two columns: the time after the impulse, and the amplitude."""
    if (response := transducer.impulse_response) is None:
        raise PatsrError("This transducer has no impulse response to write. A rig file keeps its band.")
    with atomic_write(path, (".csv",), overwrite=overwrite) as draft:
        rows = np.column_stack([response.times, response.values])
        np.savetxt(draft, rows, fmt="%.12g", delimiter=",", header="time (s),response", comments="")


def _stated_in(file: Path, options: ResponseOptions) -> Transducer | None:
    """Return the transducer of a rig file or of a scanner's file, if the file is one."""
    if file.suffix.lower() == ".json":
        stated = description_in(file).stated
    elif options.variable is None and file.suffix.lower() in _SCANNERS:
        with file_errors(file):
            found = (kind.recordings(file, None) for kind in formats_for(file) if kind.states_transducer)
            if not (recordings := next(filter(None, found), None)):
                return None
        stated = recordings[0].stated
    else:
        return None
    transducer = stated.get("transducer")
    if transducer is None or transducer.impulse_response is None:
        raise PatsrError(f"{file.name}: It states no impulse response.")
    if options != ResponseOptions():
        raise PatsrError(f"{file.name}: It states its response whole. Give no sampling rate or time zero.")
    return transducer


def _trace_in(file: Path, options: ResponseOptions) -> Trace:
    if file.suffix.lower() == ".irf":
        with file_errors(file):
            return Trace(ithera.response_in(file), 0.0, ithera.timing_beside(file))
    has_traces = any(kind.traces for kind in formats_for(file))
    with file_errors(file):
        traces = {} if has_traces else _among_arrays(file)
    traces = traces or traces_in(file, ReadOptions())
    if options.variable is None:
        marked = {key: one for key, one in traces.items() if not _NAMES.isdisjoint(one.name.stem.split())}
        traces = marked if len(marked) == 1 else traces
    return trace_among(traces, file, options.variable)


def _among_arrays(file: Path) -> dict[str, Trace]:
    """Return the vectors of a file of arrays, and the second of any two columns whose first is time."""
    arrays = small_arrays(file, lambda shape: math.prod(shape) <= 2 * max(shape, default=1))
    traces = vectors_among({name: one for name, one in arrays.items() if one.squeeze().ndim < 2})
    for name, matrix in arrays.items():
        if matrix.ndim == 2 and min(matrix.shape) == 2:
            times, values = matrix if len(matrix) == 2 else matrix.T
            if len(pair := vectors_among({"time": times, "values": values})) == 1:
                traces[name] = pair["values"]._replace(name=heading(name))
    rates = [one.item() for name, one in arrays.items() if one.size == 1 and name.lower() in _RATE_NAMES]
    if not rates:
        return traces
    return {
        name: one._replace(stated={"sampling_rate": rates[0], **one.stated}) for name, one in traces.items()
    }


def _assumed_rate(trace: Trace, scan_rate: float | None, notes: list[str]) -> float:
    """Return the scan's sampling rate for a trace that states none, unless its times contradict that."""
    if trace.times and not trace.times.is_count and not (scan_rate and trace.times.unit_at(scan_rate)):
        raise PatsrError(
            f"Its first column, in steps of {trace.times.step:.4g}, gives no sampling rate. If it is time, "
            "name its unit, as in 'time (us)', or give the response's sampling rate."
        )
    if scan_rate is None:
        raise PatsrError("It does not give its sampling rate. Give that.")
    notes.append(
        f"It gives no sampling rate, so it is taken to have the scan's, {SAMPLING_RATE.spell(scan_rate)}."
    )
    return scan_rate


def _from_record(trace: Trace, rate: float, zero: float | None) -> Transducer:
    """Return the transducer whose impulse response is the pulse in a `trace`."""
    values = np.asarray(trace.values, float)
    require_varying(values)
    if not dies_away(values):
        raise PatsrError("It holds no pulse that dies away. Check that the right file or variable was read.")
    if zero is not None:
        Range(0, len(values) - 1).check("response's time zero", zero)
    window = pulse_window(values, int(zero or 0))
    if (outside := values[window < 1]).size:
        values = values - np.median(outside)
    if zero is None and 0 < -trace.start < len(values) - 1 and window[round(-trace.start)] == 1:
        zero = -trace.start
    kept = np.flatnonzero(window)
    first = int(kept[0] if zero is None else min(kept[0], zero))
    pulse = (values * window)[first : max(kept[-1], math.ceil(zero or 0)) + 1]
    if (factor := _oversampling(pulse)) > 1:
        pulse = scipy.signal.resample_poly(np.pad(pulse, (0, factor)), 1, factor)
    return Transducer.measured(pulse, rate / factor, None if zero is None else (zero - first) / factor)


def _oversampling(pulse: Floats) -> int:
    """Return the factor by which a long `pulse` can be downsampled and keep its band."""
    if len(pulse) <= _MOST_UNRESAMPLED:
        return 1
    power = scipy.ndimage.uniform_filter1d(np.abs(np.fft.rfft(pulse)) ** 2, _SMOOTHING)
    peak = int(power.argmax())
    level = max(_BAND_EDGE * power[peak], _NOISE_MARGIN * noise_floor(power).item())
    top = np.flatnonzero(power >= min(level, power[peak]))[-1] + 1
    return max(int(len(pulse) / (_SAMPLES_PER_WAVE * top)), 1)
