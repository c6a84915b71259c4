"""The e-puck2 and the Khepera IV, whose firmware needs a vendor's library that the user installs."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from enmhw import files
from enmhw.codegen import Program, render
from enmhw.errors import InputError, ToolError, quoted
from enmhw.network import stored
from enmhw.progress import log, status
from enmhw.targets import harness, ports, tools
from enmhw.targets.elf import Elf
from enmhw.targets.harness import Sources
from enmhw.targets.image import ELF, Built, Image, check_fit
from enmhw.targets.processes import Emulation, process, pty, require_platform
from enmhw.targets.tools import HOST_CC, Tool

if TYPE_CHECKING:
    from enmhw.targets.board import Board

MAKE = Tool("make", "apt install make")
ARM_GCC = Tool("arm-none-eabi-gcc", "apt install gcc-arm-none-eabi libnewlib-arm-none-eabi")
ARM_GDB = Tool("arm-none-eabi-gdb", "apt install gdb-multiarch, or use the e-puck2's toolchain")
MULTIARCH_GDB = Tool("gdb-multiarch", ARM_GDB.remedy)
SSH = Tool("ssh", "apt install openssh-client")

PROGRAM_ON_ROBOT = "enmhw-robot"
_GLUE = "enmhw_board"  # the e-puck2's library has a board.c and a board.h of its own
_MACHINE = "ARM"
_RETURN_SECONDS = 15


class _Library(NamedTuple):
    variable: str  # of the environment, which names its folder
    landmark: str  # a file in that folder
    glue: str
    product: str
    headers: tuple[str, ...]  # that the robot's driver includes


_LIBRARIES = {
    "epuck2": _Library(
        "ENMHW_EPUCK2_LIBRARY",
        "ChibiOS/os/hal/hal.mk",
        "epuck2.c",
        f"build/{ELF}",
        ("ch.h", "hal.h", "button.h", "leds.h", "motors.h", "sensors/proximity.h", "spi_comm.h"),
    ),
    "khepera4": _Library(
        "ENMHW_LIBKHEPERA", "include/khepera/khepera.h", "stdio.c", PROGRAM_ON_ROBOT, ("khepera/khepera.h",)
    ),
}


def _with_own_header(source: str) -> str:
    return source.replace('#include "board.h"', f'#include "{_GLUE}.h"')


@stored
@dataclass(frozen=True)
class VendorProject:
    """A project with a Makefile, which is compiled too if the environment names the library."""

    name: Literal["epuck2", "khepera4"]

    @property
    def driver(self) -> str:
        return self.name

    def tools(self) -> list[Tool]:
        if not os.environ.get(_LIBRARIES[self.name].variable):
            return []
        return [MAKE, ARM_GCC] if self.name == "epuck2" else [MAKE]

    def sources(self, program: Program, board: Board) -> Sources:
        sources = harness.portable_c(program, self.driver)
        sources[f"{_GLUE}.h"] = sources.pop("board.h")
        sources[f"{_GLUE}.c"] = harness.template(f"boards/{_LIBRARIES[self.name].glue}")
        makefile = render(
            f"robot/{self.name}.mk.j2", sources=[name for name in sources if name.endswith(".c")]
        )
        return {name: _with_own_header(text) for name, text in sources.items()} | {"Makefile": makefile}

    def build(self, board: Board, folder: Path) -> Built:
        library = _LIBRARIES[self.name]
        if not (place := os.environ.get(library.variable)):
            return Built(("Makefile",), 0, 0)
        if not Path(place, library.landmark).is_file():
            raise ToolError(f"{library.variable} is {place}, which has no {library.landmark}")
        MAKE.run(f"-j{os.cpu_count() or 1}", f"{library.variable}={Path(place).resolve()}", folder=folder)
        elf, name = Elf(folder / library.product), Path(library.product).name
        if elf.machine != _MACHINE:
            raise ToolError(
                f"{board.name}: the program was compiled for {elf.machine}. Set CC to the robot's compiler."
            )
        check_fit(board.name, "flash", elf.flash, board.flash)
        elf.path.replace(folder / name)
        return Built((name,), elf.flash, elf.static_ram)


def not_compiled(board: Board) -> str:
    """Why a build left sources alone."""
    assert isinstance(board.toolchain, VendorProject)
    variable = _LIBRARIES[board.toolchain.name].variable
    return f"the project is not compiled, since {variable} does not name the vendor's library"


@stored
@dataclass(frozen=True)
class StandIn:
    """Compiles the loop and the driver for this computer, against a stand-in for the vendor's library."""

    name: Literal["host"]

    def tools(self) -> list[Tool]:
        return [HOST_CC]

    @contextlib.contextmanager
    def start(self, board: Board, image: Path, flashable: bool) -> Iterator[Emulation]:
        require_platform(self.name, sys.platform != "win32", "Linux or macOS")
        project = image.resolve().parent
        if not isinstance(board.toolchain, VendorProject) or not (project / f"{_GLUE}.h").is_file():
            raise InputError(f"{image}: not a file of a build for {board.name}")
        stand_in = harness.template(f"robot/stand_ins/{board.toolchain.name}.h")
        own = dict.fromkeys(_LIBRARIES[board.toolchain.name].headers, stand_in)
        own |= {"world.h": harness.template("robot/stand_ins/world.h")}
        own |= {"glue.c": _with_own_header(harness.template("boards/stdio.c"))}
        listed = re.findall(r"\w+\.c\b", files.read_text(project / "Makefile"))  # older builds leave others
        sources = [project / name for name in listed if name != f"{_GLUE}.c"]
        with files.scratch() as folder, pty() as (master, port):
            files.write_all(folder, own)
            flags = ["-O1", "-pthread", "-I.", f"-I{project}"]
            HOST_CC.run(*flags, *sources, "glue.c", "-o", "firmware", folder=Path(folder))
            with process([f"{folder}/firmware"], stdin=master, stdout=master) as post_mortem:
                yield Emulation(port, "the host, with a stand-in for the vendor's library", post_mortem)


@stored
@dataclass(frozen=True)
class BlackMagic:
    """The probe inside an e-puck2, whose port is a GDB server. Firmware answers on a port of its own."""

    name: Literal["gdb"]
    usb: str  # of that second port

    def tools(self) -> list[Tool]:
        return [MULTIARCH_GDB if MULTIARCH_GDB.installed and not ARM_GDB.installed else ARM_GDB]

    def flash(self, board: Board, image: Image, port: str) -> str:
        commands = [f"target extended-remote {port}", "monitor swdp_scan", "attach 1", "load", "kill"]
        arguments = [word for command in commands for word in ("-ex", command)]
        printed = self.tools()[0].run("-nx", "--batch", *arguments, ELF, folder=image.folder, seconds=180)
        if "Transfer rate" not in printed:  # GDB's status is only its last command's
            raise ToolError(
                f"{port}: nothing was loaded: {tools.gist(printed)}. Is it the GDB server's port?"
            )
        time.sleep(1)  # the old port takes a moment to leave
        deadline = time.monotonic() + _RETURN_SECONDS
        while not (found := [each.name for each in ports.usb_ports() if each.fits([self.usb])]):
            if time.monotonic() > deadline:
                raise ToolError(
                    f"{board.name}: the image is loaded, but its USB port {self.usb} did not appear"
                )
            status("waiting for the robot's own USB port")
            time.sleep(0.1)
        if len(found) > 1:
            raise ToolError(
                f"the image is loaded, but {' and '.join(found)} may be the robot: run enmhw verify"
            )
        return found[0]


@stored
@dataclass(frozen=True)
class Ssh:
    """The port is `user@host`. The program is copied into that user's home, and run there over ssh."""

    name: Literal["ssh"]

    def tools(self) -> list[Tool]:
        return [SSH]

    def flash(self, board: Board, image: Image, port: str) -> None:
        # The robot's old server may lack SFTP, which scp now needs. Renaming spares a copy that is running.
        new = f"{PROGRAM_ON_ROBOT}.new"
        script = f"cat > {new} && chmod +x {new} && mv {new} {PROGRAM_ON_ROBOT}"
        SSH.run(*_ssh_arguments(port), script, given=image.path, seconds=180)
        log.info(f"to drive: ssh {port} ./{PROGRAM_ON_ROBOT}, then type ARM")

    @contextlib.contextmanager
    def session(self, port: str) -> Iterator[Emulation]:
        """Runs the program on the robot, with its console on a local pty."""
        tools.require(port, self.tools())
        require_platform("ssh link's", sys.platform != "win32", "Linux or macOS")
        with pty() as (master, local):
            command = [SSH.name, *_ssh_arguments(port), f"./{PROGRAM_ON_ROBOT}"]
            with process(command, stdin=master, stdout=master) as post_mortem:
                yield Emulation(local, port, post_mortem)


def _ssh_arguments(port: str) -> list[str]:
    if not re.fullmatch(r"\w[\w.-]*@\w[\w.:-]*", port):
        raise InputError(f"for this target, the port is user@host, not {quoted(port)}")
    return ["-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", port]
