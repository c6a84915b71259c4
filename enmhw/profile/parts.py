"""A robot's body, wheels and connections. Lengths are in mm, and times in seconds."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from enmhw.errors import InputError, check_choice, quoted, suggestion
from enmhw.network import Port, any_case, stored
from enmhw.profile.senses import Floats, Kind, Rule, Sensor

Positive = Annotated[float, Field(strict=True, ge=0.001, le=1e5)]
Pin = Annotated[int, Field(strict=True, ge=2, le=13)]  # an Arduino's; 0 and 1 are the serial line

SIDES = ("left", "right")
MOST_SENSORS = 32
_RESERVED = ("step", "time", *SIDES)  # the other columns of a log


@stored
@dataclass(frozen=True)
class Wheel:
    """It rolls at `gain` times the nominal speed. A negative gain marks it as reversed, and 0 as dead."""

    channel: Literal[0, 1]  # its motor's place in a command
    gain: Annotated[float, Field(strict=True, ge=-10, le=10)] = 1


@stored
@dataclass(frozen=True)
class Wheels:
    track: Positive  # between the two
    unit: Positive  # mm/s for each unit of a command
    limit: Annotated[int, Field(strict=True, ge=1, le=32767)]  # the largest command
    top_speed: Positive  # mm/s: full ahead in the task `avoid`
    left: Wheel = Wheel(0)
    right: Wheel = Wheel(1)

    def __post_init__(self) -> None:
        if self.left.channel == self.right.channel:
            raise InputError(f"both wheels have the channel {self.left.channel}")

    @property
    def pair(self) -> tuple[Wheel, Wheel]:
        return self.left, self.right

    def by_channel(self, left: int, right: int) -> tuple[int, int]:
        """Two commands in the order in which the robot takes them. It is its own inverse."""
        return (right, left) if self.left.channel else (left, right)


@stored
@dataclass(frozen=True)
class Tether:
    baud: Annotated[int, Field(strict=True, ge=300, le=2**24)] = 115200
    stop_bits: Literal[1, 2] = 1


@stored
@dataclass(frozen=True)
class Bridge:
    """The pins of one half of a dual H-bridge. Some shields have a single pin for the direction."""

    pwm: Literal[3, 5, 6, 9, 10, 11]
    forward: Pin
    backward: Pin | None = None


@stored
@dataclass(frozen=True)
class Onboard:
    """How stand-alone firmware reaches the hardware."""

    driver: Annotated[Literal["atmega328p", "alvik", "epuck2", "khepera4"], any_case]
    board: str  # the default target for building and flashing
    bridges: tuple[Bridge, Bridge] | None = None  # by channel
    button: Pin | None = None  # to ground

    def __post_init__(self) -> None:
        if (self.driver == "atmega328p") != (self.bridges is not None):
            raise InputError('the driver "atmega328p" needs "bridges", and no other takes them')
        if self.button == 13:
            raise InputError("the button cannot be on pin 13, whose LED would hold it down")
        _check_once("pin", self.pins)

    @property
    def pins(self) -> list[int]:
        motors = [pin for b in self.bridges or () for pin in (b.pwm, b.forward, b.backward)]
        return [pin for pin in (*motors, self.button) if pin]


@stored
@dataclass(frozen=True)
class Profile:
    """A robot: its body, wheels and sensors in their own units, and how to reach it."""

    name: str
    title: str
    radius: Positive
    period: Annotated[float, Field(strict=True, ge=0.005, le=10)]  # unless the controller has its own
    wheels: Wheels
    kinds: dict[str, Kind]
    sensors: Annotated[dict[str, Sensor], Field(min_length=1, max_length=MOST_SENSORS)]
    derived: dict[str, Rule] = field(default_factory=dict)  # each may use sensors and earlier ones
    tether: Tether = Tether()
    onboard: Onboard | None = None

    def __post_init__(self) -> None:
        names = [*self.sensors, *self.derived]
        for name in names:
            if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name) or name.lower() in _RESERVED:
                raise InputError(
                    f"{quoted(name)} cannot name an input: use letters, digits and _, "
                    f"and none of {', '.join(_RESERVED)}"
                )
        _check_once("name", [name.lower() for name in names])
        for name, sensor in self.sensors.items():
            check_choice("kind", sensor.kind, self.kinds)
            if sensor.channel >= (count := min(self.kind(name).counts)):
                raise InputError(
                    f"{name} has the channel {sensor.channel}, but they run from 0 to {count - 1}"
                )
        _check_once("channel", [f"{s.channel} of {self.kind(n).command}" for n, s in self.sensors.items()])
        for index, (name, rule) in enumerate(self.derived.items(), len(self.sensors)):
            for source in rule.sources:
                if source not in names[:index]:
                    raise InputError(
                        f"{name} is derived from {quoted(source)}, which is not a sensor or an earlier "
                        f"derived input{suggestion(source, names[:index])}"
                    )

    def kind(self, sensor: str) -> Kind:
        return self.kinds[self.sensors[sensor].kind]

    def measuring(self, what: str) -> dict[str, Sensor]:
        return {name: sensor for name, sensor in self.sensors.items() if self.kind(name).measures == what}

    def behind(self, name: str) -> set[str]:
        """The sensors on which an input depends."""
        if name in self.derived:
            return set().union(*map(self.behind, self.derived[name].sources))
        return {name}

    def reading(self, name: str, nominal: ArrayLike) -> NDArray[np.int64]:
        """What this sensor reads where a nominal one reads `nominal`."""
        sensor = self.sensors[name]
        exact = sensor.offset + sensor.gain * np.asarray(nominal)
        return np.asarray(np.clip(np.rint(exact), *self.kind(name).raw), np.int64)

    def value(self, name: str, reading: ArrayLike) -> Floats:
        """What a controller sees when the sensor reads this."""
        sensor, kind = self.sensors[name], self.kind(name)
        if not sensor.gain:
            return np.zeros(np.shape(reading))
        return kind.value((np.clip(reading, *kind.raw) - sensor.offset) / sensor.gain)

    def sensor_ports(self, names: Iterable[str]) -> tuple[Port, ...]:
        """In the robot's own units, so a value is its raw integer."""
        return tuple(Port(name, self.kind(name).raw, self.kind(name).raw) for name in names)

    def wheel_ports(self) -> tuple[Port, ...]:
        limits = (-self.wheels.limit, self.wheels.limit)
        return tuple(Port(side, limits, limits) for side in SIDES)


def _check_once(what: str, items: list[str] | list[int]) -> None:
    for index, item in enumerate(items):
        if item in items[:index]:
            raise InputError(f"the {what} {item} is used twice")
