"""An nRF51 on unicorn: the Cortex-M0, and as much of the clock, pins and UART as a serial image needs.

It refuses firmware that a real chip would leave silent, however easily a model could pass its bytes on.
"""

import struct
from collections import deque
from collections.abc import Callable
from typing import Any

import unicorn
from unicorn import arm_const

from enmhw.errors import ToolError
from enmhw.targets.cortex_m0 import PAGE, READ_WRITE, core

_PERIPHERALS, _GPIO, _NVIC = 0x4000_0000, 0x5000_0000, 0xE000_E000
_PERIPHERALS_SIZE = 0x2_0000

# Offsets from the start of the peripherals.
_HFCLKSTART, _HFCLKSTARTED = 0x0000, 0x0100
_STARTRX, _STARTTX, _RXDRDY, _TXDRDY, _INTENSET = 0x2000, 0x2008, 0x2108, 0x211C, 0x2304
_ENABLE, _PSELTXD, _PSELRXD, _RXD, _TXD = 0x2500, 0x250C, 0x2514, 0x2518, 0x251C
_BAUDRATE, _CONFIG = 0x2524, 0x256C

_PIN_CNF = 0x700  # from the start of the GPIO
_ISER = _NVIC + 0x100
_ON_RXDRDY = _UART_INTERRUPT = 1 << 2


class Nrf51:
    """`talk` is called whenever the firmware waits for input. It takes what was sent, and gives what came."""

    def __init__(
        self, flash: bytes, ram: int, baud: int, pins: tuple[int, int], talk: Callable[[bytes], bytes]
    ) -> None:
        self._baud, self._pins, self._talk = baud, pins, talk
        self._registers: dict[int, int] = {}
        self._gpio: dict[int, int] = {}
        self._received: deque[int] = deque()
        self._sent = bytearray()
        self._checked = self._stopped = False
        self._fault = ""

        self._cpu = cpu = core(flash, ram)
        cpu.mmio_map(_PERIPHERALS, _PERIPHERALS_SIZE, self._read, None, self._write, None)
        cpu.mmio_map(_GPIO, PAGE, self._read_gpio, None, self._write_gpio, None)
        cpu.mem_map(_NVIC, PAGE, READ_WRITE)
        stack, self._entry = struct.unpack_from("<II", flash)
        cpu.reg_write(arm_const.UC_ARM_REG_SP, stack)

    def run(self) -> None:
        """Returns after `stop`."""
        start = self._entry
        try:
            while not self._stopped:
                self._cpu.emu_start(start, 0xFFFF_FFFF)  # which returns when the chip goes to sleep
                start = self._cpu.reg_read(arm_const.UC_ARM_REG_PC) | 1
                if not (self._stopped or self._wakes_on_input()):
                    raise ToolError("the firmware went to sleep, and no input could wake a real board")
        except unicorn.UcError as error:
            place = self._cpu.reg_read(arm_const.UC_ARM_REG_PC)
            raise ToolError(f"the firmware crashed near {place:#x}: {error}") from None
        if self._fault:
            raise ToolError(self._fault)

    def stop(self) -> None:
        self._stopped = True
        self._cpu.emu_stop()

    def _wakes_on_input(self) -> bool:
        asks = self._registers.get(_INTENSET, 0) & _ON_RXDRDY
        return bool(asks and self._cpu.mem_read(_ISER, 1)[0] & _UART_INTERRUPT)

    def _read(self, cpu: Any, offset: int, size: int, _: None) -> int:
        if offset == _RXDRDY:
            if not self._received:
                self._wait_for_input()
            return bool(self._received)
        if offset == _RXD:
            return self._received.popleft() if self._received else 0
        return self._registers.get(offset, 0)

    def _write(self, cpu: Any, offset: int, size: int, value: int, _: None) -> None:
        if offset == _TXD:
            self._sent.append(value & 0xFF)
            self._registers[_TXDRDY] = 1
            return
        self._registers[offset] = value
        if offset == _HFCLKSTART:
            self._registers[_HFCLKSTARTED] = value

    def _read_gpio(self, cpu: Any, offset: int, size: int, _: None) -> int:
        return self._gpio.get(offset, 0)

    def _write_gpio(self, cpu: Any, offset: int, size: int, value: int, _: None) -> None:
        self._gpio[offset] = value

    def _wait_for_input(self) -> None:
        if not self._checked:
            self._checked, self._fault = True, self._uart_fault()
        if self._fault:
            self.stop()  # an exception cannot pass through unicorn
            return
        self._received.extend(self._talk(bytes(self._sent)))
        self._sent.clear()

    def _uart_fault(self) -> str:
        register, (tx, rx) = self._registers.get, self._pins
        baud = register(_BAUDRATE, 0) * 16_000_000 / 2**32
        tx_mode, rx_mode = (self._gpio.get(_PIN_CNF + 4 * pin, 0b10) for pin in self._pins)
        needs = {
            "start the crystal": register(_HFCLKSTART),
            "enable the UART": register(_ENABLE) == 4,
            "start the UART in both directions": register(_STARTRX) and register(_STARTTX),
            f"route the UART to pins {tx} and {rx}": (register(_PSELTXD), register(_PSELRXD)) == self._pins,
            f"make pin {tx} an output and pin {rx} an input": tx_mode & 1 and not rx_mode & 0b11,
            f"set {self._baud} baud": abs(baud / self._baud - 1) < 0.02,
            "leave parity and flow control off": not register(_CONFIG),
        }
        for need, met in needs.items():
            if not met:
                return f"the firmware did not {need}, so a real board would be silent"
        return ""
