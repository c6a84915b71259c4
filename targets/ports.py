"""Finding and opening serial ports."""

import contextlib
import errno
import socket
import sys
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import serial
from serial.tools import list_ports
from serial.urlhandler import protocol_socket

from enmhw.errors import InputError, quoted
from enmhw.progress import status
from enmhw.targets.faults import PortError
from enmhw.targets.link import POLL_SECONDS

_WRITE_SECONDS = _RETURN_SECONDS = 10


@dataclass(frozen=True)
class UsbPort:
    name: str
    usb: str  # vendor and product, as in "2341:0043"
    description: str
    serial_number: str | None = None

    def fits(self, ids: Collection[str]) -> bool:
        """An id without a product stands for all of that vendor's."""
        return self.usb.startswith(tuple(ids))


def usb_ports() -> list[UsbPort]:
    return [
        UsbPort(port.device, f"{port.vid:04x}:{port.pid:04x}", port.description, port.serial_number)
        for port in sorted(list_ports.comports())
        if port.vid is not None
    ]


def serial_number(name: str) -> str | None:
    """Of the USB device behind a port, which may be named by a link."""
    same = (port for port in usb_ports() if Path(port.name).resolve() == Path(name).resolve())
    return next((port.serial_number for port in same), None)


def after_flashing(name: str, before: Collection[UsbPort]) -> str:
    """A board with USB of its own leaves while it restarts, and may come back under another name."""
    if name not in {port.name for port in before}:
        return name
    deadline = time.monotonic() + _RETURN_SECONDS
    while time.monotonic() < deadline:
        now = {port.name for port in usb_ports()}
        if name in now:
            return name
        if len(new := now - {port.name for port in before}) == 1:
            return new.pop()
        status(f"waiting for {name} to come back")
        time.sleep(0.1)
    raise PortError(f"{name} did not come back after flashing. USB ports: {_listing()}")


def _listing() -> str:
    return ", ".join(f"{port.name} ({port.description})" for port in usb_ports()) or "none"


def only_port(target: str, ids: Collection[str]) -> str:
    """The port of the one connected board that fits."""
    fitting = [port.name for port in usb_ports() if port.fits(ids)]
    if len(fitting) > 1:
        raise InputError(f"{target}: several boards fit: {', '.join(fitting)}. Choose one with --port.")
    if not fitting:
        raise PortError(
            f"{target}: no such board was found. Plug it in or pass --port. USB ports: {_listing()}"
        )
    return fitting[0]


class _Loopback(protocol_socket.Serial):
    """pyserial sleeps for 0.3 s after it closes a socket, which no emulator needs."""

    _socket: socket.socket

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._socket.close()


@contextlib.contextmanager
def open_port(name: str, baud: int) -> Iterator[serial.Serial]:
    """DTR and RTS stay high, as pyserial sets them: an ATmega32U4 is silent otherwise."""
    kind: Any = _Loopback if name.startswith("socket://127.0.0.1:") else serial.serial_for_url
    try:
        port = kind(name, baud, timeout=POLL_SECONDS, write_timeout=_WRITE_SECONDS, exclusive=True)
    except ValueError as error:
        raise InputError(f"cannot use the port {quoted(name)}: {error}") from None
    except OSError as error:
        raise PortError(f"{name}: {_why_closed(error)}") from None
    with port:
        # An FTDI adapter holds a short reply for 16 ms unless asked not to. Only Linux can ask.
        with contextlib.suppress(AttributeError, NotImplementedError, ValueError):
            port.set_low_latency_mode(True)
        yield port


def _why_closed(error: OSError) -> str:
    # On Windows pyserial keeps the cause as text alone, and "access is denied" means busy.
    windows = sys.platform == "win32"
    if error.errno in (errno.EBUSY, errno.EAGAIN) or (windows and "PermissionError" in str(error)):
        return "the port is busy. Close the serial monitor or other program that holds it."
    if error.errno in (errno.EACCES, errno.EPERM):
        return (
            "you may not use this port. Join the group that owns it "
            "(sudo usermod -aG dialout $USER), then log in again."
        )
    if error.errno == errno.ENOENT or (windows and "FileNotFoundError" in str(error)):
        return f"there is no such port. Plug the board in. USB ports: {_listing()}"
    return f"cannot open it as a serial port: {error.__context__ or error}"
