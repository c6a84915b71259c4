"""CSV as spreadsheets, editors and serial monitors save it. What could mean two things is refused."""

import csv
import io
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from enmhw.files import PathLike
from enmhw.tables.decimals import numbers
from enmhw.tables.table import Table

__all__ = ["Table", "as_text", "format_table", "numbers", "read_table"]


def read_table(path: PathLike, columns: Sequence[str]) -> NDArray[np.float64]:
    """The named columns as [row, column]. Titles, blank rows and other columns are passed over."""
    return numbers(Table(path, columns), columns)


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, header))
    writer.writerows(rows)
    return text.getvalue()


def as_text(name: str) -> str:
    """A leading apostrophe stops a spreadsheet from running a name as a formula."""
    name = name.replace("\r", "\n")  # a CR is written without quotes, and would start a row
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
