"""Telling a table's signals from its labels.

A header is believed. Unnamed labels are taken only for what they can be nothing but: a count, a full turn, or
times that agree with the sampling rate. Anything else on which the image depends is asked about.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.acquisition import AcquisitionFields
from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.units import SAMPLING_RATE
from .coordinates import LENGTH_ROLES, detectors_at, has_coordinates
from .delimited import Table
from .description import Description
from .headings import METRES, Heading, Role, Series, series_in
from .labels import could_be_labels, full_turn, is_numbering, period_of, ramp_of

OF_TIME = ("time", "sample")
OF_DETECTORS = ("angle", "channel")
FEWEST_ROWS = 4  # in a block that could be a frame; a judgement


@dataclass(frozen=True, eq=False)
class Labels:
    """The labels of the rows, or of the columns.

    Attributes
    ----------
    where
        What a message calls them, such as "column 'time'".
    doubtful
        Whether they could be a signal too.
    """

    values: Floats
    name: Heading
    where: str
    doubtful: bool = False

    @property
    def role(self) -> Role | None:
        """What they stand for."""
        return self.name.role


def _transposed(table: Table) -> Table:
    blank = [Heading()] * len(table.values)
    headings = list(table.row_headings or blank)
    # In the corner, "channel" is the heading of the names below it, and not of the times beside it.
    series = series_in(headings)
    if series and 0 not in series.members and headings[0].role in (series.first.role, "index"):
        headings[0] = Heading()
    row_headings = table.headings if any(name.text for name in table.headings) else ()
    return Table(table.values.T, headings, row_headings, notes=table.notes)


class LabelledTable:
    """A table's columns, sorted into signals and labels. It is transposed if its named labels are rows.

    Attributes
    ----------
    kept, auxiliary
        The columns of signals, and those of a trigger or the like.
    row_labels, column_labels, frames
        The columns that label the rows, what labels the columns, and one that parts the rows into frames.
    counts
        The numbers of traces that the described detectors allow; none if they leave that open.
    column, row
        What a message calls those, as the file has them.
    """

    def __init__(self, table: Table, description: Description | None) -> None:
        self.description = description
        stated = description.stated if description else AcquisitionFields()
        self.detectors = stated.get("detectors")
        self.rate = stated.get("sampling_rate") and SAMPLING_RATE.check(
            "sampling rate", stated["sampling_rate"]
        )
        self.counts: set[int] = set()
        if description and self.detectors and (count := self.detectors.count):
            left_out = len(description.options.leave_out or ())
            self.counts = {count, len(self.detectors.channels), count + left_out}
        self.notes = list(table.notes)
        self.stated = AcquisitionFields()
        self.transposed = self._must_transpose(table)
        self.table = _transposed(table) if self.transposed else table
        self.column, self.row = ("row", "column") if self.transposed else ("column", "row")
        self.values = self.table.values
        self.headings = self.table.headings
        self.kept = list(range(len(self.headings)))  # the columns of signals
        self.auxiliary: list[int] = []
        self.row_labels: list[Labels] = []
        self.column_labels: Labels | None = None
        self.frames: Labels | None = None
        self.series = series_in(self.headings)
        self._take_named_columns()
        self._take_unnamed_labels()
        self._take_names_as_labels()

    @staticmethod
    def _must_transpose(table: Table) -> bool:
        """Tell whether a row is named as labels, such as "time", or stands in the header's place."""
        series = series_in(table.row_headings)
        members = set(series.members if series else ())
        odd = [name for i, name in enumerate(table.row_headings) if i not in members]
        is_labels = any(name.role in ("time", "angle", "auxiliary") for name in odd)
        if not is_labels and not (members and odd):
            return False
        if len(table.blocks) > 1 and min(table.blocks) >= FEWEST_ROWS:
            raise PatsrError("It holds several blocks of named rows. Give each its own file.")
        return True

    def _ask(self, question: str) -> None:
        """Refuse with a `question`. With no description yet, the caller goes on with the likelier reading."""
        if self.description is not None:
            raise PatsrError(question)

    def _called(self, column: int) -> str:
        text = self.headings[column].text
        return f"{self.column} {text!r}" if text else f"{self.column} {column + 1}"

    def _take(self, column: int, name: Heading, *, doubtful: bool = False) -> None:
        self.kept.remove(column)
        self.row_labels.append(Labels(self.values[:, column], name, self._called(column), doubtful))

    def _take_named_columns(self) -> None:
        members = set(self.series.members if self.series else ())
        named = {j: name for j, name in enumerate(self.headings) if name.role and j not in members}
        lengths = {j: name for j, name in named.items() if name.role in LENGTH_ROLES and name.unit in METRES}
        placed = lengths | {j: name for j, name in named.items() if name.role == "angle"}
        if has_coordinates(placed.values()):
            self.stated["detectors"] = detectors_at(self.values[:, list(placed)], list(placed.values()), 1.0)
        for column, name in named.items():
            values = self.values[:, column]
            if name.role == "channel" and not self._names_channels(values, name):
                continue
            if name.role in LENGTH_ROLES and column not in lengths:
                continue  # X and Y may be any two columns
            if name.role == "index" and not could_be_labels(values, among_fractions=True):
                continue
            if name.role == "frame":
                self.kept.remove(column)
                self.frames = Labels(values, name, self._called(column))
            elif name.role == "auxiliary":
                self.kept.remove(column)
                self.auxiliary.append(column)
            elif column in lengths:
                self._take(column, Heading(role="channel" if "detectors" in self.stated else None))
            else:
                self._take(column, name)

    def _names_channels(self, values: Floats, name: Heading) -> bool:
        """Tell a column "channel" that lists them from a column "detector" that is one."""
        listed = np.unique(values)
        whole = bool(np.isfinite(listed).all() and (listed == np.round(listed)).all())
        in_runs = np.count_nonzero(np.diff(values)) == len(listed) - 1 or period_of(values) == len(listed)
        return name.number is None and whole and in_runs and len(self.kept) > 1

    def _take_unnamed_labels(self) -> None:
        """Look for labels in the first two columns, the last or every second one, and in the first row."""
        headed = any(name.text for name in self.headings)
        before = (list(self.kept), list(self.row_labels))
        if not headed and len(self.values) > 1:
            self._take_unnamed_columns(self.values[1:])
            top = self.values[0, self.kept]
            if could_be_labels(top, among_fractions=_has_fractions(self.values[-1, self.kept])):
                # pandas numbers a column of labels along with the others.
                counted = np.array_equal(self.values[0], np.arange(len(self.headings)))
                labels = self._unnamed(
                    np.arange(len(top), dtype=float) if counted else top, f"first {self.row}"
                )
                if not (labels.doubtful and self._is_signal(len(self.values))):
                    self.values = self.values[1:]
                    self.column_labels = labels
            self.kept, self.row_labels = before
        self._take_unnamed_columns(self.values)

    def _take_unnamed_columns(self, values: Floats) -> None:
        def labels_in(place: int) -> Labels | None:
            if len(self.kept) < 2 or self.headings[column := self.kept[place]].role in OF_DETECTORS:
                return None
            if not could_be_labels(values[:, column], among_fractions=_has_fractions(values[-1, self.kept])):
                return None
            labels = self._unnamed(values[:, column], self._called(column))
            return None if labels.doubtful and self._is_signal(len(self.kept)) else labels

        def take(place: int, labels: Labels) -> None:
            del self.kept[place]
            self.row_labels.append(labels)

        def only_counted() -> bool:
            return all(labels.role == "index" for labels in self.row_labels)

        if (labels := labels_in(0)) and labels.role == "index":
            take(0, labels)
            labels = labels_in(0)
        if not only_counted():
            return
        if labels is None:
            if not self.row_labels and (labels := labels_in(-1)):
                take(-1, labels)
            return
        paired = len(self.kept) % 2 == 0 and len(self.kept) > 2
        if paired and (second := labels_in(2)) and second.role == labels.role and labels_in(-2):
            for place in reversed(range(2, len(self.kept), 2)):
                column = self.kept[place]
                take(place, replace(labels, values=values[:, column], where=self._called(column)))
        take(0, labels)

    def _is_signal(self, traces: int) -> bool:
        """Tell whether the number of detectors needs all of so many `traces`, with the one in doubt."""
        return traces in self.counts and traces - 1 not in self.counts

    def _unnamed(self, values: Floats, where: str) -> Labels:
        """Return labels with the role that their values can only have."""
        if (degrees := full_turn(values)) is not None:
            return Labels(degrees, Heading(role="angle", unit="deg"), where)
        once = values[: period_of(values)]
        if is_numbering(once):
            return Labels(values, Heading(role="index"), where)
        ramp = ramp_of(once)
        if ramp and (ramp.unit_at(self.rate) if self.rate else ramp.is_seconds):
            return Labels(values, Heading(role="time"), where)
        return Labels(values, Heading(), where, doubtful=True)

    def _take_names_as_labels(self) -> None:
        """Take labels from the numbers in names such as "ch3", "22.5°" and "0.025 µs"."""
        names = ("header", "column of names")
        if labels := self._labels_of(self.series, self.kept, names[self.transposed]):
            self.column_labels = labels
        rows = range(len(self.values))
        if labels := self._labels_of(series_in(self.table.row_headings), rows, names[not self.transposed]):
            self.row_labels.append(labels)

    def _labels_of(self, series: Series | None, places: Sequence[int], where: str) -> Labels | None:
        if series is None:
            return None
        name = series.first
        role = name.role if name.role in (*OF_TIME, *OF_DETECTORS) else None
        numbers = dict(zip(series.members, series.numbers or (), strict=False))
        alike = [place for place in places if place in numbers or not self._is_odd(place, places)]
        if not numbers.keys() >= set(alike) or len(set(numbers.values())) < len(numbers):
            role = {"time": "sample", "angle": "channel"}.get(role or "", role)  # type: ignore[assignment]
            return Labels(np.arange(len(alike), dtype=float), Heading(role=role or "index"), where)
        values = np.array([numbers[place] for place in alike])
        if not name.stem and role is None:
            counted = np.array_equal(list(numbers.values()), np.arange(len(numbers)))
            labels = self._unnamed(np.arange(len(values), dtype=float) if counted else values, where)
            return replace(labels, doubtful=False)
        if role == "angle" and not name.unit and is_numbering(values):
            role = "channel"
        if role is None:  # such as Var2, Var3: an order, but no place in time
            return Labels(values - values.min(), Heading(role="index"), where)
        return Labels(values, name._replace(role=role), where)

    def _is_odd(self, place: int, places: Sequence[int]) -> bool:
        """Tell whether a column is named unlike the series of signals that it stands beside."""
        if self.series is None or places is not self.kept:
            return False
        name = self.headings[place]
        stem = self.series.first.stem
        return not (name.stem.startswith(stem) if stem else name.number is not None and not name.stem)


def _has_fractions(values: Floats) -> bool:
    return bool(len(values) and (values != np.round(values)).mean() >= 0.5)
