"""Each toolchain gives a program's sources, and builds them in a folder."""

from __future__ import annotations

import os
import shutil
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from enmhw import files
from enmhw.codegen import Program, render
from enmhw.errors import InputError, ToolError, quoted
from enmhw.network import stored
from enmhw.targets import harness, tools
from enmhw.targets.elf import Elf
from enmhw.targets.harness import Sources
from enmhw.targets.image import ELF, HEX, Built, check_fit
from enmhw.targets.robots.vendors import VendorProject
from enmhw.targets.tools import Tool

if TYPE_CHECKING:
    from enmhw.targets.board import Board

ARDUINO_HOME = Path("/usr/share/arduino")  # where Debian installs the AVR core
_C_FLAGS = ("-std=c99", "-Os", "-Wall", "-ffunction-sections", "-fdata-sections")
_UNREPORTED_STACK = 64  # the compiler's own helpers, and an interrupt

Word = Annotated[str, Field(pattern=r"^[\w.+-]+$")]  # so that it stays one word in a Makefile


class _BareMetal(ABC):
    """Compiles the portable C together with one chip's glue."""

    compiler: ClassVar[Tool]
    allow_overflow: ClassVar[str]  # a linker option
    glue: str

    @property
    def driver(self) -> str | None:
        """Of the robots that can stand alone on this board."""
        return None

    @abstractmethod
    def _compile_arguments(self, board: Board, source: Path) -> list[str]: ...

    @abstractmethod
    def _link_arguments(self, objects: list[str]) -> list[str]: ...

    def _runtime(self, board: Board) -> Sources:
        return {}

    def tools(self) -> list[Tool]:
        return [self.compiler]

    def sources(self, program: Program, board: Board) -> Sources:
        sources = {
            **harness.portable_c(program, self.driver),
            "board.c": self._glue_source(),
            **self._runtime(board),
        }
        compiler = self.compiler.command("$(PYTHON)")
        commands = [" ".join(compiler + arguments) for arguments in self._commands(board, list(sources))]
        makefile = render("harness/Makefile.j2", board=board, sources=sources, commands=commands)
        return {**sources, "Makefile": makefile}

    def build(self, board: Board, folder: Path) -> Built:
        *compiles, link = self._commands(board, [path.name for path in folder.iterdir()])
        # With a cache of its own, zig needs no home folder and always reports stack use.
        cache = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(folder / "cache"))
        compile_one = partial(self.compiler.run, folder=folder, environment=os.environ | cache)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda arguments: compile_one(*arguments), compiles))
        try:
            self.compiler.run(*link, folder=folder)
        except ToolError:
            # An overflow is the likely cause. Forcing the link gives the sizes to report.
            self.compiler.run(*link, self._linker_option(self.allow_overflow), folder=folder)
            _measure(board, folder, folder)
            raise
        return _measure(board, folder, folder)

    def _linker_option(self, option: str) -> str:
        return option

    def _commands(self, board: Board, names: list[str]) -> list[list[str]]:
        sources = [Path(name) for name in sorted(names) if name.endswith(".c")]
        compiles = [
            [
                *self._compile_arguments(board, c),
                f"-DBOARD_BAUD={board.baud}",
                "-c",
                c.name,
                "-o",
                f"{c.stem}.o",
            ]
            for c in sources
        ]
        link = self._link_arguments([f"{source.stem}.o" for source in sources])
        return [*compiles, [*link, self._linker_option("--gc-sections"), "-o", ELF]]

    def _glue_source(self) -> str:
        try:
            return harness.template(f"boards/{self.glue}")
        except OSError:
            raise InputError(
                f"there is no board glue {quoted(self.glue)} in firmware_templates/boards"
            ) from None


def _measure(board: Board, folder: Path, objects: Path) -> Built:
    """Nothing recurses, so all stack frames together bound the stack."""
    elf = Elf(folder / ELF)
    reports = (line for path in objects.rglob("*.su") for line in path.read_text("utf-8").splitlines())
    ram = elf.static_ram + sum(int(line.split("\t")[-2]) for line in reports) + _UNREPORTED_STACK
    check_fit(board.name, "flash", elf.flash, board.flash)
    if elf.machine == "AVR":
        # Tables are read by 16-bit addresses. The linker puts them first, and this symbol after them.
        check_fit(board.name, "flash for its tables", elf.addresses["__ctors_start"], 2**16)
    check_fit(board.name, "RAM for its variables and stack", ram, board.ram)
    files.write(folder / HEX, elf.hex())
    return Built((ELF, HEX), elf.flash, ram)


@stored
@dataclass(frozen=True)
class Zig(_BareMetal):
    """Any Cortex-M, from pip alone."""

    name: Literal["zig"]
    cpu: Word
    flash_start: int
    glue: Word
    defines: dict[Word, int] = field(default_factory=dict)

    compiler: ClassVar[Tool] = tools.ZIG
    allow_overflow: ClassVar[str] = "--defsym=only_measuring=1"

    def _runtime(self, board: Board) -> Sources:
        script = render("cortex_m/image.ld.j2", board=board, flash_start=self.flash_start)
        return {"startup.c": harness.template("cortex_m/startup.c"), "image.ld": script}

    def _compile_arguments(self, board: Board, source: Path) -> list[str]:
        target = ["-target", "thumb-freestanding-eabi", f"-mcpu={self.cpu}", "-ffreestanding", "-g0"]
        stack_report = ["-Xclang", "-stack-usage-file", "-Xclang", f"{source.stem}.su"]
        defines = [f"-D{name}={value}" for name, value in self.defines.items()]
        return ["cc", *target, *_C_FLAGS, *stack_report, *defines]

    def _link_arguments(self, objects: list[str]) -> list[str]:
        # Linking through `zig cc` would first spend 15 s compiling its runtime library.
        return ["ld.lld", "-T", "image.ld", "--nmagic", *objects]


@stored
@dataclass(frozen=True)
class AvrGcc(_BareMetal):
    name: Literal["avr-gcc"]
    mcu: Word
    hertz: int = 16_000_000
    glue: Word = "atmega.c"

    compiler: ClassVar[Tool] = tools.AVR_GCC
    allow_overflow: ClassVar[str] = "--noinhibit-exec"

    @property
    def driver(self) -> str:
        return self.mcu

    def _compile_arguments(self, board: Board, source: Path) -> list[str]:
        return [f"-mmcu={self.mcu}", f"-DF_CPU={self.hertz}UL", *_C_FLAGS, "-fstack-usage"]

    def _link_arguments(self, objects: list[str]) -> list[str]:
        return [f"-mmcu={self.mcu}", *objects]

    def _linker_option(self, option: str) -> str:
        return f"-Wl,{option}"


@stored
@dataclass(frozen=True)
class Arduino:
    """The harness as a sketch, built by the board's own core."""

    name: Literal["arduino"]
    fqbn: str

    driver: ClassVar[None] = None

    def tools(self) -> list[Tool]:
        return [tools.ARDUINO_CLI if tools.ARDUINO_CLI.installed else tools.ARDUINO_BUILDER]

    def sources(self, program: Program, board: Board) -> Sources:
        library = harness.arduino_library(program, baud=board.baud)
        return {f"libraries/{harness.NAME}/{name}": text for name, text in library.items()}

    def build(self, board: Board, folder: Path) -> Built:
        [tool], libraries, work = self.tools(), folder / "libraries", folder / "work"
        work.mkdir()
        sketch = libraries / harness.NAME / harness.SKETCH / "Verify.ino"
        # Link-time optimisation would leave no report of the stack.
        settings = ["compiler.c.extra_flags=-fno-lto -fstack-usage"]
        if tool is tools.ARDUINO_CLI:
            command = ["compile", "--fqbn", self.fqbn, "--build-property", *settings]
            command += ["--libraries", str(libraries), "--build-path", str(work)]
        else:
            # Debian's core needs DECIMAL_DIG. The sizes are checked below, so the link may overflow.
            settings += ["compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__", "recipe.size.pattern="]
            settings += [f"compiler.c.elf.extra_flags=-Wl,{AvrGcc.allow_overflow}"]
            command = ["-compile", "-fqbn", self.fqbn, *(f"-prefs={setting}" for setting in settings)]
            command += ["-hardware", f"{ARDUINO_HOME}/hardware", "-hardware", f"{ARDUINO_HOME}-builder"]
            command += ["-tools", "/usr/bin", "-libraries", str(libraries), "-build-path", str(work)]
        tool.run(*command, sketch)
        shutil.copy(work / "Verify.ino.elf", folder / ELF)
        shutil.rmtree(work / "core", ignore_errors=True)  # most of its functions are never linked
        return _measure(board, folder, work)


@stored
@dataclass(frozen=True)
class MicroPython:
    """Plain modules, and their bytecode too where mpy-cross is installed."""

    name: Literal["micropython"]

    driver: ClassVar[str] = "alvik"

    def tools(self) -> list[Tool]:
        return []

    def sources(self, program: Program, board: Board) -> Sources:
        return harness.micropython(program)

    def build(self, board: Board, folder: Path) -> Built:
        modules = [folder / f"{module}.py" for module in harness.MODULES]
        if tools.MPY_CROSS.installed:
            for module in modules:
                tools.MPY_CROSS.run(module.name, folder=folder)
            modules = [module.with_suffix(".mpy") for module in modules]
        flash, heap = sum(module.stat().st_size for module in modules), heap_needed(modules)
        check_fit(board.name, "flash", flash, board.flash)
        check_fit(board.name, "heap", heap, board.ram, "about ")
        return Built(("main.py", *(module.name for module in modules)), flash, heap)


def heap_needed(modules: list[Path]) -> int:
    """An estimate on the high side. Compiling source on the board takes far more than loading bytecode."""
    return 8192 + sum(module.stat().st_size * (2 if module.suffix == ".mpy" else 5) for module in modules)


Toolchain = Annotated[Zig | AvrGcc | Arduino | MicroPython | VendorProject, Field(discriminator="name")]
