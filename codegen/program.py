"""The integer program that alone defines what firmware computes."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self

from enmhw import files
from enmhw.codegen.names import identifiers
from enmhw.codegen.ops import (
    LARGEST,
    Argmax,
    Clamp,
    Index,
    Int,
    Logic,
    Lookup,
    Op,
    Range,
    Read,
    Recall,
    Sum,
)
from enmhw.errors import InputError, quoted
from enmhw.files import Many
from enmhw.network import Number, Port, stored
from enmhw.profile import Profile

FORMAT = "enmhw-program"
VERSION = 1
_OVERFLOW = f"could go beyond ±{LARGEST}"

Goal = Literal["speed", "size"]
Table = Many[Int]


class IntType(NamedTuple):
    name: str
    bits: int
    low: int
    high: int

    @classmethod
    def holding(cls, *values: int) -> Self:
        """The narrowest of C's exact-width types, unsigned if it can be."""
        low, high = min(values, default=0), max(values, default=0)
        unsigned = (cls(f"uint{bits}_t", bits, 0, 2**bits - 1) for bits in (8, 16, 32))
        signed = (cls(f"int{bits}_t", bits, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32))
        return next(t for t in (signed if low < 0 else unsigned) if t.low <= low and high <= t.high)


@stored
@dataclass(frozen=True)
class State:
    """An integer that is kept between steps. Each step ends by storing operation `next` in it."""

    name: str
    low: Int
    high: Int
    initial: Int
    next: Index

    @property
    def c_type(self) -> IntType:
        return IntType.holding(self.low, self.high)


@stored
@dataclass(frozen=True)
class Program:
    """Straight-line integer code. If it exists, its ranges are proven, so no input can overflow it."""

    inputs: Many[Port]
    outputs: Many[Port]
    state: Many[State]
    tables: Many[Table]
    ops: Many[Op]
    results: Many[Index]  # the operation that gives each output
    task: str | None = None
    task_settings: dict[str, Any] = field(default_factory=dict)
    period: Number | None = None
    optimize: Goal = "speed"  # how emitters lay it out
    robot: Profile | None = None  # if its inputs and outputs are in this robot's own units

    def __post_init__(self) -> None:
        _require(len(self.results) == len(self.outputs) > 0, "each output needs one result")
        _require(self.period is None or self.period > 0, "the period must be above 0 seconds")
        for ports in (self.inputs, self.outputs):
            check_ports(ports)
        if self.robot:
            sensors = [port.name for port in self.inputs if port.name in self.robot.sensors]
            its_own = self.robot.sensor_ports(sensors), self.robot.wheel_ports()
            _require(its_own == (self.inputs, self.outputs), "the inputs and outputs are not its robot's")
            _require(self.period is not None, "a robot's program needs a period")
        for table in self.tables:
            _require(len(table) > 0, "a table is empty")
        for state in self.state:
            _require(
                state.low <= state.initial <= state.high, f"state {quoted(state.name)} starts out of range"
            )
            self._check_store(f"state {quoted(state.name)}", state.next, state.low, state.high)
        for port, result in zip(self.outputs, self.results, strict=True):
            self._check_store(f"output {quoted(port.name)}", result, *port.raw)

    @cached_property
    def ranges(self) -> tuple[Range, ...]:
        """The proven range of each operation's value."""
        found: list[Range] = []
        for index, op in enumerate(self.ops):
            try:
                found.append(prove(op, found, self.inputs, self.state, self.tables))
            except InputError as error:
                raise InputError(f"operation {index} ({quoted(op.name)}) {error}") from None
        return tuple(found)

    @property
    def input_type(self) -> IntType:
        return IntType.holding(*(end for port in self.inputs for end in port.raw))

    @property
    def output_type(self) -> IntType:
        return IntType.holding(*(end for port in self.outputs for end in port.raw))

    @cached_property
    def members(self) -> tuple[str, ...]:
        """What each state is called in the C struct."""
        return identifiers(f"last_{state.name}" for state in self.state)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the ports and the arithmetic, in hexadecimal. Inner names and the task do not count."""
        body = self._body()
        for part in (*body["ops"], *body["state"]):
            del part["name"]
        keys: tuple[str, ...] = ("inputs", "outputs", "state", "tables", "ops", "results")
        if self.robot:  # its channels, pins and period are part of the firmware
            del body["robot"]["name"], body["robot"]["title"]
            keys += ("robot", "period")
        return hashlib.sha256(json.dumps([body[key] for key in keys], sort_keys=True).encode()).hexdigest()

    def dumps(self) -> str:
        """The text of program.json, with a line for each part."""

        def entry(key: str, value: object) -> str:
            if isinstance(value, list) and value and key != "results":
                return f'  "{key}": [\n' + ",\n".join(f"    {json.dumps(item)}" for item in value) + "\n  ]"
            return f'  "{key}": {json.dumps(value)}'

        document = {"format": FORMAT, "version": VERSION, **self._body()}
        document["ops"] = [{"op": op["op"], **op} for op in document["ops"]]
        return "{\n" + ",\n".join(entry(*item) for item in document.items()) + "\n}\n"

    @classmethod
    def from_document(cls, document: dict[str, Any], origin: files.PathLike) -> Self:
        return files.parse_versioned(cls, document, origin, FORMAT, VERSION)

    def _body(self) -> dict[str, Any]:
        body: dict[str, Any] = files.adapter(Program).dump_python(self, mode="json")
        return body

    def _check_store(self, place: str, x: int, low: int, high: int) -> None:
        _require(0 <= x < len(self.ops), f"{place} takes operation {x}, which does not exist")
        found = self.ranges[x]
        _require(
            found.within(low, high), f"{place} holds {low} to {high}, but may get {found.low} to {found.high}"
        )


def check_ports(ports: Sequence[Port]) -> None:
    _require(len({port.name for port in ports}) == len(ports), "two inputs or two outputs share a name")
    for port in ports:
        raw = Range(*port.raw)
        _require(
            max(raw.magnitude, raw.span) <= LARGEST,
            f"{quoted(port.name)}: the raw range [{raw.low}, {raw.high}] is too large for firmware: "
            f"its ends and its width must be within ±{LARGEST}",
        )


def prove(
    op: Op, ranges: Sequence[Range], inputs: Sequence[Port], state: Sequence[State], tables: Sequence[Table]
) -> Range:
    """The range of an operation, given those before it. Refuses one that could go wrong."""
    _require(all(0 <= x < len(ranges) for x in op.operands), "reads a value that does not come before it")
    match op:
        case Read():
            _require(op.input < len(inputs), "reads an input that does not exist")
            return Range(*inputs[op.input].raw)
        case Recall():
            _require(op.state < len(state), "reads a state that does not exist")
            return Range(state[op.state].low, state[op.state].high)
        case Sum():
            total = op.total(ranges)
            _require(op.peak(ranges) <= LARGEST, _OVERFLOW)
            _require(total.low >= 0 or not op.shift, "could shift a negative number")
            return Range(total.low >> op.shift, total.high >> op.shift)
        case Clamp():
            _require(op.low <= op.high, "has its limits the wrong way round")
            return Range(*(min(max(end, op.low), op.high) for end in ranges[op.x]))
        case Lookup():
            _require(op.table < len(tables), "reads a table that does not exist")
            return _prove_lookup(op, ranges, tables[op.table])
        case Logic():
            masks = (test for clause in op.clauses for test in clause if test.relation in ("set", "clear"))
            _require(
                all(min(t.constant, ranges[t.x].low) >= 0 for t in masks), "tests a negative number's bits"
            )
            return Range(int(not all(op.clauses)), int(bool(op.clauses)))
        case Argmax():
            _require(len(op.choices) > 0, "has nothing to choose from")
            return Range(0, len(op.choices) - 1)


def _prove_lookup(op: Lookup, ranges: Sequence[Range], table: Table) -> Range:
    entries = op.entries(ranges)
    _require(ranges[op.x].low >= 0, "could look up a negative number")
    _require(entries.start >= 0 and entries.stop <= len(table), "could read outside its table")
    reached = table[entries.start : entries.stop]
    if op.shift:
        steepest = max(abs(after - before) for before, after in pairwise(reached))
        _require((steepest + 1) << op.shift <= LARGEST, _OVERFLOW)
    return Range(min(reached), max(reached))


def _require(condition: bool, complaint: str) -> None:
    if not condition:
        raise InputError(complaint)
