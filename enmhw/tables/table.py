"""A table's rows, less whatever a spreadsheet or a serial monitor has put around them."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from enmhw import files
from enmhw.errors import InputError, quoted
from enmhw.files import PathLike
from enmhw.progress import log
from enmhw.tables.cells import bare, folded, is_number
from enmhw.tables.header import MAX_TITLE_LINES, header_naming, likeliest_header, split

MAX_BYTES, MAX_LINES, MAX_LINE = 512 * 2**20, 10_000_000, 1_000_000
_SAMPLE = 100  # rows that show what a column holds
# Arduino's and PlatformIO's monitors write "12:01:02.345 -> ". minicom, tio and Tera Term use brackets.
_STAMP = re.compile(r"^(\d\d:\d\d:\d\d\.\d+ -?>|\[([-\d]+[ T])?\d\d:\d\d:\d\d[.\d]*\]) ")
_PUTTY = "=~=~=~=~=~=~=~=~=~=~=~= PuTTY log"
_SUMMARY = re.compile(r'[\s",;|]*((grand )?totals?|sum|average|mean):?"?\s*[,;|\s]', re.IGNORECASE)

Row = tuple[int, list[str]]  # a line number and cells


class Table:
    """A file whose header is the first line that names all of `columns`, or that stands above numbers."""

    def __init__(self, path: PathLike, columns: Sequence[str] = ()) -> None:
        self.path = path
        lines = _lines(path)
        is_log = any(_STAMP.match(line) or _PUTTY in line for line in lines[:MAX_TITLE_LINES])
        if is_log:
            lines = ["\n" if _PUTTY in line else _STAMP.sub("", line) for line in lines]
        try:
            found = header_naming(columns, lines) if columns else likeliest_header(lines)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        titles, self._header_line, self.separator, self.header = found
        self.body = lines[self._header_line :]
        self._places = defaultdict(list)
        for place, cell in enumerate(self.header):
            self._places[folded(bare(cell))].append(place)

        #: The first rows, with all of their cells.
        self.sample = list(islice(self._rows(self.body), _SAMPLE))
        first = self.sample[0][1] if self.sample else []
        # A row may leave out remarks at its end. One without its last number has lost a cell somewhere.
        self._fewest = max((count for count, cell in enumerate(first, 1) if is_number(cell)), default=0)
        self._mention_numbers(lines[:titles])
        self._drop_cut_line(is_log)
        self._refuse_summary()

    @property
    def names(self) -> list[str]:
        """Of the columns that have one."""
        return [name for cell in self.header if (name := bare(cell))]

    def has(self, name: str) -> bool:
        return folded(bare(name)) in self._places

    def place(self, name: str) -> int:
        alike = self._places.get(folded(bare(name)), [])
        places = [place for place in alike if self.header[place].strip() == name] or alike
        if len(places) != 1:
            raise self.fault(self._header_line, f"{len(places)} columns are named {quoted(name)}")
        return places[0]

    def spelling(self, name: str) -> str:
        """The header's own form of a column's name."""
        return bare(self.header[self.place(name)])

    def holds_numbers(self, name: str) -> bool:
        """By most of the column's first cells, so that one slip does not turn numbers into labels."""
        place = self.place(name)
        cells = [row[place] for _, row in self.sample if place < len(row) and row[place].strip()]
        return 2 * sum(map(is_number, cells)) > len(cells)

    def rows(self, columns: Sequence[str]) -> Iterator[Row]:
        """The cells of `columns` in each row of data."""
        places, width = list(map(self.place, columns)), len(self.header)
        for line, cells in self._rows(self.body):
            if len(cells) != width:
                if len(cells) < self._fewest or "".join(cells[width:]).strip():
                    count = f"{len(cells)} cell{'s' * (len(cells) > 1)}"
                    start = quoted(self.separator.join(cells)[:40])
                    raise self.fault(line, f"it has {count}, but the header has {width}: {start}")
                cells += [""] * (width - len(cells))
            yield line, [cells[place] for place in places]

    def fault(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}")

    def _rows(self, lines: Iterable[str]) -> Iterator[Row]:
        reader = split(lines, self.separator)
        try:
            for cells in reader:
                if "".join(cells).strip() and not cells[0].startswith("# ") and cells != self.header:
                    yield self._header_line + reader.line_num, cells
        except csv.Error as error:
            raise self.fault(self._header_line + reader.line_num, str(error)) from None

    def _is_whole_row(self, line: str) -> bool:
        """Whether it reaches the first digit of its last number."""
        cells = line.split(self.separator.strip(" ") or None)
        return len(cells) >= self._fewest > 0 and bool(cells[self._fewest - 1].strip(" +-."))

    def _mention_numbers(self, titles: list[str]) -> None:
        if count := sum(is_number(line[:1]) and self._is_whole_row(line) for line in titles):
            log.warning(f"{self.path}: left out {count} row{'s' * (count > 1)} above the header")

    def _drop_cut_line(self, is_log: bool) -> None:
        """A recording can stop anywhere, even inside a number. An editor leaves a whole line unended."""
        last = self.body[-1] if self.body else "\n"
        unended = last.strip() and not last.endswith(("\n", "\r")) and '"' not in last and self._fewest
        if unended and (is_log or not self._is_whole_row(last)):
            line = self._header_line + len(self.body)
            log.warning(f"{self.path}, line {line}: left out {quoted(last[:40])}, which may be cut off")
            self.body.pop()

    def _refuse_summary(self) -> None:
        """Unless other rows start with the same word, which makes it a label."""
        for index in reversed(range(len(self.body))):
            if self.body[index].strip(f"{self.separator} \r\n"):
                word = _SUMMARY.match(self.body[index])
                if word and not any(line.startswith(word[0]) for line in islice(self.body, index)):
                    problem = f"{quoted(word[1])} is a summary of the other rows. Remove it."
                    raise self.fault(self._header_line + index + 1, problem)
                return


def _lines(path: PathLike) -> list[str]:
    data = files.read_text(path, MAX_BYTES).encode()
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise InputError(f"{path}: the file has more than the limit of {MAX_LINES:,} lines")
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="").readlines()
    if max(map(len, lines), default=0) > MAX_LINE:
        raise InputError(f"{path}: a line is longer than the limit of {MAX_LINE:,} characters")
    return lines
