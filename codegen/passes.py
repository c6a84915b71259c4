"""Optimisations. Each is a function from a `Program` to one with the same outputs on every sequence."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from enmhw.codegen.builder import Builder
from enmhw.codegen.layout import is_three_bytes_wide, looped_sums, open_clauses
from enmhw.codegen.ops import LARGEST, Clamp, Logic, Lookup, Op, Recall, Sum, Test
from enmhw.codegen.program import IntType, Program, Table

_WORD = 0xFFFF
# For speed, a table may grow to this many bytes if that spares clamps.
_PADDED_BYTES = 1024


def rewritten(program: Program, rule: Callable[[Builder, Op, int], int]) -> Program:
    """Rebuild a program. `rule` gets each operation and its old index, and adds what replaces it."""
    builder, moved = Builder(program.inputs, program.state, program.tables), list[int]()
    for index, op in enumerate(program.ops):
        moved.append(rule(builder, op.renumbered(moved.__getitem__), index))
    return replace(
        program,
        state=tuple(replace(state, next=moved[state.next]) for state in builder.state),
        tables=tuple(builder.tables),
        ops=tuple(builder.ops),
        results=tuple(moved[result] for result in program.results),
    )


def drop_dead(program: Program) -> Program:
    """Remove the operations, states and tables on which no output depends."""
    live, waiting = set[int](), list(program.results)
    while waiting:
        if (index := waiting.pop()) not in live:
            live.add(index)
            op = program.ops[index]
            waiting += [program.state[op.state].next] if isinstance(op, Recall) else op.operands
    moved = _ranks(live)
    ops = [program.ops[index].renumbered(moved.__getitem__) for index in moved]
    states = _ranks({op.state for op in ops if isinstance(op, Recall)})
    tables = _ranks({op.table for op in ops if isinstance(op, Lookup)})
    ops = [replace(op, state=states[op.state]) if isinstance(op, Recall) else op for op in ops]
    return replace(
        program,
        state=tuple(replace(program.state[i], next=moved[program.state[i].next]) for i in states),
        tables=tuple(program.tables[i] for i in tables),
        ops=tuple(replace(op, table=tables[op.table]) if isinstance(op, Lookup) else op for op in ops),
        results=tuple(moved[result] for result in program.results),
    )


def _ranks(kept: set[int]) -> dict[int, int]:
    return {old: new for new, old in enumerate(sorted(kept))}


def drop_clamps(program: Program) -> Program:
    """Remove the clamps that no value can reach."""

    def rule(builder: Builder, op: Op, _: int) -> int:
        needless = isinstance(op, Clamp) and builder.ranges[op.x].within(op.low, op.high)
        return op.operands[0] if needless else builder.add(op)

    return rewritten(program, rule)


def fold(program: Program) -> Program:
    """Work out constants, and fold them and plain scalings into the sums that read them."""

    def rule(builder: Builder, op: Op, _: int) -> int:
        if isinstance(op, Sum):
            op = _reduced(_inlined(op, builder))
            if len(op.terms) == 1 and op.terms[0][0] == 1 and not op.bias and not op.shift:
                return op.terms[0][1]
        elif isinstance(op, Logic):
            op = replace(op, clauses=open_clauses(op, builder.ranges))
            match op.clauses:
                case ((Test(x, ">", 0),),) if builder.ranges[x] == (0, 1):
                    return x
        x = builder.add(op)
        low, high = builder.ranges[x]
        return builder.add(Sum(bias=low, name=op.name)) if low == high else x

    return rewritten(program, rule)


def _inlined(op: Sum, builder: Builder) -> Sum:
    weights, bias = Counter[int](), op.bias
    for weight, x in op.terms:
        inner = builder.ops[x]
        if isinstance(inner, Sum) and not inner.shift and _is_worth_inlining(inner, x, op, builder):
            bias += weight * inner.bias
            for factor, y in inner.terms:
                weights[y] += weight * factor
        else:
            weights[x] += weight
    merged = replace(op, terms=tuple((weight, x) for x, weight in weights.items() if weight), bias=bias)
    return merged if merged.peak(builder.ranges) <= LARGEST else op


def _is_worth_inlining(inner: Sum, x: int, outer: Sum, builder: Builder) -> bool:
    """Not if it would be computed twice, or if the multiplications would get wider."""
    if len(outer.terms) == 1 and outer.terms[0][0] == 1:
        return len(inner.terms) <= 1 or not outer.shift
    bits = [IntType.holding(*builder.ranges[y]).bits for y in (x, *inner.operands)]
    return len(inner.terms) <= 1 and max(bits) == bits[0]


def _reduced(op: Sum) -> Sum:
    """Cancel the powers of two that the weights share with the shift."""
    twos = min([op.shift, *((weight & -weight).bit_length() - 1 for weight, _ in op.terms if weight)])
    twos = twos if twos == op.shift else twos // 8 * 8  # an 8-bit chip shifts by whole bytes for free
    terms = tuple((weight >> twos, x) for weight, x in op.terms)
    return replace(op, terms=terms, bias=op.bias >> twos, shift=op.shift - twos)


def pad_tables(program: Program) -> Program:
    """Repeat the ends of a directly read table, where that is cheap and spares the clamp before it."""
    padding = dict.fromkeys(range(len(program.tables)), (0, 0))
    sources = {}
    for index, op in enumerate(program.ops):
        if isinstance(op, Lookup) and not op.shift and isinstance(clamp := program.ops[op.x], Clamp):
            table, (low, high) = program.tables[op.table], program.ranges[clamp.x]
            before, after = max(0, op.first - low), max(0, high - op.first - len(table) + 1)
            at_ends = (low >= clamp.low or clamp.low == op.first) and (
                high <= clamp.high or clamp.high == op.first + len(table) - 1
            )
            before, after = max(before, padding[op.table][0]), max(after, padding[op.table][1])
            size = (before + len(table) + after) * IntType.holding(*table).bits // 8
            if at_ends and low >= 0 and size <= _PADDED_BYTES:
                padding[op.table], sources[index] = (before, after), clamp.x
    tables = tuple(
        table[:1] * before + table + table[-1:] * after
        for table, (before, after) in zip(program.tables, padding.values(), strict=True)
    )
    ops = (
        replace(op, x=sources.get(i, op.x), first=op.first - padding[op.table][0])
        if isinstance(op, Lookup)
        else op
        for i, op in enumerate(program.ops)
    )
    return replace(program, tables=tables, ops=tuple(ops))


def share_tables(program: Program) -> Program:
    """Keep one copy of each table, trimmed to the entries that can be reached."""
    lookups = {index: op for index, op in enumerate(program.ops) if isinstance(op, Lookup)}
    reached: dict[Table, range] = {}
    for op in lookups.values():
        table, entries = program.tables[op.table], op.entries(program.ranges)
        known = reached.get(table, entries)
        reached[table] = range(min(known.start, entries.start), max(known.stop, entries.stop))
    ops = list(program.ops)
    for index, op in lookups.items():
        table = program.tables[op.table]
        ops[index] = replace(op, table=list(reached).index(table), first=op.first + reached[table].start)
    tables = tuple(table[entries.start : entries.stop] for table, entries in reached.items())
    return replace(program, tables=tables, ops=tuple(ops))


Terms = tuple[tuple[int, int], ...]


def narrow_sums(program: Program) -> Program:
    """Split a sum of byte products that needs over 16 bits into parts that do not.

    An 8-bit chip then multiplies in two cycles and not in thirty, and widens only to join the parts.
    """
    looped = looped_sums(program)

    def rule(builder: Builder, op: Op, index: int) -> int:
        if not isinstance(op, Sum) or index in looped or op.total(builder.ranges).within(0, _WORD):
            return builder.add(op)
        if is_three_bytes_wide(op, builder.ranges):
            return builder.add(op)
        if op.peak(builder.ranges) > LARGEST // 4:  # splitting moves the bias about, and needs room for that
            return builder.add(op)
        return _add_in_parts(builder, op)

    return rewritten(program, rule)


def _add_in_parts(builder: Builder, op: Sum) -> int:
    parts, terms = _parts(op, builder)
    if len(parts) + len(terms) < 2:
        return builder.add(op)
    bias = op.bias + sum(Sum(part).total(builder.ranges).low for part in parts)
    for part in parts:
        found = Sum(part).total(builder.ranges)
        share = min(max(bias, 0), _WORD - found.span)  # a part's own bias comes for free
        terms += ((1, builder.add(Sum(part, share - found.low, name=_part_name(op)))),)
        bias -= share
    return builder.add(replace(op, terms=terms, bias=bias))


def _part_name(op: Sum) -> str:
    return f"part_{op.name.partition('_')[2]}"


def _parts(op: Sum, builder: Builder) -> tuple[list[Terms], Terms]:
    """First fit, largest first; and the terms that are too wide for any part."""

    def span(term: tuple[int, int]) -> int:
        low, high = builder.ranges[term[1]]
        return abs(term[0]) * (max(high, 0) - min(low, 0))

    parts: list[list[tuple[int, int]]] = []
    for term in sorted((term for term in op.terms if span(term) <= _WORD), key=span, reverse=True):
        home = next((part for part in parts if sum(map(span, [*part, term])) <= _WORD), None)
        if home is None:
            parts.append(home := [])
        home.append(term)
    in_order = [tuple(sorted(part, key=lambda term: term[1])) for part in parts]
    return in_order, tuple(term for term in op.terms if span(term) > _WORD)
