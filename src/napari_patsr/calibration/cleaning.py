"""From raw traces to signals that are ready to back-project."""

import math
from dataclasses import replace
from typing import Any

from ..core.arrays import Floats
from ..core.choices import Device
from ..core.detectors import Detectors, Geometry, Ring
from ..core.errors import PatsrError
from ..core.provenance import derived, with_settings
from ..core.scan import Scan, require_scan
from ..core.units import ANGLE, FREQUENCY, TIME, check_count
from ..signals.artefacts import gate_gain, spike_end, typical_frame
from .cleaning_plan import CleaningPlan, Pair
from .phase import Phase, estimate_phase


def clean(
    scan: Scan,
    *,
    offset: bool | None = None,
    spike: bool | None = None,
    gate: Pair | None = None,
    band: Pair | None = None,
    time_offset: float | None = None,
    phase: float | None = None,
    invert: bool = False,
    envelope: bool = False,
    average: int = 1,
    lazy: bool = False,
    device: Device = "auto",
) -> Scan:
    """Return a copy of a scan without its offset, laser spike and drift, and with its phase put right.

    The defaults leave a scan that is already clean as it is. A stack gets one treatment throughout, so
    the frames' relative amplitudes survive; only known pulse energies are evened out. A lazy stack stays
    lazy.

    Parameters
    ----------
    offset
        Whether to subtract each trace's DC offset.
    spike
        Whether to look for the laser's spike and silence it.
    gate
        ``(start, stop)`` in seconds after the laser shot; the rest is silenced. Either may be None.
    band
        ``(low, high)`` in hertz, where the gain is a half. Either may be None. By default, drift under
        50 kHz goes, except from 2D waves, whose long tails are signal.
    time_offset
        The time of the first sample after the laser shot, in place of the scan's.
    phase
        The turn in degrees; 90 is the Hilbert transform. By default the scan's own, or else an estimate
        that does not depend on the radius being right.
    invert
        Whether to reverse the polarity as well.
    envelope
        Whether to keep only the envelope of each trace.
    average
        How many neighbouring shots to average into one.
    lazy
        Whether a stack that is in memory is also to come back as a Dask array.
    device
        "auto", "cpu" or "cuda".
    """
    require_scan(scan)
    arguments: dict[str, Any] = {"offset": offset, "spike": spike, "gate": gate, "band": band, "phase": phase}
    arguments |= {"time_offset": time_offset, "invert": invert or None, "envelope": envelope or None}
    arguments["average"] = None if average == 1 else average
    timed = (
        scan if time_offset is None else with_settings(replace(scan, time_offset=time_offset), scan.settings)
    )
    offset, spike = (not scan.cleaned if wanted is None else wanted for wanted in (offset, spike))
    detectors = _averaged(scan.detectors, average := check_count("number of shots to average", average))
    if band is not None:
        band = _check_band(band, scan)

    given = scan.phase if phase is None else ANGLE.check("phase", phase)
    unknown = given is None and not envelope
    frame = typical_frame(scan, sparse=not unknown)
    window = time_window(frame, timed, gate, spike)
    if unknown:
        found = estimate_phase(frame if window is None else frame * window, timed)
    else:
        found = Phase(0, None) if envelope else Phase(given, scan.waves)
    if invert:
        found = found._replace(turn=(found.turn or 0) + 180)
    changes = CleaningPlan(timed, found, window, offset, band, envelope, average).changes(device, lazy=lazy)
    result: Scan = derived(
        scan, "clean", arguments, **changes, detectors=detectors, time_offset=timed.time_offset
    )
    return result


def time_window(frame: Floats, scan: Scan, gate: Pair | None = None, spike: bool = True) -> Floats | None:
    """Return the gain along time that silences the spike and what is outside `gate`, if there is either."""
    start, stop = (None, None) if gate is None else _pair("gate", gate)
    start = -math.inf if start is None else TIME.check("gate's start", start)
    stop = math.inf if stop is None else TIME.check("gate's stop", stop)
    if spike and (end := spike_end(frame, scan)) is not None:
        start = max(start, end)
    if (start, stop) == (-math.inf, math.inf):
        return None
    window = gate_gain(scan, start, stop)
    if not window.any():
        first, last = scan.times[[0, -1]] * 1e6
        raise PatsrError(
            f"The gate keeps none of the record, which runs from {first:.4g} to {last:.4g} µs. Widen it."
        )
    return window


def _pair(name: str, pair: Pair) -> Pair:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise PatsrError(f"The {name} must be a pair of numbers, of which either may be None, not {pair!r}.")
    return pair


def _check_band(band: Pair, scan: Scan) -> Pair:
    low, high = (FREQUENCY.check("band's edge", edge) if edge else None for edge in _pair("band", band))
    if low and low >= min(high or math.inf, scan.sampling_rate / 2):
        raise PatsrError(
            f"The band is empty: its low edge, {low / 1e6:g} MHz, must be under its high edge and under half "
            f"the sampling rate, {scan.sampling_rate / 2e6:g} MHz."
        )
    return low, high


def _averaged(detectors: Geometry, average: int) -> Geometry:
    """Return where each group of `average` neighbours is."""
    if average == 1:
        return detectors
    count = len(detectors.positions)
    if count % average:
        divisors = [n for n in range(1, count + 1) if count % n == 0]
        nearest = min(divisors, key=lambda n: abs(n - average))
        raise PatsrError(
            f"{count} shots do not divide into groups of {average}. The nearest that works is {nearest}."
        )
    if isinstance(detectors, Ring):
        start = detectors.start + detectors.span / count * (average - 1) / 2
        return replace(detectors, count=count // average, start=start)
    return Detectors(detectors.positions.reshape(-1, average, 2).mean(axis=1))
