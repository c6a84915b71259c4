"""The tethered control loop: the computer runs the integer program, and the robot only senses and rolls."""

import contextlib
import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from enmhw import files
from enmhw.codegen import Interpreter, Program
from enmhw.errors import InputError
from enmhw.progress import log, status
from enmhw.targets.robots.tether import TIMEOUT, BadReply, Remote, tether


@dataclass
class Driven:
    robot: str
    ran_on: str
    period: float
    log: Path | None
    steps: int = 0
    interrupted: bool = False  # by Ctrl-C
    overruns: int = 0  # steps that took longer than the period
    longest_step: float = 0  # seconds from asking for readings to the confirmed command
    clipped: Counter[str] = field(default_factory=Counter)  # readings beyond the raw range, by sensor


def drive(
    program: Program,
    port: str,
    *,
    steps: int | None = None,
    log_file: files.PathLike | None = None,
    baud: int | None = None,
    timeout: float = TIMEOUT,
) -> Driven:
    """Run a robot's program for `steps`, or until Ctrl-C. The robot is stopped however this ends."""
    if program.robot is None or program.period is None:
        raise InputError("to drive, give the robot with --robot")
    if steps is not None and steps < 1:
        raise InputError(f"--steps is {steps}, but must be at least 1")
    if log_file is not None:
        files.check_writable(log_file)
    result = Driven(program.robot.name, port, program.period, None if log_file is None else Path(log_file))
    header = ["step", "time", *(signal.name for signal in (*program.inputs, *program.outputs))]
    try:
        with (
            tether(program.robot, port, baud=baud, timeout=timeout, pause=program.period) as remote,
            _rows(result.log) as write,
        ):
            write(header)
            _loop(program, remote, steps, write, result)
    except KeyboardInterrupt:
        result.interrupted = True
    return result


def _loop(
    program: Program,
    remote: Remote,
    steps: int | None,
    write: Callable[[Iterable[object]], None],
    result: Driven,
) -> None:
    sensors, interpreter = [port.name for port in program.inputs], Interpreter(program)
    first = due = time.monotonic()
    for number in itertools.islice(itertools.count(), steps):
        began = time.monotonic()
        readings = remote.read(sensors)
        _inspect(remote, zip(sensors, readings, strict=True), result)
        left, right = interpreter.step(np.reshape(readings, (-1, 1)))[:, 0].tolist()
        # The row comes first, so that no command is missing from the log.
        write([number, f"{began - first:.3f}", *readings, left, right])
        remote.set_motors(*remote.profile.wheels.by_channel(left, right))
        result.steps, result.longest_step = number + 1, max(result.longest_step, time.monotonic() - began)
        status(f"driving: step {number + 1:,}, wheels {left} and {right}. Ctrl-C stops.")

        due += result.period
        if (late := time.monotonic() - due) > 0:
            if not result.overruns:
                log.warning(
                    f"step {number} overran the period of {result.period:g} s by {1000 * late:.0f} ms"
                )
            result.overruns += 1
            due += late  # catching up would crowd the next steps together
        time.sleep(max(0, due - time.monotonic()))


def _inspect(remote: Remote, readings: Iterable[tuple[str, int]], result: Driven) -> None:
    for name, reading in readings:
        kind = remote.profile.kind(name)
        if kind.valid and remote.profile.sensors[name].gain and not kind.valid[0] <= reading <= kind.valid[1]:
            raise BadReply(
                f"{remote.name}: {name} reads {reading}, but a working sensor reads "
                f"{kind.valid[0]} to {kind.valid[1]}. Check its wires."
            )
        if not kind.raw[0] <= reading <= kind.raw[1]:
            if name not in result.clipped:
                log.warning(f"{name} reads {reading}, which is clipped to {kind.raw[0]} to {kind.raw[1]}")
            result.clipped[name] += 1


@contextlib.contextmanager
def _rows(path: Path | None) -> Iterator[Callable[[Iterable[object]], None]]:
    """Each row is written at once, so that the log survives any ending. No cell needs quotes."""
    if path is None:
        yield lambda row: None
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", buffering=1, encoding="utf-8") as file:
            yield lambda row: print(*row, sep=",", file=file)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
