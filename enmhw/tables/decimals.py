"""Columns as numbers, whether the table has decimal points or decimal commas."""

import math
import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from enmhw.errors import quoted
from enmhw.progress import status
from enmhw.tables.cells import is_number
from enmhw.tables.table import Row, Table

LARGEST = 1e29  # a column's range, with its margins, must fit in a controller file
_CELLS_AT_ONCE = 50_000
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1.023 is a thousand and more in half of the world


def numbers(table: Table, columns: Sequence[str]) -> NDArray[np.float64]:
    """As [row, column]."""
    places, reader = list(map(table.place, columns)), _Reader(table, columns)
    if (clean := reader.whole_table()) is not None:
        return clean if places == list(range(clean.shape[1])) else clean[:, places]
    rows, blocks = table.rows(columns), [np.empty((0, len(columns)))]
    while chunk := list(islice(rows, 1 + _CELLS_AT_ONCE // (1 + len(columns)))):
        blocks.append(reader.block(chunk))
        status(f"{table.path}: line {chunk[-1][0]:,}")
    reader.check_marks()
    return np.concatenate(blocks)


def _in_range(block: NDArray[np.float64]) -> bool:
    return bool(-LARGEST < block.min(initial=0) <= block.max(initial=0) < LARGEST)


class _Reader:
    """Takes a point or a comma as a decimal mark, and at the end checks that each can only have been one."""

    def __init__(self, table: Table, columns: Sequence[str]) -> None:
        self._table, self._columns = table, columns
        # For each mark, the first cell that has it, and the first line on which it cannot group thousands.
        self._seen: dict[str, tuple[int, str]] = {}
        self._proven: dict[str, int] = {} if table.separator == ";" else {".": 0}
        for line, cells in table.sample if table.separator != "," else ():  # other columns are evidence too
            for cell in filter(is_number, cells):
                self._weigh(line, cell.strip().replace("−", "-"))

    def whole_table(self) -> NDArray[np.float64] | None:
        """At NumPy's speed, if it is nothing but plain numbers with one decimal mark."""
        body, separator = self._table.body, self._table.separator
        marks = {mark for mark in ".," if mark != separator and any(mark in line for line in body)}
        if len(marks) > 1 or not marks <= self._proven.keys() or not any(map(str.strip, body)):
            return None
        lines = (line.replace(",", ".") for line in body) if "," in marks else body
        try:
            block = np.loadtxt(lines, delimiter=separator.strip(" ") or None, comments=None, ndmin=2)
        except ValueError:
            return None
        return block if block.shape[1] == len(self._table.header) and _in_range(block) else None

    def block(self, rows: list[Row]) -> NDArray[np.float64]:
        cells = [cell for _, row in rows for cell in row]
        text = "".join(cells)
        if "_" not in text and all(
            mark in self._proven and mark in self._seen for mark in ".," if mark in text
        ):
            try:
                block = np.array([cell.replace(",", ".") for cell in cells] if "," in text else cells, float)
                if _in_range(block):
                    return block.reshape(len(rows), -1)
            except ValueError:
                pass  # some cell needs a closer look
        return np.array(
            [
                [self._number(line, *pair) for pair in zip(self._columns, row, strict=True)]
                for line, row in rows
            ]
        )

    def check_marks(self) -> None:
        if "," in self._proven and "." in self._seen:
            line, text = self._seen["."]
            problem = f"{text} has a point, but line {self._proven[',']} has a decimal comma"
            raise self._table.fault(line, f"{problem}. Save the numbers with one mark and no grouping.")
        for mark, (line, text) in self._seen.items():
            if mark not in self._proven:
                problem = f"{text} may be a fraction or have a thousands separator"
                raise self._table.fault(
                    line, f"{problem}. Save the numbers with decimal points and no grouping."
                )

    def _number(self, line: int, column: str, cell: str) -> float:
        text = cell.strip().replace("−", "-")
        number = float(text.replace(",", ".")) if is_number(text) else math.nan
        if not abs(number) < LARGEST:
            found = quoted(text[:40]) if text else "empty"
            wanted = "a plain number" if math.isnan(number) else f"within ±{LARGEST:g}"
            raise self._table.fault(line, f"{quoted(column)} is {found}, but should be {wanted}")
        for mark in ".,":
            if mark in text:
                self._seen.setdefault(mark, (line, text[:40]))
        self._weigh(line, text)
        return number

    def _weigh(self, line: int, text: str) -> None:
        for mark in ".,":
            if mark in text and not _GROUPED.fullmatch(text):
                self._proven.setdefault(mark, line)
