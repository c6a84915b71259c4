"""Runs a `Program`. A device is right when it agrees with this, bit for bit."""

from functools import partial
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enmhw.codegen.ops import Argmax, Clamp, Logic, Lookup, Op, Read, Recall, Sum
from enmhw.codegen.program import Program
from enmhw.jit import Machine

Integers = NDArray[np.int64]

_READ, _RECALL, _SUM, _CLAMP, _LOOKUP, _LOGIC, _ARGMAX = range(7)
_RELATIONS = (">", "<=", "set", "clear")


class Interpreter:
    """Steps a batch of sequences. Arrays have a row for each signal and a column for each sequence."""

    def __init__(self, program: Program) -> None:
        self.program = program
        starts = [0, *accumulate(map(len, program.tables))]
        code = [len(program.ops), len(program.state), len(program.results)]
        for op in program.ops:
            code += _encode(op, program, starts)
        code += [state.next for state in program.state]
        code += program.results
        tables = np.array([*chain(*program.tables)], np.int64)
        self._step_alone = partial(_step, code, tables)
        self._machine = Machine(_step, code, tables, len(program.outputs), bool(program.state))
        self.reset(1)

    def reset(self, count: int) -> None:
        self._memory = np.zeros((len(self.program.ops) + len(self.program.state), count), np.int64)
        #: The latest value of each operation, and what is stored for the next step.
        self.values, self.state = np.split(self._memory, [len(self.program.ops)])
        self.state[:] = np.array([state.initial for state in self.program.state]).reshape(-1, 1)

    def step(self, inputs: Integers) -> Integers:
        """A single sequence may be a robot's, in real time, so its steps never pause to compile."""
        inputs = np.asarray(inputs, np.int64)
        if self._memory.shape[1] > 1 or inputs.shape != (len(self.program.inputs), 1):
            return np.asarray(self.run(inputs[np.newaxis])[0])
        outputs = np.empty((len(self.program.outputs), 1), np.int64)
        self._step_alone(inputs.T, outputs.T, self._memory[:, 0])
        return outputs

    def run(self, inputs: Integers) -> Integers:
        """Many steps at once: [step, input, sequence] in, [step, output, sequence] out."""
        return self._machine.run(inputs, len(self.program.inputs), self._memory)


def _encode(op: Op, program: Program, table_starts: list[int]) -> list[int]:
    """Four words, then any list."""
    match op:
        case Read():
            return [_READ, op.input, *program.inputs[op.input].raw]
        case Recall():
            return [_RECALL, len(program.ops) + op.state, 0, 0]
        case Sum():
            return [_SUM, len(op.terms), op.bias, op.shift, *chain(*op.terms)]
        case Clamp():
            return [_CLAMP, op.x, op.low, op.high]
        case Lookup():
            return [_LOOKUP, op.x, table_starts[op.table] - op.first, op.shift]
        case Logic():
            words = [_LOGIC, len(op.clauses), 0, 0]
            for clause in op.clauses:
                words.append(len(clause))
                for test in clause:
                    words += test.x, _RELATIONS.index(test.relation), test.constant
            return words
        case Argmax():
            return [_ARGMAX, len(op.choices), 0, 0, *op.choices]


def _step(code: Any, tables: Any, inputs: Any, outputs: Any, memory: Any) -> None:
    """One function with no calls, so that `Machine` can hand it to Numba as it stands."""
    ops, states, results = code[0], code[1], code[2]
    for step in range(len(inputs)):
        at = 3
        for index in range(ops):
            kind, a, b, c = code[at], code[at + 1], code[at + 2], code[at + 3]
            at += 4
            if kind == _SUM:
                total = b
                for _ in range(a):
                    total += code[at] * memory[code[at + 1]]
                    at += 2
                memory[index] = total >> c if c else total
            elif kind == _READ:
                memory[index] = np.minimum(np.maximum(inputs[step, a], b), c)
            elif kind == _RECALL:
                memory[index] = memory[a]
            elif kind == _CLAMP:
                memory[index] = np.minimum(np.maximum(memory[a], b), c)
            elif kind == _LOOKUP and c == 0:
                memory[index] = tables[memory[a] + b]
            elif kind == _LOOKUP:
                entry, fraction = (memory[a] >> c) + b, memory[a] & ((1 << c) - 1)
                below = tables[entry]
                memory[index] = below + (((tables[entry + 1] - below) * fraction + (1 << (c - 1))) >> c)
            elif kind == _LOGIC:
                some = False
                for _ in range(a):
                    every, tests = True, code[at]
                    at += 1
                    for _ in range(tests):
                        x, relation, constant = memory[code[at]], code[at + 1], code[at + 2]
                        holds = x > constant if relation < 2 else (x & constant) != 0
                        every = every & (holds != (relation % 2 == 1))
                        at += 3
                    some = some | every
                memory[index] = some
            else:
                best, place = memory[code[at]], 0
                for choice in range(1, a):
                    x = memory[code[at + choice]]
                    place = np.maximum(place, choice * (x > best))
                    best = np.maximum(best, x)
                memory[index] = place
                at += a
        for index in range(states):
            memory[ops + index] = memory[code[at + index]]
        for index in range(results):
            outputs[step, index] = memory[code[at + states + index]]
