"""Surrounds a `Program` with a robot's units, so what is verified runs from readings to commands."""

import math
from dataclasses import dataclass, replace

import numpy as np

from enmhw.codegen import passes
from enmhw.codegen.builder import Builder
from enmhw.codegen.ops import LARGEST, Logic, Read, Sum, Test
from enmhw.codegen.program import Program, Table
from enmhw.errors import InputError, quoted, suggestion
from enmhw.network import Network, Port
from enmhw.profile import Countdown, Kind, Mean, Profile, Threshold, Wheel
from enmhw.profile.parts import SIDES

FULL = 1023  # stands for a sensor's value of 1
CAUTIOUS_SPEED = 80.0  # mm/s
_CURVE_ERROR = FULL / 200
_MOST_ENTRIES = 256


@dataclass(frozen=True)
class Pace:
    """What a task makes of commands and of time."""

    period: float
    top_speed: float = CAUTIOUS_SPEED
    #: The output values that mean full reverse and full ahead. With none, the ends of each output's range do.
    throttle: tuple[float, float] | None = None
    countdown: int | None = None  # overrides the steps of the profile's countdowns


def prepared(network: Network, profile: Profile) -> Network:
    """The network to lower for a robot, which owns the units: the file's raw ranges must not coarsen them."""
    live = network.pruned().live()
    _check_fit(profile, [p.name for p in network.inputs if p.name in live], [o.name for o in network.outputs])
    return replace(
        network,
        inputs=tuple(replace(port, raw=(0, FULL)) for port in network.inputs),
        outputs=tuple(out if out.argmax else replace(out, raw=(-127, 127)) for out in network.outputs),
    )


def _check_fit(profile: Profile, needed: list[str], outputs: list[str]) -> None:
    """Refuse a controller that reads or drives what the robot lacks."""
    offered = [*profile.sensors, *profile.derived]
    if missing := [name for name in needed if name not in offered]:
        raise InputError(
            f"the controller needs {', '.join(map(quoted, missing))}, which {profile.name} lacks. It has "
            f"{', '.join(offered)}. Evolve one with --robot, or derive them in a copy of its profile."
        )
    for name in needed:
        for sensor in sorted(profile.behind(name)):
            if not profile.sensors[sensor].gain:
                raise InputError(f"the controller needs {quoted(sensor)}, which is dead on {profile.name}")
    for side, wheel in zip(SIDES, profile.wheels.pair, strict=True):
        if side not in outputs:
            raise InputError(f"to drive a robot, a controller needs the output {quoted(side)}")
        if not wheel.gain:
            raise InputError(f"the {side} wheel is dead on {profile.name}")
    for name in outputs:
        if name not in SIDES:
            raise InputError(f"{profile.name} has no output {quoted(name)}{suggestion(name, SIDES)}")


def convert(program: Program, profile: Profile, pace: Pace) -> Program:
    """The same controller, with the robot's sensors as its inputs and its wheels as its outputs."""
    if not 0.005 <= pace.period <= 10:
        raise InputError(f"the period is {pace.period:g} s, but on a robot it must be from 0.005 to 10")
    program = passes.drop_dead(program)
    needed = [program.inputs[op.input].name for op in program.ops if isinstance(op, Read)]
    _check_fit(profile, needed, [port.name for port in program.outputs])
    # Sensors that pruning left unused stay listed, as inputs do.
    listed = set[str]().union(*(profile.behind(port.name) for port in program.inputs))
    inputs = profile.sensor_ports(name for name in profile.sensors if name in listed)
    builder = Builder(inputs, program.state, program.tables)
    senses, moved = _Senses(builder, profile, pace), list[int]()
    for op in program.ops:
        if isinstance(op, Read):
            moved.append(senses.feed(program.inputs[op.input], op.name))
        else:
            moved.append(builder.add(op.renumbered(moved.__getitem__)))
    for index, state in enumerate(program.state):
        builder.state[index] = replace(state, next=moved[state.next])

    given = {port.name: (port, moved[x]) for port, x in zip(program.outputs, program.results, strict=True)}
    results = [
        _command(builder, *given[side], profile, wheel, pace)
        for side, wheel in zip(SIDES, profile.wheels.pair, strict=True)
    ]
    details = {"task": program.task, "task_settings": program.task_settings, "optimize": program.optimize}
    whole = builder.finish(profile.wheel_ports(), results, period=pace.period, robot=profile, **details)
    return passes.drop_dead(passes.drop_clamps(whole))


class _Senses:
    """Gives each sensor or derived input as an integer from 0 to `FULL`."""

    def __init__(self, builder: Builder, profile: Profile, pace: Pace) -> None:
        self._builder, self._profile, self._pace = builder, profile, pace
        self._places = {port.name: index for index, port in enumerate(builder.inputs)}
        self._known: dict[str, int] = {}

    def feed(self, port: Port, name: str) -> int:
        """The raw integer that the controller expects."""
        (raw_low, raw_high), (low, high) = port.raw, port.value
        slope = (raw_high - raw_low) / (high - low)
        return _line(self._builder, self[port.name], slope / FULL, raw_low - low * slope, port.raw, name)

    def __getitem__(self, name: str) -> int:
        if name not in self._known:
            self._known[name] = self._sensed(name) if name in self._places else self._derived(name)
        return self._known[name]

    def _sensed(self, name: str) -> int:
        builder, sensor, kind = self._builder, self._profile.sensors[name], self._profile.kind(name)
        x = builder.add(Read(self._places[name], name=f"read_{name}"))
        if kind.ends:
            slope = FULL / (sensor.gain * kind.span)
            start = -slope * (sensor.offset + sensor.gain * kind.ends[0])
            return _line(builder, x, slope, start, (0, FULL), f"value_{name}")
        # Undoing each sensor's own gain and offset first lets all of one kind share a table.
        first, last, shift, table = _tabulated(kind)
        start = -sensor.offset / sensor.gain - first
        x = _line(builder, x, 1 / sensor.gain, start, (0, last - first), f"nominal_{name}")
        return builder.lookup(x, table, 0, shift, f"value_{name}")

    def _derived(self, name: str) -> int:
        builder, rule, label = self._builder, self._profile.derived[name], f"value_{name}"
        sources = [self[source] for source in rule.sources]
        match rule:
            case Mean():
                total = builder.add(Sum(tuple((1, x) for x in sources), name=f"total_{name}"))
                return _line(builder, total, 1 / len(sources), 0, (0, FULL), label)
            case Threshold():
                return builder.add(Sum(((FULL, self._any_above(sources, rule.above, name)),), name=label))
            case Countdown():
                steps = self._pace.countdown or rule.steps
                left = builder.remember(name, 0, steps, steps)
                refill = self._any_above(sources, 0.5, f"refills_{name}")
                now = builder.add(Sum(((1, left), (steps, refill)), name=f"topped_{name}"))
                now = builder.clamp(now, 0, steps, f"steps_{name}")
                builder.store(left, builder.clamp(builder.offset(now, -1, name), 0, steps, f"next_{name}"))
                return _line(builder, now, FULL / steps, 0, (0, FULL), label)

    def _any_above(self, sources: list[int], value: float, name: str) -> int:
        clauses = tuple((Test(x, ">", math.floor(value * FULL)),) for x in sources)
        return self._builder.add(Logic(clauses, name=f"is_{name}"))


def _tabulated(kind: Kind) -> tuple[int, int, int, Table]:
    """The readings between which the value changes, and the coarsest table that follows it there."""
    ends = kind.reading([0, 1])
    first, last = math.floor(ends.min()), math.ceil(ends.max())
    readings = np.arange(first, last + 1)
    for shift in range(8, -1, -1):
        knots = first + (np.arange(((last - first) >> shift) + 2) << shift)
        table = np.rint(FULL * kind.value(knots))
        error = np.abs(np.interp(readings, knots, table) - FULL * kind.value(readings)).max()
        if error <= _CURVE_ERROR or 2 * len(table) > _MOST_ENTRIES:
            break
    return first, last, shift, tuple(table.astype(int).tolist())


def _command(builder: Builder, port: Port, x: int, profile: Profile, wheel: Wheel, pace: Pace) -> int:
    units = pace.top_speed / (profile.wheels.unit * wheel.gain)  # at full ahead
    if not 1 <= (most := round(abs(units))) <= profile.wheels.limit:
        slowest = profile.wheels.unit * abs(wheel.gain)
        raise InputError(
            f"full ahead is {pace.top_speed:g} mm/s for this controller, but the {port.name} wheel of "
            f"{profile.name} runs from {slowest:.3g} to {slowest * profile.wheels.limit:.0f} mm/s"
        )
    (raw_low, raw_high), (low, high) = port.raw, port.value
    reverse, ahead = pace.throttle or port.value
    per_value = 2 * units / (ahead - reverse)
    slope = per_value * (high - low) / (raw_high - raw_low)
    start = per_value * (low - reverse) - units - slope * raw_low
    return _line(builder, x, slope, start, (-most, most), f"wheel_{port.name}")


def _line(builder: Builder, x: int, slope: float, start: float, limits: tuple[int, int], name: str) -> int:
    """`start + slope × x`, rounded and clamped."""
    if slope == 1 and start == round(start):
        return builder.clamp(builder.offset(x, round(start), name), *limits, name)
    reach = abs(slope) * builder.ranges[x].magnitude + abs(start) + 1
    shift = max(0, min(builder.ranges[x].magnitude.bit_length() + 6, int(math.log2(LARGEST / 4 / reach))))
    line = Sum(((round(slope * 2**shift), x),), math.floor((start + 0.5) * 2**shift), shift, name=name)
    zero = max(0, -(line.total(builder.ranges).low >> shift))  # only what is not negative can be shifted
    x = builder.add(replace(line, bias=line.bias + (zero << shift)))
    return builder.offset(builder.clamp(x, limits[0] + zero, limits[1] + zero, name), -zero, name)
