"""Builds a controller alone, and counts what its step costs from entry to return."""

import importlib.util
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import unicorn
from elftools.elf.elffile import ELFFile
from numpy.typing import NDArray
from unicorn import arm_const

from enmhw import files
from enmhw.codegen import Program
from enmhw.codegen.program import IntType
from enmhw.targets import tools
from enmhw.targets.cortex_m0 import RAM, core
from enmhw.targets.elf import Elf

Rows = NDArray[np.int64]

_MAIN = """#include "net.h"
net_state_t state;
net_input_t inputs[NET_INPUTS];
net_output_t outputs[NET_OUTPUTS];
int main(void) {
#ifdef __AVR__
    __builtin_avr_sei();
#endif
    net_reset(&state);
    for (;;) net_step(&state, inputs, outputs);
}
"""
_SECTIONS = ("-ffunction-sections", "-fdata-sections")
_ARM_COMPILERS = {
    "clang": (tools.ZIG, "cc", "-target", "thumb-freestanding-eabi", "-mcpu=cortex_m0"),
    "gcc": (tools.Tool("arm-none-eabi-gcc", "apt install gcc-arm-none-eabi"), "-mthumb", "-mcpu=cortex-m0"),
}
_RAM_BYTES = 0x4000


@dataclass(frozen=True)
class Cost:
    time: int  # of the slowest step
    flash: int  # of the controller's code and tables, with the library code that they call
    ram: int  # state, stack and any tables that are copied to RAM
    outputs: Rows


def _dtype(kind: IntType) -> np.dtype:
    return np.dtype(kind.name.removesuffix("_t")).newbyteorder("<")


def _symbols(path: Path) -> dict[str, tuple[int, int]]:
    with path.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        return {symbol.name: (symbol["st_value"], symbol["st_size"]) for symbol in table.iter_symbols()}


class Avr:
    name, unit = "ATmega328P", "cycles"

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        tools.HOST_CC.run("-O2", Path(__file__).with_name("avr_meter.c"), "-lsimavr", "-o", folder / "meter")
        emlearn = importlib.util.find_spec("emlearn")
        self._includes = [f"-I{Path(emlearn.origin).parent}"] if emlearn and emlearn.origin else []
        self._empty = self._link({"main.c": "int main(void) { for (;;) {} }"}, "-Os").flash

    def _link(self, sources: dict[str, str], level: str) -> Elf:
        files.write_all(self._folder, sources)
        flags = ["-mmcu=atmega328p", "-std=gnu99", level, *_SECTIONS, "-Wl,--gc-sections", *self._includes]
        units = (name for name in sources if name.endswith(".c"))
        tools.AVR_GCC.run(*flags, *units, "-lm", "-o", "avr.elf", folder=self._folder)
        return Elf(self._folder / "avr.elf")

    def measure(self, sources: dict[str, str], level: str, program: Program, rows: Rows) -> Cost:
        elf = self._link({**sources, "main.c": _MAIN}, level)
        symbols = _symbols(elf.path)
        arrays = [(symbols[name][0] & 0xFFFF, symbols[name][1]) for name in ("inputs", "outputs")]
        command = [self._folder / "meter", elf.path, symbols["net_step"][0], *arrays[0], *arrays[1]]
        given = rows.astype(_dtype(program.input_type)).tobytes()
        lines = subprocess.run(list(map(str, command)), input=given, capture_output=True, check=True).stdout
        steps = np.array([line.split()[1:] for line in lines.splitlines() if line.startswith(b"step")], int)
        outputs = np.ascontiguousarray(steps[:, 2:], np.uint8).view(_dtype(program.output_type))
        flash = elf.flash - self._empty - symbols["main"][1] - symbols["__do_clear_bss"][1]
        ram = elf.static_ram - arrays[0][1] - arrays[1][1] + steps[:, 1].max()
        return Cost(int(steps[:, 0].max()), flash, int(ram), outputs.astype(np.int64))


class CortexM0:
    """With clang, which enmhw itself builds with, or with gcc, which most vendors' kits do."""

    unit = "instructions"

    def __init__(self, folder: Path, compiler: str) -> None:
        self.name, self._folder, self._compiler = f"Cortex-M0 with {compiler}", folder, compiler
        script = "SECTIONS { .text 0 : { *(.text*) *(.rodata*) } /DISCARD/ : { *(.ARM.exidx*) } }"
        files.write(folder / "m0.ld", script)

    def _compile(self, level: str) -> None:
        tool, *target = _ARM_COMPILERS[self._compiler]
        flags = (level, "-ffreestanding", "-g0", "-fomit-frame-pointer")
        tool.run(*target, *flags, "-c", "net.c", "-o", "net.o", folder=self._folder)

    def measure(self, sources: dict[str, str], level: str, program: Program, rows: Rows) -> Cost:
        files.write_all(self._folder, sources)
        self._compile(level)
        link = ("ld.lld", "-T", "m0.ld", "-e", "net_step", "--nmagic")
        tools.ZIG.run(*link, "net.o", "-o", "m0.elf", folder=self._folder)
        elf = Elf(self._folder / "m0.elf")
        symbols, cpu = _symbols(elf.path), core(bytes(elf.flash_contents(0x10000)).ljust(0x10000), _RAM_BYTES)
        state, inputs, outputs, stack = RAM, RAM + 0x100, RAM + 0x200, RAM + 0x300
        counts, found = [], []

        def count(_: object, address: int, size: int, __: object) -> None:
            counts[-1] += 1

        def call(name: str) -> None:
            registers = {"R0": state, "R1": inputs, "R2": outputs, "SP": RAM + _RAM_BYTES, "LR": 0xFFF1}
            for register, value in registers.items():
                cpu.reg_write(getattr(arm_const, f"UC_ARM_REG_{register}"), value)
            counts.append(0)
            cpu.emu_start(symbols[name][0], 0xFFF0)

        cpu.hook_add(unicorn.UC_HOOK_CODE, count)
        call("net_reset")
        kind = _dtype(program.output_type)
        for row in rows.astype(_dtype(program.input_type)):
            cpu.mem_write(inputs, row.tobytes())
            call("net_step")
            found.append(np.frombuffer(cpu.mem_read(outputs, kind.itemsize * len(program.outputs)), kind))
        touched = len(cpu.mem_read(state, 0x100).rstrip(b"\xa5"))
        touched += len(cpu.mem_read(stack, RAM + _RAM_BYTES - stack).lstrip(b"\xa5"))
        return Cost(max(counts[1:]), elf.flash, touched, np.array(found, np.int64))
