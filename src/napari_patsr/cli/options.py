"""Options and output that the commands share.

The commands import the heavy libraries only when they run, so that ``--help`` is quick.
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

from ..core import units
from ..core.choices import Device
from ..core.errors import PatsrError
from ..core.progress import Progress
from ..core.units import Range


def add_quantity(
    parser: Any, flag: str, kind: Range, text: str, default: float | None = None, **more: Any
) -> None:
    """Add an option that is typed in the shown unit and stored in SI."""

    def convert(typed: str) -> float:
        try:
            return kind.from_shown(flag[2:].replace("-", " "), float(typed))
        except ValueError as error:
            raise argparse.ArgumentTypeError(error) from error

    unit = {"°": "deg", "%": "percent"}.get(kind.shown, kind.shown or kind.unit)
    text += "" if default is None else f" (default {kind.spell(default)})".replace("%", "%%")
    parser.add_argument(flag, **{"type": convert, "default": default, "metavar": unit, "help": text} | more)


def add_rig(parser: argparse.ArgumentParser, note: str) -> tuple[Any, Any]:
    """Add the options that describe a rig, with no defaults. Return their group, and that of its layouts."""
    group = parser.add_argument_group("rig", note)
    shape = group.add_mutually_exclusive_group()
    add_quantity(shape, "--radius", units.RADIUS, "radius of a ring or arc")
    add_quantity(shape, "--pitch", units.SPACING, "pitch of a line of detectors")
    group.add_argument("--count", type=int, metavar="N", help="number of detectors")
    add_quantity(group, "--start", units.ANGLE, "angle of the first detector, from +x toward +y")
    add_quantity(group, "--span", units.ANGLE, "angle that the ring covers; negative turns the other way")
    add_quantity(group, "--sampling-rate", units.SAMPLING_RATE, "sampling rate")
    add_quantity(group, "--sound-speed", units.SOUND_SPEED, "speed of sound")
    add_quantity(group, "--time-offset", units.TIME, "time of the first sample after the laser shot")
    return group, shape


def add_running(parser: argparse.ArgumentParser) -> None:
    """Add the options of any command that computes and writes."""
    parser.add_argument("--overwrite", action="store_true", help="replace output files that exist")
    parser.add_argument("--device", choices=get_args(Device), default="auto")


def given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return those of the options `names` that were given."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def require_no_angles(options: argparse.Namespace) -> None:
    """Refuse a ring's options where there is no ring."""
    if given(options, "start", "span"):
        raise PatsrError("--start and --span describe a ring. Give them with --radius.")


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Yield a callback that draws a bar once the work has taken a second."""
    from tqdm import tqdm

    with tqdm(
        total=1.0, desc=label, delay=1, leave=False, bar_format="{l_bar}{bar}| {remaining} left"
    ) as bar:
        yield lambda done: bar.update(done - bar.n)
