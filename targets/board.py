"""Boards as data. Each file in boards/ names a toolchain, a flasher and emulators, with their settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from enmhw import files
from enmhw.errors import InputError, quoted
from enmhw.network import stored
from enmhw.targets.emulators import Emulator
from enmhw.targets.flashers import Flasher
from enmhw.targets.toolchains import Toolchain

_BOARDS = files.Catalogue("target", Path(__file__).parent / "boards", ".toml")
names = _BOARDS.names
DEFAULT = "microbit"

Positive = Annotated[int, Field(strict=True, gt=0, le=2**28)]


@stored
@dataclass(frozen=True)
class Board:
    name: str
    title: str
    flash: Positive  # bytes that an image may take
    ram: Positive
    toolchain: Toolchain
    flasher: Flasher
    emulators: tuple[Emulator, ...] = ()  # the first is the default
    baud: Positive = 115200
    usb: tuple[str, ...] = ()  # "vendor:product" or "vendor:" of its serial port
    quiet: Annotated[float, Field(ge=0, le=60)] = 0  # seconds of silence needed after the port opens
    tried: str = "untried"

    def __post_init__(self) -> None:
        if (self.toolchain.name == "micropython") != (self.flasher.name == "mpremote"):
            raise InputError(
                'the toolchain "micropython" and the flasher "mpremote" work only with each other'
            )

    def emulator(self, name: str | None = None) -> Emulator:
        for emulator in self.emulators:
            if name is None or emulator.name == name.lower():
                return emulator
        if name is None:
            raise InputError(f"{self.name} has no emulator: connect the board and pass --port")
        known = ", ".join(emulator.name for emulator in self.emulators) or "none"
        raise InputError(f"{self.name} has no emulator {quoted(name)}. It has {known}.")


Target = Board | files.PathLike


def find_board(target: Target) -> Board:
    """A built-in board by its name, or the one that a TOML file describes."""
    if isinstance(target, Board):
        return target
    path = _BOARDS.find(target)
    return files.parse(Board, {"name": path.stem, **_settings(path)}, path)


def _settings(path: Path) -> dict[str, Any]:
    own = files.read_toml(path)
    if "base" not in own:
        return own
    merged = _settings(_BOARDS.built_in(str(own.pop("base"))))
    if path.parent != _BOARDS.folder:
        del merged["tried"]  # that was said of another board
    for key, value in own.items():
        inherited = merged.get(key)
        both_tables = isinstance(inherited, dict) and isinstance(value, dict)
        same_tool = both_tables and value.get("name") in (None, merged[key].get("name"))
        merged[key] = inherited | value if same_tool else value
    return merged
