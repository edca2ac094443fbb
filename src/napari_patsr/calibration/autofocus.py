"""Calibrating a circular scan from its own signals."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, get_args

import numpy as np

from ..core.arrays import Floats
from ..core.choices import Device, Unknown
from ..core.detectors import Ring, require_circle
from ..core.errors import PatsrError, check_choice
from ..core.provenance import derived
from ..core.scan import Scan, require_scan
from ..core.units import RADIUS, SOUND_SPEED, TIME, check_count
from ..signals.artefacts import typical_frame
from .cleaning import time_window
from .cleaning_plan import CleaningPlan
from .focus_search import find_focus
from .manual import calibrate
from .phase import Phase, phase_at
from .transducer_radii import aligned, radial_offsets

UNKNOWNS = {"radius": RADIUS, "sound_speed": SOUND_SPEED, "time_offset": TIME}


class Curve(NamedTuple):
    """The focus score, from 0 to 1, at ascending values of what was solved for."""

    values: Floats
    scores: Floats


@dataclass(frozen=True, eq=False)
class Focus:
    """The result of `autofocus`.

    Attributes
    ----------
    scan
        The scan, cleaned and calibrated.
    solved
        Which of `radius`, `sound_speed` and `time_offset` was found. The others were held.
    coherence
        How well the ring's two halves agree at the focus, from 0 to 1.
    curve
        The focus curve.
    """

    scan: Scan = field(repr=False)
    solved: Unknown
    radius: float
    sound_speed: float
    time_offset: float
    coherence: float
    curve: Curve = field(repr=False)

    @property
    def radii(self) -> tuple[float, ...]:
        """Each transducer's radius. `radius` is their mean."""
        return tuple(self.radius + offset for offset in getattr(self.scan.detectors, "offsets", ()) or (0,))

    def __str__(self) -> str:
        value = UNKNOWNS[self.solved].spell(getattr(self, self.solved))
        if len(self.radii) > 1:
            value += f"; the transducers are at {', '.join(map(RADIUS.spell, self.radii))}"
        return f"{self.solved.replace('_', ' ')} {value} (coherence {self.coherence:.2f})"


def autofocus(
    scan: Scan, *, solve: Unknown = "radius", transducers: int | None = None, device: Device = "auto"
) -> Focus:
    """Find the scanning radius at which a scan is in focus.

    Focus fixes only ``radius / sound_speed − time_offset``, so one of the three is solved for and the
    others are held. A stack gets one answer.

    Parameters
    ----------
    scan
        On a ring, or an arc of more than 180°. Its own radius is the first guess.
    solve
        "radius", "sound_speed" or "time_offset" (the trigger delay).
    transducers
        How many rotate together, each over an equal run of the angles in turn. Each gets its own radius.
        By default, as many as the scan's ring has.
    device
        Where the scan is cleaned. The search itself is small, and runs on the CPU.

    Raises
    ------
    PatsrError
        If the data support no answer, or two.
    """
    require_scan(scan)
    check_choice("unknown to solve for", solve, get_args(Unknown))
    radius = require_circle(scan.detectors).radius
    meanings: dict[str, Callable[[Any], Any]] = {
        "radius": lambda path: path,
        "sound_speed": lambda path: scan.sound_speed * radius / path,
        "time_offset": lambda path: scan.time_offset + (radius - path) / scan.sound_speed,
    }
    value_of = meanings[solve]

    raw = not scan.cleaned
    frame = typical_frame(scan)
    window = time_window(frame, scan) if raw else None
    frame = frame if window is None else frame * window
    ring = scan.detectors
    if transducers is not None or (isinstance(ring, Ring) and ring.offsets):
        if not isinstance(ring, Ring):
            raise PatsrError(
                "Several transducers need evenly spaced angles. Focus before leaving channels out."
            )
        if transducers is not None and check_count("number of transducers", transducers, 1, 64) == 1:
            ring = replace(ring, offsets=())
        else:
            offsets = (
                radial_offsets(frame, scan, ring, transducers) if transducers else np.array(ring.offsets)
            )
            frame = aligned(frame, scan, offsets)
            ring = replace(ring, offsets=tuple(offsets.round(7)))
    found = find_focus(
        frame,
        replace(scan, detectors=replace(ring, offsets=())) if isinstance(ring, Ring) else scan,
        shift_record=solve == "time_offset",
        spell=lambda path: UNKNOWNS[solve].spell(value_of(path)),
    )
    answer: dict[str, Any] = {solve: float(value_of(found.path))}
    rig = calibrate(scan, detectors=ring, **answer)
    phase = phase_at(found, scan) if scan.phase is None else Phase(scan.phase, scan.waves)
    changes = CleaningPlan(scan, phase, window, offset=raw).changes(device)
    changes |= {"detectors": rig.detectors, "sound_speed": rig.sound_speed, "time_offset": rig.time_offset}
    focused = derived(
        scan,
        "autofocus",
        {"solve": None if solve == "radius" else solve, "transducers": transducers},
        **changes,
    )
    order = slice(None, None, 1 if solve == "radius" else -1)
    return Focus(
        focused,
        solve,
        require_circle(rig.detectors).radius,
        rig.sound_speed,
        rig.time_offset,
        min(abs(found.coherence), 1.0),
        Curve(value_of(found.paths)[order], found.scores[order]),
    )
