"""Each emulator boots an image and serves its serial line on the loopback interface or a pty."""

from __future__ import annotations

import contextlib
import os
import select
import shutil
import socket
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from intelhex import IntelHex
from pydantic import Field

from enmhw import files
from enmhw.errors import InputError, ToolError
from enmhw.network import stored
from enmhw.targets import harness, tools
from enmhw.targets.elf import Elf
from enmhw.targets.processes import Emulation, process, pty, require_platform
from enmhw.targets.robots.vendors import StandIn
from enmhw.targets.toolchains import ARDUINO_HOME
from enmhw.targets.tools import Tool

if TYPE_CHECKING:
    from enmhw.targets.board import Board

_BOOTLOADERS = ARDUINO_HOME / "hardware/arduino/avr/bootloaders"
_IDLE_SECONDS = 0.02


@stored
@dataclass(frozen=True)
class Unicorn:
    """An nRF51, in a thread of this process."""

    name: Literal["unicorn"]
    tx_pin: int
    rx_pin: int

    def tools(self) -> list[Tool]:
        return [tools.UNICORN]

    @contextlib.contextmanager
    def start(self, board: Board, image: Path, flashable: bool) -> Iterator[Emulation]:
        from enmhw.targets.cortex_m0 import instructions
        from enmhw.targets.nrf51 import Nrf51

        elf, causes = Elf(image), list[str]()
        elf.check_machine("ARM")
        flash = bytes(elf.flash_contents(board.flash))

        def run() -> None:
            try:
                chip.run()
            except ToolError as error:
                causes.append(str(error))
            finally:
                line.hang_up()

        with _listener() as (listener, url):
            line = _SocketLine(listener)
            chip = Nrf51(flash, board.ram, board.baud, (self.tx_pin, self.rx_pin), line.talk)
            thread = threading.Thread(target=run, daemon=True)
            thread.start()
            try:
                meter = partial(instructions, elf, board.ram)
                yield Emulation(url, "unicorn (Cortex-M0)", lambda: "".join(causes), meter=meter)
            finally:
                while thread.is_alive():  # a stop that comes before the start is lost
                    chip.stop()
                    thread.join(_IDLE_SECONDS)


class _SocketLine:
    """A serial line that one client at a time may hold. What is sent to nobody is lost."""

    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self._client: socket.socket | None = None

    def talk(self, sent: bytes) -> bytes:
        if self._client is None:
            if select.select([self._listener], [], [], _IDLE_SECONDS)[0]:
                self._client, _ = self._listener.accept()
                self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._client.settimeout(_IDLE_SECONDS)
            return b""
        try:
            if sent:
                self._client.sendall(sent)
            if received := self._client.recv(4096):
                return received
        except TimeoutError:
            return b""
        except OSError:
            pass
        self.hang_up()
        return b""

    def hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client = None


@stored
@dataclass(frozen=True)
class Qemu:
    name: Literal["qemu"]
    machine: str
    serial: int = 0  # which of the machine's serial ports is the board's

    def tools(self) -> list[Tool]:
        return [tools.QEMU]

    @contextlib.contextmanager
    def start(self, board: Board, image: Path, flashable: bool) -> Iterator[Emulation]:
        require_platform(self.name, sys.platform != "win32", "Linux or macOS")
        Elf(image).check_machine("ARM")
        with _listener() as (listener, url):
            # The multiplexer is there for its buffer, which halves the time. No byte is its escape.
            line = f"socket,id=line,fd={listener.fileno()},server=on,wait=off,nodelay=on,mux=on"
            command = [tools.QEMU.name, "-M", self.machine, "-nodefaults", "-display", "none", "-echr", "256"]
            command += ["-chardev", line, *["-serial", "null"] * self.serial, "-serial", "chardev:line"]
            with process([*command, "-kernel", image.resolve()], pass_fds=[listener.fileno()]) as post_mortem:
                yield Emulation(url, f"QEMU ({self.machine})", post_mortem)


@stored
@dataclass(frozen=True)
class Simavr:
    name: Literal["simavr"]
    mcu: str
    hertz: int = 16_000_000
    bootloader: str | None = None  # among the Arduino core's

    def tools(self) -> list[Tool]:
        return [tools.SIMAVR, tools.HOST_CC]

    @contextlib.contextmanager
    def start(self, board: Board, image: Path, flashable: bool) -> Iterator[Emulation]:
        require_platform(self.name, sys.platform == "linux", "Linux")
        flash, reset_address = self._flash(board, Elf(image), flashable)
        with files.scratch() as folder, pty() as (master, port):
            files.write_all(folder, {"runner.c": harness.template("emulators/simavr.c"), "flash.bin": flash})
            try:
                tools.HOST_CC.run("-O1", "runner.c", "-lsimavr", "-o", "runner", folder=folder)
            except ToolError as error:
                raise ToolError(f"{error}. Install simavr's library: {tools.SIMAVR.remedy}") from None
            command = [f"{folder}/runner", self.mcu, self.hertz, board.baud, "flash.bin", reset_address, port]
            with process(command, stdin=master, cwd=folder) as post_mortem:
                yield Emulation(port, f"simavr ({self.mcu})", post_mortem, keeps_time=True)

    def _flash(self, board: Board, elf: Elf, flashable: bool) -> tuple[bytes, int]:
        """The flash memory, and the address at which the chip starts."""
        elf.check_machine("AVR")
        flash = elf.flash_contents(board.flash)
        if flashable and self.bootloader and (_BOOTLOADERS / self.bootloader).exists():
            bootloader = IntelHex(str(_BOOTLOADERS / self.bootloader))
            start = bootloader.minaddr()
            if elf.flash <= start:
                return bytes(flash[:start].ljust(start, b"\xff") + bootloader.tobinstr()), start
        return bytes(flash), 0


@stored
@dataclass(frozen=True)
class UnixMicroPython:
    """The real interpreter, with a scratch folder as the board's file system."""

    name: Literal["micropython"]

    def tools(self) -> list[Tool]:
        return [tools.MICROPYTHON]

    @contextlib.contextmanager
    def start(self, board: Board, image: Path, flashable: bool) -> Iterator[Emulation]:
        require_platform(self.name, sys.platform != "win32", "Linux or macOS")
        needed = [
            image.with_name(name) for name in ("main.py", *(f"{module}.py" for module in harness.MODULES))
        ]
        if not all(path.is_file() for path in needed):
            raise InputError(f"{image}: not the main.py of a MicroPython build")
        with files.scratch() as folder, pty() as (master, port):
            for path in needed:
                shutil.copy(path, folder)
            command = [tools.MICROPYTHON.name, "-X", "heapsize=16M", "-i", "main.py"]
            environment = os.environ | {"HOME": str(folder)}  # where it keeps the prompt's history
            with process(command, stdin=master, stdout=master, cwd=folder, env=environment) as post_mortem:
                yield Emulation(port, "MicroPython (unix port)", post_mortem)


Emulator = Annotated[Unicorn | Qemu | Simavr | UnixMicroPython | StandIn, Field(discriminator="name")]


@contextlib.contextmanager
def _listener() -> Iterator[tuple[socket.socket, str]]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener, f"socket://127.0.0.1:{listener.getsockname()[1]}"
