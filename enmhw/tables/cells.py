"""What the text of one cell means."""

import re
import unicodedata

_NUMBER = re.compile(r"\s*+[-+−]?(\d++([.,]\d*+)?|[.,]\d++)([eE][-+−]?\d+)?\s*")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def bare(name: str) -> str:
    """Without the marks that make a header text for a spreadsheet, or a comment for NumPy."""
    return name.strip().lstrip("'#").strip()


def folded(text: str) -> str:
    """The same for every way to type it."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
