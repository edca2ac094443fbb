"""Lists of channels, as users give them."""

from collections.abc import Iterable
from itertools import groupby

from .errors import PatsrError
from .units import DETECTOR_COUNT, check_count


def check_channels(channels: Iterable[int], count: int | None = None) -> tuple[int, ...]:
    """Return some of `count` channels in order and once each, or refuse them."""
    if isinstance(channels, str) or not isinstance(channels, Iterable):
        raise PatsrError(f"The channels to leave out must be a list of numbers, not {channels!r}.")
    last = (count or int(DETECTOR_COUNT.high)) - 1
    return tuple(sorted({check_count("channel to leave out", i, 0, last) for i in channels}))


def parse_channels(text: str) -> tuple[int, ...]:
    """Return the channels of a list such as "3, 17, 40-43"."""
    channels: list[int] = []
    for item in text.replace(",", " ").replace(";", " ").split():
        first, _, last = item.partition("-")
        if not (first.isdecimal() and (last or first).isdecimal() and int(first) <= int(last or first)):
            raise PatsrError(f"{item!r} is no channel. List them from 0, as in 3, 17, 40-43.")
        channels += range(int(first), check_channels([int(last or first)])[0] + 1)
    return check_channels(channels)


def spell_channels(channels: Iterable[int]) -> str:
    """Undo `parse_channels`."""
    runs = groupby(enumerate(check_channels(channels)), lambda pair: pair[1] - pair[0])
    members = ([channel for _, channel in run] for _, run in runs)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in members)
