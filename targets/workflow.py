"""Building, emulating, flashing and connecting, the same way for every board."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from enmhw import files
from enmhw.codegen import Program
from enmhw.errors import InputError, ToolError
from enmhw.progress import status
from enmhw.targets import harness, ports, tools
from enmhw.targets.board import DEFAULT, Board, Target, find_board
from enmhw.targets.device import Device
from enmhw.targets.image import Image
from enmhw.targets.link import Link
from enmhw.targets.processes import Emulation
from enmhw.targets.robots.vendors import Ssh, not_compiled
from enmhw.targets.toolchains import MicroPython

PROGRAM = "program.json"
# An emulator that fails says so, which leaves slowness as the only reason for silence.
_EMULATOR_PATIENCE = 100
# Stops whatever runs, leaves the raw prompt, and starts the harness.
_WAKE_MICROPYTHON = f"\r\x03\x03\x02{harness.SERVE}\r".encode()


@dataclass(frozen=True)
class Flashed:
    """The new program has answered a handshake."""

    target: str
    port: str  # which may have changed
    flash: int
    ram: int
    digest: str


def check_target(target: Target, port: str | None = None) -> Board:
    """Fail now, not after long work, if building and then emulating (or flashing `port`) cannot succeed."""
    board = find_board(target)
    runner = board.emulator() if port is None else board.flasher
    tools.require(board.name, [*board.toolchain.tools(), *runner.tools()])
    if port is not None and not isinstance(board.flasher, Ssh):
        with ports.open_port(port, board.baud):
            pass
    return board


def build(program: Program, target: Target, folder: files.PathLike) -> Image:
    """Write the sources, the image and program.json. A build that fails changes nothing in `folder`."""
    board = find_board(target)
    tools.require(board.name, board.toolchain.tools())
    sources = board.toolchain.sources(program, board)
    _spare_other_work(Path(folder), sources)
    status(f"building for {board.name}")
    with files.scratch() as work:
        files.write_all(work, sources)
        built = board.toolchain.build(board, work)
        products = {name: (work / name).read_bytes() for name in built.products}
    files.write_all(folder, {**sources, **products, PROGRAM: program.dumps()})
    return Image(board.name, Path(folder, built.products[0]), built.flash, built.ram, program.digest)


def _spare_other_work(folder: Path, sources: harness.Sources) -> None:
    """Names such as Makefile and main.py are replaced only where a build of this kind has written them."""
    present = [name for name in sources if (folder / name).is_file()]
    if not any(name.endswith(harness.OWN_NAMES) for name in present):
        for name in present:
            if files.read_text(folder / name) != sources[name]:
                raise InputError(
                    f"{folder / name} is not from an earlier build, and would be lost. Choose another folder."
                )


@contextlib.contextmanager
def emulate(
    program: Program,
    target: Target = DEFAULT,
    *,
    image: files.PathLike | None = None,
    emulator: str | None = None,
    flashable: bool = True,
) -> Iterator[Emulation]:
    """Serve an emulated board that runs `image`, or else a fresh build.

    A `flashable` one has the board's bootloader too, where that is installed.
    """
    board = find_board(target)
    chosen = board.emulator(emulator)
    tools.require(board.name, chosen.tools())
    with files.scratch() as folder:
        path = build(program, board, folder).path if image is None else Path(image)
        with chosen.start(board, path, flashable) as emulation:
            yield emulation


@contextlib.contextmanager
def connect(
    program: Program,
    target: Target = DEFAULT,
    port: str | None = None,
    *,
    baud: int | None = None,
    image: files.PathLike | None = None,
    emulator: str | None = None,
) -> Iterator[Device]:
    """A device that has shown that it runs `program`: the board on `port`, or else the target's emulator."""
    board = find_board(target)
    if port is None:
        with (
            emulate(program, board, image=image, emulator=emulator, flashable=False) as emulation,
            ports.open_port(emulation.port, board.baud) as line,
        ):
            link = Link(line, emulation.title, _EMULATOR_PATIENCE, emulation.post_mortem)
            ran_on = f"{board.name} emulated by {emulation.title}"
            device = Device(program, link, ran_on, emulation.keeps_time, emulation.meter)
            device.handshake()
            yield device
        return
    if image is not None or emulator is not None:
        raise InputError("an image or an emulator cannot be chosen together with a port")
    if isinstance(board.flasher, Ssh) and "@" in port:
        with board.flasher.session(port) as session, ports.open_port(session.port, board.baud) as line:
            link = Link(line, port, _EMULATOR_PATIENCE, session.post_mortem)
            device = Device(program, link, f"{board.name} at {port}")
            device.handshake()
            yield device
        return
    with ports.open_port(port, baud or board.baud) as line:
        device = Device(program, Link(line, port), f"{board.name} on port {port}")
        device.handshake(board.quiet, _WAKE_MICROPYTHON if isinstance(board.toolchain, MicroPython) else b"")
        yield device


def flash(program: Program, target: Target, port: str | None = None) -> Flashed:
    """Build, flash, and confirm that the new program runs. With no port, the one board that fits is used."""
    board = find_board(target)
    tools.require(board.name, [*board.toolchain.tools(), *board.flasher.tools()])
    port = ports.only_port(board.name, board.usb) if port is None else port
    check_target(board, port)  # flashers word a busy or forbidden port poorly
    before = ports.usb_ports()
    with files.scratch() as folder:
        image = build(program, board, folder)
        if not image.flash:
            raise ToolError(f"{board.name}: {not_compiled(board)}")
        status(f"flashing {port}")
        moved_to = board.flasher.flash(board, image, port)
    port = moved_to or ports.after_flashing(port, before)
    with connect(program, board, port):
        return Flashed(board.name, port, image.flash, image.ram, program.digest)
