"""Calibration by hand: stating what is known of a rig, and which of its channels are dead."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..core.channels import check_channels
from ..core.detectors import Detectors, Geometry, Line, recognise, require_circle
from ..core.errors import PatsrError, check_type
from ..core.provenance import derived
from ..core.scan import Scan


def calibrate(
    scan: Scan,
    *,
    radius: float | None = None,
    sound_speed: float | None = None,
    time_offset: float | None = None,
    sampling_rate: float | None = None,
    detectors: Geometry | None = None,
) -> Scan:
    """Return the same signals with another account of the rig. What is not given is kept."""
    check_type("scan", scan, Scan)
    given: dict[str, Any] = {
        "sound_speed": sound_speed,
        "time_offset": time_offset,
        "sampling_rate": sampling_rate,
        "detectors": detectors,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    if radius is not None:
        ring = recognise(detectors or scan.detectors)
        if isinstance(ring, Line):
            require_circle(ring)
        else:
            changes["detectors"] = ring.with_radius(radius)
    result: Scan = derived(scan, "calibrate", {**given, "radius": radius}, **changes)
    return result


def leave_out(scan: Scan, channels: Iterable[int]) -> Scan:
    """Return a scan without some `channels`, counted from 0. Their neighbours take their share."""
    check_type("scan", scan, Scan)
    positions = scan.detectors.positions
    dead = check_channels(channels, len(positions))
    if len(dead) == len(positions):
        raise PatsrError("That would leave out every channel.")
    kept = np.delete(np.arange(len(positions)), dead)
    changes = {"signals": scan.signals[..., kept, :], "detectors": Detectors(positions[kept])} if dead else {}
    result: Scan = derived(scan, "leave_out", {"channels": dead}, **changes)
    return result
