"""Stand-alone firmware: a robot's loop and driver around the controller and its harness."""

from typing import Any, NamedTuple

from enmhw.codegen import Program
from enmhw.errors import InputError

_ANY_READING = (-32767, 32767)


class Driver(NamedTuple):
    readings: dict[str, int]  # how many each command gives
    limit: int  # the largest wheel command
    has_own_tether: bool = False  # the vendor's firmware speaks that protocol too


DRIVERS = {
    "atmega328p": Driver({"N": 6}, 255),
    "alvik": Driver({"N": 5}, 700),
    "epuck2": Driver({"N": 8, "O": 8}, 1100, has_own_tether=True),
    "khepera4": Driver({"N": 12, "O": 12}, 1200, has_own_tether=True),
}


class Input(NamedTuple):
    command: str
    channel: int
    low: int  # what it is clipped to
    high: int
    least: int  # what a working sensor reads
    most: int


def stands_alone(program: Program, driver: str | None) -> bool:
    """Whether the program's robot has this driver. Any other board only answers `verify`."""
    return bool(program.robot and program.robot.onboard and program.robot.onboard.driver == driver)


def template_values(program: Program) -> dict[str, Any]:
    robot, inputs = program.robot, []
    assert robot is not None and robot.onboard is not None
    name, driver = robot.onboard.driver, DRIVERS[robot.onboard.driver]
    if robot.wheels.limit > driver.limit:
        raise InputError(
            f"{robot.name}: the wheels' limit is {robot.wheels.limit}, but {name} takes {driver.limit}"
        )
    for port in program.inputs:
        sensor, kind = robot.sensors[port.name], robot.kind(port.name)
        if sensor.channel >= driver.readings.get(kind.command, 0):
            raise InputError(
                f"{robot.name}: {port.name} is on channel {sensor.channel} of {kind.command}, "
                f"which the driver {name} does not read"
            )
        valid = kind.valid if kind.valid and sensor.gain else _ANY_READING
        inputs.append(Input(kind.command, sensor.channel, *kind.raw, *valid))
    return {"robot": robot, "inputs": inputs}
