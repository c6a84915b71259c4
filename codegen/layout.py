"""What every emitter needs to know beyond the arithmetic: names, order, and which sums become loops."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from enmhw.codegen.names import identifiers
from enmhw.codegen.ops import Logic, Op, Range, Read, Recall, Sum, Test
from enmhw.codegen.program import IntType, Program

# A sum becomes a loop from this many terms, once such sums hold this many in all.
_LOOP_TERMS = 6
_LOOPS_FROM = {"speed": 400, "size": 48}


def looped_sums(program: Program) -> dict[int, Sum]:
    """The sums that are printed as a loop over a table of weights."""
    long = {i: op for i, op in enumerate(program.ops) if isinstance(op, Sum) and len(op.terms) >= _LOOP_TERMS}
    return long if sum(len(op.terms) for op in long.values()) >= _LOOPS_FROM[program.optimize] else {}


def is_three_bytes_wide(op: Sum, ranges: Sequence[Range]) -> bool:
    """Whether its total has three bytes, of which it drops the lowest, and a product is beyond 8 × 8 bits.

    An AVR can add such a sum up from products of single bytes, without its slow library.
    """
    total = op.total(ranges)
    return (
        8 <= op.shift < 24
        and total.within(0, 2**24 - 1)
        and total.high >= 2**16
        and all(ranges[x].within(0, 2**16 - 1) for x in op.operands)
        and any(abs(weight) > 256 or (abs(weight) > 1 and ranges[x].high > 255) for weight, x in op.terms)
    )


class Array(NamedTuple):
    name: str
    type: IntType
    values: Sequence[int]


class Row(NamedTuple):
    """A looped sum. Its operands are the pool's `slots`, or else consecutive ones from `start`."""

    weights: Array
    start: int
    slots: Array | None

    @property
    def kind(self) -> str:
        return "dense" if self.slots is None else "sparse"


class Store(NamedTuple):
    is_output: bool
    place: int


class Layout:
    def __init__(self, program: Program) -> None:
        self.program, self.ops, self.ranges = program, program.ops, program.ranges
        self.names = identifiers(_label(op) for op in program.ops)
        self.readers: dict[int, list[int]] = defaultdict(list)
        for index, op in enumerate(program.ops):
            for x in op.operands:
                self.readers[x].append(index)
        self.kept = {*program.results, *(state.next for state in program.state)}
        looped = looped_sums(program)
        #: The place in one array of each value that a loop reads.
        self.pool = {
            x: slot for slot, x in enumerate(sorted({x for op in looped.values() for x in op.operands}))
        }
        self.weight_type = IntType.holding(-1, *(w for op in looped.values() for w in _weights(op).values()))
        self.slot_type = IntType.holding(len(self.pool))
        self.rows = {index: self._row(op, self.names[index]) for index, op in looped.items()}
        self.loops = sorted({row.kind for row in self.rows.values()})
        self.tables = [Array(f"table_{i}", IntType.holding(*t), t) for i, t in enumerate(program.tables)]
        self._in_paragraph = False

    @property
    def arrays(self) -> list[Array]:
        """Every constant array."""
        return [*self.tables, *(a for row in self.rows.values() for a in (row.weights, row.slots) if a)]

    @cached_property
    def pool_type(self) -> IntType:
        return IntType.holding(*(end for x in self.pool for end in self.ranges[x]))

    def _row(self, op: Sum, name: str) -> Row:
        weights = Counter({self.pool[x]: weight for x, weight in _weights(op).items()})
        slots: Sequence[int] = sorted(weights)
        dense = slots[-1] - slots[0] < 1.5 * len(slots)  # a few zero weights cost less than a list of slots
        slots = range(slots[0], slots[-1] + 1) if dense else slots
        return Row(
            Array(f"weights_{name}", self.weight_type, [weights[slot] for slot in slots]),
            slots[0],
            None if dense else Array(f"slots_{name}", self.slot_type, slots),
        )

    def begins_paragraph(self, index: int) -> bool:
        """Asked in order. A paragraph of code ends with a neuron or an output."""
        role = self.names[index].partition("_")[0]
        begins = not self._in_paragraph and role != "bits"
        self._in_paragraph = role not in ("n", "out", "bits")
        return begins

    def steps(self) -> Iterator[tuple[int, list[Store]]]:
        """Each operation, with the stores that follow it. Storing early frees registers."""
        recalls = {op.state: i for i, op in enumerate(self.ops) if isinstance(op, Recall)}
        stores = defaultdict(list)
        for index, state in enumerate(self.program.state):
            stores[max(state.next, recalls.get(index, 0))].append(Store(False, index))
        for index, result in enumerate(self.program.results):
            stores[result].append(Store(True, index))
        return ((index, stores[index]) for index in range(len(self.ops)))

    def stored(self, store: Store) -> int:
        return self.program.results[store.place] if store.is_output else self.program.state[store.place].next

    def is_only_compared(self, x: int) -> bool:
        """An input that is only compared with constants within its range needs no clamp."""
        readers = [self.ops[index] for index in self.readers[x]]
        return x not in self.kept and all(
            isinstance(op, Logic)
            and all(t.relation in (">", "<=") for c in op.clauses for t in c if t.x == x)
            for op in readers
        )

    def is_only_scaled(self, x: int) -> bool:
        """An input whose one reader only offsets and shifts it can be clamped afterwards instead."""
        if not isinstance(self.ops[x], Read) or x in self.kept or len(self.readers[x]) != 1:
            return False
        reader = self.ops[self.readers[x][0]]
        return isinstance(reader, Sum) and reader.terms == ((1, x),)


def _weights(op: Sum) -> Counter[int]:
    found = Counter[int]()
    for weight, x in op.terms:
        found[x] += weight
    return found


def _label(op: Op) -> str:
    """Lowering begins each name with its role. Any other name gets a prefix, so that it hides nothing."""
    roles = ("raw_", "in_", "sum_", "part_", "fine_", "cut_", "n_", "out_", "last_", "bits")
    if isinstance(op, Recall):
        return f"last_{op.name}"
    return op.name if op.name.startswith(roles) else f"x_{op.name}"


def outcome(test: Test, ranges: Sequence[Range]) -> bool | None:
    """What a test gives, if its operand's range settles that."""
    low, high = ranges[test.x]
    if test.relation in (">", "<="):
        return None if low <= test.constant < high else (low > test.constant) == (test.relation == ">")
    return (low & test.constant != 0) == (test.relation == "set") if low == high else None


def open_clauses(op: Logic, ranges: Sequence[Range]) -> tuple[tuple[Test, ...], ...]:
    """The clauses without what ranges settle."""
    possible = (clause for clause in op.clauses if all(outcome(t, ranges) is not False for t in clause))
    clauses = tuple(tuple(test for test in clause if outcome(test, ranges) is None) for clause in possible)
    return clauses if all(clauses) else ((),)


def factored(clauses: Sequence[Sequence[Test]], show: Callable[[Test], str], both: str, either: str) -> str:
    """An expression in which a test that several clauses share is written, and so made, once."""

    def alternatives(clauses: Sequence[Sequence[Test]]) -> list[list[str]]:
        found = []
        while clauses:
            shared = Counter(test for clause in clauses for test in clause).most_common(1)[0][0]
            rests = [[test for test in clause if test != shared] for clause in clauses if shared in clause]
            inner = alternatives(rests) if all(rests) else [[]]
            found.append([show(shared), *(inner[0] if len(inner) == 1 else [f"({joined(inner)})"])])
            clauses = [clause for clause in clauses if shared not in clause]
        return found

    def joined(options: list[list[str]]) -> str:
        texts = [f" {both} ".join(parts) for parts in options]
        grouped = (
            f"({text})" if len(parts) > 1 else text for text, parts in zip(texts, options, strict=True)
        )
        return texts[0] if len(texts) == 1 else f" {either} ".join(grouped)

    return joined(alternatives(clauses))


def grouped(text: str) -> str:
    return f"({text})" if " " in text or text.startswith("-") else text


def signed_sum(terms: Sequence[tuple[int, str]]) -> str:
    """Joins terms by their weights' signs. Each text already holds its weight's magnitude."""
    text = " ".join(f"{'-' if weight < 0 else '+'} {term}" for weight, term in terms)
    return text.removeprefix("+ ") if text.startswith("+") else "-" + text.removeprefix("- ")
