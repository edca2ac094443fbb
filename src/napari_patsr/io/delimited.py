"""Finding the table in delimited text: its numbers, its header, and what else the text holds."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path

import numpy as np

from ..core.arrays import Floats, require_memory
from ..core.errors import PatsrError
from .headings import Heading, header_of, heading, headings_of, with_corner
from .labels import could_be_labels
from .paths import open_text

_EDGES = " \t\n;,|"
_DELIMITERS = (";", "|", ",", "\t", None)  # None is any run of blanks
# Empty lines and comments, but not a spreadsheet's #DIV/0! or #N/A.
_NO_CONTENT = re.compile(r'[\s;,|"]*+$|\s*+"?(%|//|```|#(?![A-Z/0]+[!?]|N/A|##))')
_COMMENT_MARK = re.compile(r"^\s*(%|//|#)+ ?")
_SETTING = re.compile(r"[^,;\t]*:\s*([,;\t]|$)")
_MISSING = re.compile(r"#.*|n/?a|null|none|missing|err(or)?|\?+|[-+]?∞", re.IGNORECASE)
_GARBLED = re.compile(r"[-+(]*[\d.,][-+()\d.,eE' ]*")
_MAY_BE_NUMBER = re.compile(r"\s*[-+\d.,nNiI]")
_DATE = re.compile(r"\d+([-./])\d+\1\d{4}|\d{4}([-./])\d+\2\d+")
_GROUPED = re.compile(r"\d[ ',.]\d{3}(?!\d).*[,.]|\d[ ']\d{3}(?!\d)")
_THOUSANDS_POINT = re.compile(r"\s*[-+]?(\d{1,3}|[1-9]\d{0,2}\.\d{3})\s*")
_EXPONENT = re.compile(r"\d[eE][-+]\d")
_NUMERALS = re.compile(r"[-+\d.,eE\s]+")
_DECIMAL = re.compile(r"\d[.,]\d")
_ONE_DECIMAL_COMMA = re.compile(r"\s*(-0,\d+|[-+]?\d+,0\d+)([eE][-+]?\d+)?\s*")
_ANY_DECIMAL_COMMA = re.compile(r"\s*[-+]?\d+(,\d+)?([eE][-+]?\d+)?\s*")
_SURELY_DECIMAL = re.compile(r"(?<!\d)0?,|\d{4},|,(?!\d{3}(?![\deE]))")
_LABEL_ROLES = ("time", "angle", "sample", "channel", "index", "frame", "auxiliary")

# Bytes for each of the file's: its lines, the float64 values of short numbers, and a float32 copy.
_MEMORY = 6
MOST_INPUTS = 8  # of an oscilloscope

# These are judgements.
_SAMPLE = 7  # lines from the file's second half, from which the delimiter and the columns are taken
_WIDE = 2000  # characters; of longer lines, three are enough
_HEADER_LINES = 4  # Origin writes three, for names, units and comments
_SETTINGS = 3  # numbers on a line above a wider table that are its size or its settings
_SCORED = 200  # characters of each line, by which a delimiter is judged
_NUMBER_WEIGHT = 3  # a cell that is a number makes up for so many that are not
_MOST_NOTES = 7  # on lines that are left out; the rest are counted


@dataclass(frozen=True, eq=False)
class Table:
    """The numbers of a text file, and the text about them.

    Attributes
    ----------
    headings
        One for each column of `values`, blank where there is no header.
    row_headings
        One for each row, if a column of text comes first.
    lines
        Each row's line in the file, counted from 1.
    blocks
        The number of rows in each run that empty lines or text set apart.
    titled
        Whether text stands between all the blocks, and not only empty lines.
    notes
        What was left out.
    """

    values: Floats
    headings: Sequence[Heading]
    row_headings: Sequence[Heading] = ()
    lines: Sequence[int] = ()
    blocks: tuple[int, ...] = ()
    titled: bool = False
    notes: tuple[str, ...] = ()


def lines_of(path: Path) -> list[str]:
    """Return a text file's lines, with typographic signs and spaces made plain."""
    require_memory(_MEMORY * path.stat().st_size, "This table", "Save it as .npy or .mat.")
    with open_text(path) as file:
        lines = [line if line.isascii() else _plain(line) for line in file]
    if "\0" in "".join(lines[:_SAMPLE] + lines[-1:]):
        raise PatsrError("It is not text. Save it as CSV UTF-8; for raw binary, give its type and shape.")
    _join_wrapped_names(lines)
    return lines


def _join_wrapped_names(lines: list[str]) -> None:
    """Put a header whose quoted cells hold line breaks on its last line. All lines keep their numbers."""
    start = None
    for i, line in enumerate(lines):
        if '"' not in line:
            start = None
        elif line.count('"') % 2:
            if start is None:
                start = i if line.rpartition('"')[2][:1].isalpha() else None
            else:
                joined = " ".join(part.rstrip("\n") for part in lines[start : i + 1])
                lines[start : i + 1] = ["\n"] * (i - start) + [joined + "\n"]
                start = None


def _plain(line: str) -> str:
    return unicodedata.normalize("NFKC", line.replace("º", "°")).replace("\N{MINUS SIGN}", "-")


def is_number(cell: str) -> bool:
    """Tell whether a cell holds a number, with a decimal point or a decimal comma."""
    if not _MAY_BE_NUMBER.match(cell):  # which is quicker than an exception
        return False
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return "_" not in cell


def cells_of(line: str, delimiter: str | None) -> list[str]:
    """Return a line's cells, less any empty ones at its end."""
    line = line.rstrip(_EDGES)
    if '"' not in line:
        return line.split(delimiter)
    cells = next(csv.reader([line.lstrip(" ")], delimiter=delimiter or " ", skipinitialspace=True))
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def table_in(lines: Sequence[str]) -> Table:
    """Return the table among the `lines`. A damaged row is refused, wherever it is."""
    content = [i for i, line in enumerate(lines) if not _NO_CONTENT.match(line)]
    half = content[len(content) // 2 :]
    count = _SAMPLE if half and len(lines[half[0]]) < _WIDE else 3
    layout = _Layout.of([lines[i] for i in half[:: len(half) // count + 1]])
    first, last = layout.extent(lines, content)
    rows = content[first : last + 1]
    header = layout.header(lines, rows[0])
    outside = [
        i for i in content[:first] + content[last + 1 :] if layout.looks_numeric(lines[i], below=i > rows[0])
    ]
    if len(content) < len(lines):
        comments = sorted(set(range(len(lines))).difference(content))
        outside += [i for i in comments if _is_nearly_numbers([_COMMENT_MARK.sub("", lines[i])])]
    left_out = sorted(set(outside).difference(header))
    notes = [
        f"Line {i + 1} is no row of the table, and is left out: {_quoted(lines[i])}."
        for i in left_out[:_MOST_NOTES]
    ]
    if len(left_out) > _MOST_NOTES:
        notes.append(f"So are {len(left_out) - _MOST_NOTES:,} more lines of numbers.")
    notes += layout.empty_edges(lines, rows, has_header=bool(header))
    headings = with_corner(header_of([header[i] for i in sorted(header)])) if header else []
    headings += [Heading()] * (layout.width - len(headings))
    titles: list[int] = []
    if plain := layout.plain_values(lines, rows):
        values, texts = plain
    else:
        values, rows, texts, titles = layout.any_values(lines, rows, {lines[i].strip() for i in header})
    if layout.delimiter != ",":
        _require_decimal_points(values, [lines[i] for i in rows], layout, rows)
    blocks, titled = _blocks(lines, rows, titles)
    row_names = _row_names(texts, layout.columns[0])
    for column in sorted({*range(len(headings)), *texts} - {*layout.columns, *row_names}):
        name = headings[column] if column < len(headings) else Heading()
        unnamed_inside = not header and layout.columns[0] < column < layout.width
        notes += _left_out(column, name, texts.get(column), rows, must_be_filled=unnamed_inside)
    return Table(
        values,
        [headings[column] for column in layout.columns],
        headings_of(texts[row_names[0]]) if row_names else (),
        [i + 1 for i in rows],
        blocks,
        titled,
        tuple(notes),
    )


def _quoted(text: str) -> str:
    return repr(text.strip()[:40])


def _is_damaged(cell: str) -> bool:
    """Tell a cell that stands for a number, such as n/a or (1.5), from a word."""
    return bool(_MISSING.fullmatch(cell.strip())) or _is_garbled(cell)


def _is_garbled(cell: str) -> bool:
    return bool(_GARBLED.fullmatch(cell.strip())) and not _DATE.match(cell.strip())


def _is_nearly_numbers(cells: Sequence[str]) -> bool:
    """Tell a line of decimal numbers in which a stray character has spoilt one, or joined two."""
    line = " ".join(cells)
    is_decimal = _DECIMAL.search(line) or _EXPONENT.search(line)
    return bool(is_decimal and not _DATE.search(line) and len(_NUMERALS.sub("", line)) <= 1)


def _not_a_number(line: int, cell: str) -> PatsrError:
    if not cell.strip():
        return PatsrError(f"Line {line} has an empty cell. Fill it in.")
    if "∞" in cell:
        hint = " An oscilloscope writes that for a value beyond its range."
    else:
        hint = " Save the table without thousands separators." if _GROUPED.search(cell) else ""
    return PatsrError(f"Line {line} holds {_quoted(cell)}, which is not a number.{hint}")


def _delimiter(sample: Sequence[str]) -> str | None:
    """Return the delimiter that cuts the `sample` lines into the most numbers and the fewest other cells."""
    if any(map(_ONE_DECIMAL_COMMA.fullmatch, sample)) and all(map(_ANY_DECIMAL_COMMA.fullmatch, sample)):
        return None  # one column, for no whole number is written 05 or -0
    starts = [line[:_SCORED] for line in sample]

    def score(delimiter: str | None) -> int:
        cells = (cell for line in starts for cell in cells_of(line, delimiter) if cell.strip())
        return sum(_NUMBER_WEIGHT if is_number(cell) else -1 for cell in cells)

    return max((mark for mark in _DELIMITERS if mark is None or mark in "".join(starts)), key=score)


@dataclass(frozen=True)
class _Layout:
    """How a table's lines are cut into cells, and which of those are its `columns` of numbers."""

    delimiter: str | None
    columns: list[int]

    @classmethod
    def of(cls, sample: Sequence[str]) -> "_Layout":
        delimiter = _delimiter(sample)
        numeric = [_meant_as_numbers(cells_of(line, delimiter)) for line in sample]
        if not (ends := Counter(columns[-1] for columns in numeric if columns)):
            raise PatsrError("It holds no table of numbers.")
        end = max(ends, key=lambda end: (ends[end], end))
        rows = [own for own in numeric if own[-1:] == [end]]
        return cls(delimiter, sorted({column for own in rows for column in own}))

    @property
    def width(self) -> int:
        return self.columns[-1] + 1

    def own(self, cells: Sequence[str]) -> list[str]:
        """Return the cells of a line that are in the columns of numbers."""
        return [cells[column].strip() for column in self.columns if column < len(cells)]

    def extent(self, lines: Sequence[str], content: Sequence[int]) -> tuple[int, int]:
        """Return the places in `content` of the first and the last row, damaged ones included."""

        def cells(place: int) -> list[str]:
            return cells_of(lines[content[place]], self.delimiter)

        def is_whole(place: int) -> bool:
            own = cells(place)
            starts_well = len(own) >= self.width and is_number(own[self.columns[0]])
            return starts_well and set(_numeric(own)) >= set(self.columns)

        middle = len(content) // 2  # a row in the second half gave the columns, but may not be whole
        first = next(filter(is_whole, range(len(content))), middle)
        last = next(filter(is_whole, reversed(range(len(content)))), middle)
        while first > 0 and self._is_row_above(cells(first - 1), cells(first - 2) if first > 1 else []):
            first -= 1
        while last + 1 < len(content) and (self._is_row(cells(last + 1)) or self._fits(cells(last + 1))):
            last += 1
        return first, last

    def _is_row(self, cells: Sequence[str]) -> bool:
        """Tell a row, even a damaged one, from a title, a header or a setting such as "Points, 2000"."""
        own = [cell for cell in self.own(cells) if cell]
        if _is_nearly_numbers(cells):
            return True
        if not (numbers := len(_numeric(own))):
            return bool(own) and all(map(_is_damaged, own))
        words = sum(not (is_number(cell) or _is_damaged(cell) or _DECIMAL.search(cell)) for cell in own)
        return not cells[0].rstrip().endswith(":") and (numbers > words or is_number(own[0]))

    def _fits(self, cells: Sequence[str]) -> bool:
        """Tell whether a line is as wide as the table and holds a number, whatever else it holds."""
        return len(cells) == self.width and any(map(is_number, self.own(cells)))

    def _is_row_above(self, cells: Sequence[str], before: Sequence[str]) -> bool:
        follows_names = len(before) >= max(2, self.width) and all(heading(name).role for name in before)
        if follows_names and self.width <= _SETTINGS and self._fits(cells):
            return True
        if self._is_numbered_header(cells) or self._is_settings(cells):
            return False
        return self._is_row(cells) or (follows_names and self._fits(cells))

    def _is_settings(self, cells: Sequence[str]) -> bool:
        """Tell a few numbers above a table, such as its size, from a row that is cut short."""
        if self.width > 2 * _SETTINGS:
            joined = any((self.delimiter or " ") in cell.strip() for cell in cells)  # by a stray quote
            return len(cells) <= _SETTINGS and not joined
        return len(cells) < self.width and all(cell.strip().isdecimal() for cell in cells)

    def _is_numbered_header(self, cells: Sequence[str]) -> bool:
        """Tell a header in which numbers are names, such as "time, 0, 1, 2"."""
        if len(cells) < self.width or not (numeric := _numeric(cells)):
            return False
        words = [cell.strip() for cell in cells if not is_number(cell)]
        if not words or any(map(_is_damaged, words)):
            return False
        numbers = np.array([float(cells[i].replace(",", ".")) for i in numeric])
        named = any(heading(word).role in _LABEL_ROLES for word in words)
        if len(numbers) > 1 and named:
            return True
        if len(numbers) <= _SETTINGS:  # pandas's count from 0, or an oscilloscope's inputs
            whole = all(cells[i].strip().isdecimal() for i in numeric)
            counted = np.array_equal(numbers, np.arange(len(numbers))) and not is_number(cells[0])
            return whole and (counted or (named and numbers.max() <= MOST_INPUTS))
        return could_be_labels(numbers, among_fractions=True)

    def looks_numeric(self, line: str, *, below: bool) -> bool:
        """Tell whether a line outside the table could have been meant as data."""
        cells = cells_of(line, self.delimiter)
        numbers = len(_numeric(cells))
        return numbers > 0 and (below or numbers == len(cells))

    def empty_edges(self, lines: Sequence[str], rows: Sequence[int], *, has_header: bool) -> list[str]:
        """Return notes on empty cells about the table, which is how pandas writes a dead channel's NaN."""
        if self.delimiter not in (",", ";") or self.width <= _SETTINGS:
            return []
        empty = self.delimiter * (self.width - 1)
        beside = [i for i in (rows[0] - 1, rows[-1] + 1) if 0 <= i < len(lines)]
        places = [f"Line {i + 1}" for i in beside if lines[i].strip() == empty]
        if not has_header and all(lines[i].startswith(self.delimiter) for i in rows):
            places.append("Column 1")
        return [
            f"{place} is empty, and is left out. If it is a channel, fill it with zeros." for place in places
        ]

    def header(self, lines: Sequence[str], first: int) -> dict[int, list[str]]:
        """Return the lines of names and units above the row on line `first`, by line, equally long."""
        above = (i for i in reversed(range(first)) if lines[i].strip(_EDGES + '"'))
        header: dict[int, list[str]] = {}
        longest = 0
        for i in islice(above, _HEADER_LINES):
            names = self._names(lines[i], lines[first])
            # Above a narrow table, settings look like names.
            if not names and (_NO_CONTENT.match(lines[i]) or self.width > _SETTINGS):
                continue
            if not names or 0 < longest < len(names):
                break
            longest = longest or len(names)
            header[i] = names + [""] * (longest - len(names))
        return header

    def _names(self, line: str, row: str) -> list[str]:
        """Return a name for each column, and for any empty one after them; nothing if the line has none."""
        line = _COMMENT_MARK.sub("", line)
        if _SETTING.match(line):
            return []
        names = cells_of(line, self.delimiter)
        if self.delimiter is None:
            spaced = re.findall(r'"[^"]*"|\S+(?: [(\[]\S*[)\]])?', line)
            ways = [spaced, re.split(r"\s\s+|\t", line.strip()), *(cells_of(line, mark) for mark in ",;")]
            names = next((way for way in ways if len(way) == self.width), spaced)
            names = [name.strip('"') for name in names]
        if _numeric(names) and not self._is_numbered_header(names):
            return []
        cut = len(line.split(self.delimiter)) if self.delimiter else len(names)
        first_cell = cells_of(row, self.delimiter)[0].strip()
        if len(names) < self.width <= cut:
            return names + [""] * (self.width - len(names))
        if len(names) == self.width - 1 > 1 and (first_cell in ("0", "1") or not is_number(first_cell)):
            return ["", *names]  # R, and pandas on request, give the rows' names no heading
        if len(names) > self.width and self.delimiter:
            return names if len(names) <= len(row.split(self.delimiter)) or self.width > _SETTINGS else []
        return names if len(names) == self.width else []

    def plain_values(
        self, lines: Sequence[str], rows: Sequence[int]
    ) -> tuple[Floats, dict[int, list[str]]] | None:
        """Return the values and any names before them, if the rows hold nothing else. That is quick."""
        skipped = self.columns[0]
        if skipped > 1 or len(self.columns) < self.width - skipped:
            return None
        texts: dict[int, list[str]] = {}
        numbers: Iterable[str] = (lines[i] for i in rows)
        if skipped:
            if any('"' in lines[i] for i in rows):
                return None
            names = [lines[i].split(self.delimiter, 1)[0].strip() for i in rows]
            texts = {0: names} if any(names) else {}
            numbers = (row.split(self.delimiter, 1)[-1] for row in numbers)
        if self.delimiter != "," and any("," in lines[i] for i in rows):
            if not _has_decimal_commas([lines[i] for i in rows]):
                return None
            numbers = (row.replace(",", ".") for row in numbers)
        if lines[rows[0]].rstrip().endswith(tuple(_EDGES)) or self.delimiter == "\t":
            numbers = (row.rstrip(_EDGES) for row in numbers)
        if skipped:  # a row with only its name must fail, where `loadtxt` would skip it
            numbers = (row if row.strip() else "?" for row in numbers)
        try:
            values = _load(numbers, self.delimiter)
        except ValueError:
            return None
        return (values, texts) if values.shape == (len(rows), len(self.columns)) else None

    def any_values(
        self, lines: Sequence[str], candidates: Sequence[int], header: set[str]
    ) -> tuple[Floats, list[int], dict[int, list[str]], list[int]]:
        """Return the values, the lines that they are on, each column of text, and the lines of titles."""
        rows: list[int] = []
        titles: list[int] = []
        numbers: list[str] = []
        texts: dict[int, list[str]] = {}
        inside = sorted(set(range(self.width)) - set(self.columns))
        for i in candidates:
            cells = cells_of(lines[i], self.delimiter)
            starts_well = len(cells) >= self.width and is_number(cells[self.columns[0]])
            if not starts_well and (
                lines[i].strip() in header or not (self._is_row(cells) or self._fits(cells))
            ):
                titles.append(i)
                continue
            if len(cells) < self.width or _numeric(cells[self.width :]):
                raise PatsrError(f"Line {i + 1} has {len(cells)} values, but other rows have {self.width}.")
            for column in (*inside, *range(self.width, len(cells))):
                if cell := cells[column].strip():
                    own = texts.setdefault(column, [])
                    own += [""] * (len(rows) - len(own)) + [cell]
            rows.append(i)
            numbers.append("\0".join([cells[j] for j in self.columns] if inside else cells[: self.width]))
        if any("," in row for row in numbers):
            _require_decimal_commas(numbers, rows)
        try:
            values = _load((row.replace(",", ".").replace("\0", ",") or "?" for row in numbers), ",")
        except ValueError as error:
            raise _not_a_number(*_first_cell(numbers, rows, lambda cell: not is_number(cell))) from error
        return values, rows, {j: own + [""] * (len(rows) - len(own)) for j, own in texts.items()}, titles


def _numeric(cells: Sequence[str]) -> list[int]:
    """Return the places of the numbers among the `cells`. Most rows hold nothing else after the first."""
    others = "\0".join(cells[1:]).replace(",", ".")
    if "_" not in others:
        with suppress(ValueError):
            sum(map(float, others.split("\0")))  # only to raise if one is no number
            first = 0 if is_number(cells[0]) else 1
            return list(range(first, len(cells)))
    candidates = compress(range(len(cells)), map(_MAY_BE_NUMBER.match, cells))
    return [i for i in candidates if is_number(cells[i])]


def _meant_as_numbers(cells: Sequence[str]) -> list[int]:
    """Return the places of the numbers, and of such cells as "1 921" beside them."""
    if len(numeric := _numeric(cells)) in (0, len(cells)):
        return numeric
    others = set(range(len(cells))).difference(numeric)
    return sorted([*numeric, *(i for i in others if _is_garbled(cells[i]))])


def _load(rows: Iterable[str], delimiter: str | None) -> Floats:
    # Between a generator's rows, the viewer's thread can take the GIL.
    return np.loadtxt(rows, delimiter=delimiter, comments=None, ndmin=2)


def _first_cell(numbers: Sequence[str], rows: Sequence[int], test: Callable[[str], bool]) -> tuple[int, str]:
    cells = ((i + 1, cell) for i, row in zip(rows, numbers, strict=True) for cell in row.split("\0"))
    return next(((line, cell) for line, cell in cells if test(cell)), (rows[0] + 1, numbers[0]))


def _has_decimal_commas(rows: Sequence[str]) -> bool:
    return not any("." in row for row in rows) and any(map(_SURELY_DECIMAL.search, rows))


def _require_decimal_commas(numbers: Sequence[str], rows: Sequence[int]) -> None:
    """Refuse commas that may be separating thousands."""
    if not _has_decimal_commas(numbers):
        line, cell = _first_cell(numbers, rows, lambda cell: "," in cell)
        raise PatsrError(
            f"Line {line} holds {_quoted(cell)}, whose comma could mark decimals or thousands. "
            "Save the table with decimal points and no thousands separators."
        )


def _require_decimal_points(
    values: Floats, lines: Sequence[str], layout: _Layout, rows: Sequence[int]
) -> None:
    """Refuse points that separate thousands, as where a column holds 1.921 beside 396."""
    cells = (cell for line in lines for cell in layout.own(cells_of(line, layout.delimiter)))
    if not all(map(_THOUSANDS_POINT.fullmatch, cells)):
        return
    pointed = values != np.round(values)
    mixed = np.abs(values[:, pointed.any(axis=0)])
    if mixed.size and mixed.max() > 2 * np.abs(values[pointed]).max():
        row, column = np.argwhere(pointed)[0]
        raise PatsrError(
            f"Line {rows[row] + 1} holds {values[row, column]:.3f}, whose point could mark decimals or "
            "thousands. Save the table without thousands separators."
        )


def _blocks(lines: Sequence[str], rows: Sequence[int], titles: Sequence[int]) -> tuple[tuple[int, ...], bool]:
    """Return the lengths of the runs of `rows`, and whether text parts them all."""
    starts: list[int] = (np.flatnonzero(np.diff(rows) > 1) + 1).tolist()
    lengths = tuple(np.diff([0, *starts, len(rows)]).tolist())
    titled = len(starts) > 0 and all(
        any(line.strip(_EDGES + '"') for line in lines[rows[start - 1] + 1 : rows[start]]) for start in starts
    )
    if titles and not (titled and len(set(lengths)) == 1 and lengths[0] > _SETTINGS):
        raise PatsrError(
            f"Line {titles[0] + 1} holds {_quoted(lines[titles[0]])}, which is no row of numbers, and does "
            "not part the table into equal blocks. Remove it, or give each table its own file."
        )
    return lengths, titled


def _row_names(texts: dict[int, list[str]], first_numeric: int) -> list[int]:
    """Return the first column of names before the numbers, in a list of one or none."""
    before = (column for column in sorted(texts) if column < first_numeric and all(texts[column][1:]))
    return [column for column in before if not all(map(_stands_for_value, filter(None, texts[column])))][:1]


def _stands_for_value(cell: str) -> bool:
    """Tell a number, also a damaged one or one with a unit such as "0.3 V", from a name or a label."""
    name = heading(cell)
    return is_number(cell) or _is_damaged(cell) or bool(name.unit and not name.stem and not name.role)


def _left_out(
    column: int, name: Heading, cells: list[str] | None, rows: Sequence[int], *, must_be_filled: bool
) -> list[str]:
    """Return the note on a column that holds no numbers, or refuse it if it should."""
    title = f"The column {name.text!r}" if name.text else f"Column {column + 1}"
    if cells is None:
        if must_be_filled or (name.text and name.role != "auxiliary"):
            raise PatsrError(f"{title} is empty. Remove it, or fill a dead channel with zeros.")
        return []
    numeric = any(is_number(cell) or _is_damaged(cell) or heading(cell).unit for cell in cells[:_SAMPLE])
    if name.role != "auxiliary" and (must_be_filled or numeric or (name.role and name.number is not None)):
        row = next((row for row, cell in enumerate(cells) if not is_number(cell)), 0)
        raise _not_a_number(rows[row] + 1, cells[row])
    return [f"{title} holds text, and is left out."]
