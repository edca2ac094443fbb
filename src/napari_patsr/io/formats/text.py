"""Tables of numbers in plain text, as oscilloscopes, MATLAB and spreadsheets save them."""

from pathlib import Path

from ..delimited import Table, lines_of, table_in
from ..format import Format, Trace
from ..oscilloscopes import export_in
from ..recording import Recording
from ..table_sinogram import recording_in, traces_in


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return the table as a sinogram."""
    return [recording_in(path, *export_in(lines_of(path)), variable)]


def traces(path: Path) -> dict[str, Trace]:
    """Return the table's signals, by their numbers from 1."""
    return traces_in(*export_in(lines_of(path)))


def table(path: Path) -> Table:
    """Return the table with all its columns."""
    return table_in(lines_of(path))


FORMAT = Format(load, traces=traces, table=table)
