"""Numbers that label the rows or the columns of a table: counts, times and angles."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.units import SAMPLING_RATE
from .headings import heading

# These are judgements.
_FEWEST = 8  # values; a signal's may be evenly spaced by chance if they are fewer
_FEWEST_COUNTED = 4  # values that go 0, 1, 2, 3
_JITTER = 0.25  # steps that a label may be off its even place
_EXACT = 0.05  # steps; labels that are nearer to their places than this give the start as it is printed
_RARE = 0.02  # the share of uneven steps up to which they are missing rows, and not rounding
_MOSTLY = 0.6  # the share of equal steps that marks labels with gaps
_NEARLY_ALL = 0.8  # the share that marks labels even if some of the others go backward
_RATE_ERROR = 1e-3  # the most that a stated sampling rate may be out: two samples in 2,000
_SAME_RATE = 0.01  # between a column's steps and the sampling rate that a user gives

# A label's step in this range can only be in seconds: 100 GHz to 1 MHz.
_SECONDS_ONLY = (1e-11, 1e-6)
_TIME_UNITS = (1.0, 1e-3, 1e-6, 1e-9)


class Ramp(NamedTuple):
    """Evenly spaced labels, as far as their digits tell.

    Attributes
    ----------
    scatter
        The farthest that a label is from its even place, in steps.
    """

    values: Floats
    step: float
    scatter: float

    @property
    def error(self) -> float:
        """How far the step may be out, as a share of itself."""
        return max(2 * self.scatter / (len(self.values) - 1), 1e-9)

    @property
    def is_count(self) -> bool:
        """Whether these are whole numbers that go up by one."""
        return self.scatter < 1e-6 and abs(self.step - 1) < 1e-9 and float(self.values[0]).is_integer()

    @property
    def is_seconds(self) -> bool:
        """Whether the steps are so small that they can only be seconds."""
        low, high = _SECONDS_ONLY
        return low <= self.step <= high * (1 + self.error) and abs(self.values[0]) < 1 / high * self.step

    def rate(self, unit: float) -> float | None:
        """Return the sampling rate, if these times in a `unit` of so many seconds give a precise one."""
        interval = self.step * unit
        if self.error > _RATE_ERROR:
            return None
        # A digitiser has a round rate or a round interval.
        rounded = (
            rate
            for digits in range(1, 12)
            for rate in (_round(1 / interval, digits), _round(1 / _round(interval, digits), 12))
        )
        rate = next(rate for rate in rounded if abs(rate * interval - 1) <= self.error)
        return rate if SAMPLING_RATE.low <= rate <= SAMPLING_RATE.high else None

    def unit_at(self, rate: float) -> float | None:
        """Return the unit of time, in seconds, in which these are the times of samples at this `rate`."""
        tolerance = min(max(self.error, _SAME_RATE), 0.5)
        return next((unit for unit in _TIME_UNITS if abs(self.step * unit * rate - 1) <= tolerance), None)

    def start(self, step: float | None = None) -> float:
        """Return the first label in steps, which may be better known than the labels give them."""
        step = step or self.step
        if self.is_count and self.values[0] == 1:
            return 0.0
        if self.scatter <= _EXACT:
            return round(float(self.values[0]) / step, 3)
        starts = self.values / step - np.arange(len(self.values))
        return roundest(float(starts.max() + starts.min()) / 2 * step, step / 2) / step


def _round(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def roundest(value: float, tolerance: float) -> float:
    """Return the number with the fewest digits within `tolerance` of `value`."""
    candidates = (0.0, *(_round(value, digits) for digits in range(1, 12)))
    return next((number for number in candidates if abs(number - value) <= tolerance), value)


def last_digit(values: Floats) -> float:
    """Return the place of the last digit with which the largest of the `values` were printed."""
    if not (largest := float(np.abs(values).max())):
        return 0.0
    decade = 10.0 ** math.floor(math.log10(largest))
    top = values[np.abs(values) >= decade]
    if len(np.unique(top)) < 3:  # too few to tell, such as a last label of exactly 1
        top = values[np.abs(values) >= decade / 10]
    for place in decade * 10.0 ** -np.arange(8):
        if np.abs(top / place - np.round(top / place)).max() < 1e-6:
            return float(place)
    return 0.0


def ramp_of(values: Floats) -> Ramp | None:
    """Return evenly spaced `values` as a ramp. Those that are printed with too few digits climb in stairs."""
    if len(values) < 2 or not np.isfinite(values).all() or values[-1] == values[0]:
        return None
    steps = np.diff(values)
    if (steps * np.sign(values[-1] - values[0]) < 0).any():
        return None
    places = np.arange(len(values)) - (len(values) - 1) / 2
    centred = values - values.mean()
    with np.errstate(all="ignore"):
        step = float(places @ centred / (places @ places))
        scatter = float(np.abs(centred / step - places).max())
    if not math.isfinite(scatter):
        return None
    if scatter > _JITTER:
        digit = last_digit(values)
        usual = abs(float(np.median(steps)))
        uneven = np.count_nonzero(np.abs(np.abs(steps) - usual) > usual / 2)
        has_gaps = digit < 1.5 * usual and 0 < uneven <= max(2, _RARE * len(values))
        if has_gaps or scatter * abs(step) > digit:
            return None
    return Ramp(values, step, scatter)


def first_uneven(values: Floats) -> int:
    """Return the place of the label at which `values` stop being evenly spaced."""
    if not (finite := np.isfinite(values)).all():
        return int(finite.argmin())
    steps = np.diff(values)
    off = np.abs(steps - np.median(steps))
    return int((off >= off.max() / 2).argmax()) + 1


def period_of(values: Floats) -> int:
    """Return after how many labels they start again, as the times of several shots in one column do."""
    with np.errstate(invalid="ignore"):
        restarts = np.flatnonzero(np.diff(values) < 0) + 1
    period = int(restarts[0]) if len(restarts) else len(values)
    if period < _FEWEST_COUNTED or len(values) % period or not np.isfinite(values).all():
        return len(values)
    shots = values.reshape(-1, period)
    step = (shots[0, -1] - shots[0, 0]) / (period - 1)
    return period if np.abs(shots - shots[0]).max() <= step else len(values)


def is_numbering(values: Floats) -> bool:
    """Tell whether these could be the numbers of channels or samples, in any order and with some missing."""
    if len(values) < 2 or not np.isfinite(values).all() or (values != np.round(values)).any():
        return False
    steps = np.diff(np.sort(values))
    return bool(values.min() >= 0 and steps.min() == 1 and (steps == 1).mean() >= _MOSTLY)


def full_turn(values: Floats) -> Floats | None:
    """Return in degrees the angles, of either unit, that go once round in even steps. A count is none."""
    if len(values) < _FEWEST or not np.isfinite(values).all() or is_numbering(values):
        return None
    for turn in (360, 2 * math.pi):
        if ramp := ramp_of(np.unwrap(values, period=turn)):
            steps = turn / abs(ramp.step)
            if min(abs(steps - len(values)), abs(steps - len(values) + 1)) <= _EXACT + 2 * ramp.scatter < 1:
                return np.asarray(ramp.values * 360 / turn)
    return None


def could_be_labels(values: Floats, *, among_fractions: bool = False) -> bool:
    """Tell whether unnamed `values` are too regular for a signal.

    Whole numbers stand out the more if the rest of the table has none: `among_fractions`.
    """
    if len(values) < _FEWEST_COUNTED or not np.isfinite(values).all():
        return False
    if among_fractions and is_numbering(values):
        return True
    steps = np.diff(values)
    if min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) > len(values) / _FEWEST_COUNTED:
        return False  # a signal goes both ways, and this is the quick test
    values = values[: period_of(values)]
    if len(values) < _FEWEST:
        return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())
    return _rises_evenly(values) or full_turn(values) is not None or _rises_evenly(_unwrapped(values))


def labels_among(name: str, values: Floats, names: Collection[str]) -> Ramp | None:
    """Return a vector as a ramp if it holds labels. One named like the others is a drifting signal."""
    own = heading(name)
    is_signal = own.role == "channel" or (
        own.role is None and sum(heading(other).stem == own.stem for other in names) > 1
    )
    if len(names) == 1 or (own.role not in ("time", "sample", "index") and len(values) < _FEWEST):
        return None
    ramp = ramp_of(values.astype(float))
    if ramp is None or (is_signal and not (ramp.is_seconds or ramp.is_count)):
        return None
    return ramp if could_be_labels(ramp.values) else None


def _unwrapped(degrees: Floats) -> Floats:
    """Undo a single jump of one turn, as in 300, 330, 0, 30."""
    unwrapped = np.unwrap(degrees, period=360)
    return unwrapped if np.abs(degrees).max() <= 360 else degrees


def _rises_evenly(values: Floats) -> bool:
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    usual = np.median(steps)
    even = (np.abs(steps - usual) <= _JITTER * usual).mean() if usual > 0 else 0.0
    if even >= _NEARLY_ALL:  # but for a damaged label
        return True
    if steps.min() < 0 or np.count_nonzero(steps) < 3:
        return False
    if steps.min() == 0:  # a quantised signal takes a few stairs too
        return len(values) >= 2 * _FEWEST and ramp_of(values) is not None
    return bool(even >= _MOSTLY or ramp_of(values))
