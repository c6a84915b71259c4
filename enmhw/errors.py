"""Every failure that a user can cause, grouped by the exit status that it earns."""

import difflib
import json
from collections.abc import Collection, Iterable

_LONGEST = 200  # characters of a name in a message


class EnmhwError(Exception):
    """The message names the thing, its value, the limit and the way out."""

    exit_status: int

    def __str__(self) -> str:
        """A name may hold half a character, which no stream takes."""
        return super().__str__().encode(errors="backslashreplace").decode()


class CheckError(EnmhwError):
    """A check or a goal failed: outputs differ, the firmware is another one, fitness fell short."""

    exit_status = 1


class InputError(EnmhwError, ValueError):
    """A file, a name or an option is wrong."""

    exit_status = 2


class ToolError(EnmhwError):
    """A compiler, flasher, emulator, port or link failed."""

    exit_status = 3


def quoted(name: str) -> str:
    """A user's text in quotes, kept to one line."""
    return json.dumps(name if len(name) <= _LONGEST else f"{name[:_LONGEST]}...", ensure_ascii=False)


def suggestion(name: str, known: Iterable[str]) -> str:
    """The tail of a message about a misspelt name, or nothing if no name is close."""
    by_lower_case = {option.lower(): option for option in known}
    close = difflib.get_close_matches(name[:_LONGEST].lower(), by_lower_case, n=1, cutoff=0.5)
    return f" (did you mean {quoted(by_lower_case[close[0]])}?)" if close else ""


def check_choice(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        hint = suggestion(name, known) or f". The choices are {', '.join(known)}."
        raise InputError(f"there is no {kind} {quoted(name)}{hint}")
