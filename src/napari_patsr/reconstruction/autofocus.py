"""Calibrating a circular scan from its own signals."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

from ..core.arrays import Floats
from ..core.detectors import require_circle
from ..core.errors import RADIUS, SOUND_SPEED, TIME, check_choice
from ..core.scan import Scan, calibrate, require_scan
from ..core.settings import derived
from ..kernels.device import Device
from .artefacts import typical_frame
from .cleaning import time_window, treated
from .focusing import find_focus
from .phase import Phase, phase_at

Unknown = Literal["radius", "sound_speed", "time_offset"]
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

    def __str__(self) -> str:
        value = UNKNOWNS[self.solved].spell(getattr(self, self.solved))
        return f"{self.solved.replace('_', ' ')} {value} (coherence {self.coherence:.2f})"


def autofocus(scan: Scan, *, solve: Unknown = "radius", device: Device = "auto") -> Focus:
    """Find the scanning radius at which a scan is in focus.

    Focus fixes only ``radius / sound_speed − time_offset``, so one of the three is solved for and the
    others are held. A stack gets one answer.

    Parameters
    ----------
    scan
        On a ring, or an arc of more than 180°. Its own radius is the first guess.
    solve
        "radius", "sound_speed" or "time_offset" (the trigger delay).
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

    raw, frame = not scan.cleaned, typical_frame(scan)
    window = time_window(frame, scan) if raw else None
    found = find_focus(
        frame if window is None else frame * window,
        scan,
        shift_record=solve == "time_offset",
        spell=lambda path: UNKNOWNS[solve].spell(value_of(path)),
    )
    answer: dict[str, Any] = {solve: float(value_of(found.path))}
    rig = calibrate(scan, **answer)
    phase = phase_at(found, scan) if scan.phase is None else Phase(scan.phase, scan.waves)
    changes = treated(scan, raw, window, None, phase, device, raw=raw)
    changes |= {"detectors": rig.detectors, "sound_speed": rig.sound_speed, "time_offset": rig.time_offset}
    focused = derived(scan, "autofocus", {"solve": None if solve == "radius" else solve}, **changes)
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
