"""Reading within limits, and writing so that a crash never leaves half a file."""

from enmhw.files.catalogue import Catalogue
from enmhw.files.reading import PathLike, read_bytes, read_json, read_text, read_toml
from enmhw.files.records import Many, adapter, parse, parse_versioned
from enmhw.files.writing import check_writable, scratch, write, write_all

__all__ = [
    "Catalogue",
    "Many",
    "PathLike",
    "adapter",
    "check_writable",
    "parse",
    "parse_versioned",
    "read_bytes",
    "read_json",
    "read_text",
    "read_toml",
    "scratch",
    "write",
    "write_all",
]
