"""Words a fault for the line of a user's own file where it arose."""

import contextlib
import dis
import inspect
import re
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from enmhw.errors import InputError


@contextlib.contextmanager
def blamed(path: str, kind: type | None = None) -> Iterator[None]:
    """Word an exception for the last line of the user's file that it passed through."""
    try:
        yield
    except (Exception, SystemExit) as error:
        file, text = Path(path).resolve(), str(error)
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if Path(frame.filename).resolve() == file]
        if isinstance(error, SyntaxError) and error.filename == str(file):
            lines, text = [error.lineno], error.msg
        elif in_kernel := re.search(rf'File ".*{re.escape(file.name)}", line (\d+)', text):  # from Numba
            lines = [int(in_kernel[1])]
            text = next(line for line in text.splitlines() if line.strip() and "Failed in" not in line)
        if isinstance(error, InputError) and not lines and path in text:
            raise
        place = f"{_shown(file)}, line {lines[-1]}" if lines else definition_of(kind) if kind else path
        cause = text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"
        raise InputError(f"{place}: {' '.join(cause.split())}") from error


def return_of(function: Any) -> str:
    """Where a function returns, or where it starts if it can return in several places."""
    code = inspect.unwrap(getattr(function, "py_func", function)).__code__
    exits = {
        op.positions.lineno
        for op in dis.get_instructions(code)
        if op.opname.startswith("RETURN") and op.positions
    }
    return f"{_shown(Path(code.co_filename))}, line {exits.pop() if len(exits) == 1 else code.co_firstlineno}"


def definition_of(kind: type) -> str:
    try:
        return f"{_shown(Path(inspect.getfile(kind)))}, line {inspect.getsourcelines(kind)[1]}"
    except (OSError, TypeError):  # typed at a prompt
        return kind.__module__


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
