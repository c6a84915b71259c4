"""The serial protocol that Kheperas, e-pucks and our own robot firmware share.

A command is a capital letter, any numbers after commas, and CR. The answer is a line that starts with that
letter in lower case. A vendor's firmware keeps its last speed for ever, so every way out commands zero.
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator

import serial

from enmhw.errors import InputError, ToolError, quoted
from enmhw.profile import Profile
from enmhw.progress import log, status
from enmhw.targets import ports
from enmhw.targets.faults import LinkLost, SilentBoard
from enmhw.targets.robots import guardian
from enmhw.targets.robots.firmware import DRIVERS

TIMEOUT = 1.0  # seconds for an answer, while the wheels keep their speed
_BOOT_SECONDS = 8  # opening the port resets an Arduino, and an Alvik then takes its time
_RETRY_SECONDS = 0.3
_GRACE = 0.5  # seconds, so that a driver notices a lost answer before its guardian takes it for a stall
_LONGEST_LINE = 256
_NUMBERS = re.compile(r"(?:, *-?\d{1,9} *)*")
_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK")
_STILL_MOVING = "THE ROBOT MAY STILL BE MOVING. Pick it up or switch it off."


class BadReply(ToolError):
    """An error line, a boot banner, noise, or another robot's answer."""


class NotStopped(ToolError):
    """The robot did not confirm that it has stopped."""


class Remote:
    """A robot at the end of a serial line. Everything is in its own units."""

    def __init__(self, profile: Profile, line: serial.Serial, name: str, timeout: float) -> None:
        self.profile, self.name = profile, name
        self._line, self._timeout, self._unfinished = line, timeout, b""
        self._last_heard = ""
        #: From just before a speed is sent until a stop is confirmed.
        self.may_move = False
        self.heartbeat: Callable[[bool], None] = lambda moving: None

    def greet(self) -> None:
        """Wait for the robot to boot. A stop is the one command that is harmless on every robot."""
        deadline = time.monotonic() + _BOOT_SECONDS
        while time.monotonic() < deadline:
            status(f"waiting for {self.name} to answer")
            if self._heeds("D,0,0", _RETRY_SECONDS) and self._catch_up():
                return
        said = f"says only {quoted(self._last_heard)}" if self._last_heard else "is silent"
        onboard, remedy = self.profile.onboard, "docs/robots has a page for each robot"
        if onboard and not DRIVERS[onboard.driver].has_own_tether:
            remedy = "it does once `enmhw flash` has put a controller on it with this --robot"
        raise SilentBoard(
            f"{self.name}: the robot {said}. Check that it is on, and that it listens for commands "
            f"at {self._line.baudrate} baud: {remedy}."
        )

    def bank(self, command: str) -> list[int]:
        """All readings that one command gives, by channel."""
        readings = self._ask(command)
        for kind in self.profile.kinds.values():
            if kind.command == command and len(readings) not in kind.counts:
                raise BadReply(
                    f"{self.name}: the answer to {command} has {len(readings)} values, but that of "
                    f"{self.profile.name} has {kind.counts[0]}. Check the cable, and that --robot is right."
                )
        return readings

    def banks(self, sensors: Iterable[str]) -> dict[str, list[int]]:
        commands = sorted({self.profile.kind(name).command for name in sensors})
        return {command: self.bank(command) for command in commands}

    def read(self, sensors: list[str]) -> list[int]:
        banks = self.banks(sensors)
        return [
            banks[self.profile.kind(name).command][self.profile.sensors[name].channel] for name in sensors
        ]

    def set_motors(self, first: int, second: int) -> None:
        """By channel, and within the profile's limit."""
        if max(abs(first), abs(second)) > self.profile.wheels.limit:
            raise InputError(f"a wheel command must be within ±{self.profile.wheels.limit}")
        self.may_move |= bool(first or second)
        self._ask(f"D,{first:d},{second:d}")

    def stop(self) -> None:
        """It takes two confirmations, since the first may answer an earlier command."""
        confirmations, warned, deadline = 0, False, time.monotonic() + 2 * self._timeout
        with contextlib.suppress(LinkLost):
            if not self.may_move:
                self._heeds("D,0,0", _RETRY_SECONDS)
            while self.may_move and time.monotonic() < deadline:
                if self._heeds("D,0,0", _RETRY_SECONDS):
                    confirmations += 1
                    self.may_move = confirmations < 2
                elif not warned:
                    warned = True
                    log.warning(f"{self.name}: no answer to the stop command yet. {_STILL_MOVING}")
        if self.may_move:
            raise NotStopped(f"{self.name}: the stop command was not confirmed. {_STILL_MOVING}")
        if warned:
            log.warning(f"{self.name}: the robot has now stopped")
            self._catch_up()
        with contextlib.suppress(ToolError):
            self.heartbeat(False)

    def _ask(self, command: str) -> list[int]:
        self.heartbeat(self.may_move)
        self._send(command)
        answer = next(self._lines(self._timeout), None)
        if answer is None:
            raise LinkLost(f"{self.name}: no answer to {command} within {self._timeout:g} s")
        if answer[0] != command[0].lower() or not _NUMBERS.fullmatch(answer[1:]):
            raise BadReply(f"{self.name}: the robot answered {command} with {quoted(answer[:80])}")
        return [int(number) for number in answer.split(",")[1:]]

    def _catch_up(self) -> bool:
        """Answers come in order, so after this one none to a repeated stop is still under way."""
        return self._heeds(self.profile.kind(next(iter(self.profile.sensors))).command, 2 * self._timeout)

    def _heeds(self, command: str, seconds: float) -> bool:
        """Whether its answer comes in time, after whatever else."""
        self._send(command)
        return any(line.partition(",")[0] == command[0].lower() for line in self._lines(seconds))

    def _send(self, command: str) -> None:
        try:
            self._line.write(f"{command}\r".encode())
        except OSError:
            raise LinkLost(f"{self.name}: the port takes no more data") from None

    def _lines(self, seconds: float) -> Iterator[str]:
        deadline = time.monotonic() + seconds
        while True:
            is_last_look = time.monotonic() >= deadline  # a host that was held up must not blame the robot
            try:
                self._unfinished = self._unfinished[-_LONGEST_LINE:] + self._line.read(
                    self._line.in_waiting or 1
                )
            except OSError:
                raise LinkLost(f"{self.name}: the port went away") from None
            while b"\n" in self._unfinished:
                line, _, self._unfinished = self._unfinished.partition(b"\n")
                if text := line.decode("latin-1").strip():
                    self._last_heard = text[:80]
                    yield text
            if is_last_look:
                return


@contextlib.contextmanager
def tether(
    profile: Profile, port: str, *, baud: int | None = None, timeout: float = TIMEOUT, pause: float = 1
) -> Iterator[Remote]:
    """A robot that has answered, and that stands still when the block ends, however it ends.

    `pause` is the longest that the caller will stay silent while the wheels turn.
    """
    if not 0.01 <= timeout <= 10:
        raise InputError(f"--timeout is {timeout:g}, but must be from 0.01 to 10 seconds")
    with ports.open_port(port, baud or profile.tether.baud) as line:
        line.stopbits = profile.tether.stop_bits
        line.write_timeout = timeout
        remote = Remote(profile, line, port, timeout)
        with _guarded(line, port, pause + timeout + _GRACE) as remote.heartbeat, _Unwinding() as signals:
            remote.greet()
            cause = ""
            try:
                yield remote
            except ToolError as error:
                cause = "" if isinstance(error, NotStopped) else f"{error}. Then "
                raise
            finally:
                signals.held = True
                try:
                    remote.stop()
                except NotStopped as error:
                    raise NotStopped(f"{cause}{error}") from None


class _Unwinding:
    """Makes every signal that would end or suspend the process unwind it instead, once."""

    def __enter__(self) -> "_Unwinding":
        self.held, self._missed = False, list[int]()
        numbers = [getattr(signal, name) for name in _ENDING_SIGNALS if hasattr(signal, name)]
        if threading.current_thread() is not threading.main_thread():
            numbers = []  # no other may take signals, which leaves them to the guardian
        heeded = (number for number in numbers if signal.getsignal(number) not in (signal.SIG_IGN, None))
        self._earlier = {number: signal.signal(number, self._handle) for number in heeded}
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, handler)
        if self._missed and error is None:
            signal.raise_signal(self._missed[0])

    def _handle(self, number: int, frame: object) -> None:
        if self.held:
            self._missed.append(number)
            return
        self.held = True
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


@contextlib.contextmanager
def _guarded(line: serial.Serial, name: str, patience: float) -> Iterator[Callable[[bool], None]]:
    """Gives the function that tells the guardian whether the robot may be moving."""
    try:
        descriptor = line.fileno() if os.name == "posix" else None
    except OSError:
        descriptor = None
    if descriptor is None:
        yield lambda moving: None
        return

    def heartbeat(moving: bool) -> None:
        assert process.stdin is not None
        try:
            process.stdin.write(guardian.MOVING if moving else guardian.STILL)
        except OSError:
            raise ToolError(f"{name}: this program stalled, so the robot was told to stop") from None

    # In a session of its own, it outlives the signals that a terminal sends.
    with subprocess.Popen(
        [sys.executable, "-I", "-S", guardian.__file__, str(patience)],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=descriptor,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        yield heartbeat
