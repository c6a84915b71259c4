"""What test vectors should reach in a program, and how much of it they do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from enmhw.codegen import Interpreter, Program
from enmhw.codegen.ops import Argmax, Clamp, Logic, Lookup, Op, Read, Sum, Test
from enmhw.targets.layout import Integers

SYNAPSES, CLAMPS, THRESHOLDS, TABLES = KINDS = ("synapses", "clamp sides", "threshold sides", "table entries")
#: Exact boundaries, where a constant that is off by one shows. Many cannot occur, so they are not reported.
_EDGES = "edges"
_FAR = 2**40
_CELLS = 2**21  # values that a batch of sequences may hold


@dataclass(frozen=True)
class Reached:
    """`possible` counts what the proven ranges allow. They are generous: some may be out of reach."""

    reached: int
    possible: int

    def __str__(self) -> str:
        return f"{self.reached:,} of {self.possible:,}"


class Goals:
    """Each goal is for one signal to fall within an interval.

    The signals are the program's operations, then probes that are added to it, then the raw inputs.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._probes: dict[Op, int] = {}
        self._inputs: list[tuple[int, int, int]] = []
        found = [goal for index, op in enumerate(program.ops) for goal in self._of(index, op)]
        self.probed = replace(program, ops=(*program.ops, *self._probes))
        self._interpreter = Interpreter(self.probed)
        ranges, kind = self.probed.ranges, program.input_type
        bounds = [*ranges, *[(kind.low, kind.high)] * len(program.inputs)]
        found += [(CLAMPS, len(ranges) + row, low, high) for row, low, high in self._inputs]
        found = [goal for goal in found if goal[2] <= bounds[goal[1]][1] and goal[3] >= bounds[goal[1]][0]]
        self.width = len(bounds)
        self.kinds = np.array([goal[0] for goal in found], str)
        self.signal, self.low, self.high = np.array([goal[1:] for goal in found], np.int64).reshape(-1, 3).T
        self.hits = np.zeros(len(found), np.int64)

    def watch(self, inputs: Integers) -> Iterator[Integers]:
        """Run [step, input, sequence], and give each step's [signal, sequence]."""
        self._interpreter.reset(inputs.shape[2])
        for step in inputs:
            self._interpreter.step(step)
            yield np.concatenate([self._interpreter.values, step])

    def by_signal(self, goals: NDArray[np.intp]) -> Iterator[tuple[int, NDArray[np.intp]]]:
        ordered = goals[np.argsort(self.signal[goals], kind="stable")]
        signals, starts = np.unique(self.signal[ordered], return_index=True)
        return zip(signals.tolist(), np.split(ordered, starts[1:]), strict=False)

    def count(self, sequences: Sequence[Integers]) -> None:
        """Add what these sequences, each [step, input], reach."""
        for _, inputs, lengths in side_by_side(sequences, self.width):
            fresh, last = [], None
            for step, signals in enumerate(self.watch(inputs), 1):
                # A step that repeats the last one tries nothing new.
                changed = True if last is None else (signals != last).any(axis=0)
                fresh.append(signals[:, changed & (lengths >= step)])
                last = signals
                if step == len(inputs) or len(fresh) * signals.size > _CELLS:
                    self._tally(np.concatenate(fresh, axis=1))
                    fresh = []

    def _tally(self, seen: Integers) -> None:
        for signal, goals in self.by_signal(np.arange(len(self.hits))):
            values = np.sort(seen[signal])
            ends = np.searchsorted(values, self.high[goals], "right")
            self.hits[goals] += ends - np.searchsorted(values, self.low[goals])

    def report(self) -> dict[str, Reached]:
        of_kind = {kind: self.hits[self.kinds == kind] for kind in KINDS}
        return {
            kind: Reached(int(np.count_nonzero(hits)), len(hits))
            for kind, hits in of_kind.items()
            if len(hits)
        }

    def _of(self, index: int, op: Op) -> Iterator[tuple[str, int, int, int]]:
        ranges = self._program.ranges
        match op:
            case Read():
                low, high = ranges[index]
                self._inputs += [
                    (op.input, -_FAR, low - 1),
                    (op.input, low, high),
                    (op.input, high + 1, _FAR),
                ]
            case Sum():
                for x in op.operands:
                    yield (SYNAPSES, x, 1, _FAR) if ranges[x].high > 0 else (SYNAPSES, x, -_FAR, -1)
            case Clamp():
                for low, high in ((-_FAR, op.low - 1), (op.low, op.high), (op.high + 1, _FAR)):
                    yield CLAMPS, op.x, low, high
                for edge in (op.low - 1, op.low, op.low + 1, op.high - 1, op.high, op.high + 1):
                    yield _EDGES, op.x, edge, edge
            case Lookup():
                # An interpolated entry weighs most where the operand is nearest to it.
                half = 1 << op.shift >> 1
                for entry in op.entries(ranges):
                    centre = entry + op.first << op.shift
                    yield TABLES, op.x, centre - half, centre + max(half - 1, 0)
            case Logic():
                for clause in op.clauses:
                    for test in clause:
                        yield from self._of_test(test)
                yield from self._of_decisions(index, op)
            case Argmax():
                for place in range(len(op.choices)):
                    yield THRESHOLDS, index, place, place

    def _of_test(self, test: Test) -> Iterator[tuple[str, int, int, int]]:
        if test.relation in ("set", "clear"):
            signal, constant = self._probe(Logic(((test,),))), 0
        else:
            signal, constant = test.x, test.constant
        yield THRESHOLDS, signal, -_FAR, constant
        yield THRESHOLDS, signal, constant + 1, _FAR
        yield _EDGES, signal, constant, constant
        yield _EDGES, signal, constant + 1, constant + 1

    def _of_decisions(self, index: int, op: Logic) -> Iterator[tuple[str, int, int, int]]:
        """Each clause is the only one that holds, and each test is the only one that stands in its way."""
        holds = [self._probe(Logic((clause,))) for clause in op.clauses]
        holding = self._probe(Sum(tuple((1, x) for x in holds)))
        for clause, x in zip(op.clauses, holds, strict=True):
            yield _EDGES, self._probe(Sum(((2, x), (-1, holding)))), 1, 1
            for at in range(len(clause)):
                others = self._probe(Logic((clause[:at] + clause[at + 1 :],)))
                yield _EDGES, self._probe(Sum(((1, others), (-1, index)))), 1, 1

    def _probe(self, op: Op) -> int:
        return self._probes.setdefault(op, len(self._program.ops) + len(self._probes))


def side_by_side(sequences: Sequence[Integers], width: int) -> Iterator[tuple[list[int], Integers, Integers]]:
    """Sequences of [step, input], in batches of like length. Running one takes `width` values.

    A batch has its members' places, their [step, input, sequence] padded with zeros, and their lengths.
    """
    alike, most = defaultdict(list), max(_CELLS // width, 1)
    for place, sequence in enumerate(sequences):
        alike[len(sequence).bit_length() // 4].append(place)
    for members in (group[at : at + most] for group in alike.values() for at in range(0, len(group), most)):
        lengths = np.array([len(sequences[member]) for member in members])
        inputs = np.zeros((lengths.max(), sequences[0].shape[1], len(members)), np.int64)
        for column, member in enumerate(members):
            inputs[: lengths[column], :, column] = sequences[member]
        yield members, inputs, lengths
