"""Files as text, JSON or TOML. What is past a limit is refused before it costs time or memory."""

import json
import os
import re
import sys
import tomllib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from enmhw.errors import InputError, quoted

PathLike = str | os.PathLike[str]

MAX_BYTES, MAX_TOML_BYTES = 64 * 2**20, 2**20
MAX_VALUES, MAX_KEYS, MAX_DEPTH = 4_000_000, 100_000, 64

_TOO_DEEP = f"it is nested too deeply: the limit is {MAX_DEPTH} levels"
_TOO_LARGE = "it holds a number beyond the limit of 1e308"
# Parsing a dotted key takes memory in the square of its length.
_DEEP_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}""")
_TRAILING_COMMA = re.compile(r",\s*[]}]")

# Slips of hand typing, by what stands on the line where a parser stops. The first that fits is named.
_SLIPS = {
    "[\u2018-\u201e]": 'curly quotes must be straight ones (")',
    "[−–—]": "a minus sign must be a plain hyphen (-)",
    "[\u00a0\u202f\u200b\ufeff]": "it has an invisible character, such as a no-break space",
    r"[\w:]\\\w": "a path needs / in place of \\",
    r"[:=] *-?\d+,\d": "a number needs a decimal point, not a comma",
    r"[^\w.]\.\d|\d\.(?!\d)": "a decimal point needs a digit on each side",
    r"\b(True|False|TRUE|FALSE)\b": "true and false are in lower case",
    "\r.": "lines must end in LF or CRLF, not in CR alone",
}
_JSON_SLIPS = {r"(^|\s)(//|/\*|#)": "JSON allows no comments", "'.*' *:|: *'": "JSON needs double quotes"}


def read_bytes(path: PathLike, max_bytes: int = MAX_BYTES) -> bytes:
    try:
        if Path(path).is_char_device() or Path(path).is_block_device():  # to open a port can reset its board
            raise OSError(0, "it is a device, not a file")
        with Path(path).open("rb") as file:
            size = 0 if Path(path).is_fifo() else os.fstat(file.fileno()).st_size
            data = file.read(size or max_bytes + 1) if size <= max_bytes else b""
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from None
    except ValueError:
        raise InputError(f"{quoted(str(path))} cannot name a file") from None
    if max(size, len(data)) > max_bytes:
        raise InputError(f"{path}: the file is larger than the limit of {max_bytes // 2**20} MB")
    return data


def read_text(path: PathLike, max_bytes: int = MAX_BYTES) -> str:
    try:
        return read_bytes(path, max_bytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}: line {line} is not UTF-8 text. Save the file as UTF-8: "
            '"CSV UTF-8" in Excel, "UTF-8" in Notepad, "| Out-File -Encoding utf8" in PowerShell.'
        ) from None


def read_json(path: PathLike) -> dict[str, Any]:
    """The JSON object in a file. A repeated key is an error, since one of its values would be lost."""
    return _document(path, read_text(path), _json)


def read_toml(path: PathLike) -> dict[str, Any]:
    return _document(path, read_text(path, MAX_TOML_BYTES), _toml)


def _document(path: PathLike, text: str, loads: Callable[[str], Any]) -> dict[str, Any]:
    try:
        if not text or text.isspace():
            raise InputError("the file is empty")
        if not isinstance(document := loads(text), dict):
            raise InputError("expected a JSON object, in braces")
        _check_limits(document)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}") from None
    except ValueError:  # Python's own limit on an integer's digits
        raise InputError(f"{path}: {_TOO_LARGE}") from None
    return document


def _json(text: str) -> Any:
    if sum(map(text.count, ",[{")) > MAX_VALUES:
        raise InputError(f"it holds more than the limit of {MAX_VALUES:,} values")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        if not text[error.pos :].strip():
            problem = "the file ends before its last bracket"
        # Python points at the comma from 3.13 on, and before that at the bracket.
        elif _TRAILING_COMMA.match(text, text.rfind(",", 0, error.pos + 1)):
            problem = "JSON allows no comma before a closing bracket"
        else:
            problem = _slip(text, error.lineno, error.colno, _SLIPS | _JSON_SLIPS) or error.msg
        raise InputError(f"not valid JSON at line {error.lineno}, column {error.colno}: {problem}") from None


def _toml(text: str) -> Any:
    if _DEEP_KEY.search(text):
        raise InputError(_TOO_DEEP)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+), column (\d+)\)$", str(error))
        slip = place and _slip(text, int(place[1]), int(place[2]), _SLIPS)
        raise InputError(f"not valid TOML: {str(error)[:200]}{f': {slip}' if slip else ''}") from None


def _slip(text: str, line: int, column: int, slips: dict[str, str]) -> str | None:
    nearby = text.split("\n", line)[line - 1][max(column - 12, 0) : column + 12]
    return next((advice for pattern, advice in slips.items() if re.search(pattern, nearby)), None)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(pairs) > MAX_KEYS:
        raise InputError(f"an object has more than the limit of {MAX_KEYS:,} keys")
    if len(found := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {quoted(key)} appears twice in one object")
    return found


def _check_limits(document: dict[str, Any]) -> None:
    level: list[Any] = [document]
    for _ in range(MAX_DEPTH):
        values = [value for part in level for value in (part.values() if type(part) is dict else part)]
        if any(type(value) is int and abs(value) > sys.float_info.max for value in values):
            raise InputError(_TOO_LARGE)
        level = [value for value in values if type(value) in (dict, list)]
    if level:
        raise InputError(_TOO_DEEP)
