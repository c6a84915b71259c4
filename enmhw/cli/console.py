"""Results go to stdout; progress and messages go to stderr."""

import contextlib
import functools
import json
import logging
import shutil
import sys
import threading
import time
from collections.abc import Iterable, Mapping, Sequence

from enmhw.progress import log, status_log


class _Progress(logging.Handler):
    """Keeps one status line on a terminal, and writes an occasional line elsewhere.

    A thread shows the latest status, so that a long silent stage, such as a compiler's, is seen to last.
    """

    def __init__(self) -> None:
        super().__init__()
        self._status, self._since, self._width = "", 0.0, 0
        self._turn = threading.Lock()

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == status_log.name:
            self._status, self._since = record.getMessage(), time.monotonic()
        else:
            say(record.getMessage())

    def keep_showing(self) -> None:
        terminal = sys.stderr.isatty()
        while True:
            time.sleep(0.1 if terminal else 2)
            with self._turn, contextlib.suppress(OSError):  # a closed pipe is the main thread's to meet
                if line := self._status:
                    waited = time.monotonic() - self._since
                    line += f" ({waited:.0f} s)" * (waited >= 2)
                    if terminal:
                        self._overwrite(line[: shutil.get_terminal_size().columns - 1])
                    else:
                        print(line, file=sys.stderr, flush=True)

    def clear(self) -> None:
        with self._turn:
            self._status = ""
            self._overwrite("")

    def _overwrite(self, line: str) -> None:
        if line or self._width:
            print(f"\r{line:{self._width}}\r", end="", file=sys.stderr, flush=True)
        self._width = len(line)


_progress = _Progress()


@functools.cache
def show_progress() -> None:
    log.addHandler(_progress)
    log.setLevel(logging.INFO)
    threading.Thread(target=_progress.keep_showing, daemon=True).start()


def clear_status() -> None:
    _progress.clear()


def say(message: str) -> None:
    clear_status()
    print(message, file=sys.stderr, flush=True)


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Print aligned columns. Cells are plain text, whatever they hold."""
    from rich.console import Console
    from rich.markup import escape
    from rich.table import Table
    from rich.text import Text

    grid = Table(*map(escape, header), box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        grid.add_row(*(Text(str(cell)) for cell in row))
    for column in grid.columns:
        column.overflow = "fold"
    clear_status()
    Console(width=None if sys.stdout.isatty() else 10_000).print(grid)


def result(
    data: Mapping[str, object], rows: Iterable[Sequence[object]], as_json: bool, header: Sequence[str] = ()
) -> None:
    """Print a command's result: `data` for `--json`, else `rows` as a table."""
    if as_json:
        clear_status()
        print(json.dumps(data, indent=2, default=str))
    else:
        table(rows, header)
