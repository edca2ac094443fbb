"""Which axis of a bare matrix is time, where neither the file nor the user says."""

import numpy as np

from ..core.acquisition import AcquisitionFields
from ..core.arrays import Array, Floats
from ..core.units import SAMPLING_RATE, SOUND_SPEED, TIME, WATER

# These are judgements, held against the measured and the simulated scans of the tests.
_LONG = 512  # samples; an axis this long could be time in its own right
_FEWEST_SAMPLES = 32  # a shorter axis is not time
_COMMON_COUNT = 128  # a longer axis within a stack's frame could be time
_TOWARD_CENTRE = 1 / 2  # of a ring's radius; a record that ends before sound has gone so far shows nothing
_UNDER_APERTURE = 1 / 20  # of a line's length, likewise
_PROBES = 48  # places along an axis at which the signals' strength is taken
_QUIET = 1 / 3  # of the strongest of those
_LONGEST_WINDOW = 0.75  # of the axis, that the strong stretch may take


def time_axis_of(
    signals: Array, count: int | None, stated: AcquisitionFields, notes: list[str], *, column_major: bool
) -> int | None:
    """Return the axis that is by far the longest, leaving out one that is `count` long.

    In a stack with as many frames as samples, it is the one along which a frame is stored. There is no answer
    if a shorter axis could be time too, as in a scan with more shots than samples. An answer that rests
    on the lengths alone adds to the `notes`.
    """
    shape = list(signals.shape)
    if shape.count(count) == 1:
        shape[shape.index(count)] = 0
    by_length = sorted(range(len(shape)), key=shape.__getitem__)
    rival, longest = by_length[-2:]
    clear = longest if shape[longest] >= 2 * shape[rival] else None
    across, along = sorted(
        (0, 1) if column_major else (len(shape) - 2, len(shape) - 1), key=shape.__getitem__
    )
    if len(shape) > 2 and shape[along] >= max(_LONG, 2 * shape[across]):
        clear = along if clear in (None, along) else None
    if clear is None or (clear not in (across, along) and shape[along] > _COMMON_COUNT):
        return None
    rival = across if clear == along else rival
    if shape[rival] < _FEWEST_SAMPLES:
        return clear
    plane = signals[tuple(slice(None) if axis in (rival, clear) else 0 for axis in range(len(shape)))]
    return None if _rows_could_be_time(plane if rival < clear else plane.T, stated, notes) else clear


def _rows_could_be_time(plane: Array, stated: AcquisitionFields, notes: list[str]) -> bool:
    """Tell whether time could run down a `plane` that has far fewer rows than columns."""
    reaches = _would_reach_object(plane.shape[0], plane.shape[1], stated)
    if reaches is False:
        return False
    plane = np.asarray(plane)
    down = _has_arrival_window(plane)
    along = _has_arrival_window(plane.T)
    if down != along:
        return down
    if reaches or len(plane) > _LONG:
        return True
    detectors = stated.get("detectors")
    if detectors is None or detectors.count is None:
        notes.append(
            f"Time is taken to run along its {plane.shape[1]} values, though the signals do not show it. "
            f"If it runs along the {len(plane)}, give the time axis."
        )
    return False


def _would_reach_object(samples: int, count: int, stated: AcquisitionFields) -> bool | None:
    """Tell whether so few `samples` of so many detectors could make an image. None if the rig is unknown."""
    detectors = stated.get("detectors")
    if detectors is None or detectors.count is not None or "sampling_rate" not in stated:
        return None
    rate = SAMPLING_RATE.check("sampling rate", stated["sampling_rate"])
    end = TIME.check("time offset", stated.get("time_offset", 0.0)) + samples / rate
    reach = end * SOUND_SPEED.check("sound speed", stated.get("sound_speed", WATER))
    sizes = detectors.stored_fields()  # of a ring or a line, for only those leave their count open
    least = (
        _TOWARD_CENTRE * sizes["radius"] if detectors.has_span else _UNDER_APERTURE * count * sizes["pitch"]
    )
    return bool(reach >= least)


def _has_arrival_window(plane: Floats) -> bool:
    """Tell whether the rows are strong in one stretch and quiet elsewhere, as the samples of a scan are."""
    rows = plane[np.linspace(0, len(plane) - 1, _PROBES).astype(int)].astype(float)
    with np.errstate(all="ignore"):
        rows -= np.median(rows, axis=0)  # each trace's offset
        strength = rows.std(axis=1)
        strong = np.flatnonzero(strength > _QUIET * strength.max())
    if len(strong) == 0:
        return False
    stretch = strong[-1] - strong[0] + 1
    return bool(stretch <= _LONGEST_WINDOW * _PROBES and 2 * len(strong) >= stretch)
