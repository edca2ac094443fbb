"""From raw traces to signals that are ready to back-project."""

import math
from dataclasses import replace

from ..core.choices import Device
from ..core.errors import PatsrError
from ..core.provenance import with_settings
from ..core.scan import Scan, require_scan
from ..core.units import FREQUENCY
from .cleaning_plan import CleaningOptions, CleaningPlan, Pair
from .examination import Examination
from .phase import Phase, estimate_phase


def clean(
    scan: Scan,
    *,
    offset: bool | None = None,
    spike: bool | None = None,
    bad_channels: bool | None = None,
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
    """Remove a scan's offset, laser spike, drift and bad channels, and put its phase right.

    The defaults leave a scan that is already clean as it is. A stack is cleaned alike throughout, so the
    frames' relative amplitudes survive. Where pulse energies are known, each frame is divided by its own,
    so that amplitudes also compare between scans.

    Parameters
    ----------
    scan
        It is not changed. A lazy stack stays lazy.
    offset
        Whether to subtract each trace's DC offset. By default, unless the scan is clean. Removing drift
        takes the offset too: to keep it, give ``band=(None, None)`` as well.
    spike
        Whether to look for the laser's spike and other pulses that are common to all channels, and remove
        them. By default, unless the scan is clean.
    bad_channels
        Whether to look for dead, noisy, loud and inverted channels, and mask them. By default, unless the
        scan is clean. A stack has one mask.
    gate
        ``(start, stop)`` in seconds after the laser shot; the rest is silenced. Either may be None.
    band
        ``(low, high)`` in hertz, where the gain is a half. Either may be None. By default only drift
        goes: what is slower than 50 kHz, but for a large object's own long waves and the tails of 2D waves.
    time_offset
        The time of the first sample after the laser shot, in place of the scan's.
    phase
        The phase shift in degrees; 90 is the Hilbert transform. By default the scan's own, or else an
        estimate that does not depend on the radius being right.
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

    Returns
    -------
    Scan
        A copy, whose `cleaned` is true. It has no trace for a masked channel; its `findings` name them.

    Examples
    --------
    >>> ideal = pat.simulate(pat.phantom("two-point"), pat.Ring(20e-3, 64), transducer=pat.Transducer(2e6))
    >>> raw = pat.Scan(ideal.signals + 0.5, acquisition=ideal.acquisition)
    >>> bool(abs(pat.clean(raw).signals - ideal.signals).max() < 1e-4)
    True
    """
    options = CleaningOptions.among(locals())
    require_scan(scan)
    if time_offset is not None:
        scan = scan.restated(time_offset=time_offset)
    _require_groups(len(scan.detectors.positions), options.average)
    _require_band(options.band, scan)
    stated = scan.phase if options.phase is None else options.phase
    examination = Examination.of(scan, options)
    findings = replace(examination.findings, no_phase=False)
    if stated is None and not options.envelope:
        found = estimate_phase(examination.frame, examination.masked)
        findings = replace(findings, no_focus=found.no_focus, no_phase=found.shift is None)
    else:
        found = Phase(0, None) if options.envelope else Phase(stated, scan.waves)
    if options.invert:
        found = found._replace(shift=(found.shift or 0) + 180)
    cleaned = CleaningPlan(examination, options, found).run(device, lazy=lazy)
    record = scan.settings.then("clean", **options.arguments(), time_offset=time_offset)
    return with_settings(cleaned, replace(record, findings=findings))


def ensure_clean(scan: Scan, *, lazy: bool = False, device: Device = "auto") -> Scan:
    """Return a scan as it is if it is clean, and else cleaned with the defaults."""
    return scan if scan.cleaned else clean(scan, lazy=lazy, device=device)


def _require_band(band: Pair | None, scan: Scan) -> None:
    low, high = (FREQUENCY.check("band's edge", edge) if edge else None for edge in band or (None, None))
    if low and low >= min(high or math.inf, scan.sampling_rate / 2):
        raise PatsrError(
            f"The band is empty: its low edge, {low / 1e6:g} MHz, must be under its high edge and under half "
            f"the sampling rate, {scan.sampling_rate / 2e6:g} MHz."
        )


def _require_groups(count: int, group: int) -> None:
    if count % group:
        divisors = [n for n in range(1, count + 1) if count % n == 0]
        nearest = min(divisors, key=lambda n: abs(n - group))
        raise PatsrError(
            f"{count} shots do not divide into groups of {group}. The nearest that works is {nearest}."
        )
