"""Finds the line that names a table's columns, and with it the separator."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from enmhw.errors import InputError, quoted, suggestion
from enmhw.tables.cells import bare, folded, is_number

if TYPE_CHECKING:
    from _csv import Reader

MAX_TITLE_LINES, MAX_COLUMNS = 100, 20_000
_SEPARATORS = ",;\t| "


class Header(NamedTuple):
    start: int  # lines above it
    end: int  # lines above the rows
    separator: str
    cells: list[str]


def split(lines: Iterable[str], separator: str) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def header_naming(columns: Sequence[str], lines: list[str]) -> Header:
    """The first line that names them all."""
    wanted = {folded(bare(name)): name for name in columns}
    closest: dict[str, str] | None = None
    for header, below in _readings(lines):
        found = {folded(bare(cell)): cell for cell in header.cells}
        # A title can mention the columns too, with spaces between them.
        if wanted.keys() <= found.keys() and (header.separator != " " or any(map(is_number, below))):
            return header
        if closest is None or _likeness(found, wanted) > _likeness(closest, wanted):
            closest = found
    if closest is None:
        raise InputError("the file has no header line")
    missing = next((name for key, name in wanted.items() if key not in closest), columns[0])
    spare = (cell for key, cell in closest.items() if key not in wanted)
    raise InputError(f"no header names the column {quoted(missing)}{suggestion(missing, spare)}")


def likeliest_header(lines: list[str]) -> Header:
    """Of the lines of names that stand above numbers, the first of the widest."""
    best, most = None, 0.0
    for header, below in _readings(lines):
        named = [cell for name, cell in zip(header.cells, below, strict=False) if name.strip()]
        fits = any(map(is_number, named)) and not "".join(below[len(header.cells) :]).strip()
        # Spaces also stand beside other separators, so they are the last resort.
        width = 2 - 1 / len(named) if header.separator == " " and named else len(named)
        if fits and width > most and _are_names(header.cells):
            best, most = header, width
    if best is None:
        raise InputError("no line of column names stands above rows of numbers")
    above = lines[best.start - 1].split(best.separator) if best.start and best.separator != " " else []
    if len(above) == len(best.cells) > 2 and all(map(str.strip, above)) and _are_names(above):
        raise InputError(f"line {best.start} or {best.end} could be the header. Remove any units.")
    return best


def _are_names(cells: list[str]) -> bool:
    return not any(map(is_number, cells))


def _likeness(found: dict[str, str], wanted: dict[str, str]) -> tuple[int, bool]:
    return len(found.keys() & wanted.keys()), len(found) >= len(wanted)


def _readings(lines: list[str]) -> Iterator[tuple[Header, list[str]]]:
    """Each of the first lines as a header, under each separator, with the row below it."""
    filled = (index for index, line in enumerate(lines) if line.strip(_SEPARATORS + "\r\n"))
    starts = list(islice(filled, 2 * MAX_TITLE_LINES))
    for start in starts[: MAX_TITLE_LINES + 1]:
        for separator in _SEPARATORS:
            cells, end = _row_at(lines, start, separator)
            if len(cells) > MAX_COLUMNS:
                raise InputError(f"line {end} has more than the limit of {MAX_COLUMNS:,} columns")
            if cells:
                below = next((index for index in starts if index >= end and lines[index][:2] != "# "), None)
                yield (
                    Header(start, end, separator, cells),
                    [] if below is None else _row_at(lines, below, separator)[0],
                )


def _row_at(lines: list[str], start: int, separator: str) -> tuple[list[str], int]:
    """Its cells, and the line after it. A quoted cell may hold line breaks."""
    reader = split(lines[start : start + MAX_TITLE_LINES], separator)
    try:
        return next(reader), start + reader.line_num
    except csv.Error:
        return [], start
