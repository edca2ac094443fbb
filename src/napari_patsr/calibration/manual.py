"""Calibration by hand: stating what is known of a rig, and which of its channels are dead."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from ..core.acquisition import Acquisition, Waves, stated_in
from ..core.channels import check_channels
from ..core.errors import PatsrError, check_type
from ..core.geometry import Geometry
from ..core.medium import Medium
from ..core.provenance import derived
from ..core.scan import Scan
from ..core.transducer import Transducer
from ..core.units import SOUND_SPEED


def calibrate(
    scan: Scan,
    *,
    radius: float | None = None,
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
    medium: Medium | Literal[False] | None = None,
    fixed_radius: bool | None = None,
) -> Scan:
    """Give the same signals another account of the rig. What is not given is kept.

    Parameters
    ----------
    scan
        Raw or clean.
    radius
        Of the ring or arc, in metres. The detectors keep their angles.
    detectors, sampling_rate, sound_speed, time_offset, transducer, waves, fixed_radius
        As in `Acquisition`.
    gains, attenuation, attenuation_power
        Likewise.
    phase
        The phase shift in degrees that the signals, as they are now, still need. `clean` applies it.
    medium
        As in `Acquisition`. False removes the scan's. If it is kept, its water follows a new sound speed.

    Returns
    -------
    Scan
        Sharing the signals of `scan`, unless a new impulse response undoes the phase shift of cleaning.

    Examples
    --------
    >>> scan = pat.Scan(np.zeros((400, 2000)), pat.Ring(45e-3), sampling_rate=50e6)
    >>> scan = pat.calibrate(scan, radius=43.75e-3, transducer=pat.Transducer(2.25e6), waves=3)
    >>> scan.detectors.radius, scan.transducer.center_frequency
    (0.04375, 2250000.0)
    """
    stated = stated_in(locals())
    check_type("scan", scan, Scan)
    if medium is None and scan.medium and sound_speed is not None:
        medium = scan.medium.in_water(scan.sound_speed, SOUND_SPEED.check("sound speed", sound_speed))
    kept = scan.medium if medium is None else medium
    acquisition = Acquisition.of(scan.acquisition, stated | {"medium": None if kept is False else kept})
    is_new_response = acquisition.impulse_response not in (None, scan.acquisition.impulse_response)
    described = _as_recorded(scan) if is_new_response and phase is None else scan
    detectors = acquisition.detectors
    if set(detectors.dead) < set(scan.detectors.dead) and detectors.count in (None, scan.detectors.count):
        detectors = detectors.with_count(scan.detectors.count).with_dead(scan.detectors.dead)
    if radius is not None:
        detectors = detectors.with_radius(radius)
    acquisition = replace(acquisition, detectors=detectors)
    if gains is not None:  # the record keeps a copy, as the caller may change an array later
        stated["gains"] = acquisition.gains
    return derived(
        scan,
        "calibrate",
        {**stated, "radius": radius},
        acquisition=acquisition,
        signals=described.signals,
        phase_shift=described.phase_shift,
    )


def _as_recorded(scan: Scan) -> Scan:
    """Return a scan without the phase shift that cleaning gave it. An impulse response holds that phase."""
    if scan.phase_shift is None:
        raise PatsrError(
            "Cleaning may have shifted this scan's phase, which an impulse response holds too. State the "
            "response for the raw scan. If it is that of the signals as they are, give phase=0."
        )
    if not scan.phase_shift:
        return scan
    from .cleaning import clean  # only now, as it loads numba

    return clean(scan, phase=-scan.phase_shift)


def leave_out(scan: Scan, channels: Iterable[int]) -> Scan:
    """Drop the traces of dead channels, and mask their elements. Their neighbours cover for them.

    Parameters
    ----------
    scan
        Its detectors stay the ring or the line that they are.
    channels
        Among the scan's traces, counted from 0.

    Returns
    -------
    Scan
        With fewer traces. ``detectors.dead`` lists the masked elements.

    Examples
    --------
    >>> scan = pat.leave_out(pat.Scan(np.zeros((128, 640)), pat.Line(0.3e-3), sampling_rate=40e6), [40])
    >>> scan.signals.shape, scan.detectors.pitch, scan.detectors.dead
    ((127, 640), 0.0003, (40,))
    """
    check_type("scan", scan, Scan)
    traces = np.arange(scan.signals.shape[-2])
    dead = check_channels(channels, len(traces))
    acquisition = replace(scan.acquisition, detectors=scan.detectors.without(dead))
    signals = scan.signals[..., np.delete(traces, dead), :] if dead else scan.signals
    return derived(scan, "leave_out", {"channels": dead}, signals=signals, acquisition=acquisition)
