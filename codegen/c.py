"""Prints a `Program` as C99 that is also C++, and is right where `int` has 16 bits."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from enmhw.codegen.layout import (
    Array,
    Layout,
    Store,
    factored,
    grouped,
    is_three_bytes_wide,
    open_clauses,
    signed_sum,
)
from enmhw.codegen.names import check_name, comment
from enmhw.codegen.ops import Argmax, Clamp, Logic, Lookup, Range, Read, Recall, Sum, Test
from enmhw.codegen.program import IntType, Program
from enmhw.codegen.templates import render

_UNSIGNED_MAX, _INT_MAX = 0xFFFF, 0x7FFF  # the least that C promises


def emit_c(program: Program, name: str) -> dict[str, str]:
    """`name.h` and `name.c`."""
    printer = _Printer(program)
    body = "\n".join(printer.body()).strip()
    values = {"program": program, "name": check_name(name), "NAME": name.upper(), "c": printer, "body": body}
    return {f"{name}.{kind}": render(f"controller/controller.{kind}.j2", **values) for kind in "hc"}


def emit_arduino(program: Program, name: str) -> dict[str, str]:
    """An Arduino library: the same C, its description and an example sketch."""
    values = {"program": program, "name": check_name(name), "NAME": name.upper()}
    return {
        "library.properties": render("controller/library.properties.j2", **values),
        **{f"src/{file}": text for file, text in emit_c(program, name).items()},
        "examples/Step/Step.ino": render("controller/example.ino.j2", **values),
    }


class Expression(NamedTuple):
    text: str
    type: str = ""  # unknown, so that it is always cast

    def cast(self, wanted: str) -> str:
        if self.type == wanted:
            return self.text
        return f"({wanted}){grouped(self.text)}"


class Interpolator(NamedTuple):
    """A function that all lookups of one table share. It clamps its argument if it has a `last` one."""

    name: str
    table: Array
    shift: int
    argument: str
    factor: str
    product: str
    falls: bool
    last: int | None


def _local_type(found: Range) -> str:
    """16-bit values live in `int` or `unsigned`, which a 32-bit chip then need not truncate."""
    exact = IntType.holding(*found).name
    return {"uint16_t": "unsigned", "int16_t": "int", "uint32_t": "int32_t"}.get(exact, exact)


class _Printer(Layout):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.variables = list(self.names)
        self.types = [_local_type(found) for found in self.ranges]
        self.interpolators: dict[str, Interpolator] = {}
        #: To save flash, inputs of one range share a function. By its type and its expression, the name.
        self.scalers: dict[tuple[str, str], str] = {}
        scaled = [self.ranges[x] for x in range(len(self.ops)) if self.is_only_scaled(x)]
        self._shares_scalers = program.optimize == "size" and len(scaled) >= 3 * len(set(scaled))
        sums = {i: op for i, op in enumerate(self.ops) if isinstance(op, Sum) and self.ranges[i].span}
        self.wide_sums = {
            i: op for i, op in sums.items() if i not in self.rows and is_three_bytes_wide(op, self.ranges)
        }
        self.wide_weight = IntType.holding(-256, *(w for op in self.wide_sums.values() for w, _ in op.terms))
        self.reads_inputs = any(isinstance(op, Read) for op in self.ops)
        self._cut_in_lookup = {op.x for op in self.ops if isinstance(op, Lookup) and self._can_saturate(op)}

    def body(self) -> Iterator[str]:
        for index, stores in self.steps():
            defined = list(self._define(index)) if self.ranges[index].span else []
            if defined and self.begins_paragraph(index):
                yield ""
            yield from defined
            if index in self.pool:
                yield f"pool[{self.pool[index]}] = {self._value(index).cast(self.pool_type.name)};"
            yield from map(self._store, stores)

    def _value(self, x: int) -> Expression:
        low, high = self.ranges[x]
        return Expression(self.variables[x], self.types[x]) if low < high else Expression(str(low))

    def _store(self, store: Store) -> str:
        value, program = self._value(self.stored(store)), self.program
        if store.is_output:
            name = comment(program.outputs[store.place].name)
            return f"outputs[{store.place}] = {value.cast(program.output_type.name)}; /* {name} */"
        return (
            f"state->{program.members[store.place]} = {value.cast(program.state[store.place].c_type.name)};"
        )

    def _define(self, index: int) -> Iterator[str]:
        op, qualifier = self.ops[index], "const "
        match op:
            case Read():
                value = self._read(index, op)
            case Recall():
                member, kind = self.program.members[op.state], self.program.state[op.state].c_type.name
                value = Expression(f"state->{member}", kind)
            case Sum() if self._sets_a_bit(index):
                (_, word), (mask, flag) = op.terms
                self.variables[index] = self.variables[word]
                yield f"if ({self.variables[flag]}) {self.variables[word]} |= {mask:#04x};"
                return
            case Sum() if index in self.wide_sums:
                yield f"total = from({op.bias});"
                yield from (f"total = plus(total, {w}, {self._value(x).text});" for w, x in op.terms)
                value = Expression("whole(total)" + f" >> {op.shift - 8}" * (op.shift > 8), "unsigned")
            case Sum():
                value = (
                    self._loop(index, op) if index in self.rows else self._scaled_input(op) or self._sum(op)
                )
            case Clamp() if index in self._cut_in_lookup:
                return
            case Clamp():
                name = self.variables[op.x]
                value = _clamped(name, self.ranges[op.x], Range(op.low, op.high), self.ranges[index], name)
            case Lookup():
                value = self._lookup(op)
            case Logic():
                clauses = open_clauses(op, self.ranges)
                settled = not clauses or not all(clauses)
                value = Expression(
                    str(len(clauses)) if settled else factored(clauses, self._test, "&&", "||"), "uint8_t"
                )
            case Argmax():
                yield from self._argmax(index, op)
                return
        if isinstance(op, Sum) and self.types[index] == "uint8_t" and self._is_only_an_index(index):
            self.types[index] = "unsigned"
        if any(
            self._sets_a_bit(reader) and self.ops[reader].operands[0] == index
            for reader in self.readers[index]
        ):
            qualifier = ""
        yield f"{qualifier}{self.types[index]} {self.variables[index]} = {value.cast(self.types[index])};"

    def _read(self, index: int, op: Read) -> Expression:
        given, text = self.program.input_type, f"inputs[{op.input}]"
        if self.is_only_compared(index) or self.is_only_scaled(index):
            self.types[index] = given.name
            return Expression(text, given.name)
        return _clamped(text, Range(given.low, given.high), self.ranges[index], self.ranges[index], text)

    def _scaled_input(self, op: Sum) -> Expression | None:
        """Clamping after the shift shows a compiler that the result is a byte, which multiplies faster."""
        if len(op.terms) != 1 or not self.is_only_scaled(x := op.operands[0]):
            return None
        given, scaled = self.program.input_type, Range(*(end >> op.shift for end in op.total(self.ranges)))
        kind, raw = _local_type(scaled), self.variables[x]
        if self._shares_scalers:
            self.variables[x] = "raw"
        inside = self._sum(op).cast(kind)
        value = _clamped(self.variables[x], Range(given.low, given.high), self.ranges[x], scaled, inside)
        if not self._shares_scalers:
            return value
        name = self.scalers.setdefault((kind, value.cast(kind)), f"scale_{len(self.scalers)}")
        return Expression(f"{name}({raw})", kind)

    def _is_only_an_index(self, x: int) -> bool:
        return x not in self.kept and all(isinstance(self.ops[r], Lookup | Clamp) for r in self.readers[x])

    def _sets_a_bit(self, index: int) -> bool:
        """Whether it adds a flag to a byte, above all its bits, and nothing else needs the byte as it was."""
        match self.ops[index]:
            case Sum(((1, word), (mask, flag)), 0, 0) if mask in (2, 4, 8, 16, 32, 64, 128):
                fits = self.ranges[word].within(0, mask - 1) and self.ranges[word].span > 0
                is_ours = self.readers[word] == [index] and word not in self.kept
                return fits and is_ours and self.ranges[flag] == (0, 1)
        return False

    def _sum(self, op: Sum) -> Expression:
        if len(op.terms) == 1 and op == Sum(((1, op.operands[0]),)):
            return self._value(op.operands[0])
        kind = self._arithmetic(op)
        suffix = "u" if kind.startswith("u") else ""
        terms = [(op.bias, f"{abs(op.bias)}{suffix}")] if op.bias else []
        for weight, x in op.terms:
            value, factor = self._value(x), f"{abs(weight)}{suffix}"
            # A byte is promoted without a cast, provided that its partner already has the type.
            promoted = value.type == "uint8_t" and "32" not in kind and (terms or abs(weight) != 1)
            text = value.text if promoted else value.cast(kind)
            if (
                abs(weight) != 1
                and self.ranges[x] == (0, 1)
                and "32" not in kind
                and not self.is_only_scaled(x)
            ):
                text = f"({value.text} ? {factor} : 0{suffix})"
            elif abs(weight) != 1:
                text = f"{factor} * {text}"
            terms.append((weight, text))
        # A negative bias goes last, unless a bare byte would then set the type to int.
        if op.bias < 0 and not (terms[2:] and terms[1][1].isidentifier()):
            terms.append(terms.pop(0))
        if kind == "uint32_t" and terms[0][0] < 0:
            terms.insert(0, (1, "0u"))  # a negated constant would wrap at 16 bits on an AVR
        total = signed_sum(terms)
        return Expression(f"{grouped(total)} >> {op.shift}" if op.shift else total, kind)

    def _arithmetic(self, op: Sum) -> str:
        """Unsigned arithmetic wraps by definition, so there only the total has to fit."""
        total, largest = op.total(self.ranges), max(abs(op.bias), *(abs(weight) for weight, _ in op.terms), 0)
        if total.low >= 0:
            return "unsigned" if max(total.high, largest) <= _UNSIGNED_MAX and op.shift < 16 else "uint32_t"
        return "int" if op.peak(self.ranges) <= _INT_MAX else "int32_t"

    def _loop(self, index: int, op: Sum) -> Expression:
        row = self.rows[index]
        source = f"pool + {row.start}" if row.slots is None else f"{row.slots.name}, pool"
        call = f"{row.kind}({op.bias}, {row.weights.name}, {source}, {len(row.weights.values)})"
        return Expression(f"{call} >> {op.shift}" if op.shift else call, "int32_t")

    def _can_saturate(self, op: Lookup) -> bool:
        """To save flash, a clamp to the table's own ends is left to the shared function."""
        clamp, start = self.ops[op.x], op.first << op.shift
        if (
            self.program.optimize != "size"
            or not op.shift
            or not isinstance(clamp, Clamp)
            or op.x in self.kept
        ):
            return False
        found, last = self.ranges[clamp.x], start + self._last_argument(op)
        at_ends = (max(found.low, start), min(found.high, last)) == self.ranges[op.x]
        fits = found.within(start - _INT_MAX, start + _INT_MAX) and last - start < _INT_MAX
        return at_ends and fits and len(self.readers[op.x]) == 1 and op.x not in self.pool

    def _last_argument(self, op: Lookup) -> int:
        """The largest that any lookup of its table passes."""
        alike = (o for o in self.ops if isinstance(o, Lookup) and (o.table, o.shift) == (op.table, op.shift))
        return max(self.ranges[o.x].high - (o.first << o.shift) for o in alike)

    def _lookup(self, op: Lookup) -> Expression:
        table, start = self.tables[op.table], op.first << op.shift
        x = self.ops[op.x].operands[0] if op.x in self._cut_in_lookup else op.x
        place = self._sum(Sum(((1, x),), -start)) if start else self._value(x)
        if not op.shift:
            return Expression(
                f"ROM_{table.type.name[:-2].upper()}({table.name}[{place.text}])", table.type.name
            )
        name = f"interpolate_{op.table}_{op.shift}"
        if name not in self.interpolators:
            self.interpolators[name] = self._interpolator(name, op)
        return Expression(f"{name}({place.cast(self.interpolators[name].argument)})", table.type.name)

    def _interpolator(self, name: str, op: Lookup) -> Interpolator:
        table, last = self.tables[op.table], self._last_argument(op)
        saturates = any(
            isinstance(o, Lookup) and o.table == op.table and o.x in self._cut_in_lookup for o in self.ops
        )
        largest = _INT_MAX if saturates else _UNSIGNED_MAX
        argument = "int32_t" if last > largest or op.shift > 14 else "int" if saturates else "unsigned"
        rises = [after - before for before, after in pairwise(table.values)]
        if (
            table.type.name in ("uint8_t", "uint16_t")
            and op.shift <= 8
            and Range(min(rises), max(rises)).within(0, 255)
        ):
            factor, product = "uint8_t", "unsigned"
        else:
            largest = max((max(map(abs, rises)) + 1) << op.shift, *map(abs, table.values))
            factor = product = "int" if largest <= _INT_MAX else "int32_t"
        return Interpolator(
            name, table, op.shift, argument, factor, product, min(rises) < 0, last if saturates else None
        )

    def _test(self, test: Test) -> str:
        name = self.variables[test.x]
        if test.relation in ("set", "clear"):
            return f"({name} & {test.constant:#04x}) {'!=' if test.relation == 'set' else '=='} 0"
        if self.ranges[test.x] == (0, 1) and not isinstance(self.ops[test.x], Read):
            return f"{name} != 0" if test.relation == ">" else f"{name} == 0"
        if test.constant == -1:
            return f"{name} >= 0" if test.relation == ">" else f"{name} < 0"
        return f"{name} {test.relation} {test.constant}"

    def _argmax(self, index: int, op: Argmax) -> Iterator[str]:
        name, ends = self.variables[index], [end for x in op.choices for end in self.ranges[x]]
        kind = "int" if Range(min(ends), max(ends)).magnitude <= _INT_MAX else "int32_t"
        first, *others = (self._value(x).cast(kind) for x in op.choices)
        yield f"{self.types[index]} {name} = 0;"
        yield f"{kind} best_{name} = {first};"
        for place, value in enumerate(others, 1):
            keep = f" best_{name} = {value};" if place < len(others) else ""
            yield f"if ({value} > best_{name}) {{ {name} = {place};{keep} }}"


def _clamped(value: str, found: Range, limits: Range, ends: Range, inside: str) -> Expression:
    """`inside` while the value is within its limits, else an end. Only a side that it can pass is tested."""
    text = f"{value} > {limits.high} ? {ends.high} : {inside}" if found.high > limits.high else inside
    return Expression(f"{value} < {limits.low} ? {ends.low} : {text}" if found.low < limits.low else text)
