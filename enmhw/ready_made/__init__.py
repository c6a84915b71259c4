"""Minimized controllers that ship with the package. Each one's `meta` holds the command that made it."""

from pathlib import Path

from enmhw import controller_file, files
from enmhw.network import Network

_READY = files.Catalogue("ready-made controller", Path(__file__).parent, ".json")
names = _READY.names


def ready(name: str) -> Network:
    """The ready-made controller of this name."""
    return controller_file.load(_READY.built_in(name))
