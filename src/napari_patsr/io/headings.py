"""What the name of a table's column or row says: its role, its unit and its number."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

Role = Literal["auxiliary", "x", "y", "z", "radius", "angle", "time", "frame", "sample", "channel", "index"]

# A name has the first role of which it holds a word: "trigger time" is auxiliary.
_WORDS: dict[Role, str] = {
    "auxiliary": "trigger trig trg ttl ext sync photodiode pd energy temperature timestamp date "
    "comment comments note notes remark remarks",
    "x": "x xpos posx lateral",
    "y": "y ypos posy",
    "z": "z zpos posz depth axial",
    "radius": "r radius radii rho",
    "angle": "angle angles ang theta θ phi φ azimuth rotation winkel 角度",
    "time": "time times t zeit temps tiempo tempo 时间",
    "frame": "frame wavelength lambda slice repeat repetition segment",
    "sample": "sample samples sequence",
    "channel": "ch chan channel channels kanal canal element elements elem el detector det sensor "
    "transducer shot trace projection 通道",
    "index": "index idx n no nr num number id row unnamed",
}
_ROLES = {role: frozenset(words.split()) for role, words in _WORDS.items()}


def _spellings(*units: tuple[str, float]) -> dict[str, float]:
    return {spelling: size for spellings, size in units for spelling in spellings.split()}


SECONDS = _spellings(
    ("s sec secs second seconds", 1.0),
    ("ms msec millisecond milliseconds", 1e-3),
    ("us usec mus microsec microsecond microseconds", 1e-6),
    ("ns nsec nanosecond nanoseconds", 1e-9),
    ("ps picosecond picoseconds", 1e-12),
)
DEGREES = _spellings(("deg degs degree degrees", 1.0), ("rad radian radians", 180 / math.pi))
METRES = _spellings(
    ("m metre metres meter meters", 1.0),
    ("cm", 1e-2),
    ("mm millimetre millimetres millimeter millimeters", 1e-3),
    ("um micron microns micrometre micrometres micrometer micrometers", 1e-6),
    ("inch inches", 25.4e-3),
)
VOLTS = _spellings(("v volt volts", 1.0), ("mv", 1e-3), ("uv", 1e-6))
_UNITS = {*SECONDS, *DEGREES, *METRES, *VOLTS}

_LONGEST_NAME = 80  # characters; what is longer is prose
_LAST_NUMBER = re.compile(r"(.*?)(-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(\D*)")
_LETTERED = re.compile(r"((?:ch|channel|kanal|canal)[ _])([a-z])\b(\D*)", re.IGNORECASE)
_FEWEST_IN_SERIES = 4  # names that do not say "channel"; a judgement


class Heading(NamedTuple):
    """The name of a column or a row.

    Attributes
    ----------
    unit
        A key of `SECONDS`, `DEGREES`, `METRES` or `VOLTS`, or empty.
    stem
        Its words, without the unit and the number: "ch" for "CH 12 (mV)".
    prefix, number
        Its last number, and what stands before that. "Channel B" has the number 2.
    """

    text: str = ""
    role: Role | None = None
    unit: str = ""
    stem: str = ""
    prefix: str = ""
    number: float | None = None

    def with_unit(self, unit: str) -> "Heading":
        """Return this heading with the unit from a line of units, unless it has its own."""
        return self if self.unit else self._replace(unit=unit, role=_role_with(self.role, unit))


def heading(text: str) -> Heading:
    """Return what a name says, such as "Time (µs)", "angle_deg" or "CH 12"."""
    text = text.strip()[:_LONGEST_NAME]
    if lettered := _LETTERED.fullmatch(text):
        prefix, letter, suffix = lettered.groups()
        return Heading(text, *_meaning(prefix, suffix), prefix, ord(letter.upper()) - ord("A") + 1)
    if numbered := _LAST_NUMBER.fullmatch(text):
        prefix, number, suffix = numbered.groups()
        return Heading(text, *_meaning(prefix, suffix), prefix, float(number.replace(",", ".")))
    return Heading(text, *_meaning(text, None))


@lru_cache(maxsize=256)
def _meaning(prefix: str, suffix: str | None) -> tuple[Role | None, str, str]:
    """Return the role, the unit and the stem of the text about a number. Wide tables repeat it."""
    before = _words(prefix)
    words = before + _words(suffix or "")
    unit = ""
    # The letter of "s12" or "m3" is a stem.
    if words and words[-1] in _UNITS and not (suffix is not None and words == before == [words[-1][0]]):
        unit = words.pop()
    role = next((role for role, own in _ROLES.items() if not own.isdisjoint(words)), None)
    if words == ["x", "axis"]:
        role = "time"
    return _role_with(role, unit), unit, " ".join(words)


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text.replace("º", "°"))
    # A file in a legacy encoding shows µ and ° as replacement characters.
    text = re.sub("(\N{GREEK SMALL LETTER MU}|\ufffd+)(?=[smSV])", " u", text)
    text = re.sub("°|(?<![a-z])\ufffd+(?![a-z])", " deg ", text).replace("(in)", " inch")
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z]{3})(?=[A-Z])", " ", text).casefold())


def _role_with(role: Role | None, unit: str) -> Role | None:
    if unit in SECONDS and role in (None, "x", "sample"):
        return "time"
    return "angle" if unit in DEGREES and role is None else role


def headings_of(names: Sequence[str]) -> list[Heading]:
    """Return the headings of a line of names. A spreadsheet's run of letters says nothing: T is not time."""
    found = [heading(name) for name in names]
    if {"A", "B", "C"} <= {one.text for one in found}:
        return [Heading(one.text) if len(one.text) <= 2 else one for one in found]
    return found


def header_of(lines: Sequence[Sequence[str]]) -> list[Heading]:
    """Return the headings in some lines of names, units and remarks, which have a cell for each column."""
    rows = [headings_of(line) for line in lines]
    units = next((i for i in reversed(range(len(rows))) if _are_units(rows[i])), None)
    if units is None:
        return next((row for row in reversed(rows) if any(one.role for one in row)), rows[-1])
    names = rows[max(units - 1, 0)]
    return [name.with_unit(below.unit) for name, below in zip(names, rows[units], strict=True)]


def with_corner(headings: list[Heading]) -> list[Heading]:
    r"""Share a corner such as "time \ angle" between the first column and the numbers in the header.

    A slash does not tell which is which, so that corner says nothing.
    """
    for mark in "\\/":
        first, _, second = headings[0].text.partition(mark)
        rows = heading(first)
        columns = heading(second)
        if rows.role and columns.role and columns.stem:
            if mark == "/":
                return [Heading(), *headings[1:]]
            others = (one if one.stem else columns._replace(number=one.number) for one in headings[1:])
            return [rows, *others]
    return headings


def _are_units(row: Sequence[Heading]) -> bool:
    """Tell a line such as "second, Volt" or "(us), (a.u.)" from names, and from "Vertical Units, V"."""
    if not any(one.unit and not one.stem for one in row) or " " in row[0].text.strip("([ ])"):
        return False
    return not any(one.number is not None or (one.stem and one.role) for one in row)


class Series(NamedTuple):
    """The headings that are named alike but for a number, as ch0 to ch127 are.

    Attributes
    ----------
    members
        Their places among the headings.
    numbers
        Theirs, if those are all that tells them apart.
    """

    first: Heading
    members: list[int]
    numbers: list[float] | None


def series_in(headings: Sequence[Heading]) -> Series | None:
    """Return the series that makes up half of the `headings` or more."""
    stems = Counter(one.stem for one in headings if one.number is not None)
    for stem, count in stems.most_common(2):
        members = [i for i, one in enumerate(headings) if one.stem == stem and one.number is not None]
        first = headings[members[0]]
        # A column of times before each channel is no series of samples.
        beside_signals = first.role == "time" and 2 * count <= len(headings)
        fewest = 2 if first.role == "channel" else _FEWEST_IN_SERIES
        if count >= fewest and 2 * count >= len(headings) and not beside_signals:
            return Series(first, members, _numbers([headings[i] for i in members]))
    return None


def _numbers(members: Sequence[Heading]) -> list[float] | None:
    numbers = [one.number or 0.0 for one in members]
    if len({one.prefix for one in members}) > 1:
        return None
    prefix = members[0].prefix
    hyphenated = prefix[-1:].isalpha() and all(one.text.startswith(f"{prefix}-") for one in members)
    return [abs(number) for number in numbers] if hyphenated else numbers
