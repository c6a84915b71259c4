"""A Cortex-M0 on unicorn. It keeps no time, but it can count the instructions of a step."""

import functools
from collections.abc import Sequence

import unicorn
from unicorn import arm_const

from enmhw.codegen import Program
from enmhw.targets.elf import Elf
from enmhw.targets.layout import Integers

RAM, PAGE = 0x2000_0000, 0x1000
READ_WRITE = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
_ARGUMENTS = (arm_const.UC_ARM_REG_R0, arm_const.UC_ARM_REG_R1, arm_const.UC_ARM_REG_R2)


def core(flash: bytes, ram: int) -> unicorn.Uc:
    # With UC_MODE_MCLASS unicorn would pick a larger core, which accepts what an M0 does not.
    cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    cpu.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M0)
    cpu.mem_map(0, _whole_pages(len(flash)), unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
    cpu.mem_write(0, flash)
    cpu.mem_map(RAM, _whole_pages(ram), READ_WRITE)
    cpu.mem_write(RAM, b"\xa5" * ram)  # real RAM does not start as zeros
    return cpu


def instructions(elf: Elf, ram: int, program: Program, sequences: Sequence[Integers]) -> list[int]:
    """What each step executes, from entry to return. Each sequence is [step, input], from a reset.

    The list is empty if the image does not say where its controller is, or if that cannot run by itself.
    """
    reset, step = (elf.addresses.get(f"controller_{name}") for name in ("reset", "step"))
    if reset is None or step is None:
        return []
    flash = bytes(elf.flash_contents(max(start + len(data) for start, data in elf.segments.items())))
    cpu, counts = core(flash, 4 * ram), list[int]()
    stack, state, inputs, outputs = (RAM + ram, *range(RAM + ram, RAM + 4 * ram, ram))

    @functools.cache
    def length(start: int, size: int) -> int:
        """An instruction takes two bytes, or four if its first five bits are above 0b11100."""
        at, count = start, 0
        while at < start + size:
            at, count = at + (4 if flash[at + 1] >> 3 > 0b11100 else 2), count + 1
        return count

    def enter_block(_: unicorn.Uc, start: int, size: int, __: None) -> None:
        counts[-1] += length(start, size)

    def call(function: int) -> None:
        for register, address in zip(_ARGUMENTS, (state, inputs, outputs), strict=True):
            cpu.reg_write(register, address)
        cpu.reg_write(arm_const.UC_ARM_REG_SP, stack)
        cpu.reg_write(arm_const.UC_ARM_REG_LR, 1)  # it returns to address 0, where no code is
        counts.append(0)
        cpu.emu_start(function, 0)

    cpu.hook_add(unicorn.UC_HOOK_BLOCK, enter_block)
    try:
        for sequence in sequences:
            call(reset)
            counts.pop()
            for row in sequence.astype(f"<u{program.input_type.bits // 8}"):
                cpu.mem_write(inputs, row.tobytes())
                call(step)
    except unicorn.UcError:
        return []
    return counts


def _whole_pages(size: int) -> int:
    return -(-size // PAGE) * PAGE
